package stage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/limits/parsing"
	"github.com/trawl/trawl/remote"
	"github.com/trawl/trawl/remote/internal/wire"
)

// CanParse reports whether the worker is of the kind that a task's parser needs.
func (r *Runner) CanParse(p *wire.Parse) bool {
	return p != nil && (p.Spider == nil && r.Parsers[p.Parser] != nil || p.Spider != nil && r.Load != nil)
}

// Parse parses a task's response.
func (r *Runner) Parse(ctx context.Context, task *wire.Task) *wire.Reply {
	if task.Parse == nil || task.Response == nil {
		return r.Reply(task.Envelope, wire.Malformed(errors.New(`a parser's task needs "parse" and "response"`)))
	}
	reply, head := r.Reply(task.Envelope, nil), *task.Response
	page := &trawl.Response{Status: head.Status, Header: head.Headers.HTTP(), Body: head.Body, Charset: head.Charset, FetchedAt: cmp.Or(head.FetchedAt, time.Now())}
	reply.Output, reply.Error = r.parse(ctx, task, page)
	head.Body, reply.Response = nil, &head
	r.logTask(ctx, "parsed", task, cmp.Or(reply.Error, &wire.Error{Reason: "done"}).Reason)
	return reply
}

func (r *Runner) parse(ctx context.Context, task *wire.Task, page *trawl.Response) (*wire.Output, *wire.Error) {
	select {
	case r.parsing <- struct{}{}:
		defer func() { <-r.parsing }()
	case <-ctx.Done():
		return nil, stopped()
	}
	page.Request, page.URL = request(task.Fetched(nil)), task.Request.URL
	output, err := guarded("parser panic", func() (*wire.Output, error) {
		parser, err := r.parser(task.Parse)
		if err != nil {
			return nil, err
		}
		var out trawl.Output
		_, err = parsing.Wait(ctx, func(ctx context.Context) error {
			_, err := guarded("parser panic", func() (*wire.Output, error) { return nil, trawl.Parse(ctx, parser, page, &out) })
			return err
		})
		if err != nil {
			return nil, err
		}
		output := wire.OutputOf(page, &out)
		return output, page.Err()
	})
	switch {
	case err == nil:
		return output, nil
	case ctx.Err() != nil:
		return nil, stopped()
	}
	return nil, wire.ErrorOf(err, wire.Failed, "parser error")
}

func (r *Runner) parser(p *wire.Parse) (trawl.Parser, error) {
	parsers := r.Parsers
	if p.Spider != nil && r.Load != nil {
		spider, err := r.load(p.Spider)
		if err != nil { // the crawl has read it, so this worker may be older than others
			return nil, &wire.Error{Kind: wire.Fault, Reason: "worker cannot read the spider", Detail: err.Error()}
		}
		parsers = spider.Parsers
	}
	parser := parsers[p.Parser]
	if _, elsewhere := parser.(remote.Parser); parser == nil || elsewhere {
		return nil, &trawl.Error{Reason: "unknown parser", Err: fmt.Errorf("the worker %s has no parser %.80q", r.name, p.Parser)}
	}
	return parser, nil
}

// load makes a spider once for all its tasks.
func (r *Runner) load(source []byte) (*trawl.Spider, error) {
	r.mu.Lock()
	loaded, ok := r.spiders.Get(string(source))
	if !ok {
		loaded = sync.OnceValues(func() (*trawl.Spider, error) { return r.Load(source) })
		r.spiders.Put(string(source), loaded, 4096+len(source))
	}
	r.mu.Unlock()
	return loaded()
}
