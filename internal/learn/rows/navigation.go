package rows

import (
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/trawl/trawl/internal/learn/page"
	"github.com/trawl/trawl/internal/learn/selector"
	"github.com/trawl/trawl/internal/web/dom"
)

// isNavigation reports whether all of a row's links lead to a folder above its page, as "Parent
// Directory" does, or only change its query.
func (m *matcher) isNavigation(row *html.Node) bool {
	refs := refsIn(row)
	leadsOn := func(ref string) bool {
		url, err := m.page.Resolve(ref)
		isAbove := err == nil && strings.HasSuffix(ref, "/") && strings.HasPrefix(m.page.URL, url)
		return !isAbove && !strings.HasPrefix(ref, "?")
	}
	return len(refs) > 0 && !slices.ContainsFunc(refs, leadsOn)
}

// refsIn returns the references of a row's links. One may lead to the page itself, as "../" does in the top folder.
func refsIn(row *html.Node) (refs []string) {
	for _, n := range append([]*html.Node{row}, slices.Collect(row.Descendants())...) {
		if ref := page.Attr(n, "href"); n.DataAtom == atom.A && ref != "" {
			refs = append(refs, ref)
		}
	}
	return refs
}

// withoutNavigation removes the rows for navigation from the start of a list that has items after them.
func (m *matcher) withoutNavigation(rows []*html.Node, example *html.Node) []*html.Node {
	first := slices.IndexFunc(rows, func(row *html.Node) bool { return !m.isNavigation(row) })
	if first <= 0 || 2*first >= len(rows) || !slices.Contains(rows[first:], example) {
		return rows
	}
	if slices.ContainsFunc(rows[first:], m.isNavigation) {
		return rows // the items' own links are such as "?id=3"
	}
	return rows[first:]
}

// navigationFilter returns a condition that n meets, and the rows for navigation before it do not. Without such rows it is "".
func (f selectorFinder) navigationFilter(n *html.Node) string {
	alike := f.reachedLike(n)
	var refs []string
	for _, row := range alike[:max(slices.Index(alike, f.peers(n)[0]), 0)] {
		if !f.isNavigation(row) {
			continue
		}
		ref := refsIn(row)[0]
		if strings.HasPrefix(ref, "?") {
			refs = append(refs, `:not([href^="?"])`)
		} else {
			refs = append(refs, ":not([href="+selector.CSSString(ref)+"])")
		}
	}
	filter := strings.Join(slices.Compact(refs), "")
	if filter == "" || n.DataAtom == atom.A {
		return filter
	}
	return ":has(a" + filter + ")"
}

// leadsToOwnList reports whether a node links to an earlier page of its list: to the same path,
// with no parameter that this page's URL lacks.
func (f selectorFinder) leadsToOwnList(n dom.Node) bool {
	link, isLink := f.page.AnchorURLs()[n.Unwrap()]
	if !isLink || !f.hasOwnPath(link) {
		return false
	}
	to, errTo := url.Parse(link)
	own, errOwn := url.Parse(f.page.URL)
	return errTo == nil && errOwn == nil && hasParametersOf(to, own)
}

// dropPager removes the links to the page's own path, if they are a few among those of a list.
func (g *Group) dropPager() {
	others := slices.DeleteFunc(slices.Clone(g.URLs), g.matcher.hasOwnPath)
	if len(others) == len(g.URLs) || 5*len(others) < 4*len(g.URLs) {
		return
	}
	urls, links := g.matcher.page.AnchorURLs(), g.matcher.reachedLike(g.link)
	g.URLs = others
	g.link = links[slices.IndexFunc(links, func(link *html.Node) bool { return urls[link] == others[0] })]
}

func (m *matcher) hasOwnPath(link string) bool {
	own, _, _ := strings.Cut(m.page.URL, "?")
	path, _, _ := strings.Cut(link, "?")
	return path == own
}
