package authoring

import (
	"context"
	"fmt"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/cmd/trawl/internal/jobspec"
	"github.com/trawl/trawl/cmd/trawl/internal/try"
)

// PageRequest names one page.
type PageRequest struct {
	URL     string `json:"url"`
	Render  bool   `json:"render"`
	WaitFor string `json:"wait_for"` // implies Render
}

// specOf returns the spec of a job that crawls only this page.
func (s *Service) specOf(ctx context.Context, req PageRequest, markdown bool) (*jobspec.Spec, error) {
	if _, err := absoluteURL("url", req.URL); err != nil {
		return nil, err
	}
	spec, err := s.accept(ctx, jobspec.Submission{URLs: []string{req.URL}, Scope: "any", Markdown: markdown, Render: req.Render, WaitFor: req.WaitFor})
	if err != nil {
		return nil, err
	}
	spec.Limits = trawl.Limits{Depth: new(0), Retries: new(0), MaxOutage: new(time.Duration(0))}
	return spec, nil
}

// Read returns the item that a crawl with --markdown gives for a page.
func (s *Service) Read(ctx context.Context, req PageRequest) (trawl.Item, error) {
	return limited(ctx, s, func(ctx context.Context) (trawl.Item, error) {
		spec, err := s.specOf(ctx, req, true)
		if err != nil {
			return trawl.Item{}, err
		}
		opts := spec.Confine(s.cfg.Options)
		spider, err := spec.NewSpider(opts)
		if err != nil {
			return trawl.Item{}, err
		}
		var found []trawl.Item
		keep := trawl.SinkFunc(func(_ context.Context, items []trawl.Item) error {
			found = append(found, items...)
			return nil
		})
		if err := try.Crawl(ctx, spec, spider, opts, keep); err != nil {
			return trawl.Item{}, err
		}
		if len(found) == 0 {
			return trawl.Item{}, fmt.Errorf("%w: %s gave no item", ErrFetch, req.URL)
		}
		return found[0], nil
	})
}
