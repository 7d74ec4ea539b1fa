package engine

import (
	"context"
	"fmt"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/coverage/fill"
	"github.com/trawl/trawl/internal/frontier"
)

// noFollowCounter counts the pages whose links were dropped at their own wish.
const noFollowCounter = "trawl:nofollow"

// parseState is what one parsing goroutine reuses from page to page.
type parseState struct {
	out   trawl.Output
	links *linker
	fills fill.Meter
}

// parse gives a fetched page its result, from its parser's output and error. It reports
// false if the crawl cut the parser off, which leaves the page queued.
func (c *crawl) parse(ctx context.Context, t *task, state *parseState, err error) bool {
	defer t.account.Close()
	out := &state.out
	if t.Request.Sitemap {
		c.readSitemap(ctx, t)
		return true
	}
	if err == nil {
		applyReferrerPolicy(t.response, out)
		c.remember(t, out)
		c.collectItems(t, out)
		t.result.State = frontier.PageDone
		t.result.Reason = state.fills.Count(t.result.Items, out)
		if t.result.Reason == frontier.Empty { // it may be a block page
			t.result.Memo = nil
		}
		t.result.Counters = out.Counters
		err = c.collectChildren(t, out, state.links)
	}
	clear(out.Items)
	clear(out.Requests)
	if *out = (trawl.Output{Items: out.Items[:0], Requests: out.Requests[:0]}); cap(out.Requests) > 4096 {
		out.Requests = nil
	}
	if cap(out.Items) > 4096 {
		out.Items = nil
	}
	if err == nil {
		return true
	}
	if ctx.Err() != nil {
		return false
	}
	e := explain(err, trawl.Error{Reason: "parser error"})
	if e.Blocked {
		c.conclude(ctx, frontier.Slot{Host: t.lease.Host}, t.url, answer{failure: e, began: t.response.FetchedAt, again: t.lease.Attempts > 0, account: t.account})
	}
	c.failTask(t, e)
	return true
}

func (c *crawl) runParser(ctx context.Context, page *trawl.Response, out *trawl.Output) (err error) {
	defer recovered("parser panic", &err)
	parser := page.Parser
	if parser == nil {
		parser = c.plan.Parsers[page.Request.Parser]
	}
	if parser == nil {
		return &trawl.Error{Reason: "unknown parser", Err: fmt.Errorf("the spider has no parser %q", page.Request.Parser)}
	}
	return trawl.Parse(ctx, parser, page, out)
}
