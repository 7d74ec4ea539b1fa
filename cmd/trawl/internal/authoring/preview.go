package authoring

import (
	"context"
	"fmt"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/cmd/trawl/internal/inert"
	"github.com/trawl/trawl/cmd/trawl/internal/invalid"
	"github.com/trawl/trawl/cmd/trawl/internal/jobspec"
	"github.com/trawl/trawl/cmd/trawl/internal/try"
	"github.com/trawl/trawl/internal/learn"
	"github.com/trawl/trawl/internal/web/weburl"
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
		url, err := absoluteURL("url", req.URL)
		if err != nil {
			return nil, err
		}
		response, err := s.fetch(ctx, spec, url)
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
		page.URL = startURL(url, response.URL)
		page.AddSheets(s.fetchSheets(ctx, spec.Confinement, page.SheetURLs()))
		return page, nil
	})
}

// startURL prefers the URL that was asked for, because one like /latest may lead elsewhere
// tomorrow. But a crawl from it would not follow a redirect to another host.
func startURL(asked, final string) string {
	from, err := weburl.Parse(asked)
	if err != nil {
		return final
	}
	to, err := weburl.Parse(final)
	if err != nil || from.Origin() != to.Origin() {
		return final
	}
	return asked
}

// fetch gets a page anew, and keeps it for the learner.
func (s *Service) fetch(ctx context.Context, spec *jobspec.Spec, url string) (*trawl.Response, error) {
	source, err := s.openSource(spec, true)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	fetched, err := source.Fetch(ctx, []learn.Link{{URL: url}})
	if err != nil {
		return nil, err
	}
	if err := fetched[0].Err; err != nil {
		return nil, fmt.Errorf("%w: %w", ErrFetch, err)
	}
	return fetched[0].Response, nil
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
