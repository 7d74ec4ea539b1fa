package learn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/trawl/trawl/internal/learn/field"
	"github.com/trawl/trawl/internal/learn/page"
)

// A sample holds the pages that have been fetched, and keeps their number within a limit.
type sample struct {
	source   Source
	maxPages int
	fetched  int
	examples []Example // whose clicks are marked in the pages

	pages  map[string]*page.Page // by the URL that was asked for, and by the final one
	asked  map[*page.Page]string
	failed map[string]error
	// unread are the failures that the user should hear of.
	unread []error
}

func newSample(source Source, maxPages int) *sample {
	return &sample{
		source: source, maxPages: cmp.Or(maxPages, DefaultMaxPages),
		pages: map[string]*page.Page{}, asked: map[*page.Page]string{}, failed: map[string]error{},
	}
}

func (s *sample) left() int { return max(s.maxPages-s.fetched, 0) }

// require fetches pages that the user named, whatever the limit. Each must be there.
func (s *sample) require(ctx context.Context, urls []string) error {
	var links []Link
	for _, url := range urls {
		links = append(links, Link{URL: url})
	}
	if err := s.fetch(ctx, links, len(links)); err != nil {
		return err
	}
	for _, url := range urls {
		if err := s.failed[url]; err != nil {
			return err
		}
	}
	return nil
}

// get returns those of the pages that can be fetched within the limit. from links to them,
// or is nil if the user named them.
func (s *sample) get(ctx context.Context, from *page.Page, urls ...string) ([]*page.Page, error) {
	var links []Link
	for _, url := range urls {
		links = append(links, Link{URL: url, From: s.asked[from]})
	}
	if err := s.fetch(ctx, links, s.left()); err != nil {
		return nil, err
	}
	return s.fetchedOf(urls), nil
}

// fetchedOf returns those of the pages that the sample has.
func (s *sample) fetchedOf(urls []string) (found []*page.Page) {
	for _, url := range urls {
		if p := s.pages[url]; p != nil && !slices.Contains(found, p) {
			found = append(found, p)
		}
	}
	return found
}

// getItems is get for pages that the spider will need, so that a failure is reported.
func (s *sample) getItems(ctx context.Context, from *page.Page, urls ...string) ([]*page.Page, error) {
	found, err := s.get(ctx, from, urls...)
	for _, url := range urls {
		if s.failed[url] != nil && !errors.Is(s.failed[url], ErrNotTried) {
			s.unread = append(s.unread, s.failed[url])
		}
	}
	return found, err
}

func (s *sample) fetch(ctx context.Context, links []Link, limit int) error {
	var wanted []Link
	for _, link := range links {
		isNew := s.pages[link.URL] == nil && s.failed[link.URL] == nil && !slices.Contains(wanted, link)
		if isNew && len(wanted) < limit {
			wanted = append(wanted, link)
		}
	}
	if len(wanted) == 0 {
		return ctx.Err()
	}
	results, err := s.source.Fetch(ctx, wanted)
	if err != nil {
		return err
	}
	for i, result := range results {
		s.add(wanted[i].URL, result)
	}
	return nil
}

func (s *sample) add(url string, result Fetched) {
	if !errors.Is(result.Err, ErrNotTried) {
		s.fetched++
	}
	if result.Err != nil {
		s.failed[url] = result.Err
		return
	}
	p := s.pages[result.Response.URL]
	if p == nil {
		if p, s.failed[url] = page.New(result.Response); p == nil {
			return
		}
		s.asked[p] = url
	}
	s.pages[url], s.pages[p.URL] = p, p
	for _, e := range s.examples {
		for _, v := range e.Values {
			if v.Click.URL == url || v.Click.URL == p.URL {
				p.AddClick(v.Click.Element, field.Display(v.Value))
			}
		}
	}
}

func (s *sample) warnings() []string {
	switch n := len(s.unread); n {
	case 0:
		return nil
	case 1:
		return []string{fmt.Sprintf("a page could not be sampled: %v", s.unread[0])}
	default:
		return []string{fmt.Sprintf("%d pages could not be sampled; the first: %v", n, s.unread[0])}
	}
}

// spread returns up to n members of a list, at even distances and with the first and the last.
func spread[T any](all []T, n int) []T {
	if len(all) <= n {
		return all
	}
	var some []T
	for i := range n {
		some = append(some, all[i*(len(all)-1)/max(n-1, 1)])
	}
	return some
}
