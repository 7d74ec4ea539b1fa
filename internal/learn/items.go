package learn

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/trawl/trawl/internal/learn/field"
	"github.com/trawl/trawl/internal/learn/page"
	"github.com/trawl/trawl/internal/learn/rows"
	"github.com/trawl/trawl/internal/learn/selector"
)

// An itemFinder adds the list and the detail level to a plan, with their examples.
type itemFinder struct{ *plan }

// findItems decides for each example whether it is a row, a page, or a row with a page behind it.
func (f itemFinder) findItems(ctx context.Context) error {
	if len(f.Examples) == 0 {
		return f.propose(ctx)
	}
	for _, e := range f.Examples {
		p := f.sample.pages[cmp.Or(e.URL, f.Start)]
		if e.URL == "" && countOn(p.Whole(), e.Values) == 0 {
			below, err := f.searchBelow(ctx, p, e.Values)
			if err != nil {
				return err
			}
			p = cmp.Or(below, p)
		}
		if err := f.place(ctx, p, e.Values); err != nil {
			return err
		}
	}
	if f.list != nil && f.detail != nil && !f.hasOwnFields(f.list) {
		f.dropList()
	}
	return nil
}

// dropList removes a list that has no fields of its own. If it leads to the items, the route will pass through it.
func (f itemFinder) dropList() {
	for _, e := range f.list.examples {
		if p := e.scope.Page; p != f.start && len(e.values) > 0 && rows.Similarity(p, f.detail.pages[0], nil) > minSameTemplate {
			f.detail.addExample(p.Whole(), e.values) // it was no list after all
		}
	}
	f.list = nil
}

// place adds an example to the list or the detail level.
func (f itemFinder) place(ctx context.Context, p *page.Page, values []Value) error {
	list, isList, err := f.findList(ctx, p, values)
	if err != nil {
		return err
	}
	if !isList {
		f.detail = cmp.Or(f.detail, &level{})
		f.detail.addExample(p.Whole(), values)
		return nil
	}
	f.list = cmp.Or(f.list, &level{each: list.Each})
	row, holds := list.RowOf(valuesOf(values))
	var here, elsewhere []Value
	for i, v := range values {
		clickedElsewhere := v.Click.URL != "" && f.sample.pages[v.Click.URL] != p
		inRow := holds[i]
		if inRow {
			var err error
			if inRow, err = f.belongsToRow(ctx, list, row, values, i); err != nil {
				return err
			}
		}
		if field.IsEmpty(v.Value) || !clickedElsewhere && (inRow || isSubject(p, v.Value) || isListName(p, v) || headsRow(list, row, v)) {
			here = append(here, v)
		} else {
			elsewhere = append(elsewhere, v)
		}
	}
	behind, err := f.pageBehind(ctx, row, elsewhere)
	if err != nil {
		return err
	}
	if behind == nil {
		f.list.addExample(row, values)
		return nil
	}
	// The item's own page is the better place for any value that it has, unless the user chose the row.
	here = slices.DeleteFunc(here, func(v Value) bool {
		_, isText := v.Value.(string)
		move := isText && v.Click.URL == "" && isSubject(behind, v.Value)
		if move {
			elsewhere = append(elsewhere, v)
		}
		return move
	})
	f.list.addExample(row, here)
	f.detail = cmp.Or(f.detail, &level{})
	f.detail.addExample(behind.Whole(), elsewhere)
	return nil
}

// belongsToRow reports whether a row has values[i] by more than chance. A category may be a word
// of the title, and the date of publication may equal the date of update.
func (f itemFinder) belongsToRow(ctx context.Context, list rows.List, row page.Scope, values []Value, i int) (bool, error) {
	if isPartOfAnother(values[i], values) {
		return fillsRows(ctx, list, row, values, i)
	}
	isBehind, err := f.isDateBehind(ctx, list, row, values[i])
	return !isBehind, err
}

// isPartOfAnother reports whether a text is a part of another of an example's values.
func isPartOfAnother(v Value, values []Value) bool {
	text, isText := v.Value.(string)
	return isText && slices.ContainsFunc(values, func(other Value) bool {
		whole, _ := other.Value.(string)
		return whole != text && strings.Contains(whole, text)
	})
}

// countOn returns how many of the values a scope has.
func countOn(s page.Scope, values []Value) (n int) {
	for _, v := range values {
		if !field.IsEmpty(v.Value) && (len(field.Nodes(s, v.Value)) > 0 || field.InData(s, v.Value)) {
			n++
		}
	}
	return n
}

// linksIn returns the different links of a row, those with the longest text first.
func linksIn(row page.Scope) (urls []string) {
	links := row.Links()
	weight := func(link page.Link) int {
		n := min(len(row.Page.Squeezed(link.Node)), 60)
		for a := range link.Node.Ancestors() {
			if selector.IsHeading(a) && row.Contains(a) {
				n += 100
			}
		}
		return n
	}
	slices.SortStableFunc(links, func(a, b page.Link) int { return weight(b) - weight(a) })
	for _, link := range links {
		if !slices.Contains(urls, link.URL) {
			urls = append(urls, link.URL)
		}
	}
	return urls
}

// pageBehind returns the page, of those that a row links to, that has the most of some values, or nil.
func (f itemFinder) pageBehind(ctx context.Context, row page.Scope, values []Value) (best *page.Page, err error) {
	const maxLinks = 3
	var most int
	urls := linksIn(row)
	for _, url := range urls[:min(len(urls), maxLinks)] {
		if most == len(values) {
			break
		}
		pages, err := f.sample.get(ctx, row.Page, url)
		if err != nil {
			return nil, err
		}
		for _, p := range pages {
			if n := countOn(p.Whole(), values); n > most {
				best, most = p, n
			}
		}
	}
	return best, nil
}

// searchBelow looks for an item's values behind the first links of a page's lists, two levels down.
func (f itemFinder) searchBelow(ctx context.Context, p *page.Page, values []Value) (*page.Page, error) {
	const maxDepth, maxGroups = 2, 2
	var best *page.Page
	var most int
	for depth := 0; depth < maxDepth && most < len(values); depth++ {
		var urls []string
		for _, g := range f.groupsOn(p, maxGroups) {
			urls = append(urls, g.URLs[0])
		}
		pages, err := f.sample.get(ctx, p, urls...)
		if err != nil || len(pages) == 0 {
			return best, err
		}
		for _, below := range pages {
			if n := countOn(below.Whole(), values); n > most && 2*n > len(values) {
				best, most = below, n
			}
		}
		p = pages[0]
	}
	return best, nil
}

// hasOwnFields reports whether a level has an example of a field that the detail level has not.
func (f itemFinder) hasOwnFields(lv *level) bool {
	return slices.ContainsFunc(f.fieldNames(), func(name string) bool { return lv.has(name) && !f.detail.has(name) })
}

// addNamed adds the pages of the request's URLs to the level that they are like.
func (f itemFinder) addNamed() {
	for _, p := range f.named {
		if f.list == nil || f.detail != nil && rows.Similarity(p, f.detail.pages[0], nil) > rows.Similarity(p, f.list.pages[0], nil) {
			f.detail.add(p)
		} else {
			f.list.add(p)
		}
	}
}
