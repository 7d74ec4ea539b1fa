package rows

import (
	"maps"
	"slices"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/trawl/trawl/internal/learn/page"
)

// In a list of threads, a reply is a row inside the row that it answers. A list of categories
// is nested too, but its outer rows are of another kind, and none of them is without inner ones.

// outermostRow returns the row that n is a reply in, at any depth, or else n.
func (m *matcher) outermostRow(n *html.Node) *html.Node {
	top := n
	for top.DataAtom == atom.Li && top.Parent.Parent != nil && m.isReply(top, top.Parent.Parent) {
		top = top.Parent.Parent
	}
	if top != n && !slices.Contains(m.reachedLike(top), n) {
		return n
	}
	return top
}

// withReplies adds to some rows those that are nested in them, in the page's order.
func (m *matcher) withReplies(outer []*html.Node) (all []*html.Node) {
	isAlone := func(row *html.Node) bool { return len(nestedRows(row)) == 0 }
	if len(outer) == 0 || outer[0].DataAtom != atom.Li || !slices.ContainsFunc(outer, isAlone) {
		return outer
	}
	var add func(row *html.Node)
	add = func(row *html.Node) {
		all = append(all, row)
		for _, inner := range nestedRows(row) {
			if m.isReply(inner, row) {
				add(inner)
			}
		}
	}
	for _, row := range outer {
		add(row)
	}
	return all
}

func isListElement(n *html.Node) bool { return n.DataAtom == atom.Ul || n.DataAtom == atom.Ol }

func nestedRows(row *html.Node) (nested []*html.Node) {
	for list := range row.ChildNodes() {
		if !isListElement(list) {
			continue
		}
		for n := range list.ChildNodes() {
			if n.DataAtom == atom.Li {
				nested = append(nested, n)
			}
		}
	}
	return nested
}

// isReply reports whether a nested row has the same parts as the one around it: a link of
// the same form, and more.
func (m *matcher) isReply(inner, outer *html.Node) bool {
	if outer.DataAtom != atom.Li {
		return false
	}
	a, b := m.ownPartOf(inner), m.ownPartOf(outer)
	return a.texts > 1 && a.link != "" && b.link != "" && SameForm(a.link, b.link) && maps.Equal(a.tags, b.tags)
}

// An ownPart is what a row has besides its nested lists.
type ownPart struct {
	tags  map[string]bool
	texts int
	link  string // the URL of the first
}

func (m *matcher) ownPartOf(row *html.Node) ownPart {
	own := ownPart{tags: map[string]bool{}}
	for child := range row.ChildNodes() {
		if isListElement(child) {
			continue
		}
		own.texts += len(m.page.Texts(child))
		for _, n := range append([]*html.Node{child}, slices.Collect(child.Descendants())...) {
			if n.Type == html.ElementNode {
				own.tags[n.Data] = true
			}
			if ref := page.Attr(n, "href"); own.link == "" && ref != "" {
				own.link, _ = m.page.Resolve(ref) // a bad link leads nowhere
			}
		}
	}
	return own
}
