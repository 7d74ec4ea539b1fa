package pagination

import (
	"strings"

	"golang.org/x/net/html"

	"github.com/trawl/trawl/internal/web/dom"
	"github.com/trawl/trawl/internal/web/htmltree"
)

// Possible returns a link that may lead to the next page, for a page where [Next] finds none. It says
// "More" or "Older" and changes only the query. Only the page that it leads to can confirm it.
func Possible(page Page) (Link, bool) {
	return analyzePossible(page).next()
}

// LearnPossible is [Learn] for the link that [Possible] finds.
func LearnPossible(page Page) (Rule, bool) {
	return learn([]Page{page}, analyzePossible)
}

func analyzePossible(page Page) *analysis {
	a := &analysis{page: page, base: baseURL(page)}
	top := moreCue
	for _, l := range a.links() {
		said := labelCue(l.text)
		isSameList := l.url.Path() == page.URL.Path() && compareURLs(page.URL, l.url) != earlierPage
		if isSameList && said >= top && said != otherCue { // of equal links, the one below the list
			top, a.best = said, []link{l}
		}
	}
	return a
}

// MoreLinks returns the links that say "More".
func MoreLinks(page Page) map[*html.Node]bool {
	a := &analysis{page: page, base: baseURL(page)}
	saysMore := map[*html.Node]bool{}
	for _, l := range a.links() {
		saysMore[l.node] = labelCue(l.text) == moreCue
	}
	return saysMore
}

var buttons = dom.MustCSS("button:not([disabled]), input[type=submit]:not([disabled])")

// NextButton returns the text of a button that seems to show more of a list, and whether the page has one.
func NextButton(page Page) (string, bool) {
	for _, button := range buttons.All(page.Root) {
		l := link{node: button.Unwrap(), text: strings.TrimSpace(button.Text() + htmltree.Attr(button.Unwrap(), "value"))}
		said := readCue(l)
		isPager := said == nextPageCue || said != otherCue && said >= moreCue && inPagination(l.node)
		if l.text != "" && (isPager || said == moreCue && moreNames().MatchString(strings.ToLower(l.text))) {
			return l.text, true
		}
	}
	return "", false
}
