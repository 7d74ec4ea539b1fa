package engine

import (
	"context"
	"errors"
	"sync"

	"github.com/trawl/trawl/internal/limits/parsing"
	"github.com/trawl/trawl/internal/limits/work"
)

// parserPool is the goroutines that parse fetched pages. One whose parser does not
// stop is left behind, and another takes its place.
type parserPool struct {
	crawl   *crawl
	fetched <-chan *task
	done    func(*task) // takes a task that has its result
	workers sync.WaitGroup
}

func (p *parserPool) start(ctx context.Context, workers int) {
	p.workers.Add(workers)
	for range workers {
		go p.work(ctx)
	}
}

// wait returns once fetched is closed and each of its pages is dealt with.
func (p *parserPool) wait() { p.workers.Wait() }

func (p *parserPool) work(ctx context.Context) {
	state := &parseState{links: newLinker(p.crawl.plan)}
	for t := range p.fetched {
		if abandoned := p.parse(ctx, t, state); abandoned {
			return
		}
	}
	p.workers.Done()
}

// parse deals with one page. If it was abandoned, another goroutine has taken over.
func (p *parserPool) parse(ctx context.Context, t *task, state *parseState) (abandoned bool) {
	end, failed := beginParse(ctx, p.crawl.queue, t)
	if failed {
		p.done(t)
	}
	if end == nil {
		p.crawl.share.release()
		return false
	}
	finish := func(state *parseState, err error) {
		hasResult := p.crawl.parse(ctx, t, state, err)
		end()
		if hasResult {
			p.done(t)
		}
		p.crawl.share.release()
	}
	if t.Request.Sitemap {
		finish(state, nil)
		return false
	}
	remote := t.response.Parser != nil
	run := func(ctx context.Context) error { return p.crawl.runParser(ctx, t.response, &state.out) }
	err := parsing.Run(ctx, remote, run, func(reason error) {
		t.account.Disown()
		finish(new(parseState), reason)
		p.work(ctx)
	})
	if errors.Is(err, work.ErrAbandoned) {
		return true
	}
	finish(state, err)
	return false
}
