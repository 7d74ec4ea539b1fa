package markdown

import (
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/trawl/trawl/internal/limits/work"
)

// tally is what an element holds.
type tally struct {
	prose, linked int // bytes of text outside and inside links, which weighs a Chinese character as three letters
	links         int
	steps         int // links to the next, previous or parent page, and their labels
	passages      int // headings and paragraphs that have no link
	titles        int // <h1> elements
}

func (t tally) text() int { return t.prose + t.linked }

// weight is how much there is to read. Links count for little, but for
// something: a table of contents has nothing else.
func (t tally) weight() int { return t.prose + t.linked/8 }

func (t tally) mostlyLinks() bool { return t.links > 0 && t.linked >= t.prose }

// survey holds the tally of each element of a page.
type survey map[*html.Node]tally

func (s survey) count(n *html.Node, inLink bool) (t tally) {
	if n.Type == html.TextNode {
		for i := range len(n.Data) {
			if n.Data[i] > ' ' {
				t.prose++
			}
		}
		if namesStep(n.Data) {
			t.steps = 1
		}
		if inLink {
			t.prose, t.linked = 0, t.prose
		}
		return t
	}
	if n.DataAtom == atom.A && has(n, "href") {
		inLink, t.links = true, 1
		if listed(n, "rel", "next", "prev", "previous", "up") || listed(n, "accesskey", "n", "p", "u", "N", "P", "U") {
			t.steps = 1
		}
	}
	if inLink && n.DataAtom == atom.Img && namesStep(attr(n, "alt")) {
		t.steps = 1
	}
	if n.DataAtom == atom.H1 {
		t.titles = 1
	}
	for c := n.FirstChild; c != nil; c = c.NextSibling {
		in := s.count(c, inLink)
		t = tally{t.prose + in.prose, t.linked + in.linked, t.links + in.links, t.steps + in.steps, t.passages + in.passages, t.titles + in.titles}
	}
	if (headingLevel(n) > 0 || n.DataAtom == atom.P) && t.prose > 0 && t.links == 0 && t.steps == 0 {
		t.passages++
	}
	if t != (tally{}) {
		s[n] = t
	} else {
		delete(s, n)
	}
	return t
}

// mainContent returns the parts of a page that are its own. Where the page does
// not say which they are, what is in doubt is kept: a lost paragraph does a
// corpus more harm than a stray line.
func mainContent(meter *work.Meter, document *html.Node) []*html.Node {
	removeBelow(document, invisible)
	s := survey{}
	s.count(document, false)
	meter.Check()

	root := s.heaviest(document, func(n *html.Node) bool { return n.DataAtom == atom.Main || listed(n, "role", "main") })
	declared := root != nil
	if !declared {
		root = document
	}
	s.removeFurniture(root, declared)
	meter.Check()
	s.count(root, false)

	article := s.heaviest(root, func(n *html.Node) bool { return n.DataAtom == atom.Article || listed(n, "itemprop", "articleBody") })
	if article != nil && s[article].weight()*10 >= s[root].weight()*9 {
		if title := find(root, func(n *html.Node) bool { return n.DataAtom == atom.H1 }); title != nil && s[article].titles == 0 {
			return []*html.Node{title, article}
		}
		return []*html.Node{article}
	}
	if !declared {
		s.removeMargins(root)
	}
	return []*html.Node{root}
}

// heaviest returns the match that has the most to read, or nil if none has anything.
func (s survey) heaviest(root *html.Node, match func(*html.Node) bool) (best *html.Node) {
	find(root, func(n *html.Node) bool {
		if match(n) && s[n].weight() > s[best].weight() {
			best = n
		}
		return false
	})
	return best
}

// removeMargins finds the menus that nothing marks as such. It goes down through
// the wrappers that hold most of the text, and removes the blocks of links
// beside them, until it comes to where the page's own text starts.
func (s survey) removeMargins(n *html.Node) {
	for {
		var core *html.Node
		for c := range n.ChildNodes() {
			if s[c].weight() > s[core].weight() {
				core = c
			}
		}
		if core == nil || s[core].weight()*3 < s[n].weight()*2 || s[core].titles < min(s[n].titles, 1) && s[core].mostlyLinks() ||
			is(core, atom.P, atom.Ul, atom.Ol, atom.Dl, atom.Pre, atom.Blockquote) || headingLevel(core) > 0 {
			return
		}
		var margins []*html.Node
		for c := range n.ChildNodes() {
			switch t := s[c]; {
			case c == core:
			case headingLevel(c) > 0, c.DataAtom == atom.P && !t.mostlyLinks(), t.titles > 0 && s[core].titles == 0:
				return
			case isBlock(c) && t.links > 1 && t.mostlyLinks():
				margins = append(margins, c)
			}
		}
		for _, c := range margins {
			n.RemoveChild(c)
		}
		if core.DataAtom == atom.Table && !isFrame(core) {
			return
		}
		n = core
	}
}

func isFrame(table *html.Node) bool {
	rows := tableRows(table)
	return isLayout(table, rows, len(rows) > 0 && isHeader(rows[0]))
}
