package jobspec

import (
	"cmp"
	"context"
	"slices"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/cmd/trawl/internal/invalid"
	"github.com/trawl/trawl/fetch/browser"
	"github.com/trawl/trawl/internal/web/action"
)

// Content says how pages are fetched and read.
type Content struct {
	Markdown  bool   `json:"markdown,omitempty"`
	WholePage bool   `json:"whole_page,omitempty"` // implies Markdown
	PDF       bool   `json:"pdf,omitempty"`
	Render    bool   `json:"render,omitempty"`
	WaitFor   string `json:"wait_for,omitempty"` // implies Render
	// Scroll implies Render, and so does MaxScrolls, which is its limit.
	Scroll     bool `json:"scroll,omitempty"`
	MaxScrolls int  `json:"max_scrolls,omitempty"`
}

func (c Content) readsText() bool { return c.Markdown || c.WholePage }

func (c Content) scrolls() bool { return c.Scroll || c.MaxScrolls > 0 }

func (c Content) renders() bool { return c.Render || c.WaitFor != "" || c.scrolls() }

func (spec *Spec) applyContent(s *trawl.Spider) {
	// These settings change the items, so they cannot change during a run. The
	// WaitFor selector can, like a timeout.
	if spec.Markdown {
		s.Revision += "+markdown"
	}
	if spec.WholePage {
		s.Revision += "+whole-page"
	}
	if spec.PDF {
		s.Revision += "+pdf"
		s.Wrap = editPages(s.Wrap, keepPDF)
	}
	if spec.renders() {
		s.Revision += "+render"
		s.Render = true
		s.Wrap = editPages(s.Wrap, spec.render)
	}
	if spec.scrolls() {
		s.Revision += "+scroll"
	}
}

// render has a page rendered with these settings.
func (c Content) render(page *trawl.Request) {
	if page.Sitemap {
		return
	}
	page.Render, page.WaitFor = true, cmp.Or(page.WaitFor, c.WaitFor)
	if c.scrolls() && !slices.ContainsFunc(page.Actions, func(a trawl.Action) bool { return a.Scroll != "" }) {
		page.Actions = append(slices.Clip(page.Actions), trawl.Action{Scroll: action.End, Max: c.MaxScrolls})
	}
}

// editPages adds to a spider's middleware, which may be nil, that edit changes a copy of each
// request for a page.
func editPages(wrap func(trawl.Fetcher) trawl.Fetcher, edit func(*trawl.Request)) func(trawl.Fetcher) trawl.Fetcher {
	return func(next trawl.Fetcher) trawl.Fetcher {
		if wrap != nil {
			next = wrap(next)
		}
		return trawl.FetcherFunc(func(ctx context.Context, req *trawl.Request) (*trawl.Response, error) {
			if req.Purpose != trawl.ForPage {
				return next.Fetch(ctx, req)
			}
			page := *req
			edit(&page)
			return next.Fetch(ctx, &page)
		})
	}
}

// CheckContent checks, before the first request, that the content settings can work.
func (spec *Spec) CheckContent(ctx context.Context, s *trawl.Spider, fetcher trawl.Fetcher) error {
	_, bare := s.Parsers["page"].(pageParser)
	if spec.WholePage && !bare {
		return invalid.Errorf("--whole-page is for bare URLs; in a spider, give an item a field such as 'text: {css: body, as: markdown}'")
	}
	if spec.Markdown && !bare {
		return invalid.Errorf("--markdown is for bare URLs; in a spider, give an item a field such as 'text: {as: markdown}'")
	}
	if spec.MaxScrolls > action.MaxRepeats {
		return invalid.Errorf("--max-scrolls can be at most %d", action.MaxRepeats)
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
