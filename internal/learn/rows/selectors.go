package rows

import (
	"math"
	"slices"

	"golang.org/x/net/html"

	"github.com/trawl/trawl/internal/learn/page"
	"github.com/trawl/trawl/internal/learn/rule"
	"github.com/trawl/trawl/internal/learn/selector"
	"github.com/trawl/trawl/internal/lib/lazy"
	"github.com/trawl/trawl/internal/web/dom"
)

// A selectorFinder chooses the selector for a page's rows or links.
type selectorFinder struct{ *matcher }

// listOf finds the selector for a row and its peers.
func (f selectorFinder) listOf(n *html.Node, peers []*html.Node, others []*page.Page) List {
	if inner := f.withoutGridCell(n); inner != n {
		n, peers = inner, f.peers(inner)
	}
	isPeer := map[*html.Node]bool{}
	for _, peer := range peers {
		isPeer[peer] = true
	}
	css := f.bestSelector(n, others, func(matches []dom.Node) (right, wrong float64) {
		for _, match := range matches {
			switch other := match.Unwrap(); {
			case isPeer[other]:
				right++
			case other.Parent != n.Parent && f.shareName(n, other) && f.similarity(n, other) > 0.7 && selector.RegionCost(f.page, other) == 0:
				wrong += 0.05 // perhaps a row at another depth
			default:
				wrong++
			}
		}
		return right / float64(len(peers)), wrong / float64(max(len(matches), 1))
	})
	each := rule.Rule{CSS: css}
	scopes, err := f.page.Rows(each)
	if css == "" || err != nil {
		return List{}
	}
	return List{each, scopes}
}

const costMistake, costShare, costOtherPage, costNumberedClass = 2.0, 12.0, 3.0, 1.0

// numberedClass matches a selector with a class such as "level2", whose number may differ on later pages.
var numberedClass = lazy.Regexp(`\.[\pL_-]+\d+(?:$|[ .:])`)

// bestSelector returns the selector for n that is cheapest, given what its mistakes cost. judge
// returns the share of the wanted elements that are matched, and the share of matches that are wrong.
func (f selectorFinder) bestSelector(n *html.Node, others []*page.Page, judge func([]dom.Node) (right, wrong float64)) (best string) {
	const maxPaths = 80
	var samples []selectorFinder
	for _, other := range others {
		if other.Root != nil {
			samples = append(samples, selectorFinder{newMatcher(other)})
		}
	}
	paths := selector.Paths(n, f.page.Root, selector.Hints{})
	lowest := math.Inf(1)
	try := func(css string, cost float64) (hasWrong bool) {
		s, err := dom.CSS(css)
		if err != nil || cost >= lowest {
			return false
		}
		right, wrong := judge(f.page.Select(s, f.page.Root))
		cost += costShare * (1 - right + wrong)
		if right < 1 {
			cost += costMistake
		}
		if wrong > 0 {
			cost += costMistake / 2
		}
		hasWrong = wrong > 0
		for _, other := range samples {
			if cost >= lowest {
				break
			}
			matches := other.page.Select(s, other.page.Root)
			cost += other.costOfMisses(matches)
			if slices.ContainsFunc(matches, other.leadsToOwnList) {
				cost, hasWrong = cost+costMistake, true
			}
		}
		if cost < lowest {
			best, lowest = css, cost
		}
		return hasWrong
	}
	filters := f.filtersOf(n)
	for _, path := range paths[:min(len(paths), maxPaths)] {
		if numberedClass().MatchString(path.CSS) {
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
func (f selectorFinder) costOfMisses(matches []dom.Node) float64 {
	if len(matches) == 0 {
		return costOtherPage
	}
	first := matches[0].Unwrap()
	var alike int // siblings, whatever their classes
	for n := range first.Parent.ChildNodes() {
		isSameKind := n.Data == first.Data && cellCount(n) == cellCount(first) && !IsHeader(n)
		if isSameKind && f.similarity(first, n) == 1 && len(f.outlines[n]) > 0 {
			alike++
		}
	}
	if len(matches) < max(alike, len(f.peers(first))) {
		return costMistake
	}
	return 0
}

// filtersOf returns conditions that may tell a row from a header, an advertisement or another kind of link.
func (f selectorFinder) filtersOf(n *html.Node) []string {
	const maxFilters = 8
	var filters []string
	if section := sectionOf(page.Attr(n, "href")); section != "" {
		filters = append(filters, "[href*="+selector.CSSString(section)+"]")
	}
	if filter := f.navigationFilter(n); filter != "" {
		filters = append(filters, filter)
	}
	for d := range n.Descendants() {
		if d.Type != html.ElementNode || len(filters) == maxFilters {
			continue
		}
		if filter := ":has(" + selector.Name(d) + ")"; !slices.Contains(filters, filter) {
			filters = append(filters, filter)
		}
	}
	if cellCount(n) > 1 {
		filters = append(filters, ":has(td + td)") // a pager may be a row of one cell
	}
	return append(filters, ":not(:first-child)")
}

// withoutGridCell returns the only child of a row that is just a column of a grid, as in
// <li class="col-md-4"><article class="product">, or else the row.
func (f selectorFinder) withoutGridCell(n *html.Node) *html.Node {
	if !slices.Contains(selector.Words(page.Attr(n, "class")), "col") || selector.MeaningfulName(n) != "" {
		return n
	}
	for child := range n.ChildNodes() {
		isWhole := child.Type == html.ElementNode && page.PreviousElement(child) == nil && page.NextElement(child) == nil &&
			f.page.Squeezed(child) == f.page.Squeezed(n)
		if isWhole && selector.MeaningfulName(child) != "" && len(f.peers(child)) == len(f.peers(n)) {
			return child
		}
	}
	return n
}
