package metadata

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/trawl/trawl/internal/web/dom"
	"github.com/trawl/trawl/internal/web/htmltree"
	"github.com/trawl/trawl/internal/web/structured"
)

// How far a byline may be from the headline.
const (
	linesBefore     = 5
	linesAfter      = 50
	paragraphsAfter = 3 // a summary and a caption may come first

	maxDistantLines = 40
	titleSize       = 25 // in bytes; a longer link is the title of a page, not a name or a section
)

var otherPartNames = []string{"related", "recommend", "teaser", "caption", "credit", "comment-list", "commentlist", "comments-area", "reviews"}

// A bylineLine is a short line near the headline.
type bylineLine struct {
	*line
	text     string // as line.parts gives it
	previous string // the text of the line before, which may be its label
	next     *line  // the line after, if it is short
	headline string // the page's, which the line may repeat
	distance int    // in lines; those above the headline count double
}

// A byline is the part of a page where its author and date may be shown.
type byline struct {
	lines    []bylineLine // the nearest first
	opening  string       // the start of the first paragraph
	headline *html.Node   // nil if the page does not show one

	title      string              // the text of the headline
	otherParts map[*html.Node]bool // whether an element has one of otherPartNames
}

func (p *page) byline(text string, headline int) byline {
	b := byline{title: text, otherParts: map[*html.Node]bool{}}
	if headline == noLine {
		return b
	}
	b.headline = p.lines[headline].pieces[0]
	if isBanner(&p.lines[headline]) { // what follows is often a list of other pages
		return b
	}
	title := strings.TrimSpace(b.headline.Data)
	paragraphs := 0
	for i := headline + 1; i < min(len(p.lines), headline+linesAfter) && paragraphs < paragraphsAfter; i++ {
		l := &p.lines[i]
		if l.inMargin {
			continue
		}
		if l.isTeaser() && !strings.Contains(l.text(), title) { // a forum repeats the title in each post
			b.dropCard(l.heading)
			break
		}
		if isListEntry(p.lines, i) {
			b.dropCard(l.pieces[0])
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
	// A Chinese site's header shows today's date with the day of the week, 星期.
	for i := headline - 1; i >= max(0, headline-linesBefore); i-- {
		l := &p.lines[i]
		if l.size >= paragraphSize || l.isTeaser() || !b.isNearHeadline(l.pieces[0]) || strings.Contains(l.text(), "星期") {
			break
		}
		b.add(p.lines, i, 2*(headline-i)+3)
	}
	b.lines = slices.DeleteFunc(b.lines, func(l bylineLine) bool { return b.isElsewhere(l.pieces[0]) })
	slices.SortStableFunc(b.lines, func(x, y bylineLine) int { return x.distance - y.distance })
	return b
}

// isTeaser reports whether a line is the linked title of another page. The author and the
// date below it belong to that page.
func (l *line) isTeaser() bool { return l.heading != nil && l.isLink() && l.size > titleSize }

// isListEntry reports whether a line has the date of an entry in a list of pages: a long link
// is beside it, and lines with the same markup and a date are near.
func isListEntry(lines []line, index int) bool {
	around := func(distance int) []line { return lines[max(0, index-distance):min(len(lines), index+distance+1)] }
	if !lines[index].mayHaveDate() || !slices.ContainsFunc(around(2), func(l line) bool { return l.linked > titleSize }) {
		return false
	}
	own := lines[index].pieces[0].Parent
	alike := 0
	for _, l := range around(14) {
		other := l.pieces[0].Parent
		if other.Data == own.Data && htmltree.TrimmedAttr(other, "class") == htmltree.TrimmedAttr(own, "class") && other.Parent != own.Parent && l.mayHaveDate() {
			alike++
		}
	}
	return alike >= 2
}

// dropCard removes the lines that belong to the same teaser as a node.
func (b *byline) dropCard(card *html.Node) {
	for range 3 {
		if !contains(card.Parent, b.headline) {
			card = card.Parent
		}
	}
	b.lines = slices.DeleteFunc(b.lines, func(l bylineLine) bool { return contains(card, l.pieces[0]) })
}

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
	b.lines = append(b.lines, b.newLine(lines, index, distance))
}

func (b *byline) newLine(lines []line, index, distance int) bylineLine {
	l := bylineLine{line: &lines[index], text: lines[index].parts(), headline: b.title, distance: distance}
	if index > 0 && lines[index-1].size < 40 {
		l.previous = lines[index-1].parts()
	}
	if index+1 < len(lines) && lines[index+1].size < paragraphSize {
		l.next = &lines[index+1]
	}
	return l
}

// distantLines yields the short lines of the whole page that pass a quick test and may be
// about its subject. Some sites have the byline below the text.
func (p *page) distantLines(b byline, test func(*line) bool) iter.Seq[bylineLine] {
	return func(yield func(bylineLine) bool) {
		count := 0
		for i := range p.lines {
			l := &p.lines[i]
			if l.size >= paragraphSize || l.inMargin || !test(l) {
				continue
			}
			count++
			if count > maxDistantLines {
				return
			}
			if isListEntry(p.lines, i) || b.isElsewhere(l.pieces[0]) || b.isSiteWide(l.pieces[0]) {
				continue
			}
			if !yield(b.newLine(p.lines, i, linesAfter)) {
				return
			}
		}
	}
}

// isSiteWide reports whether a node is in a sidebar or in the site's footer.
func (b *byline) isSiteWide(n *html.Node) bool {
	part := closest(n, 12, func(n *html.Node) bool {
		return n.DataAtom == atom.Aside || n.DataAtom == atom.Footer || len(htmltree.TrimmedAttr(n, "class")) < 40 && isMarked(n, "sidebar", "footer")
	})
	isArticle := func(n *html.Node) bool { return n.DataAtom == atom.Article && contains(n, b.headline) }
	return part != nil && !contains(part, b.headline) && closest(part, 5, isArticle) == nil
}

// isElsewhere reports whether a node is in a part of the page that is about something else,
// such as a reader's comment, and that does not hold the headline too.
func (b *byline) isElsewhere(n *html.Node) bool {
	part := closest(n, 12, func(n *html.Node) bool {
		isOther, known := b.otherParts[n]
		if !known {
			isOther = len(htmltree.TrimmedAttr(n, "class")) < 100 && isMarked(n, otherPartNames...)
			b.otherParts[n] = isOther
		}
		return isOther
	})
	return part != nil && !contains(part, b.headline)
}

// isOwn reports whether a microdata property describes the page's subject.
func (b *byline) isOwn(property *html.Node) bool {
	item := closest(property, 50, func(n *html.Node) bool { return htmltree.TrimmedAttr(n, "itemtype") != "" })
	if item == nil {
		return !b.isElsewhere(property)
	}
	itemType := htmltree.TrimmedAttr(item, "itemtype")
	if containsAny(itemType, "DiscussionForumPosting", "Question") {
		return true
	}
	return kindOf(structured.ShortName(itemType)) != otherKind && (b.headline == nil || contains(item, b.headline))
}

// ownProperties returns the elements that give the page's subject a microdata property.
func (p *page) ownProperties(b byline, name string) (found []*html.Node) {
	for _, n := range p.properties[:min(len(p.properties), maxItems)] {
		if slices.Contains(strings.Fields(htmltree.TrimmedAttr(n, "itemprop")), name) && b.isOwn(n) {
			found = append(found, n)
		}
	}
	return found
}

// propertyText returns the value of a microdata property that is not an item.
func propertyText(n *html.Node) string {
	return cmp.Or(htmltree.TrimmedAttr(n, "content"), htmltree.TrimmedAttr(n, "datetime"), dom.Wrap(n).Text())
}

// isArticle reports whether there is any sign that the page is a dated text. The <meta>
// elements of other pages, such as a shop's, describe the site or its database.
func (p *page) isArticle(b byline) bool {
	return p.subject.byKind[article] != nil || p.metas["article:published_time"] != "" ||
		slices.ContainsFunc(b.lines, func(l bylineLine) bool {
			return l.distance < 12 && findDate(l.text) != nil
		})
}

// isProduct reports whether the page sells something. The dates on it are the product's.
func (p *page) isProduct() bool {
	return strings.Contains(p.metas["og:type"], "product") && p.subject.byKind[article] == nil
}
