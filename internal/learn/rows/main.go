package rows

import (
	"cmp"
	"slices"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/trawl/trawl/internal/learn/page"
	"github.com/trawl/trawl/internal/learn/selector"
)

const (
	minRows = 3
	// pagedWeight favors the list that a pager belongs to over a longer one, such as a news ticker.
	pagedWeight = 2
)

// A mainFinder chooses a page's main list among all that repeats on it.
type mainFinder struct{ *matcher }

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
	f := mainFinder{m}
	all := f.repetitions(next)
	if len(all) == 0 {
		return mainInJSON(p)
	}
	best := f.firstPart(f.withinGroups(all))
	if articles := m.withLead(); len(articles) == len(best.peers)+1 && page.Contains(best.node, articles[1]) {
		best.node, best.peers = articles[1], articles
	}
	list := selectorFinder{m}.listOf(best.node, best.peers, nil)
	return list, len(list.Rows) >= min(len(best.peers), minRows)
}

// repetitions returns those of the page's content, the largest first.
func (f mainFinder) repetitions(next string) (all []repetition) {
	const maxTried = 300
	var tried int
	done := map[*html.Node]bool{}
	for n := range f.page.Root.Descendants() {
		if n.Type != html.ElementNode || done[n] || !mayBeRow(f.page, n) || tried == maxTried {
			continue
		}
		tried++
		r := repetition{node: n, peers: f.peers(n)}
		for _, peer := range r.peers {
			done[peer] = true
		}
		if !isList(r.peers) {
			continue
		}
		r.size = f.sizeOf(r.peers)
		if f.endsAtLink(r.peers, next) {
			r.size *= pagedWeight
		}
		all = append(all, r)
	}
	slices.SortStableFunc(all, func(a, b repetition) int { return cmp.Compare(b.size, a.size) })
	return all
}

// endsAtLink reports whether a link to the URL follows the last row, with no more between
// them than a pager's numbers and words.
func (f mainFinder) endsAtLink(rows []*html.Node, url string) bool {
	const maxWords, maxTexts = 4, 40
	last := rows[len(rows)-1]
	end := len(f.page.TextsBefore(last)) + len(f.page.Texts(last))
	return slices.ContainsFunc(f.page.Anchors(), func(link page.Link) bool {
		if link.URL != url {
			return false
		}
		before := f.page.TextsBefore(link.Node)
		if len(before) < end || len(before) > end+maxTexts {
			return false
		}
		words := slices.DeleteFunc(slices.Clone(before[end:]), f.isNumeric)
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
