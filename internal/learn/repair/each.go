package repair

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"golang.org/x/net/html"

	"github.com/trawl/trawl/internal/learn/field"
	"github.com/trawl/trawl/internal/learn/page"
	"github.com/trawl/trawl/internal/learn/rows"
	"github.com/trawl/trawl/internal/learn/rule"
	"github.com/trawl/trawl/internal/learn/selector"
	"github.com/trawl/trawl/internal/learn/spiderfile"
	"github.com/trawl/trawl/internal/lib/plural"
)

// A listChecker checks and repairs the rule that selects rows.
type listChecker struct{ fieldChecker }

// A listRule selects the rows of a record: an "each", or the source of a nested object or of a follow rule.
type listRule struct {
	name string
	path spiderfile.Path
	ways ways
	// rest has the other keys of the map that the source is in.
	rest way
	// firstOnly says that only a page's first match is read.
	firstOnly bool
	// isOutdated says that the rule must be replaced, however well it matches.
	isOutdated bool
}

// A listing is what one selector of rows gives on the sampled pages.
type listing struct {
	each way
	rows []row
	// known rows have a record of the last run. Those of repeats have the record of another row.
	known, repeats int
	// distinct is how many different records the known rows have. A box of recent posts gives
	// the same ones on every page.
	distinct int
	// held is how many of their records' values are inside the known rows.
	held int
}

// checkList checks the rule that selects a record's rows, and then the record's fields.
func (r listChecker) checkList(ctx context.Context, rec *record, list listRule) error {
	x := newIndex(rec.old)
	var current listing
	for _, each := range list.ways {
		if l := r.list(ctx, rec, list, x, each); current.each == nil || l.known > current.known || len(current.rows) == 0 {
			current = l
		}
	}
	start := r.draft
	rec.each = current.each
	if err := r.checkFields(ctx, rec, current.rows); err != nil {
		return err
	}
	withCurrent := r.draft
	fieldsWork := len(r.problems) == len(start.problems)
	strays := r.strayRows(ctx, rec, current)

	shown := 0
	for _, p := range rec.pages {
		shown += len(x.shownOn(p))
	}
	isComplete := len(current.rows) > 0 && (10*current.known >= 9*shown || list.firstOnly && 2*current.known > len(rec.pages))
	if isComplete && fieldsWork && strays == 0 && !list.isOutdated || r.isEdited(list.path) && current.known > 0 && fieldsWork && !list.isOutdated {
		return nil
	}

	const maxTried = 4
	candidates := r.listCandidates(ctx, rec, list, x)
	var partial *draft
	for _, c := range candidates[:min(len(candidates), maxTried)] {
		fault := listFault(current, c, strays, fieldsWork && !list.isOutdated)
		if fault == "" || (ways{c.each}).Equal(ways{current.each}) {
			continue
		}
		r.draft, rec.each = start, c.each
		fix := Fix{Rule: list.name, Old: list.ways.String(), New: c.each.String(), Fault: fault, Evidence: r.listEvidence(rec, c, current)}
		if !r.apply(fix, list.path, ways{c.each.With(list.rest...)}) {
			return nil
		}
		if err := r.checkFields(ctx, rec, c.rows); err != nil {
			return err
		}
		switch {
		case len(r.problems) == len(start.problems) && r.strayRows(ctx, rec, c) == 0:
			return nil
		case len(r.problems) > len(start.problems) && partial == nil && c.known > current.known:
			partial = new(r.draft)
		}
	}
	r.draft = withCurrent
	switch url := rec.pages[0].URL; {
	case partial != nil:
		r.draft = *partial
	case current.known == 0 && shown > 0 && (len(current.rows) == 0 || !fieldsWork || len(candidates) > 0), len(candidates) > 0 && 5*current.known < 4*candidates[0].known:
		r.draft = start
		r.fail(Unverified, list.name, list.path, url, "it misses rows that the pages still have, and no other rule finds them all and nothing else")
	case len(current.rows) == 0 && slices.ContainsFunc(rec.pages, func(p *sampled) bool { return len(rec.oldOn(p)) > 0 }):
		r.draft = start
		r.fail(Gone, list.name, list.path, url, "it matches nothing, and the pages have none of the last run's rows to learn from")
	}
	return nil
}

// listFault says why a listing is better than the current one, or returns "".
func listFault(current, other listing, strays int, fieldsWork bool) string {
	switch {
	case len(current.rows) == 0:
		return "matches nothing"
	case 10*current.known < 9*other.known:
		return fmt.Sprintf("finds %d of the %d known rows", current.known, other.known)
	case other.known < current.known:
		return ""
	case strays > 0 && len(other.rows) < len(current.rows):
		return fmt.Sprintf("also matches %s that are no rows", plural.Of(len(current.rows)-len(other.rows), "element"))
	case !fieldsWork && other.held > current.held:
		return "matches only a part of each row"
	}
	return ""
}

// list applies a selector of rows to the pages, and finds each row's record.
func (r listChecker) list(ctx context.Context, rec *record, list listRule, x *index, each way) listing {
	l := listing{each: each}
	for _, p := range rec.pages {
		scopes, _ := p.Rows(r.layout.ruleOf(each)) // a rule that is not valid has no rows
		if list.firstOnly {
			scopes = scopes[:min(len(scopes), 1)]
		}
		for _, scope := range scopes {
			l.rows = append(l.rows, row{Scope: scope, page: p})
		}
	}
	if list.firstOnly {
		for i, row := range l.rows {
			if old := rec.oldOn(row.page); len(old) == 1 {
				l.rows[i].old = old[0]
				l.distinct++
			}
		}
	} else {
		l.distinct, l.repeats = x.align(l.rows, r.readAll(ctx, rec, l))
	}
	for _, row := range l.rows {
		if row.old == nil {
			continue
		}
		l.known++
		inside := tokensIn(row.Scope)
		for token := range tokensOf(row.old, map[string]bool{}) {
			if inside[token] {
				l.held++
			}
		}
	}
	return l
}

// readAll returns the values, in each row, of the record's fields that read the page.
func (r listChecker) readAll(ctx context.Context, rec *record, l listing) [][]any {
	var fields []ways
	for _, f := range rec.fields {
		if own := r.pageWays(f); len(own) > 0 {
			fields = append(fields, own)
		}
	}
	reader, err := r.probe.reader(l.each, nil, fields)
	if err != nil {
		return nil
	}
	return reader.readRows(ctx, l.rows)
}

// strayRows counts the matches that would give a wrong item: one that repeats another, or
// that lacks most of the values that every known row has, as a table's header does.
func (r listChecker) strayRows(ctx context.Context, rec *record, l listing) int {
	if rec.isFiltered {
		return 0
	}
	values := r.readAll(ctx, rec, l)
	strays := 0
	if 2*l.repeats > l.known {
		strays = l.repeats
	}
	for i, row := range l.rows {
		usual, lacking := 0, 0
		for _, column := range values {
			if row.old != nil || !isUsual(column, l.rows) {
				continue
			}
			usual++
			if field.IsEmpty(column[i]) {
				lacking++
			}
		}
		if 2*lacking > usual && !rec.hadStrays() {
			strays++
		}
	}
	return strays
}

// isUsual reports whether every known row has a value.
func isUsual(values []any, rows []row) bool {
	known := 0
	for i, row := range rows {
		if row.old != nil && field.IsEmpty(values[i]) {
			return false
		}
		if row.old != nil {
			known++
		}
	}
	return known > 0
}

// hadStrays reports whether the last run had records without any value of their own too.
func (rec *record) hadStrays() bool {
	return slices.ContainsFunc(rec.old, func(old map[string]any) bool { return len(tokensOf(old, map[string]bool{})) == 0 })
}

// listCandidates learns selectors of rows from a few of the records that the pages still
// show. It returns those that find other records too, the best first.
func (r listChecker) listCandidates(ctx context.Context, rec *record, list listRule, x *index) (all []listing) {
	const examplesPerPage, maxPages = 2, 2
	var found []way
	var others []*page.Page
	for _, p := range rec.pages {
		others = append(others, p.Page)
	}
	used := 0
	for _, p := range rec.pages {
		shown := x.shownOn(p)
		if len(shown) == 0 || list.firstOnly {
			shown = rec.oldOn(p)
		}
		for _, old := range spread(shown[len(shown)/4:len(shown)-len(shown)/4], examplesPerPage) {
			found = append(found, listWays(p.Page, r.pageValues(rec, old), list, others)...)
		}
		if len(shown) > 0 {
			used++
		}
		if used == maxPages {
			break
		}
	}
	seen := map[string]bool{}
	for _, each := range found {
		if seen[each.String()] || ctx.Err() != nil {
			continue
		}
		seen[each.String()] = true
		if l := r.list(ctx, rec, list, x, each); l.known > minChecked {
			all = append(all, l)
		}
	}
	slices.SortStableFunc(all, func(a, b listing) int {
		return cmp.Or(b.distinct-a.distinct, cmp.Compare(b.held*10/b.known, a.held*10/a.known), len(a.rows)-len(b.rows))
	})
	return all
}

// listWays proposes selectors for the row that holds a record's values.
func listWays(p *page.Page, values []any, list listRule, others []*page.Page) (all []way) {
	const maxPaths = 6
	addPaths := func(n *html.Node, reading way) {
		paths := selector.Paths(n, p.Root, selector.Hints{})
		for _, path := range paths[:min(len(paths), maxPaths)] {
			all = append(all, spiderfile.WayOf(rule.Rule{CSS: path.CSS}).With(reading...))
		}
	}
	if list.firstOnly {
		for n, levels := containerOf(p, values), 0; n != nil && n.Type == html.ElementNode && levels < 2; n, levels = n.Parent, levels+1 {
			addPaths(n, nil)
		}
		return all
	}
	found, held := rows.Find(p, values, others...)
	if held == 0 {
		return nil
	}
	own, _ := found.RowOf(values)
	for n := own.Node; n != nil && list.ways[0].Get("as").Text() == "table"; n = n.Parent {
		if n.Data == "table" {
			addPaths(n, list.ways[0].Only("as"))
			break
		}
	}
	all = append(all, spiderfile.WayOf(found.Each))
	if own.Node != nil {
		addPaths(own.Node, nil)
	}
	return all
}

// containerOf returns the smallest element that holds some values, or nil.
func containerOf(p *page.Page, values []any) (container *html.Node) {
	for _, value := range values {
		nodes := field.Nodes(p.Whole(), value)
		if len(nodes) == 0 {
			continue
		}
		if container == nil {
			container = nodes[0].Parent
		}
		size := func(n *html.Node) int { return len(p.Squeezed(page.CommonAncestor(container, n))) }
		container = page.CommonAncestor(container, slices.MinFunc(nodes, func(a, b *html.Node) int { return size(a) - size(b) }))
	}
	return container
}

// listEvidence counts the known rows but the one that the selector was learned from.
func (r listChecker) listEvidence(rec *record, l, current listing) Evidence {
	e := Evidence{Unit: "row", Learned: 1, Checked: l.known - 1, Same: l.known - 1}
	on := func(l listing, p *sampled) string {
		return plural.Of(len(slices.DeleteFunc(slices.Clone(l.rows), func(row row) bool { return row.page != p })), "row")
	}
	for _, p := range spread(rec.pages, maxSamples) {
		e.Samples = append(e.Samples, Sample{URL: p.URL, LastRun: plural.Of(len(rec.oldOn(p)), "row"), OldRule: on(current, p), NewRule: on(l, p)})
	}
	return e
}
