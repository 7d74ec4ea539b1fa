package labels

import (
	"slices"
	"sort"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/trawl/trawl/internal/limits/work"
	"github.com/trawl/trawl/internal/web/dom"
	"github.com/trawl/trawl/internal/web/htmltree"
)

// An extent is a range of bytes in a layout's text.
type extent struct{ start, end int }

func (e extent) empty() bool { return e.start >= e.end }

// A box is an element or a text node, with its place in the text.
type box struct {
	node     *html.Node
	extent          // all of it
	ink      extent // without the white space at its ends
	index    int    // in layout.boxes
	parent   *box
	children []*box // but for text nodes that are only white space
	place    int    // among its parent's children
}

// next returns the next sibling, or nil.
func (b *box) next() *box {
	if b.parent == nil || b.place+1 == len(b.parent.children) {
		return nil
	}
	return b.parent.children[b.place+1]
}

func (b *box) is(names ...atom.Atom) bool { return b != nil && slices.Contains(names, b.node.DataAtom) }

func (b *box) isText() bool { return b.node.Type == html.TextNode }

// kind is the same for elements that are styled alike.
func (b *box) kind() string {
	if b.isText() {
		return ""
	}
	return b.node.Data + "." + htmltree.Attr(b.node, "class")
}

// A layout is the text of a tree, with a line for each block and <br>.
type layout struct {
	// text has each text node byte for byte, but a line break in the source is a tab.
	text     string
	boxes    []*box // in page order
	texts    []*box // the text nodes that are not only white space
	controls []int  // where a form's controls are
}

func newLayout(root *html.Node, meter *work.Meter) *layout {
	l := &layout{}
	var text strings.Builder
	var walk func(n *html.Node, parent *box, pre bool)
	walk = func(n *html.Node, parent *box, pre bool) {
		meter.Check()
		b := &box{node: n, parent: parent, index: len(l.boxes)}
		l.boxes = append(l.boxes, b)
		breaks := dom.SeparatesWords(n) || dom.Wrap(n).IsXML()
		if breaks && n.DataAtom != atom.Br {
			text.WriteByte('\n')
		}
		b.start = text.Len()
		switch {
		case b.isText():
			if pre {
				text.WriteString(n.Data)
			} else {
				text.WriteString(strings.ReplaceAll(n.Data, "\n", "\t"))
			}
		case b.is(atom.Select, atom.Textarea), b.is(atom.Input) && htmltree.Attr(n, "type") != "hidden":
			l.controls = append(l.controls, b.start)
		default:
			for child := range n.ChildNodes() {
				if isShown(child) {
					walk(child, b, pre || b.is(atom.Pre))
				}
			}
		}
		b.end = text.Len()
		l.text = text.String()
		l.attach(b)
		if breaks {
			text.WriteByte('\n')
		}
	}
	walk(root, nil, false)
	l.text = text.String()
	return l
}

func isShown(n *html.Node) bool {
	switch n.DataAtom {
	case atom.Script, atom.Style, atom.Head, atom.Template:
		return false
	}
	return n.Type == html.TextNode || n.Type == html.ElementNode
}

// attach adds a complete box to its parent.
func (l *layout) attach(b *box) {
	if b.isText() {
		if b.ink = l.trim(b.extent); b.ink.empty() {
			return
		}
		l.texts = append(l.texts, b)
	}
	parent := b.parent
	if parent == nil {
		return
	}
	b.place = len(parent.children)
	parent.children = append(parent.children, b)
	switch {
	case b.ink.empty():
	case parent.ink.empty():
		parent.ink = b.ink
	default:
		parent.ink.end = b.ink.end
	}
}

func (l *layout) at(e extent) string { return l.text[e.start:max(e.start, e.end)] }

func (l *layout) trim(e extent) extent {
	text := strings.TrimLeftFunc(l.at(e), isSpace)
	start := max(e.start, e.end) - len(text)
	return extent{start, start + len(strings.TrimRightFunc(text, isSpace))}
}

// textAt returns the text node that holds a byte that is not white space.
func (l *layout) textAt(at int) *box {
	return l.texts[sort.Search(len(l.texts)-1, func(i int) bool { return l.texts[i].end > at })]
}

// around returns the smallest box that holds all of a trimmed extent.
func (l *layout) around(e extent) *box {
	b := l.textAt(e.start)
	for b.end < e.end && b.parent != nil {
		b = b.parent
	}
	return b
}

// outermost returns the largest box that has the same text as b.
func outermost(b *box) *box {
	for b.parent != nil && b.parent.ink == b.ink {
		b = b.parent
	}
	return b
}

func (l *layout) hasControl(e extent) bool {
	i, _ := slices.BinarySearch(l.controls, e.start)
	return i < len(l.controls) && l.controls[i] <= e.end
}

// A content is a value's place: an element, or else a range of the text inside one.
type content struct {
	extent
	element *box
	inside  *box
	after   *box // the range has only boxes from this one on
}

func contentOf(element *box) content {
	if element.isText() {
		return content{extent: element.extent, inside: element.parent, after: element}
	}
	return content{extent: element.extent, element: element}
}

// extract returns the content's element, or a copy of its range.
func (l *layout) extract(c content) *html.Node {
	if c.element != nil {
		return c.element.node
	}
	document := &html.Node{Type: html.DocumentNode}
	if c.inside == nil {
		return document
	}
	copies := map[*box]*html.Node{c.inside: document, nil: document}
	var copyOf func(b *box) *html.Node
	copyOf = func(b *box) *html.Node {
		if copies[b] == nil {
			n := b.node
			copies[b] = &html.Node{Type: n.Type, DataAtom: n.DataAtom, Data: n.Data, Namespace: n.Namespace, Attr: n.Attr}
			copyOf(b.parent).AppendChild(copies[b])
		}
		return copies[b]
	}
	for _, b := range l.boxes[c.after.index:] {
		from, to := max(b.start, c.start), min(b.end, c.end)
		switch {
		case b.start > c.end:
			return document
		case b.isText() && from < to:
			copyOf(b).Data = b.node.Data[from-b.start : to-b.start]
		case b.empty() && b.start >= c.start && !b.isText() && (!b.is(atom.Br) || b.start < c.end): // such as an image
			copyOf(b)
		}
	}
	return document
}
