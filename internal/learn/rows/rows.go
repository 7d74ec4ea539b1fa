// Package rows finds what repeats on a page: the rows of a list, and groups of links.
package rows

import (
	"cmp"
	"math"
	"regexp"
	"slices"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/trawl/trawl/internal/learn/field"
	"github.com/trawl/trawl/internal/learn/page"
	"github.com/trawl/trawl/internal/learn/rule"
	"github.com/trawl/trawl/internal/learn/selector"
	"github.com/trawl/trawl/internal/web/dom"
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
		if best := m.bestRow(values); best.held > 0 {
			list, held = m.listOf(best.node, others), best.held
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

// A row is an element that may be an item's.
type row struct {
	node  *html.Node
	held  int
	score float64
}

func (m *matcher) bestRow(values []any) (best row) {
	const maxAnchors = 12
	var places [][]field.Place
	for _, value := range values {
		if found := field.Places(m.page.Whole(), value); len(found) > 0 {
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
				r := m.rowAt(n, places)
				margin := 0.0
				if best.node != nil && page.Contains(n, best.node) && !slices.Contains(m.withLead(), best.node) {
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
	return m.rowInGroup(best, places)
}

// rowAt rates an element as the row of the values that are at some places.
func (m *matcher) rowAt(n *html.Node, places [][]field.Place) row {
	peers := m.peers(n)
	if len(peers) < 2 || n.DataAtom == atom.Meta {
		return row{}
	}
	r := row{node: n, score: math.Log(float64(len(peers))) - selector.RegionCost(m.page, n)}
	scope := page.Scope{Node: n, Rest: m.restOf(n, peers)}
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
func (m *matcher) restOf(n *html.Node, peers []*html.Node) (rest []*html.Node) {
	if !slices.ContainsFunc(peers, func(other *html.Node) bool { return other != n && other.Parent == n.Parent }) {
		return nil
	}
	for s := page.NextElement(n); s != nil && len(rest) < page.MaxRowParts-1 && !slices.Contains(peers, s); s = page.NextElement(s) {
		rest = append(rest, s)
	}
	return page.WithoutNextRow(rest, peers[0], peers[len(peers)-1])
}

// withoutGridCell returns the only child of a row that is just a column of a grid, as in
// <li class="col-md-4"><article class="product">, or else the row.
func (m *matcher) withoutGridCell(n *html.Node) *html.Node {
	if !slices.Contains(selector.Words(page.Attr(n, "class")), "col") || selector.MeaningfulName(n) != "" {
		return n
	}
	for child := range n.ChildNodes() {
		isWhole := child.Type == html.ElementNode && page.PreviousElement(child) == nil && page.NextElement(child) == nil &&
			m.page.Squeezed(child) == m.page.Squeezed(n)
		if isWhole && selector.MeaningfulName(child) != "" && len(m.peers(child)) == len(m.peers(n)) {
			return child
		}
	}
	return n
}

// listOf finds the selector for a row and its peers.
func (m *matcher) listOf(n *html.Node, others []*page.Page) List {
	n = m.withoutGridCell(n)
	peers := m.peers(n)
	isPeer := map[*html.Node]bool{}
	for _, peer := range peers {
		isPeer[peer] = true
	}
	css := m.bestSelector(n, others, func(matches []dom.Node) (right, wrong float64) {
		for _, match := range matches {
			switch other := match.Unwrap(); {
			case isPeer[other]:
				right++
			case m.shareName(n, other) && m.similarity(n, other) > 0.7 && selector.RegionCost(m.page, other) == 0:
				wrong += 0.05 // perhaps a row at another depth
			default:
				wrong++
			}
		}
		return right / float64(len(peers)), wrong / float64(max(len(matches), 1))
	})
	each := rule.Rule{CSS: css}
	scopes, err := m.page.Rows(each)
	if css == "" || err != nil {
		return List{}
	}
	return List{each, scopes}
}

const costMistake, costShare, costOtherPage, costNumberedClass = 2.0, 12.0, 3.0, 1.0

// numberedClass matches a selector with a class such as "level2", whose number may differ on later pages.
var numberedClass = regexp.MustCompile(`\.[\pL_-]+\d+(?:$|[ .:])`)

// bestSelector returns the selector for n that is cheapest, given what its mistakes cost. judge
// returns the share of the wanted elements that are matched, and the share of matches that are wrong.
func (m *matcher) bestSelector(n *html.Node, others []*page.Page, judge func([]dom.Node) (right, wrong float64)) (best string) {
	const maxPaths = 80
	var samples []*matcher
	for _, other := range others {
		if other.Root != nil {
			samples = append(samples, newMatcher(other))
		}
	}
	paths := selector.Paths(n, m.page.Root, selector.Hints{})
	lowest := math.Inf(1)
	try := func(css string, cost float64) (hasWrong bool) {
		s, err := dom.CSS(css)
		if err != nil || cost >= lowest {
			return false
		}
		right, wrong := judge(m.page.Select(s, m.page.Root))
		cost += costShare * (1 - right + wrong)
		if right < 1 {
			cost += costMistake
		}
		if wrong > 0.05 || wrong > 0 && n.DataAtom != atom.A {
			cost += costMistake / 2
		}
		for _, other := range samples {
			if cost < lowest {
				cost += other.costOfMisses(s)
			}
		}
		if cost < lowest {
			best, lowest = css, cost
		}
		return wrong > 0
	}
	filters := m.filtersOf(n)
	for _, path := range paths[:min(len(paths), maxPaths)] {
		if numberedClass.MatchString(path.CSS) {
			path.Cost += costNumberedClass
		}
		if try(path.CSS, path.Cost) {
			for _, filter := range filters {
				try(path.CSS+filter, path.Cost+0.3+0.005*float64(len(filter)))
			}
		}
	}
	return best
}

// costOfMisses is for a selector that was made on another page of the list. It may match only
// some rows here, as when all rows there had the class of one priority.
func (m *matcher) costOfMisses(s dom.Selector) float64 {
	matches := m.page.Select(s, m.page.Root)
	if len(matches) == 0 {
		return costOtherPage
	}
	first := matches[0].Unwrap()
	var alike int // siblings, whatever their classes
	for n := range first.Parent.ChildNodes() {
		if n.Data == first.Data && m.similarity(first, n) == 1 && len(m.outlines[n]) > 0 && !IsHeader(n) {
			alike++
		}
	}
	if len(matches) < max(alike, len(m.peers(first))) {
		return costMistake
	}
	return 0
}

// filtersOf returns conditions that may tell a row from a header, an advertisement or another kind of link.
func (m *matcher) filtersOf(n *html.Node) []string {
	const maxFilters = 8
	var filters []string
	if section := sectionOf(page.Attr(n, "href")); section != "" {
		filters = append(filters, "[href*="+selector.CSSString(section)+"]")
	}
	for d := range n.Descendants() {
		if d.Type != html.ElementNode || len(filters) == maxFilters {
			continue
		}
		if filter := ":has(" + selector.Name(d) + ")"; !slices.Contains(filters, filter) {
			filters = append(filters, filter)
		}
	}
	return append(filters, ":not(:first-child)")
}
