package jobs

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/trawl/trawl/cmd/trawl/internal/invalid"
	"github.com/trawl/trawl/internal/corpus"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/web/weburl"
)

// Results reads the pages, items and notes of a store's jobs.
type Results struct{ store *Store }

// NewResults returns the results of a store's jobs.
func NewResults(store *Store) *Results { return &Results{store} }

// Pages returns up to limit of a job's pages in a state, or in any if it is "",
// after a cursor; and the next cursor, which is "" at the end.
func (r *Results) Pages(ctx context.Context, job string, state frontier.PageState, cursor string, limit int) ([]frontier.Page, string, error) {
	if state != "" && !slices.Contains(frontier.PageStates(), state) {
		return nil, "", invalid.Errorf("unknown state %q; it is one of %v", state, frontier.PageStates())
	}
	run, err := frontier.Latest(ctx, r.store.frontier, job)
	if err != nil {
		return nil, "", err
	}
	return run.Pages(ctx, state, cursor, limit)
}

// Explanation gives a page's outcome and how the crawl reached it.
type Explanation struct {
	frontier.Page
	// Trail has the URLs from a start page to this one's first parent.
	Trail []string `json:"trail"`
	corpus.Fate
	// Earlier says that only an earlier run read the page. Its items are in the job's corpus.
	Earlier bool `json:"earlier,omitempty"`
}

// Explain returns each page that has url as its own or its final URL. There are
// several if it was requested with different parsers or bodies.
func (r *Results) Explain(ctx context.Context, job, url string) ([]Explanation, error) {
	if url == "" {
		return nil, invalid.Fieldf("url", "give the URL to explain")
	}
	typed := url
	run, err := frontier.Latest(ctx, r.store.frontier, job)
	if err != nil {
		return nil, err
	}
	if u, err := weburl.Typed(url); err == nil { // malformed links are recorded as written
		url = u.Anonymous().String()
	}
	route := weburl.Route(typed)
	trails, err := run.PathsTo(ctx, url+route)
	if err == nil && len(trails) == 0 && route != "" { // the page was not rendered
		trails, err = run.PathsTo(ctx, url)
	}
	if err != nil {
		return nil, err
	}
	if len(trails) == 0 {
		earlier, err := explainEarlier(ctx, run, url)
		if err != nil || earlier != nil {
			return earlier, err
		}
		return nil, notFound{fmt.Errorf("%s has no record of %s: it is not a start URL, and no link to it was followed or skipped", job, typed)}
	}
	explanations := make([]Explanation, len(trails))
	for i, trail := range trails {
		last := len(trail) - 1
		explanations[i] = Explanation{Page: trail[last], Trail: make([]string, last)}
		for j, page := range trail[:last] {
			explanations[i].Trail[j] = page.URL
		}
		explanations[i].Fate, err = corpus.Explain(ctx, run, cmp.Or(trail[last].Final, trail[last].URL))
		if err != nil {
			return nil, err
		}
	}
	// The page itself goes before those that redirect to it.
	if i := slices.IndexFunc(explanations, func(e Explanation) bool { return e.URL == url }); i > 0 {
		explanations[0], explanations[i] = explanations[i], explanations[0]
	}
	return explanations, nil
}

// explainEarlier explains a page that the job's corpus has from an earlier run, or returns nil.
func explainEarlier(ctx context.Context, run frontier.Run, url string) ([]Explanation, error) {
	fate, err := corpus.Explain(ctx, run, url)
	known := fate.CopyOf != ""
	if err == nil && !known {
		known, err = corpus.HasAccumulated(ctx, run, url)
	}
	if err != nil || !known {
		return nil, err
	}
	return []Explanation{{Page: frontier.Page{URL: url, State: frontier.PageDone}, Trail: []string{}, Fate: fate, Earlier: true}}, nil
}

// Notes returns the first notes of a kind on a job's items.
func (r *Results) Notes(ctx context.Context, job string, kind frontier.NoteKind, limit int) ([]frontier.Note, error) {
	run, err := frontier.Latest(ctx, r.store.frontier, job)
	if err != nil {
		return nil, err
	}
	return run.Notes(ctx, kind, limit)
}
