package rows

import (
	"slices"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/trawl/trawl/internal/learn/page"
	"github.com/trawl/trawl/internal/learn/selector"
)

// A matcher finds the elements of a page that one template has produced.
type matcher struct {
	page     *page.Page
	outlines map[*html.Node]outline
	names    map[*html.Node][]string
	sameWay  map[*html.Node][]*html.Node
	withLead func() []*html.Node
}

func newMatcher(p *page.Page) *matcher {
	m := &matcher{page: p, outlines: map[*html.Node]outline{}, names: map[*html.Node][]string{}, sameWay: map[*html.Node][]*html.Node{}}
	m.withLead = sync.OnceValue(m.findWithLead)
	return m
}

// An outline is the set of tags and classes in an element.
type outline map[string]bool

// outlineOf reads the first elements in n, down to a depth.
func outlineOf(n *html.Node, depth, limit int) outline {
	o := outline{}
	var visit func(n *html.Node, depth int)
	visit = func(n *html.Node, depth int) {
		for child := range n.ChildNodes() {
			if child.Type != html.ElementNode || limit <= 0 {
				continue
			}
			limit--
			o[n.Data+">"+child.Data] = true
			for _, class := range selector.Classes(child) {
				o["."+class] = true
			}
			if depth > 1 {
				visit(child, depth-1)
			}
		}
	}
	visit(n, depth)
	return o
}

// similarity is 1 for equal outlines, and 0 for those with nothing in common.
func (o outline) similarity(other outline) float64 {
	if len(o)+len(other) == 0 {
		return 1
	}
	var shared int
	for name := range o {
		if other[name] {
			shared++
		}
	}
	return 2 * float64(shared) / float64(len(o)+len(other))
}

// Similarity says, from 0 to 1, how alike the markup of two pages is. What a third page of
// another kind also has, such as the site's menus, is left out. That page may be nil.
func Similarity(a, b, other *page.Page) float64 {
	const depth, limit = 64, 20_000
	if a.Root == nil || b.Root == nil {
		return 0
	}
	x, y := outlineOf(a.Root, depth, limit), outlineOf(b.Root, depth, limit)
	if other == nil || other.Root == nil {
		return x.similarity(y)
	}
	whole := x.similarity(y)
	for name := range outlineOf(other.Root, depth, limit) {
		if x[name] && y[name] {
			delete(x, name)
			delete(y, name)
		}
	}
	return (whole + x.similarity(y)) / 2
}

func (m *matcher) similarity(a, b *html.Node) float64 {
	for _, n := range []*html.Node{a, b} {
		if m.outlines[n] == nil {
			m.outlines[n] = outlineOf(n, 5, 100)
		}
	}
	return m.outlines[a].similarity(m.outlines[b])
}

// namesOf returns an element's classes, or else its id if that has no number.
func (m *matcher) namesOf(n *html.Node) []string {
	names, known := m.names[n]
	if !known {
		names = selector.Classes(n)
		if id := page.Attr(n, "id"); len(names) == 0 && id != "" && !strings.ContainsAny(id, "0123456789") {
			names = []string{"#" + id}
		}
		m.names[n] = names
	}
	return names
}

// isAlike reports whether two elements at the same depth have the same role.
func (m *matcher) isAlike(a, b *html.Node) bool {
	if a.Type != html.ElementNode || a.Data != b.Data {
		return false
	}
	x, y := m.namesOf(a), m.namesOf(b)
	switch {
	case slices.Equal(x, y):
		return true
	case m.shareName(a, b):
		return m.similarity(a, b) >= 0.5
	case len(x) == 0 || len(y) == 0:
		return m.similarity(a, b) >= 0.75 && (len(m.outlines[a]) > 0 || a.Parent == b.Parent && a.DataAtom == atom.Li)
	case isID(x[0]) && isID(y[0]) && (a.Parent != b.Parent || isEntry(a)):
		// No id may repeat, so each row has its own, such as a heading's anchor.
		return m.similarity(a, b) >= 0.75
	}
	return m.similarity(a, b) >= 0.75 && len(m.outlines[a]) > 2
}

func isID(name string) bool { return name[0] == '#' }

// isEntry reports whether an element is of a kind that repeats among its siblings.
func isEntry(n *html.Node) bool {
	return selector.IsHeading(n) || slices.Contains([]atom.Atom{atom.Li, atom.Tr, atom.Dt, atom.Article}, n.DataAtom)
}

func (m *matcher) shareName(a, b *html.Node) bool {
	return slices.ContainsFunc(m.namesOf(a), func(name string) bool { return slices.Contains(m.namesOf(b), name) })
}

// reachedLike returns the elements that are reached from the root as n is, by elements that are alike.
func (m *matcher) reachedLike(n *html.Node) []*html.Node {
	if n.Parent == nil {
		return []*html.Node{n}
	}
	found, known := m.sameWay[n]
	if known {
		return found
	}
	if top := m.outermostRow(n); top != n {
		return m.reachedLike(top)
	}
	parents := m.reachedLike(n.Parent)
	column := -1
	if len(parents) > 1 && m.isCell(n) {
		column = slices.Index(m.siblingsLike(n.Parent, n), n)
	}
	for _, parent := range parents {
		alike := m.siblingsLike(parent, n)
		if column < 0 {
			found = append(found, alike...)
		} else if column < len(alike) {
			found = append(found, alike[column])
		}
	}
	found = m.withReplies(found)
	m.sameWay[n] = found
	return found
}

func (m *matcher) siblingsLike(parent, n *html.Node) (alike []*html.Node) {
	for child := range parent.ChildNodes() {
		if child == n || m.isAlike(child, n) {
			alike = append(alike, child)
		}
	}
	return alike
}

// isCell reports whether n and the siblings like it are different fields of one row.
func (m *matcher) isCell(n *html.Node) bool {
	if n.DataAtom == atom.Li || n.DataAtom == atom.Tr || n.DataAtom == atom.Dt || n.DataAtom == atom.Dd {
		return false
	}
	siblings := m.siblingsLike(n.Parent, n)
	if len(m.page.Texts(n)) > 2 && n.DataAtom != atom.Td || len(siblings) > 20 {
		return false
	}
	if n.DataAtom == atom.Td && len(m.outlines[n]) == 0 && n.FirstChild == n.LastChild && (n.FirstChild == nil || n.FirstChild.Type == html.TextNode) {
		return true
	}
	return slices.ContainsFunc(siblings, func(s *html.Node) bool {
		if m.page.Squeezed(s) == "" {
			return false
		}
		otherLink := n.DataAtom == atom.A && sectionOf(page.Attr(s, "href")) != sectionOf(page.Attr(n, "href"))
		return m.similarity(s, n) < 0.5 || m.isNumeric(s) != m.isNumeric(n) && n.DataAtom != atom.A || otherLink
	})
}

func (m *matcher) isNumeric(n *html.Node) bool {
	var digits, letters int
	for _, r := range m.page.Squeezed(n) {
		if unicode.IsDigit(r) {
			digits++
		} else if unicode.IsLetter(r) {
			letters++
		}
	}
	return digits > letters
}

// peers returns the elements that are rows of the same list as n, with n among them.
func (m *matcher) peers(n *html.Node) []*html.Node {
	if n.DataAtom == atom.Article && slices.Contains(m.withLead(), n) {
		return m.withLead()
	}
	return m.withoutNavigation(m.peersInPlace(n), n)
}

// findWithLead returns the page's articles if they are a list and, before it and in a place
// of its own, one more of the same kind. Many themes show their first post so.
func (m *matcher) findWithLead() (articles []*html.Node) {
	const minRows, minSimilarity = 4, 0.6
	for n := range m.page.Root.Descendants() {
		if n.DataAtom == atom.Article {
			articles = append(articles, n)
		}
	}
	if len(articles) <= minRows || m.similarity(articles[0], articles[1]) < minSimilarity || page.Contains(articles[0], articles[1]) ||
		!slices.Equal(m.peersInPlace(articles[1]), articles[1:]) {
		return nil
	}
	return articles
}

// peersInPlace returns the peers that are reached as n is.
func (m *matcher) peersInPlace(n *html.Node) []*html.Node {
	alike := m.reachedLike(n)
	ofTexts := isProse(n) && isMostlyPlain(alike)
	return slices.DeleteFunc(slices.Clone(alike), func(other *html.Node) bool {
		if ofTexts && other.Parent == n.Parent && isProse(other) {
			return false
		}
		need := 0.45
		if m.shareName(n, other) || other.Parent == n.Parent && n.DataAtom == atom.Li {
			need = 0.25
		}
		isEmpty := m.page.Squeezed(other) == "" && m.page.Squeezed(n) != ""
		return other != n && (isEmpty || IsHeader(other) || m.similarity(n, other) < need || m.hasOtherColumns(other, n))
	})
}

// hasOtherColumns reports whether a table's row is a pager or a heading in one cell, or a legend in a table of its own.
func (m *matcher) hasOtherColumns(other, row *html.Node) bool {
	if cellCount(other) == cellCount(row) {
		return false
	}
	return cellCount(other) < 2 || other.Parent != row.Parent && len(page.Scope{Page: m.page, Node: other}.Links()) == 0
}

// isProse reports whether an element has text of its own, and no markup but emphasis and links.
func isProse(n *html.Node) (hasText bool) {
	for child := range n.ChildNodes() {
		switch child.DataAtom {
		case atom.A, atom.B, atom.Strong, atom.I, atom.Em, atom.U, atom.Mark, atom.Code, atom.Sup, atom.Sub, atom.Br:
		default:
			if child.Type == html.ElementNode {
				return false
			}
			hasText = hasText || child.Type == html.TextNode && strings.TrimSpace(child.Data) != ""
		}
	}
	return hasText
}

// isMostlyPlain reports whether most elements hold only text. The markup in the others is
// then a part of their text, and no sign of another template.
func isMostlyPlain(all []*html.Node) bool {
	var plain int
	for _, n := range all {
		if n.FirstChild != nil && n.FirstChild == n.LastChild && n.FirstChild.Type == html.TextNode {
			plain++
		}
	}
	return 2*plain > len(all)
}

func cellCount(n *html.Node) (cells int) {
	for child := range n.ChildNodes() {
		if child.DataAtom == atom.Td {
			cells++
		}
	}
	return cells
}
