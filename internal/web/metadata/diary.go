package metadata

import (
	"slices"

	"golang.org/x/net/html"

	"github.com/trawl/trawl/internal/web/htmltree"
)

// diaryDate returns the date in a title that is only that and the site's name, as the title
// of a day in a diary is. For any other title it returns "".
func (p *page) diaryDate() string {
	at := findDate(p.title)
	if at == nil || !slices.Contains(p.siteKeys(), key(p.title[:at[0]]+p.title[at[1]:])) {
		return ""
	}
	return p.title[at[0]:at[1]]
}

// diaryHeadline returns the only heading with a link to this page, and its line.
// A day with several entries has no headline.
func (p *page) diaryHeadline() (text string, index int) {
	index = noLine
	for i := range p.lines {
		l := &p.lines[i]
		if l.heading == nil || l.inMargin || !p.linksToItself(l.pieces[0]) {
			continue
		}
		if key(l.pieces[0].Data) == "" { // the link is a symbol before the heading's text
			l = &line{pieces: l.pieces[1:]}
		}
		heading := l.text()
		if heading == "" || isOnlyDate(heading) {
			continue
		}
		if index != noLine {
			return "", noLine
		}
		text, index = heading, i
	}
	return text, index
}

// linksToItself reports whether a node is in a link to the page that it is on.
func (p *page) linksToItself(n *html.Node) bool {
	link := linkAround(n)
	if link == nil {
		return false
	}
	target, err := p.url.Resolve(htmltree.TrimmedAttr(link, "href"))
	return err == nil && target.String() == p.url.String()
}
