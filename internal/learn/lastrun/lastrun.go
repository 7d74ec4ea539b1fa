// Package lastrun reads what a run found: its pages, which page led to which, and their items.
package lastrun

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/learn/page"
)

// Of a larger run, only the first pages and items are read.
const (
	MaxPages     = 200_000
	MaxItems     = 50_000
	MaxItemBytes = 64 << 20
)

// Run is a finished run.
type Run struct {
	Number int
	Ended  time.Time
	// Roots are the pages that no other led to: start pages, and those of a sitemap.
	Roots []*Page
	byURL map[string]*Page
}

// Page is all the requests that a run had for one URL.
type Page struct {
	URL string
	// Done is false for a page that was missing, failed or was skipped.
	Done     bool
	Parent   *Page // the first to link to it
	Children []*Page
	Items    []Item
}

// Item is an item's type and fields. Numbers are json.Number.
type Item struct {
	Type string
	Data map[string]any
}

// Read loads a run from its store.
func Read(ctx context.Context, stored frontier.Run) (*Run, error) {
	info, err := stored.Info(ctx)
	if err != nil {
		return nil, err
	}
	var records []frontier.Page
	for record, err := range frontier.AllPages(ctx, stored, "") {
		if err != nil {
			return nil, err
		}
		records = append(records, record)
		if len(records) == MaxPages {
			break
		}
	}
	run := New(records)
	run.Number, run.Ended = info.Number, info.Ended

	count, size := 0, 0
	for batch, err := range frontier.ItemBatches(ctx, stored) {
		if err != nil {
			return nil, err
		}
		for _, item := range batch {
			run.Add(item)
			size += len(item.Data)
		}
		count += len(batch)
		if count >= MaxItems || size >= MaxItemBytes {
			break
		}
	}
	return run, nil
}

// New returns a run that has some pages and no items.
func New(records []frontier.Page) *Run {
	run := &Run{byURL: map[string]*Page{}}
	slices.SortStableFunc(records, func(a, b frontier.Page) int { return cmp.Compare(a.Depth, b.Depth) })
	for _, record := range records {
		p := run.byURL[record.URL]
		if p == nil {
			p = &Page{URL: record.URL, Parent: run.byURL[record.Parent]}
			run.byURL[p.URL] = p
			switch {
			case p.Parent != nil:
				p.Parent.Children = append(p.Parent.Children, p)
			case record.Parent == "":
				run.Roots = append(run.Roots, p)
			}
		}
		p.Done = p.Done || record.State == frontier.PageDone
		if record.Final != "" && run.byURL[record.Final] == nil {
			run.byURL[record.Final] = p
		}
	}
	return run
}

// Add gives an item to its page, if the run has that page.
func (r *Run) Add(item frontier.Item) {
	if p := r.byURL[item.URL]; p != nil {
		p.Items = append(p.Items, Item{item.Type, page.Decode(item.Data)})
	}
}

// At returns the page that has a URL or was redirected to it, or nil.
func (r *Run) At(url string) *Page { return r.byURL[url] }

// Root returns the page at which the path to p begins.
func (p *Page) Root() *Page {
	for p.Parent != nil {
		p = p.Parent
	}
	return p
}

// ItemsOf returns the fields of the page's items of one type.
func (p *Page) ItemsOf(itemType string) (items []map[string]any) {
	for _, item := range p.Items {
		if item.Type == itemType {
			items = append(items, item.Data)
		}
	}
	return items
}
