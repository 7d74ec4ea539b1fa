package learn

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/trawl/trawl/internal/learn/page"
	"github.com/trawl/trawl/internal/learn/rows"
)

// itemTest returns a test of whether a URL is that of a page of the detail level: the lists
// link to it, or it has the form of the example's URL.
func (pl *plan) itemTest() func(url string) bool {
	known := map[string]bool{}
	for _, p := range pl.detail.pages {
		known[p.URL] = true
	}
	if levels := pl.levels(); len(levels) > 1 {
		above := levels[len(levels)-2]
		for _, p := range above.pages {
			for _, url := range above.urlsFrom(p) {
				known[url] = true
			}
		}
	}
	return func(url string) bool { return known[url] || isInSameFolder(url, pl.detail.pages[0].URL) }
}

// isInSameFolder reports whether two URLs differ only in numbers, or in their last part below
// a folder. At a site's root, pages of all kinds have URLs of one form.
func isInSameFolder(a, b string) bool {
	if !rows.SameForm(a, b) {
		return false
	}
	a, b = withoutNumbers(a), withoutNumbers(b)
	folder := func(url string) string { return path.Dir(strings.TrimSuffix(url, "/")) }
	return a == b || folder(a) == folder(b) && strings.Count(folder(a), "/") > 1
}

// learnInRows learns the fields again, with those that the items' pages have only in teasers
// read in the rows that link to the pages. It returns l if that does not help.
func (l *fieldLearner) learnInRows(ctx context.Context) (*fieldLearner, error) {
	if !slices.ContainsFunc(l.failures, func(f Failure) bool { return f.inTeaser }) || l.list != nil || len(l.indexes) == 0 {
		return l, nil
	}
	pl := *l.plan
	above := pl.indexes[len(pl.indexes)-1]
	pl.indexes = pl.indexes[:len(pl.indexes)-1]
	pl.list = &level{pages: above.pages, next: above.next, newer: above.newer}
	pl.detail = &level{pages: l.detail.pages}
	for _, e := range l.detail.examples {
		var onPage, inRow []Value
		for _, v := range e.values {
			if slices.ContainsFunc(l.failures, func(f Failure) bool { return f.inTeaser && f.Field == v.Field }) {
				inRow = append(inRow, v)
			} else {
				onPage = append(onPage, v)
			}
		}
		pl.detail.addExample(e.scope, onPage)
		if row, ok := pl.rowLeadingTo(e); ok && countOn(row, inRow) > 0 {
			pl.list.each = row.Each
			pl.list.addExample(row, inRow)
		}
	}
	if len(pl.list.examples) == 0 {
		return l, nil
	}
	link, ok, err := pl.rowLink(ctx)
	if err != nil || !ok {
		return l, err
	}
	pl.list.links = append(pl.list.links, link)
	if !pl.list.leadsAsFarAs(above) {
		return l, nil
	}
	again := &fieldLearner{plan: &pl}
	if err := again.learnFields(ctx); err != nil || len(again.failures) >= len(l.failures) {
		return l, err
	}
	return again, nil
}

// rowLeadingTo returns the row of the list's pages that links to an example's page.
func (pl *plan) rowLeadingTo(e example) (page.Scope, bool) {
	isExample := func(url string) bool { return pl.sample.pages[url] == e.scope.Page }
	for _, p := range pl.list.pages {
		if !slices.ContainsFunc(p.Anchors(), func(link page.Link) bool { return isExample(link.URL) }) {
			continue
		}
		each := pl.list.each
		if each.IsZero() {
			others := slices.DeleteFunc(slices.Clone(pl.list.pages), func(other *page.Page) bool { return other == p })
			list, _ := rows.Find(p, valuesOf(e.values), others...)
			each = list.Each
		}
		scopes, _ := p.Rows(each) // it has matched before, so it is valid
		for _, row := range scopes {
			if row.IsRow() && slices.ContainsFunc(linksIn(row), isExample) {
				return row, true
			}
		}
	}
	return page.Scope{}, false
}

// leadsAsFarAs reports whether a level's rules find all links that another's do.
func (lv *level) leadsAsFarAs(other *level) bool {
	for _, p := range other.pages {
		found := lv.urlsFrom(p)
		if slices.ContainsFunc(other.urlsFrom(p), func(url string) bool { return !slices.Contains(found, url) }) {
			return false
		}
	}
	return true
}
