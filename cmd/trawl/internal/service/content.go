package service

import (
	"cmp"
	"context"
	"slices"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/fetch/browser"
)

// Content is how a recipe's pages are got and read.
type Content struct {
	Markdown bool   `json:"markdown,omitempty"`
	Render   bool   `json:"render,omitempty"`
	WaitFor  string `json:"wait_for,omitempty"` // implies Render
}

func (c Content) renders() bool { return c.Render || c.WaitFor != "" }

func (r *Recipe) applyContent(s *trawl.Spider) {
	// Half a run with and half without would be neither. Like a timeout, what is
	// waited for may be mended on the way.
	if r.Markdown {
		s.Revision += "+markdown"
	}
	if r.renders() {
		s.Revision += "+render"
		s.Wrap = renderPages(r.WaitFor, s.Wrap)
	}
}

// renderPages adds to a spider's middleware, which may be nil, that every page is rendered.
func renderPages(waitFor string, wrap func(trawl.Fetcher) trawl.Fetcher) func(trawl.Fetcher) trawl.Fetcher {
	return func(next trawl.Fetcher) trawl.Fetcher {
		if wrap != nil {
			next = wrap(next)
		}
		return trawl.FetcherFunc(func(ctx context.Context, req *trawl.Request) (*trawl.Response, error) {
			if req.Purpose != trawl.ForPage || req.Sitemap {
				return next.Fetch(ctx, req)
			}
			page := *req
			page.Render, page.WaitFor = true, cmp.Or(req.WaitFor, waitFor)
			return next.Fetch(ctx, &page)
		})
	}
}

// checkContent finds out before the first request whether the content can be had.
func (r *Recipe) checkContent(ctx context.Context, s *trawl.Spider, fetcher trawl.Fetcher) error {
	if _, bare := s.Parsers["page"].(pageParser); r.Markdown && !bare {
		return Invalid("--markdown is for bare URLs; in a spider, give an item a field such as 'text: {as: markdown}'")
	}
	renderer, local := fetcher.(*browser.Fetcher)
	if !local || !r.renders() && !slices.ContainsFunc(s.Start, func(req trawl.Request) bool { return req.Render }) {
		return nil
	}
	if err := renderer.Check(ctx, r.WaitFor); err != nil {
		return cmp.Or[error](ctx.Err(), InputError{err})
	}
	return nil
}
