package boilerplate

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/trawl/trawl/internal/limits/work"
	"github.com/trawl/trawl/internal/web/htmltree"
)

// paragraphSize is the size from which a block counts as a paragraph: about 15 words.
const paragraphSize = 80

// segmenter divides a tree into blocks.
type segmenter struct {
	meter  *work.Meter
	reveal *html.Node // a hidden element to read as if it were visible
	page   *page
	names  nameReader

	// The block that is being read:
	owner   *element
	lowest  *element // the outermost element that has been current since its last leaf
	leaves  []*html.Node
	text    []byte
	counts  counts
	inline  names
	pending counts // images and controls with no text, which count for the next block
	breaks  int    // <br> elements since its last leaf
}

// markup says which inline elements are open.
type markup struct{ link, bold, italic, pre bool }

// segment divides a document into blocks. It does not change the tree.
func segment(meter *work.Meter, document, reveal *html.Node) *page {
	p := divide(meter, document, reveal)
	p.index()
	return p
}

// divide is segment without the index.
func divide(meter *work.Meter, document, reveal *html.Node) *page {
	root := &element{node: document}
	root.host = root
	m := memories.Get().(*memory)
	p := &page{memory: m, blocks: m.blocks, head: readHead(document), root: root, elements: []*element{root}}
	s := &segmenter{meter: meter, reveal: reveal, page: p, names: m.names}
	s.children(root, markup{})
	s.endBlock()
	return p
}

func (s *segmenter) children(e *element, in markup) {
	for n := e.node.FirstChild; n != nil; n = n.NextSibling {
		switch {
		case n.Type == html.TextNode:
			s.addText(e, n, in)
		case n.Type != html.ElementNode, htmltree.IsNotText(n):
		case n != s.reveal && htmltree.IsHidden(n):
			s.page.hidden = append(s.page.hidden, n)
		default:
			s.element(e, n, in)
		}
	}
}

func (s *segmenter) element(parent *element, n *html.Node, in markup) {
	s.meter.Check()
	switch n.DataAtom {
	case atom.Br:
		s.lineBreak(in)
		return
	case atom.Hr:
		s.endBlock()
		return
	case atom.Img:
		s.addLeaf(parent, n)
		s.counts.images++
		return
	case atom.Input, atom.Button:
		if htmltree.Attr(n, "type") != "hidden" {
			s.counts.controls++
		}
	case atom.A:
		in.link = in.link || htmltree.Has(n, "href") && !linksToItself(n)
	case atom.B, atom.Strong:
		in.bold = true
	case atom.I, atom.Em, atom.Small:
		in.italic = true
	}
	// A code block is one block, whatever elements are in it.
	divides := htmltree.IsBlock(n) && !in.pre
	in.pre = in.pre || n.DataAtom == atom.Pre
	if divides {
		s.endBlock()
	}
	if n.FirstChild != nil {
		s.enter(parent, n, divides, in)
	}
	if divides {
		s.endBlock()
	}
}

// linksToItself reports whether a link only gives the address of the heading or term that it is in.
func linksToItself(a *html.Node) bool {
	id, isLocal := strings.CutPrefix(htmltree.Attr(a, "href"), "#")
	return isLocal && id != "" && id == htmltree.Attr(a.Parent, "id")
}

func (s *segmenter) enter(parent *element, n *html.Node, isHost bool, in markup) {
	e := s.page.memory.newElement()
	*e = element{node: n, parent: parent, host: parent.host, depth: parent.depth + 1, names: s.names.read(n)}
	if isHost {
		e.host = e
	} else {
		s.inline |= e.names
	}
	if n.DataAtom == atom.A && in.link {
		s.counts.links++
	}
	s.page.elements = append(s.page.elements, e)
	s.children(e, in)
	if s.lowest == e {
		s.lowest = parent
	}
}

func (s *segmenter) lineBreak(in markup) {
	s.addSpace()
	s.breaks++
	if s.breaks > 1 && !in.pre {
		s.endBlock()
	}
}

func (s *segmenter) addLeaf(parent *element, n *html.Node) {
	switch {
	case s.owner == nil:
		s.owner = parent
	case s.lowest.depth < s.owner.depth:
		s.owner = s.lowest
	}
	s.lowest = parent
	s.leaves = append(s.leaves, n)
	s.breaks = 0
}

func (s *segmenter) addSpace() {
	if len(s.text) > 0 && s.text[len(s.text)-1] != ' ' {
		s.text = append(s.text, ' ')
	}
}

func (s *segmenter) addText(parent *element, n *html.Node, in markup) {
	var size int32
	for _, r := range n.Data {
		if r <= ' ' || r >= utf8.RuneSelf && (unicode.IsSpace(r) || r == '\u200b' || r == '\ufeff') {
			s.addSpace()
			continue
		}
		s.text = utf8.AppendRune(s.text, r)
		size += runeSize(r)
		s.counts.addRune(r)
	}
	if size == 0 {
		return
	}
	s.addLeaf(parent, n)
	s.counts.size += size
	if in.link {
		s.counts.linked += size
	}
	if in.bold {
		s.counts.bold += size
	}
	if in.italic {
		s.counts.italic += size
	}
}

// runeSize counts a Chinese, Japanese or Korean character as three letters, so
// that a text has about the same size in each language.
func runeSize(r rune) int32 {
	if isCJK(r) {
		return 3
	}
	return 1
}

func isCJK(r rune) bool { return r >= 0x3040 && r <= 0x9fff || r >= 0xac00 && r <= 0xd7af }

func (c *counts) addRune(r rune) {
	switch {
	case r >= 'a' && r <= 'z':
	case r >= '0' && r <= '9':
		c.digits++
	case r == ',' || r == '，' || r == '、' || r == '،' || endsSentence(r):
		c.stops++
	case !isCJK(r) && unicode.IsUpper(r):
		c.capitals++
	}
}

func endsSentence(r rune) bool {
	switch r {
	case '.', '!', '?', ';', '。', '！', '？', '；', '।', '؟':
		return true
	}
	return false
}

func (s *segmenter) endBlock() {
	p := s.page
	switch {
	case s.counts.size > 0:
		p.blocks = append(p.blocks, s.block())
		s.pending = counts{}
	case len(s.leaves) > 0:
		p.pictures = append(p.pictures, picture{s.owner, s.leaves, len(p.blocks)})
		fallthrough
	default:
		s.pending.images += s.counts.images
		s.pending.controls += s.counts.controls
	}
	s.owner, s.lowest = nil, nil
	s.leaves = s.leaves[len(s.leaves):]
	s.text = s.text[:0]
	s.counts, s.inline, s.breaks = counts{}, 0, 0
}

func (s *segmenter) block() block {
	text := s.text
	if text[len(text)-1] == ' ' {
		text = text[:len(text)-1]
	}
	b := block{owner: s.owner, leaves: s.leaves, text: string(text), counts: s.counts.plus(s.pending, 1), names: s.inline}
	b.cues = readCues(b.text)
	b.leading = leadingCues(b.text, b.cues)
	b.cues |= b.leading
	b.ending = ending(b.text)
	if b.counts.prose() >= paragraphSize {
		b.counts.paragraph = b.counts.prose()
	}
	if b.cues.has(dateCue) {
		b.counts.dates = 1
	}
	if b.cues.has(cookieCue) || b.cues.has(legalCue) {
		b.counts.notices = 1
	}
	b.counts.keywords = s.page.head.countKeywords(b.text)
	return b
}
