// Package pagination finds the link to the next page of a list, and a selector that
// finds that link on every page of the list.
//
// Three kinds of evidence are weighed: what a link says and is called (words.go),
// how its URL differs from the page's (urls.go), and the page numbers around it
// (numbers.go). One kind is seldom enough: "Next" also leads to the next article,
// and a calendar has numbered links too.
package pagination

import (
	"path"
	"strings"

	"golang.org/x/net/html"

	"github.com/trawl/trawl/internal/web/dom"
	"github.com/trawl/trawl/internal/web/htmltree"
	"github.com/trawl/trawl/internal/web/weburl"
)

// Page is a parsed HTML page and its final URL.
type Page struct {
	URL  weburl.URL
	Root dom.Node
}

// Link is the link to a list's next page.
type Link struct {
	URL string
	// Numbered is true if the page has only page numbers, and no link such as "Next".
	Numbered bool
}

// minScore is the least evidence for a next-page link.
const minScore = 5

// Next returns the link to the next page, and whether the page has one.
func Next(page Page) (Link, bool) {
	return analyze(page).next()
}

// link is an element that leads to a page of the same site.
type link struct {
	node *html.Node
	attr string // the attribute that has the URL
	url  weburl.URL
	text string
}

// analysis is what one page shows of its pagination.
type analysis struct {
	page   Page
	base   weburl.URL
	pagers []*pager
	// best are the links that name the next page, as "Next" does. All have one URL.
	best []link
	// numbered is the pager whose next number leads to the next page, or nil.
	numbered *pager
}

func analyze(page Page) *analysis {
	a := &analysis{page: page, base: baseURL(page)}
	links := a.links()
	a.pagers = findPagers(page, links)

	var declared string // by <link rel=next>
	for _, l := range links {
		if l.node.Data == "link" {
			declared = l.url.String()
		}
	}
	top := 0
	var accepted []link
	for _, l := range links {
		score := a.score(l, declared)
		if score < minScore {
			continue
		}
		accepted = append(accepted, l)
		if score > top {
			top, a.best = score, []link{l}
		}
	}
	for _, l := range accepted {
		if l.url.String() == a.best[0].url.String() && l.node != a.best[0].node {
			a.best = append(a.best, l)
		}
	}
	// Plugins declare a second page even for a home page that lists nothing.
	if len(a.best) == 1 && a.best[0].node.Data == "link" && page.URL.Target() == "/" && a.pagers == nil && loadMore.All(page.Root) == nil {
		a.best = nil
	}
	for _, p := range a.pagers {
		if p.next != nil && (a.best == nil || p.next.url.String() == a.best[0].url.String()) {
			a.numbered = p
			break
		}
	}
	return a
}

func (a *analysis) next() (Link, bool) {
	switch {
	case a.best != nil:
		return Link{URL: a.best[0].url.String()}, true
	case a.numbered != nil:
		return Link{URL: a.numbered.next.url.String(), Numbered: true}, true
	}
	return Link{}, false
}

// score adds up the evidence that a link names the next page.
func (a *analysis) score(l link, declared string) int {
	said := readCue(l)
	if said == noCue || said == otherCue {
		return 0
	}
	step := compareURLs(a.page.URL, l.url)
	// The next section of a manual has an access key, or a name in place of a number.
	if htmltree.Attr(l.node, "accesskey") == "n" && (step == unrelated || step == nextNumber) {
		return 0
	}
	if step == unrelated && !strings.ContainsAny(path.Base(l.url.Target()), "?0123456789") {
		return min(cueScores[said], 1) + a.pagerScore(l)
	}
	score := cueScores[said] + stepScores[step]
	if l.node.Data != "link" && l.url.String() == declared {
		score++
	}
	if inPagination(l.node) {
		score++
	}
	return score + a.pagerScore(l)
}

var cueScores = map[cue]int{nextPageCue: 6, nextCue: 3, arrowCue: 2, moreCue: 1, previousCue: 0}

var stepScores = map[step]int{nextPage: 4, nextNumber: 2, laterPage: 2, somePage: 2, unrelated: -1, earlierPage: -9}

// pagerScore compares a link with the page numbers, which tell "next" from "last".
func (a *analysis) pagerScore(l link) int {
	score := 0
	for _, p := range a.pagers {
		number, listed := p.numberOf(l.url)
		switch {
		case listed && number == p.current+1:
			return 5
		case listed && (number <= p.current || p.next != nil):
			score = -9
		case score == 0 && p.next != nil && p.isBeside(l.node):
			// It may be the next page under another URL, or the next ten pages.
			score = -1
			if samePosition(p.next.url, l.url) {
				score = 3
			}
		}
	}
	return score
}

var (
	baseElement  = dom.MustCSS("base[href]")
	loadMore     = dom.MustCSS("[class*=load-more], [class*=loadmore], [class*=load_more], [class*=infinite], [id*=load-more], [id*=infinite]")
	linkElements = dom.MustCSS("a[href], link[rel~=next][href], [data-href], [data-url], [data-next], [data-next-url]")
)

func baseURL(page Page) weburl.URL {
	for _, element := range baseElement.All(page.Root) {
		href, _ := element.Attr("href")
		if base, err := page.URL.Resolve(href); err == nil {
			return base
		}
	}
	return page.URL
}

// links returns the page's links to other pages of its site.
func (a *analysis) links() (links []link) {
	for _, element := range linkElements.All(a.page.Root) {
		for _, name := range []string{"href", "data-href", "data-url", "data-next", "data-next-url"} {
			ref, _ := element.Attr(name)
			if ref == "" || ref[0] == '#' || name != "href" && !looksLikeURL(ref) {
				continue
			}
			url, err := a.base.Resolve(ref)
			if err == nil && url.Site() == a.page.URL.Site() && strings.TrimSuffix(url.String(), "?") != a.page.URL.String() {
				links = append(links, link{node: element.Unwrap(), attr: name, url: url, text: element.Text()})
				break
			}
		}
	}
	return links
}

// ancestors returns n and the elements above it, nearest first: at most limit in all.
func ancestors(n *html.Node, limit int) (found []*html.Node) {
	for ; n != nil && n.Type == html.ElementNode && n.Data != "body" && len(found) < limit; n = n.Parent {
		found = append(found, n)
	}
	return found
}
