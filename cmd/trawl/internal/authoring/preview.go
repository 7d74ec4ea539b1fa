package authoring

import (
	"bytes"
	"context"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/cmd/trawl/internal/inert"
	"github.com/trawl/trawl/cmd/trawl/internal/invalid"
	"github.com/trawl/trawl/cmd/trawl/internal/jobspec"
	"github.com/trawl/trawl/cmd/trawl/internal/try"
)

// A preview does without the style sheets that are beyond these limits.
const (
	maxSheets    = 16
	maxSheetSize = 2 << 20
	sheetsTime   = 10 * time.Second
)

// Preview returns a page in a form that a browser can show without running or loading anything.
func (s *Service) Preview(ctx context.Context, req PageRequest) (*inert.Page, error) {
	return limited(ctx, s, func(ctx context.Context) (*inert.Page, error) {
		spec, err := s.specOf(ctx, req, false)
		if err != nil {
			return nil, err
		}
		response, err := s.fetch(ctx, spec)
		if err != nil {
			return nil, err
		}
		if !response.IsHTML() {
			return nil, invalid.Fieldf("url", "it gives %s, and only an HTML page can be shown", response.MediaType())
		}
		page, err := inert.FromResponse(response)
		if err != nil {
			return nil, invalid.Field("url", err)
		}
		page.AddSheets(s.fetchSheets(ctx, spec.Confinement, page.SheetURLs()))
		return page, nil
	})
}

// fetch returns the response for the start URL of a spec of bare URLs.
func (s *Service) fetch(ctx context.Context, spec *jobspec.Spec) (response *trawl.Response, err error) {
	opts := spec.Confine(s.cfg.Options)
	spider, err := spec.NewSpider(opts)
	if err != nil {
		return nil, err
	}
	spider.HTMLOnly = false
	for name := range spider.Parsers {
		spider.Parsers[name] = trawl.ParserFunc(func(_ context.Context, got *trawl.Response, _ *trawl.Output) error {
			response = &trawl.Response{URL: got.URL, Status: got.Status, Header: got.Header, Body: bytes.Clone(got.Body), Charset: got.Charset}
			return nil
		})
	}
	err = try.Crawl(ctx, spec, spider, opts)
	return response, err
}

// fetchSheets returns those of the style sheets, and of the ones that they import, that it can get.
func (s *Service) fetchSheets(ctx context.Context, confinement jobspec.Confinement, urls []string) *inert.Sheets {
	sheets := new(inert.Sheets)
	if len(urls) == 0 {
		return sheets
	}
	spider := trawl.NewSpider(trawl.ParserFunc(func(_ context.Context, got *trawl.Response, out *trawl.Output) error {
		out.FollowAll(sheets.Add(got))
		return nil
	}), urls[:min(len(urls), maxSheets)]...)
	spider.Name = "styles"
	spider.Scope.Mode = "any"
	spider.Limits = trawl.Limits{MaxPages: maxSheets, MaxBody: maxSheetSize, MaxTime: sheetsTime, Retries: new(0)}
	_ = try.Crawl(ctx, &jobspec.Spec{}, spider, confinement.Confine(s.cfg.Options)) // the page can be shown without them
	return sheets
}
