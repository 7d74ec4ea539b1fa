package rows

import (
	"slices"

	"golang.org/x/net/html"

	"github.com/trawl/trawl/internal/learn/page"
	"github.com/trawl/trawl/internal/learn/selector"
)

// The largest repetition of a page may be groups of rows, or only one part of each row.

// withinGroups returns the largest repetition, unless its elements are groups: each has a heading
// without a link, and otherwise little but rows that lead to different pages.
func (f mainFinder) withinGroups(all []repetition) repetition {
	outer := all[0]
	text, links := f.contentOf(outer.peers)
	for _, inner := range all[1:] {
		isInside := func(group *html.Node) bool { return page.Contains(group, inner.node) }
		if 2*len(inner.peers) < 3*len(outer.peers) || !slices.ContainsFunc(outer.peers, isInside) {
			continue
		}
		innerText, innerLinks := f.contentOf(inner.peers)
		if innerLinks == links && links >= len(inner.peers) && 4*innerText >= 3*text && f.haveOwnTexts(inner.peers) {
			return inner
		}
	}
	return outer
}

// contentOf returns how many bytes of text some elements have, and how many different links.
func (f mainFinder) contentOf(all []*html.Node) (text, links int) {
	var urls []string
	for _, n := range all {
		text += len(f.page.Squeezed(n))
		for _, link := range (page.Scope{Page: f.page, Node: n}).Links() {
			urls = append(urls, link.URL)
		}
	}
	return text, countDifferent(urls)
}

// areLinked reports whether some elements have at least one different link each.
func (f mainFinder) areLinked(all []*html.Node) bool {
	_, links := f.contentOf(all)
	return links >= len(all)
}

// firstPart is for rows of several siblings, such as a title, a summary and a line with the author.
// It returns the first parts of the rows that a repetition's elements are parts of.
func (f mainFinder) firstPart(r repetition) repetition {
	if slices.ContainsFunc(slices.Collect(r.node.Descendants()), selector.IsHeading) {
		return r // a heading above it is that of a group, which may have only one row on this page
	}
	for _, part := range slices.Backward(partsBefore(r.peers[0], r.peers)) {
		var parts []*html.Node
		for _, peer := range r.peers {
			before := partsBefore(peer, r.peers)
			if i := slices.IndexFunc(before, func(n *html.Node) bool { return f.isAlike(n, part) }); i >= 0 {
				parts = append(parts, before[i])
			}
		}
		isTitle := f.areLinked(parts) || selector.IsHeading(part) && !f.areLinked(r.peers)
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
