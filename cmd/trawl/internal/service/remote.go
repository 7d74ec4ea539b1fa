package service

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/cmd/trawl/internal/connect"
	"github.com/trawl/trawl/remote"
)

// parsers is the part of a recipe that a worker makes its parsers from. Its JSON
// goes with every task, and is read back as a Recipe.
type parsers struct {
	Spider    string            `json:"spider,omitempty"`
	Vars      map[string]string `json:"vars,omitempty"`
	Markdown  bool              `json:"markdown,omitempty"`
	Submitted bool              `json:"submitted,omitempty"`
}

// fetcher returns the fetcher for a crawl: the workers', or else this process's.
func (r *Recipe) fetcher(spider *trawl.Spider, opts Options, opened *closers) (trawl.Fetcher, error) {
	if opts.Remote == nil {
		for _, name := range slices.Sorted(maps.Keys(spider.Parsers)) {
			if _, elsewhere := spider.Parsers[name].(remote.Parser); elsewhere {
				return nil, Invalid("the parser %q is remote, so the crawl needs --workers or --broker", name)
			}
		}
		return openFetcher(spider, opts, opened)
	}
	job := remote.Job{Spider: spider, PublicOnly: opts.Network.PublicOnly, AllowPrivate: opts.Network.AllowPrivate, Bodies: r.Archive != ""}
	// A parser takes the spider's secrets out of what a page echoes, so it must run
	// where they are known.
	if text, ok := r.textForParsers(); ok && !job.Bodies {
		job.Source, _ = json.Marshal(parsers{text, r.Vars, r.Markdown, r.Submitted}) // text and flags
	}
	fetcher, err := opts.Remote.Fetcher(job)
	if err != nil {
		return nil, InputError{err}
	}
	return fetcher, nil
}

// textForParsers returns the spider as a worker may parse with it, unless it has secrets.
func (r *Recipe) textForParsers() (text string, ok bool) {
	if r.Spider == "" {
		return "", true
	}
	def, err := r.definition(nil)
	if err != nil || def.CheckSecrets() != nil {
		return "", false
	}
	return def.ForParsing, true
}

func loadParsers(source []byte) (*trawl.Spider, error) {
	var r Recipe
	if err := json.Unmarshal(source, &r); err != nil {
		return nil, err
	}
	if r.Spider == "" {
		return r.pageSpider(), nil
	}
	def, err := r.definition(nil)
	if err != nil {
		return nil, err
	}
	return def.Spider, nil
}

// Stages is what a worker does for crawls that run elsewhere.
type Stages struct {
	Fetch, Parse bool
	Output       string // where it saves items, if it does
	Labels       []string
	Concurrency  int
}

// Work opens what the stages need, and gives their worker to serve.
func (s Stages) Work(ctx context.Context, opts Options, serve func(remote.Worker) error) (err error) {
	var opened closers
	defer func() { opened.close() }()
	w := remote.Worker{Labels: s.Labels, Concurrency: s.Concurrency, Logger: opts.Logger}
	if s.Fetch {
		if w.Fetcher, err = openFetcher(nil, opts, &opened); err != nil {
			return err
		}
		opts.Network.PublicOnly = true
		if w.PublicFetcher, err = openFetcher(nil, opts, &opened); err != nil {
			return err
		}
	}
	if s.Parse {
		w.Load = loadParsers
	}
	if s.Output != "" {
		var tried closers // a bad output shows now, not with the first crawl
		_, err = openSinks(ctx, []string{s.Output}, opts.Stdout, &tried)
		if tried.close(); err != nil {
			return err
		}
		w.Sink = func(ctx context.Context) (trawl.Sink, error) { return connect.Sink(ctx, s.Output, opts.Stdout) }
	}
	if err := w.Check(); err != nil {
		return InputError{err}
	}
	return serve(w)
}
