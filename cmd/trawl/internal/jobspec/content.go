package jobspec

import (
	"cmp"
	"context"
	"slices"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/cmd/trawl/internal/invalid"
	"github.com/trawl/trawl/fetch/browser"
)

// Content says how pages are fetched and read.
type Content struct {
	Markdown bool   `json:"markdown,omitempty"`
	PDF      bool   `json:"pdf,omitempty"`
	Render   bool   `json:"render,omitempty"`
	WaitFor  string `json:"wait_for,omitempty"` // implies Render
}

func (c Content) renders() bool { return c.Render || c.WaitFor != "" }

func (spec *Spec) applyContent(s *trawl.Spider) {
	// These settings change the items, so they cannot change during a run. The
	// WaitFor selector can, like a timeout.
	if spec.Markdown {
		s.Revision += "+markdown"
	}
	if spec.PDF {
		s.Revision += "+pdf"
		s.Wrap = keepPDFs(s.Wrap)
	}
	if spec.renders() {
		s.Revision += "+render"
		s.Wrap = renderPages(spec.WaitFor, s.Wrap)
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

// CheckContent checks, before the first request, that the content settings can work.
func (spec *Spec) CheckContent(ctx context.Context, s *trawl.Spider, fetcher trawl.Fetcher) error {
	if _, bare := s.Parsers["page"].(pageParser); spec.Markdown && !bare {
		return invalid.Errorf("--markdown is for bare URLs; in a spider, give an item a field such as 'text: {as: markdown}'")
	}
	renderer, local := fetcher.(*browser.Fetcher)
	renders := spec.renders() || slices.ContainsFunc(s.Start, func(req trawl.Request) bool { return req.Render })
	if !local || !renders {
		return nil
	}
	if err := renderer.Check(ctx, spec.WaitFor); err != nil {
		return cmp.Or[error](ctx.Err(), invalid.Input(err))
	}
	return nil
}
