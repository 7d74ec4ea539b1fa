package selector

import (
	"slices"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/trawl/trawl/internal/learn/page"
	"github.com/trawl/trawl/internal/lib/lazy"
)

var sideName = lazy.Regexp(`(?i)crumb|footer|sidebar|\baside|related|recommend|similar|menu|\bnav|nav\b|popup|tooltip|\bads?\b|sponsor|\bpager|paginat`)

// IsHeading reports whether a node is one of <h1> to <h6>.
func IsHeading(n *html.Node) bool {
	return slices.Contains([]atom.Atom{atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6}, n.DataAtom)
}

// RegionCost is 0 for a node in a page's content, and higher in its head, its menus and
// the other parts that are not about its own subject.
func RegionCost(p *page.Page, n *html.Node) float64 {
	whole := len(p.Squeezed(p.Root))
	for ; n != nil && n.DataAtom != atom.Body; n = n.Parent {
		switch n.DataAtom {
		case atom.Head, atom.Title, atom.Meta:
			return 0.5
		case atom.Nav, atom.Aside, atom.Option, atom.Noscript:
			return 1.2
		case atom.Footer:
			if n.Parent.DataAtom == atom.Body || n.Parent.Parent != nil && n.Parent.Parent.DataAtom == atom.Body && n.Parent.DataAtom != atom.Article {
				return 1.2
			}
		}
		if len(n.Attr) == 0 || len(p.Squeezed(n)) > whole/2 { // such as a wrapper with the class "has-sidebar"
			continue
		}
		if isSideName(page.Attr(n, "class")) || isSideName(page.Attr(n, "id")) {
			return 0.7
		}
	}
	return 0
}

// feature matches a name that says what an element has, such as "hascontextmenu" on a table's row.
var feature = lazy.Regexp(`(?i)(?:^|\s)(?:has|with[-_]|no[-_])\S*`)

func isSideName(names string) bool {
	return sideName().MatchString(names) && sideName().MatchString(feature().ReplaceAllString(names, ""))
}
