package learn

import (
	"context"
	"slices"

	"github.com/trawl/trawl/internal/learn/page"
	"github.com/trawl/trawl/internal/learn/rows"
)

// learnInRows learns the fields again, with those that failed on the items' pages read in the
// rows that link to the pages. It returns l if that does not help.
func (l *fieldLearner) learnInRows(ctx context.Context) (*fieldLearner, error) {
	if len(l.failures) == 0 || l.list != nil || len(l.indexes) == 0 {
		return l, nil
	}
	pl := *l.plan
	above := pl.indexes[len(pl.indexes)-1]
	pl.indexes = pl.indexes[:len(pl.indexes)-1]
	pl.list = &level{pages: above.pages, next: above.next, newer: above.newer}
	pl.detail = &level{pages: l.detail.pages}
	for _, e := range l.detail.examples {
		row, ok := pl.rowLeadingTo(e)
		if !ok {
			return l, nil // its values could not be checked
		}
		pl.list.each = row.Each
		pl.list.addExample(row, e.values)
	}
	moved := slices.DeleteFunc(slices.Clone(l.failures), func(f Failure) bool { return !pl.list.shows(f.Field) })
	if len(moved) == 0 {
		return l, nil
	}
	for _, e := range l.detail.examples {
		isMoved := func(v Value) bool {
			return slices.ContainsFunc(moved, func(f Failure) bool { return f.Field == v.Field })
		}
		pl.detail.addExample(e.scope, slices.DeleteFunc(slices.Clone(e.values), isMoved))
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

// shows reports whether the scope of one of a level's examples has its value for a field.
func (lv *level) shows(name string) bool {
	return slices.ContainsFunc(lv.examples, func(e example) bool {
		return slices.ContainsFunc(e.values, func(v Value) bool { return v.Field == name && countOn(e.scope, []Value{v}) > 0 })
	})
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
