package field

import (
	"slices"
	"strings"
	"unicode"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/trawl/trawl/internal/learn/page"
	"github.com/trawl/trawl/internal/learn/selector"
)

// readsNeighbour reports whether a rule gives the value that stands beside the field's: another
// column where a cell is empty, or the price where the examples had the crossed-out one.
func (j *judge) readsNeighbour(p *proposal, scope int) bool {
	here := j.partsRead(p, scope)
	var compared bool
	for i, right := range p.right {
		if !right {
			continue
		}
		for _, example := range j.partsRead(p, i) {
			if slices.Contains(here, example) {
				return false
			}
			compared = true
		}
	}
	return compared && len(here) > 0
}

// A part says which of several values in one place a node is.
type part struct {
	column   int  // from 1, or 0 if the rule's match has no cells
	isFormer bool // it is shown as a former price
}

// partsRead returns the parts that a proposal's value in a scope may be from.
func (j *judge) partsRead(p *proposal, scope int) (parts []part) {
	s, match := j.scopes[scope], p.results[scope].node
	if match == nil || p.rule.Attr != "" {
		return nil
	}
	nodes := []*html.Node{match}
	if p.rule.Regex != "" && p.results[scope].isSplit {
		groups := j.matcher.regex(p.rule.Regex).FindStringSubmatch(page.Text(match))
		if groups == nil {
			return nil
		}
		nodes = s.Page.Find(match, groups[min(1, len(groups)-1)])
	}
	for _, n := range nodes {
		var found part
		if s.IsRow() {
			found.column = columnIn(match, n)
		}
		found.isFormer = isFormer(s.Page, n)
		parts = append(parts, found)
	}
	return parts
}

// columnIn returns the place of the cell that holds n, if outer is a table's row, and otherwise 0.
func columnIn(outer, n *html.Node) (column int) {
	if outer.DataAtom != atom.Tr || outer == n {
		return 0
	}
	for cell := page.ChildToward(outer, n); cell != nil; cell = page.PreviousElement(cell) {
		column++
	}
	return column
}

// isFormer reports whether a node is a number that is crossed out, or has the class of a former price.
func isFormer(p *page.Page, n *html.Node) bool {
	const maxSize = 32
	if !strings.ContainsFunc(p.Squeezed(n), unicode.IsDigit) {
		return false
	}
	for ; n != nil && len(p.Squeezed(n)) <= maxSize; n = n.Parent {
		marks := page.Attr(n, "class") + " " + page.Attr(n, "style")
		isStruck := n.DataAtom == atom.Del || n.DataAtom == atom.S || n.DataAtom == atom.Strike || strings.Contains(marks, "line-through")
		if isStruck || hasAny(selector.Words(marks), formerWords) {
			return true
		}
	}
	return false
}

var (
	formerWords = []string{"was", "old", "former", "previous", "strike", "strikethrough"}
	// A list price equals the price of an item that is not on sale.
	listPriceWords = append([]string{"list", "orig", "original", "regular", "compare", "msrp", "rrp", "base", "full", "market"}, formerWords...)
)

// listPriceCost is for a JSON name such as "listPrice", unless the field has such a name too.
func listPriceCost(name string, h selector.Hints) float64 {
	if hasAny(selector.Words(name), listPriceWords) && !hasAny(h.Name, listPriceWords) {
		return 0.55
	}
	return 0
}

func hasAny(words, wanted []string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(wanted, word) })
}
