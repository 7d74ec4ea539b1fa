// Package rows finds what repeats on a page: the rows of a list, and groups of links.
package rows

import (
	"cmp"
	"math"
	"slices"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/trawl/trawl/internal/learn/field"
	"github.com/trawl/trawl/internal/learn/page"
	"github.com/trawl/trawl/internal/learn/rule"
	"github.com/trawl/trawl/internal/learn/selector"
)

// A List is the rows of a page.
type List struct {
	Each rule.Rule
	Rows []page.Scope
}

// Find returns the list in which one row holds the most of an item's values, and how many
// that is. It returns 0 if no repeated element holds any. others are more pages of the
// list, on which the rule should match too.
func Find(p *page.Page, values []any, others ...*page.Page) (list List, held int) {
	values = slices.DeleteFunc(slices.Clone(values), field.IsEmpty)
	if p.Root != nil {
		m := newMatcher(p)
		best := rowFinder{m}.bestRow(values)
		if best.held > 0 {
			list, held = selectorFinder{m}.listOf(best.node, m.peers(best.node), others), best.held
		}
	}
	if held < len(values) {
		if inJSON, n := findInJSON(p, values); n > held {
			return inJSON, n
		}
	}
	if len(list.Rows) == 0 {
		return List{}, 0
	}
	return list, held
}

// RowOf returns the row that holds the most of an item's values, and which of them it
// holds. Of equal rows it prefers the one where the values are whole texts, and then the first,
// unless another is nested in it.
func (l List) RowOf(values []any) (row page.Scope, holds []bool) {
	holds = make([]bool, len(values))
	var best float64
	for _, s := range l.likelyRows(values) {
		isNested := row.Node != nil && page.Contains(row.Node, s.Node)
		if best == float64(len(values)) && !isNested {
			break
		}
		var score float64
		has := make([]bool, len(values))
		for i, value := range values {
			if fit := fitOf(s, value); fit > 0 {
				score, has[i] = score+fit, true
			}
		}
		if score > best || score == best && isNested {
			best, row, holds = score, s, has
		}
	}
	return row, holds
}

// likelyRows returns the rows that show the first of the values that is a text, or else all rows.
func (l List) likelyRows(values []any) []page.Scope {
	for _, value := range values {
		text, isText := value.(string)
		likely := slices.DeleteFunc(slices.Clone(l.Rows), func(s page.Scope) bool {
			return !isText || s.Node == nil || len(s.Page.Find(s.Node, text)) == 0
		})
		if len(likely) > 0 {
			return likely
		}
	}
	return l.Rows
}

// fitOf is 1 if a row has a value, a little less if it is a part of a text, and otherwise 0.
func fitOf(s page.Scope, value any) float64 {
	if field.IsEmpty(value) {
		return 0
	}
	nodes := field.Nodes(s, value)
	text, isText := value.(string)
	isWhole := func(n *html.Node) bool { return s.Page.Squeezed(n) == page.Squeeze(text) }
	switch {
	case len(nodes) > 0 && isText && !slices.ContainsFunc(nodes, isWhole):
		return 0.9
	case len(nodes) > 0, field.InData(s, value):
		return 1
	}
	return 0
}

// A rowFinder chooses the repeated element that holds an item's values.
type rowFinder struct{ *matcher }

// A row is an element that may be an item's.
type row struct {
	node  *html.Node
	held  int
	score float64
}

func (f rowFinder) bestRow(values []any) (best row) {
	const maxAnchors = 12
	var places [][]field.Place
	for _, value := range values {
		if found := field.Places(f.page.Whole(), value); len(found) > 0 {
			places = append(places, found)
		}
	}
	tried := map[*html.Node]bool{}
	for _, found := range places {
		for _, anchor := range found[:min(len(found), maxAnchors)] {
			for n := anchor.Node; n.Parent != nil && n.DataAtom != atom.Body && n.DataAtom != atom.Head && !tried[n]; n = n.Parent {
				tried[n] = true
				if n.Type != html.ElementNode {
					continue
				}
				r := f.rowAt(n, places)
				margin := 0.0
				if best.node != nil && page.Contains(n, best.node) && !slices.Contains(f.withLead(), best.node) {
					margin = 0.1 // of nested elements that repeat equally often, the outer one is the row
				}
				if cmp.Or(r.held-best.held, cmp.Compare(r.score+margin, best.score)) > 0 {
					best = r
				}
			}
		}
	}
	if best.node == nil {
		return best
	}
	return f.rowInGroup(best, places)
}

// rowAt rates an element as the row of the values that are at some places.
func (f rowFinder) rowAt(n *html.Node, places [][]field.Place) row {
	peers := f.peers(n)
	if len(peers) < 2 || n.DataAtom == atom.Meta {
		return row{}
	}
	r := row{node: n, score: math.Log(float64(len(peers))) - selector.RegionCost(f.page, n)}
	scope := page.Scope{Node: n, Rest: f.restOf(n, peers)}
	var own bool
	for _, found := range places {
		i := slices.IndexFunc(found, func(at field.Place) bool { return scope.Contains(at.Node) })
		if i < 0 {
			continue
		}
		r.held++
		r.score -= 2 * found[i].Cost
		if page.Contains(n, found[i].Node) {
			own = true
		} else {
			r.score -= 0.2
		}
	}
	if !own {
		return row{}
	}
	return r
}

// restOf returns the siblings that belong to a row, if its peers are siblings with such gaps between them.
func (f rowFinder) restOf(n *html.Node, peers []*html.Node) (rest []*html.Node) {
	if !slices.ContainsFunc(peers, func(other *html.Node) bool { return other != n && other.Parent == n.Parent }) {
		return nil
	}
	for s := page.NextElement(n); s != nil && len(rest) < page.MaxRowParts-1 && !slices.Contains(peers, s); s = page.NextElement(s) {
		rest = append(rest, s)
	}
	return page.WithoutNextRow(rest, peers[0], peers[len(peers)-1])
}
