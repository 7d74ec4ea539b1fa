package metadata

import (
	"cmp"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/trawl/trawl/internal/web/dom"
	"github.com/trawl/trawl/internal/web/structured"
)

// How far a byline may be from the headline.
const (
	linesBefore     = 5
	linesAfter      = 40
	paragraphsAfter = 3 // a summary and a caption may come first
)

// A bylineLine is a short line near the headline.
type bylineLine struct {
	*line
	text     string // as line.parts gives it
	previous string // the text of the line before, which may be its label
	distance int    // in lines; those above the headline count double
}

// A byline is the part of a page where its author and date may be shown.
type byline struct {
	lines    []bylineLine // the nearest first
	opening  string       // the start of the first paragraph
	headline *html.Node   // nil if the page does not show one
}

func (p *page) byline(headline int) byline {
	if headline == noLine {
		return byline{}
	}
	b := byline{headline: p.lines[headline].pieces[0]}
	paragraphs := 0
	for i := headline + 1; i < min(len(p.lines), headline+linesAfter) && paragraphs < paragraphsAfter; i++ {
		l := &p.lines[i]
		if l.inMargin {
			continue
		}
		if l.isTeaser() {
			break
		}
		if l.size < paragraphSize {
			b.add(p.lines, i, i-headline)
			continue
		}
		paragraphs++
		if b.opening == "" {
			b.opening = l.parts()
		}
	}
	for i := headline - 1; i >= max(0, headline-linesBefore); i-- {
		l := &p.lines[i]
		if l.size >= paragraphSize || l.isTeaser() || !b.isNearHeadline(l.pieces[0]) {
			break
		}
		b.add(p.lines, i, 2*(headline-i)+3)
	}
	slices.SortStableFunc(b.lines, func(x, y bylineLine) int { return x.distance - y.distance })
	return b
}

// isTeaser reports whether a line is the linked title of another page. The author and the
// date below it belong to that page.
func (l *line) isTeaser() bool { return l.heading != nil && l.isLink() && l.size > 25 }

// isNearHeadline reports whether a node above the headline is in the same part of the page.
// The site's own header may show today's date.
func (b *byline) isNearHeadline(n *html.Node) bool {
	outer := closest(b.headline, 5, func(outer *html.Node) bool { return contains(outer, n) })
	if outer == nil {
		return false
	}
	for n = n.Parent; n != outer; n = n.Parent {
		if n.DataAtom == atom.Header && n.Parent.DataAtom != atom.Article || isMarked(n, "topbar", "top-bar", "today", "masthead") {
			return false
		}
	}
	return true
}

func (b *byline) add(lines []line, index, distance int) {
	l := bylineLine{line: &lines[index], text: lines[index].parts(), distance: distance}
	if b.isElsewhere(l.pieces[0]) {
		return
	}
	if index > 0 && lines[index-1].size < 40 {
		l.previous = lines[index-1].parts()
	}
	b.lines = append(b.lines, l)
}

// isElsewhere reports whether a node is in a part of the page that is about something else,
// such as a reader's comment, and that does not hold the headline too.
func (b *byline) isElsewhere(n *html.Node) bool {
	part := closest(n, 12, func(n *html.Node) bool {
		return len(attr(n, "class")) < 100 && isMarked(n, "related", "recommend", "teaser", "caption", "credit", "comment-list", "commentlist", "comments", "review")
	})
	return part != nil && !contains(part, b.headline)
}

// isOwn reports whether a microdata property describes the page's subject.
func (b *byline) isOwn(property *html.Node) bool {
	item := closest(property, 50, func(n *html.Node) bool { return attr(n, "itemtype") != "" })
	if item == nil {
		return !b.isElsewhere(property)
	}
	itemType := attr(item, "itemtype")
	if containsAny(itemType, "DiscussionForumPosting", "Question") {
		return true
	}
	return kindOf(structured.ShortName(itemType)) != otherKind && (b.headline == nil || contains(item, b.headline))
}

// ownProperties returns the elements that give the page's subject a microdata property.
func (p *page) ownProperties(b byline, name string) (found []*html.Node) {
	for _, n := range p.properties[:min(len(p.properties), maxItems)] {
		if slices.Contains(strings.Fields(attr(n, "itemprop")), name) && b.isOwn(n) {
			found = append(found, n)
		}
	}
	return found
}

// propertyText returns the value of a microdata property that is not an item.
func propertyText(n *html.Node) string {
	return cmp.Or(attr(n, "content"), attr(n, "datetime"), dom.Wrap(n).Text())
}
