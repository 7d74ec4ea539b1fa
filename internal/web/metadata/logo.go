package metadata

import (
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/trawl/trawl/internal/web/htmltree"
)

// isBanner reports whether a line is an <h1> that is marked as the site's name.
func isBanner(l *line) bool {
	isNamed := func(n *html.Node) bool {
		return isMarked(n, "logo", "site-title", "site-name", "sitename") || n.DataAtom == atom.A && htmltree.TrimmedAttr(n, "href") == "/"
	}
	return l.isTopHeading() && (isNamed(l.heading) || closest(l.pieces[0], 2, isNamed) != nil)
}

// isLogo reports whether an <h1> may be the site's name. "blog-title" also marks the titles of posts.
func isLogo(l *line) bool {
	return isBanner(l) || closest(l.pieces[0], 2, func(n *html.Node) bool { return isMarked(n, "blog-title") }) != nil
}

// bannerText returns the text of the page's banner, or "".
func (p *page) bannerText() string {
	for i := range p.lines {
		if isBanner(&p.lines[i]) {
			return p.lines[i].text()
		}
	}
	return ""
}
