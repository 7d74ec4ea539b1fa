package rows

import (
	"maps"
	"slices"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/trawl/trawl/internal/learn/page"
	"github.com/trawl/trawl/internal/lib/lazy"
)

// In a list of threads, a reply is a row inside the row that it answers. So is a page below another
// in a table of contents. A list of categories is nested too, but its outer rows are of another
// kind, and few of them are without inner ones.

// Nested returns the list of the nested row that has all that a row has of some values, if there is one.
func Nested(outer page.Scope, values []any) (List, bool) {
	if outer.Node == nil {
		return List{}, false
	}
	for _, inner := range nestedRows(outer.Node) {
		lacks := func(value any) bool {
			return fitOf(outer, value) > fitOf(page.Scope{Page: outer.Page, Node: inner}, value)
		}
		if !slices.ContainsFunc(values, lacks) {
			m := newMatcher(outer.Page)
			list := selectorFinder{m}.listOf(inner, m.peers(inner), nil)
			isRow := func(s page.Scope) bool { return s.Node == outer.Node }
			return list, len(list.Rows) > 0 && !slices.ContainsFunc(list.Rows, isRow)
		}
	}
	return List{}, false
}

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
	if len(outer) == 0 || outer[0].DataAtom != atom.Li || !m.mayHaveReplies(outer) {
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

// mayHaveReplies reports whether enough rows have no nested ones: one, or a third if they are only links.
func (m *matcher) mayHaveReplies(outer []*html.Node) bool {
	var alone int
	for _, row := range outer {
		if len(nestedRows(row)) == 0 {
			alone++
		}
	}
	return 3*alone >= len(outer) || alone > 0 && m.ownPartOf(outer[0]).texts > 1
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
// the same form, and more. In a table of contents, a link to another page will do.
func (m *matcher) isReply(inner, outer *html.Node) bool {
	if outer.DataAtom != atom.Li {
		return false
	}
	a, b := m.ownPartOf(inner), m.ownPartOf(outer)
	if a.link == "" || b.link == "" || !SameForm(a.link, b.link) || !maps.Equal(a.tags, b.tags) {
		return false
	}
	return a.texts > 1 || a.link != b.link && isInContents(outer)
}

var contentsName = lazy.Regexp(`(?i)\btoc(\b|tree)|table.?of.?contents|\bchapter`)

// isInContents reports whether a row or a near ancestor is named as a table of contents. Without
// that, its nested links may as well be the products of a category.
func isInContents(row *html.Node) bool {
	const maxLevels = 8
	for n, levels := row, 0; n != nil && levels < maxLevels; n, levels = n.Parent, levels+1 {
		if contentsName().MatchString(page.Attr(n, "class") + " " + page.Attr(n, "id") + " " + page.Attr(n, "role")) {
			return true
		}
	}
	return false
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
