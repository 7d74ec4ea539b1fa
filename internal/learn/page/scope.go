package page

import (
	"fmt"
	"slices"

	"golang.org/x/net/html"

	"github.com/trawl/trawl/internal/learn/rule"
	"github.com/trawl/trawl/internal/web/dom"
)

// MaxRowParts is how many sibling elements one row may have, as a <dt> and its <dd> are two.
const MaxRowParts = 4

// A Scope is where one item's fields are read: a whole page, or one of its rows.
type Scope struct {
	Page  *Page
	Each  rule.Rule // zero for the whole page
	Index int       // among the matches of Each
	// Node is the document or the row. It is nil in JSON.
	Node *html.Node
	// Rest has the siblings between the row and the next one.
	Rest []*html.Node
}

// IsRow reports whether the scope is less than the whole page.
func (s Scope) IsRow() bool { return !s.Each.IsZero() }

// Parts returns the scope's node, followed by its Rest and its [LineTexts].
func (s Scope) Parts() []*html.Node {
	if s.Node == nil {
		return nil
	}
	before, after := LineTexts(s.Node)
	parts := slices.Concat([]*html.Node{s.Node}, s.Rest, []*html.Node{before, after})
	return slices.DeleteFunc(parts, func(n *html.Node) bool { return n == nil })
}

// Contains reports whether a node is in the scope.
func (s Scope) Contains(n *html.Node) bool {
	for _, part := range s.Parts() {
		if Contains(part, n) {
			return true
		}
	}
	return false
}

// Links returns those of the page's [Page.Anchors] that are in the scope, in order.
func (s Scope) Links() (links []Link) {
	urls := s.Page.AnchorURLs()
	for _, part := range s.Parts() {
		for _, n := range append([]*html.Node{part}, slices.Collect(part.Descendants())...) {
			if url, isLink := urls[n]; isLink {
				links = append(links, Link{n, url})
			}
		}
	}
	return links
}

// Whole returns the page as a scope.
func (p *Page) Whole() Scope { return Scope{Page: p, Node: p.Root} }

// Rows returns a scope for each match of an "each" rule. The zero rule gives the whole page.
func (p *Page) Rows(each rule.Rule) ([]Scope, error) {
	switch {
	case each.IsZero():
		return []Scope{p.Whole()}, nil
	case each == rule.Rule{CSS: each.CSS}:
		return p.elementRows(each, dom.CSS, each.CSS)
	case each == rule.Rule{XPath: each.XPath}:
		return p.elementRows(each, dom.XPath, each.XPath)
	}
	r, err := NewReader(each, []rule.Field{{{Page: "status"}}})
	if err != nil {
		return nil, err
	}
	rows := make([]Scope, len(r.Read(p)))
	for i := range rows {
		rows[i] = Scope{Page: p, Each: each, Index: i}
	}
	return rows, nil
}

func (p *Page) elementRows(each rule.Rule, compile func(string) (dom.Selector, error), source string) ([]Scope, error) {
	selector, err := compile(source)
	if err != nil {
		return nil, fmt.Errorf("each: %w", err)
	}
	if p.Root == nil {
		return nil, nil
	}
	var rows []Scope
	isRow := map[*html.Node]bool{}
	for i, n := range p.Select(selector, p.Root) {
		rows = append(rows, Scope{Page: p, Each: each, Index: i, Node: n.Unwrap()})
		isRow[n.Unwrap()] = true
	}
	for i, row := range rows {
		for n := NextElement(row.Node); n != nil && !isRow[n] && len(rows[i].Rest) < MaxRowParts-1; n = NextElement(n) {
			rows[i].Rest = append(rows[i].Rest, n)
		}
		rows[i].Rest = WithoutNextRow(rows[i].Rest, rows[0].Node, rows[len(rows)-1].Node)
	}
	return rows, nil
}

// WithoutNextRow removes the last of the siblings after a row if it is the heading of the next
// row. There is then one like it before the list's first row, and none after its last.
func WithoutNextRow(rest []*html.Node, first, last *html.Node) []*html.Node {
	if len(rest) == 0 || Attr(rest[len(rest)-1], "class") == "" {
		return rest
	}
	part := rest[len(rest)-1]
	isLike := func(n *html.Node) bool {
		return n != nil && n.Data == part.Data && Attr(n, "class") == Attr(part, "class")
	}
	for i := 0; i < len(rest) && last != nil; i++ {
		last = NextElement(last)
	}
	if isLike(PreviousElement(first)) && !isLike(last) {
		return rest[:len(rest)-1]
	}
	return rest
}
