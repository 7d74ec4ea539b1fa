package learn

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/trawl/trawl/internal/learn/field"
	"github.com/trawl/trawl/internal/learn/page"
	"github.com/trawl/trawl/internal/learn/rows"
	"github.com/trawl/trawl/internal/learn/selector"
)

// findList returns the list that an item is a row of, if it is one. In nested lists, the rows
// that hold the values may be too few at one level, and then it tries the next.
func (f itemFinder) findList(ctx context.Context, p *page.Page, values []Value) (rows.List, bool, error) {
	const maxLevels = 6
	list, isList := f.listOn(p, values)
	for level := 0; isList && level < maxLevels; level++ {
		row, holds := list.RowOf(valuesOf(values))
		if row.Page == nil || f.list != nil || f.hasSeveralItems(p) {
			return list, row.Page != nil, nil
		}
		fills, err := fillsRows(ctx, list, row, values, slices.Index(holds, true))
		if fills || err != nil {
			return list, fills, err
		}
		list, isList = rows.Nested(row, valuesOf(values))
		isList = isList && p == f.start && isLong(list) && looksLikeItems(list, values)
	}
	return list, false, nil
}

// listOn returns the list that an item seems to be a row of.
func (f itemFinder) listOn(p *page.Page, values []Value) (rows.List, bool) {
	if f.list != nil {
		scopes, _ := p.Rows(f.list.each) // it has matched before, so it is valid
		list := rows.List{Each: f.list.each, Rows: scopes}
		if _, holds := list.RowOf(valuesOf(values)); slices.Contains(holds, true) && (f.detail == nil || slices.Contains(f.list.pages, p)) {
			return list, true
		}
	}
	isShared := f.hasSeveralItems(p)
	others := slices.DeleteFunc(slices.Clone(values), func(v Value) bool { return isSubject(p, v.Value) || isListName(p, v) })
	if !isShared && len(others) < len(values) {
		// The page is about the item, unless that value is the name of a list, such as its category.
		namesList := slices.ContainsFunc(values, func(v Value) bool { return isListName(p, v) })
		if p != f.start && !namesList || len(others) < 2 {
			return rows.List{}, false
		}
		list, held := rows.Find(p, valuesOf(others))
		return list, held >= 2 && held == countOn(p.Whole(), others) && isMain(list) && looksLikeItems(list, others)
	}
	list, held := rows.Find(p, valuesOf(values))
	switch {
	case held == 0:
		return list, false
	case isShared:
		return list, true
	case p == f.start && held >= min(countOn(p.Whole(), values), 2):
		return list, looksLikeItems(list, values)
	case (p == f.start && isLong(list) || isMain(list)) && isUnderHeading(list, values):
		return list, looksLikeItems(list, values)
	case p == f.start && isFromSeveralItems(list, values):
		return list, true // the values of the other rows are then reported
	}
	isLikely := held > 1 && len(list.Rows) > 2 || isMain(list)
	return list, isLikely && held == countOn(p.Whole(), values) && looksLikeItems(list, values)
}

// isFromSeveralItems reports whether an example's values are in different rows of a list of linked items.
func isFromSeveralItems(list rows.List, values []Value) bool {
	if !isMain(list) || slices.ContainsFunc(list.Rows, func(row page.Scope) bool { return row.Node == nil || len(linksIn(row)) == 0 }) {
		return false
	}
	for _, v := range values {
		if _, holds := list.RowOf([]any{v.Value}); !holds[0] {
			return false
		}
	}
	return looksLikeItems(list, values)
}

// hasSeveralItems reports whether a page's examples have different values for one field.
func (f itemFinder) hasSeveralItems(p *page.Page) bool {
	seen := map[string]any{}
	for _, e := range f.Examples {
		if f.sample.pages[cmp.Or(e.URL, f.Start)] != p {
			continue
		}
		for _, v := range e.Values {
			if earlier, ok := seen[v.Field]; ok && !field.Equal(earlier, v.Value) {
				return true
			}
			seen[v.Field] = v.Value
		}
	}
	return false
}

// fillsRows reports whether many of a list's other rows have a value like values[i], which is in one row.
// The boxes of a page's layout repeat too, but have not.
func fillsRows(ctx context.Context, list rows.List, row page.Scope, values []Value, i int) (bool, error) {
	const compared = 12
	v := values[i]
	others := slices.DeleteFunc(slices.Clone(list.Rows), func(s page.Scope) bool { return s.Index == row.Index })
	task := field.Task{Name: v.Field, Examples: []field.Example{{Scope: row, Value: v.Value}}, Others: spread(others, compared)}
	for _, other := range values {
		task.Related = append(task.Related, field.Display(other.Value))
	}
	found, err := field.Learn(ctx, task)
	if len(found) == 0 {
		return false, err
	}
	var alike int
	for i, value := range found[0].Others {
		if !field.IsEmpty(value) && !found[0].Unusual[i] {
			alike++
		}
	}
	return alike > 0 && 3*alike >= len(task.Others), nil
}

// isSubject reports whether a value is what a whole page is about: its only main heading, or its title.
func isSubject(p *page.Page, value any) bool {
	text, isText := value.(string)
	if text = page.Squeeze(text); !isText || text == "" || p.Root == nil {
		return false
	}
	var headings []string
	for n := range p.Root.Descendants() {
		if n.DataAtom == atom.H1 {
			headings = append(headings, p.Squeezed(n))
		}
	}
	isMostOf := func(whole string, share int) bool {
		return strings.Contains(whole, text) && len(text)*share >= len(whole)
	}
	if title := page.Squeeze(p.Title()); isMostOf(title, 5) || strings.HasPrefix(title, text) && len(text) > 5 {
		return true
	}
	return len(headings) <= 2 && slices.ContainsFunc(headings, func(h string) bool { return isMostOf(h, 2) })
}

// looksLikeItems tells a list of items from the labelled facts about one item, whose rows repeat too.
func looksLikeItems(list rows.List, values []Value) bool {
	row, holds := list.RowOf(valuesOf(values))
	if row.Node == nil {
		return row.Page != nil
	}
	if slices.ContainsFunc(values, func(v Value) bool { return v.Value != nil && countOn(row, []Value{v}) > 0 && startsRow(row, v.Value) }) {
		return !hasLabelBefore(row)
	}
	first := slices.Index(holds, true)
	nodes := field.Nodes(row, values[first].Value)
	if len(nodes) == 0 {
		return true
	}
	labels := selector.LabelsOf(row, nodes[0], 1)
	if len(labels) == 0 || labels[0].Cost > selector.CostHeading {
		return true
	}
	// In a list of items, other rows have the same label.
	label := row.Page.Squeezed(labels[0].Node)
	return len(row.Page.Texts(row.Node)) > 3 || haveSameNumbers(list) || slices.ContainsFunc(list.Rows, func(other page.Scope) bool {
		return other.Node != row.Node && strings.Contains(row.Page.Squeezed(other.Node), label)
	})
}

// haveSameNumbers reports whether all rows end in a number of one kind, such as a price.
func haveSameNumbers(list rows.List) bool {
	var forms []string
	for _, row := range list.Rows {
		texts := row.Page.Texts(row.Node)
		if len(texts) == 0 {
			return false
		}
		forms = append(forms, number.ReplaceAllString(row.Page.Squeezed(texts[len(texts)-1]), "0"))
	}
	return len(slices.Compact(forms)) == 1 && strings.Contains(forms[0], "0") && forms[0] != "0"
}

var number = regexp.MustCompile(`\d+([.,]\d+)*`)

// startsRow reports whether a value is in a row's first text.
func startsRow(row page.Scope, value any) bool {
	texts := row.Page.Texts(row.Node)
	return len(texts) > 0 && slices.ContainsFunc(field.Nodes(row, value), func(n *html.Node) bool { return page.Contains(n, texts[0]) })
}

// hasLabelBefore reports whether a row of a single text is the value of a label, as one of a book's authors is.
func hasLabelBefore(row page.Scope) bool {
	labels := selector.LabelsOf(row.Page.Whole(), row.Node, 1)
	isInline := row.Node.DataAtom == atom.A || row.Node.DataAtom == atom.Span || row.Node.DataAtom == atom.Dd || row.Node.DataAtom == atom.Td
	return isInline && len(labels) > 0 && labels[0].Cost < selector.CostHeading
}

func isLong(list rows.List) bool { return len(list.Rows) >= 5 }

// isMain reports whether a list is its page's main one.
func isMain(list rows.List) bool {
	next, _ := nextPage(list.Rows[0].Page)
	main, ok := rows.Main(list.Rows[0].Page, next)
	return ok && isLong(list) && (main.Rows[0].Node == nil || main.Rows[0].Contains(list.Rows[0].Node) || list.Rows[0].Contains(main.Rows[0].Node))
}
