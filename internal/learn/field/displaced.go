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
	if j.readsSibling(p, scope) {
		return true
	}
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

// readsSibling reports whether a rule's match in a row has the markup that, in the examples, is
// that of an element beside the value. So it is when the field is missing and the next one moves up.
func (j *judge) readsSibling(p *proposal, scope int) (found bool) {
	if !j.scopes[scope].IsRow() || p.usesLabel() {
		return false
	}
	match := j.elementRead(p, scope)
	if match == nil {
		return false
	}
	here := markupOf(match)
	for i, right := range p.right {
		example := j.elementRead(p, i)
		if !right || example == nil || example == j.scopes[i].Node {
			continue
		}
		if markupOf(example) == here {
			return false
		}
		for sibling := range example.Parent.ChildNodes() {
			found = found || markupOf(sibling) == here
		}
	}
	return found
}

// nodesRead returns a proposal's match, or the nodes in it that have what its regex takes.
func (l *learner) nodesRead(p *proposal, scope int) []*html.Node {
	match := p.results[scope].node
	switch {
	case match == nil:
		return nil
	case p.rule.Regex == "" || p.rule.Attr != "":
		return []*html.Node{match}
	}
	groups := l.matcher.regex(p.rule.Regex).FindStringSubmatch(page.Text(match))
	if groups == nil {
		return nil
	}
	return l.scopes[scope].Page.Find(match, groups[min(1, len(groups)-1)])
}

// elementRead returns the element that has a proposal's value, or nil if that is not clear.
func (j *judge) elementRead(p *proposal, scope int) *html.Node {
	nodes := j.nodesRead(p, scope)
	switch {
	case len(nodes) != 1:
		return nil
	case nodes[0].Type == html.TextNode:
		return nodes[0].Parent
	}
	return nodes[0]
}

// markupOf returns an element's tag, its classes and those of its icon.
func markupOf(n *html.Node) string {
	if n.Type != html.ElementNode {
		return ""
	}
	return strings.Join(slices.Concat([]string{n.Data}, selector.Classes(n), selector.IconClasses(n)), " ")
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
	for _, n := range j.nodesRead(p, scope) {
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

// aroundBothPrices returns the element that has a price and the former one before or after it, or nil.
func aroundBothPrices(s page.Scope, price *html.Node) *html.Node {
	const maxSize = 48
	if isFormer(s.Page, price) {
		return nil
	}
	for a := price.Parent; a != nil && s.Contains(a) && len(s.Page.Squeezed(a)) <= maxSize; a = a.Parent {
		if slices.ContainsFunc(s.Page.Texts(a), func(t *html.Node) bool { return isFormer(s.Page, t) }) {
			return a
		}
	}
	return nil
}

var (
	formerWords = []string{"was", "old", "former", "previous", "strike", "strikethrough", "compare", "msrp", "rrp"}
	// A list price equals the price of an item that is not on sale.
	listPriceWords = append([]string{"list", "orig", "original", "regular", "base", "full", "market"}, formerWords...)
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
