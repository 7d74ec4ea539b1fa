package repair

import (
	"math"
	"slices"

	"golang.org/x/net/html"

	"github.com/trawl/trawl/internal/learn/field"
	"github.com/trawl/trawl/internal/learn/page"
	"github.com/trawl/trawl/internal/learn/rows"
	"github.com/trawl/trawl/internal/web/dom"
)

// ambiguity is the cost of a selector that matches many elements, of which the field takes
// the first. On a page with one more element before it, the field would get a wrong value.
func (s searcher) ambiguity(all ways) (cost float64) {
	const compared, maxCost = 4, 4
	for _, w := range all {
		css, err := dom.CSS(w.Get("css").Text())
		if err != nil || w.Has("all", "in", "regex") {
			continue
		}
		most := 1
		for _, row := range spread(s.rows, compared) {
			if row.Node != nil {
				most = max(most, len(row.Page.Select(css, row.Node)))
			}
		}
		cost = max(cost, min(math.Log2(float64(most)), maxCost))
	}
	return cost
}

// readsOtherItems reports whether most of a rule's new values are only in a list of links
// to other pages. If a page loses its price, the first match is that of a related product.
func (j judge) readsOtherItems(c *comparison) bool {
	if j.record.each != nil {
		return false
	}
	var differing, listed int
	for i, o := range c.outcomes {
		if o != changed && o != displaced {
			continue
		}
		differing++
		if isOnlyInLinkedRows(j.rows[i].Page, c.values[i]) {
			listed++
		}
	}
	return 2*listed > differing
}

func isOnlyInLinkedRows(p *page.Page, value any) bool {
	list, held := rows.Find(p, []any{value})
	if held == 0 || p.Root == nil {
		return false
	}
	lacksLink := func(row page.Scope) bool { return len(row.Links()) == 0 }
	isElsewhere := func(n *html.Node) bool {
		return !slices.ContainsFunc(list.Rows, func(row page.Scope) bool { return row.Contains(n) || page.Contains(n, row.Node) })
	}
	return len(list.Rows) > 1 && !slices.ContainsFunc(list.Rows, lacksLink) && !slices.ContainsFunc(field.Nodes(p.Whole(), value), isElsewhere)
}
