package rows

import (
	"cmp"
	"math"
	"slices"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/trawl/trawl/internal/learn/page"
	"github.com/trawl/trawl/internal/learn/selector"
	"github.com/trawl/trawl/internal/lib/lazy"
)

const (
	minRows = 3
	// pagedWeight favors the list that a pager belongs to over a longer one, such as a news ticker.
	pagedWeight = 2
	// dialogWeight is for a list in a dialog, such as the kinds of cookie.
	dialogWeight = 0.1
)

// A repetition is elements that may be the rows of a page's main list.
type repetition struct {
	node  *html.Node
	peers []*html.Node
	size  float64
}

// Main returns the list that makes up most of a page's content, if it has one. next is the
// URL of its next page, or "".
func Main(p *page.Page, next string) (List, bool) {
	if p.Root == nil {
		return mainInJSON(p)
	}
	m := newMatcher(p)
	all := m.repetitions(next)
	if len(all) == 0 {
		return mainInJSON(p)
	}
	best := m.firstPart(m.withinGroups(all))
	if articles := m.withLead(); len(articles) == len(best.peers)+1 && page.Contains(best.node, articles[1]) {
		best.node, best.peers = articles[1], articles
	}
	list := m.listOf(best.node, best.peers, nil)
	return list, len(list.Rows) >= min(len(best.peers), minRows)
}

// withinGroups returns the largest repetition, unless its elements are groups: each has a heading
// without a link, and otherwise little but rows that lead to different pages.
func (m *matcher) withinGroups(all []repetition) repetition {
	outer := all[0]
	text, links := m.contentOf(outer.peers)
	for _, inner := range all[1:] {
		isInside := func(group *html.Node) bool { return page.Contains(group, inner.node) }
		if 2*len(inner.peers) < 3*len(outer.peers) || !slices.ContainsFunc(outer.peers, isInside) {
			continue
		}
		innerText, innerLinks := m.contentOf(inner.peers)
		if innerLinks == links && links >= len(inner.peers) && 4*innerText >= 3*text && m.haveOwnTexts(inner.peers) {
			return inner
		}
	}
	return outer
}

// contentOf returns how many bytes of text some elements have, and how many different links.
func (m *matcher) contentOf(all []*html.Node) (text, links int) {
	var urls []string
	for _, n := range all {
		text += len(m.page.Squeezed(n))
		for _, link := range (page.Scope{Page: m.page, Node: n}).Links() {
			urls = append(urls, link.URL)
		}
	}
	return text, countDifferent(urls)
}

// areLinked reports whether some elements have at least one different link each.
func (m *matcher) areLinked(all []*html.Node) bool {
	_, links := m.contentOf(all)
	return links >= len(all)
}

// firstPart is for rows of several siblings, such as a title, a summary and a line with the author.
// It returns the first parts of the rows that a repetition's elements are parts of.
func (m *matcher) firstPart(r repetition) repetition {
	if slices.ContainsFunc(slices.Collect(r.node.Descendants()), selector.IsHeading) {
		return r // a heading above it is that of a group, which may have only one row on this page
	}
	for _, part := range slices.Backward(partsBefore(r.peers[0], r.peers)) {
		var parts []*html.Node
		for _, peer := range r.peers {
			before := partsBefore(peer, r.peers)
			if i := slices.IndexFunc(before, func(n *html.Node) bool { return m.isAlike(n, part) }); i >= 0 {
				parts = append(parts, before[i])
			}
		}
		isTitle := m.areLinked(parts) || selector.IsHeading(part) && !m.areLinked(r.peers)
		if len(parts) == len(r.peers) && isTitle {
			return repetition{node: parts[0], peers: parts}
		}
	}
	return r
}

// partsBefore returns the siblings that may be in one row with n, nearest first.
func partsBefore(n *html.Node, peers []*html.Node) (parts []*html.Node) {
	const maxParts = 2 * page.MaxRowParts // a summary may have several paragraphs
	for s := page.PreviousElement(n); s != nil && len(parts) < maxParts && !slices.Contains(peers, s); s = page.PreviousElement(s) {
		parts = append(parts, s)
	}
	return parts
}

// repetitions returns those of the page's content, the largest first.
func (m *matcher) repetitions(next string) (all []repetition) {
	const maxTried = 300
	var tried int
	done := map[*html.Node]bool{}
	for n := range m.page.Root.Descendants() {
		if n.Type != html.ElementNode || done[n] || !mayBeRow(m.page, n) || tried == maxTried {
			continue
		}
		tried++
		r := repetition{node: n, peers: m.peers(n)}
		for _, peer := range r.peers {
			done[peer] = true
		}
		if !isList(r.peers) {
			continue
		}
		r.size = m.sizeOf(r.peers)
		if m.endsAtLink(r.peers, next) {
			r.size *= pagedWeight
		}
		all = append(all, r)
	}
	slices.SortStableFunc(all, func(a, b repetition) int { return cmp.Compare(b.size, a.size) })
	return all
}

// sizeOf is higher for many rows that have much text in several parts.
func (m *matcher) sizeOf(rows []*html.Node) (size float64) {
	const maxTexts, imageSize = 6, 0.1 // a row of logos must not outweigh any text
	longest := 600                     // bytes of a row that count
	if len(rows) < minRows {
		longest *= 5
	}
	for _, row := range rows {
		length, texts := len(m.page.Squeezed(row)), len(m.page.Texts(row))
		if dd := page.NextElement(row); row.DataAtom == atom.Dt && dd != nil && dd.DataAtom == atom.Dd {
			length += len(m.page.Squeezed(dd))
			texts += len(m.page.Texts(dd))
		}
		size += max(imageSize, math.Sqrt(float64(min(length, longest)*min(texts, maxTexts))))
	}
	if isInDialog(rows[0]) {
		size *= dialogWeight
	}
	return size
}

var dialogName = lazy.Regexp(`(?i)modal|dialog|consent|cookie[-_]?(banner|notice|setting|bar)|onetrust`)

// isInDialog reports whether an element is in a part that the page shows on top of its content.
func isInDialog(n *html.Node) bool {
	for a := range n.Ancestors() {
		if a.DataAtom == atom.Body {
			break
		}
		if a.DataAtom == atom.Dialog || dialogName().MatchString(page.Attr(a, "role")+" "+page.Attr(a, "id")+" "+page.Attr(a, "class")) {
			return true
		}
	}
	return false
}

// endsAtLink reports whether a link to the URL follows the last row, with no more between
// them than a pager's numbers and words.
func (m *matcher) endsAtLink(rows []*html.Node, url string) bool {
	const maxWords, maxTexts = 4, 40
	last := rows[len(rows)-1]
	end := len(m.page.TextsBefore(last)) + len(m.page.Texts(last))
	return slices.ContainsFunc(m.page.Anchors(), func(link page.Link) bool {
		if link.URL != url {
			return false
		}
		before := m.page.TextsBefore(link.Node)
		if len(before) < end || len(before) > end+maxTexts {
			return false
		}
		words := slices.DeleteFunc(slices.Clone(before[end:]), m.isNumeric)
		return len(words) <= maxWords
	})
}

// isList reports whether some elements are enough for a list. Two are if their ids
// differ only in a long number, as those of a thread's posts do.
func isList(peers []*html.Node) bool {
	if len(peers) != 2 {
		return len(peers) >= minRows
	}
	const minDigits = 3
	first, second := page.Attr(peers[0], "id"), page.Attr(peers[1], "id")
	return len(number.FindString(first)) >= minDigits && number.ReplaceAllString(first, "0") == number.ReplaceAllString(second, "0")
}

// hasLinkedImage reports whether an element has a link around an image, as a gallery's rows have.
func hasLinkedImage(n *html.Node) bool {
	for d := range n.Descendants() {
		if d.DataAtom == atom.Img && d.Parent.DataAtom == atom.A {
			return true
		}
	}
	return false
}

// mayBeRow reports whether an element is in the content, has more than prose, and has a sibling of its tag.
func mayBeRow(p *page.Page, n *html.Node) bool {
	if slices.Contains([]atom.Atom{atom.P, atom.Td, atom.Dd, atom.Option, atom.Optgroup, atom.Label}, n.DataAtom) || p.Squeezed(n) == "" && !hasLinkedImage(n) {
		return false
	}
	isFormatting := (n.DataAtom == atom.Span || n.DataAtom == atom.Font) && page.Attr(n, "class") == ""
	isOneText := len(page.Scope{Node: n}.Parts()) == 1 && n.FirstChild == n.LastChild && n.FirstChild.Type == html.TextNode
	if isFormatting || IsHeader(n) || isOneText {
		return false
	}
	for s, i := page.NextElement(n), 0; s != nil && i < page.MaxRowParts; s, i = page.NextElement(s), i+1 {
		if s.Data == n.Data {
			return selector.RegionCost(p, n) == 0
		}
	}
	return false
}
