package dom

import (
	"bytes"
	"math"
	"slices"
	"sync"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// builder makes the very tree that html.Parse does, as a [flatTree], for pages that need only
// the common rules. It declines the others.
//
// The other build files hold its rules for each part of a page. Their names for things are
// those of the HTML standard.
type builder struct {
	in tokenizer
	refusal

	tree     *flatTree
	nodes    nodeList
	elements int
	moved    bool // the nodes are not in document order

	open       openStack
	formatting formattingList
	head, form nodeID // or 0
	pre        nodeID // the last <pre> or <listing> if it may still be empty, or noNode
	templates  int    // how many are open
	quirks     bool
	// After </body> and </html>, comments go to the node epilogue until the page goes on. They
	// are added last, which keeps the other nodes in order.
	epilogue     nodeID
	lastComments []flatNode

	doctype *doctype // the last one read, which the next page is likely to have too
}

const noNode nodeID = -1

// A mode is an insertion mode.
type mode uint8

const (
	beforeDoctype mode = iota
	beforeHTML
	beforeHead
	inHead
	inHeadNoscript
	afterHead
	inBody
	inNewTemplate // whose first tag is still to come
	inCell
	inCaption
	inTable
	inColumnGroup
	inTableBody
	inRow
	inSVG
)

// maxDepth is a little under the depth at which html.Parse refuses a page.
const maxDepth = mostOpen - 8

// maxNodes allows each element a text in it and one after it.
const maxNodes = 3 * MaxElements

var builders = sync.Pool{New: func() any { return new(builder) }}

// build returns a page's tree, or else why it leaves the page to html.Parse. With borrow, the
// tree may point into text.
func build(text []byte, borrow bool) (_ Node, declined string) {
	switch {
	case bytes.IndexByte(text, 0) >= 0:
		return Node{}, "a NUL"
	case len(text) > math.MaxInt32/2:
		return Node{}, "too long"
	case bytes.IndexByte(text, '\r') >= 0:
		text, borrow = withUnixLines(text), false
	case !borrow:
		text = bytes.Clone(text)
	}
	tree := &flatTree{page: text, borrowed: borrow}
	b := builders.Get().(*builder)
	defer b.release()
	b.begin(tree)
	b.read()
	b.finish()
	if b.declined != "" {
		tree.release()
		return Node{}, b.declined
	}
	return Node{tree: tree}, ""
}

func (b *builder) begin(tree *flatTree) {
	b.tree, b.spare = tree, 4*len(tree.page)+1<<16
	b.in.page, b.in.refusal = tree.page, &b.refusal
	b.pre, b.epilogue = noNode, noNode
	b.in.marks.find(b.in.page)
	b.nodes = slices.Grow(*nodeLists.Get().(*[]flatNode), 2*min(b.in.marks.opens.count(), MaxElements)) // a tag and a text for each
	document := b.nodes.add(flatNode{parent: noNode, name: documentName})
	b.open = append(b.open, opened{element: unknownElement, node: document})
}

func (b *builder) finish() {
	for b.open.current().mode < inBody {
		b.leavePrologue()
	}
	if b.templates > 0 {
		b.decline("a <template> without an end")
	}
	b.tree.nodes = append(b.nodes, b.lastComments...)
	if b.moved {
		b.tree.sort()
	}
}

func (b *builder) release() {
	clear(b.formatting[:cap(b.formatting)])
	*b = builder{in: tokenizer{marks: b.in.marks}, open: b.open[:0], formatting: b.formatting[:0], doctype: b.doctype}
	builders.Put(b)
}

// insert adds the element of a tag to the current node, and opens it.
func (b *builder) insert(t *tag) *opened {
	parent := b.open.current()
	n := b.nodes.add(flatNode{span: t.span, parent: parent.node, name: t.id})
	inP := t.kind == paragraph || parent.inP && t.traits&boundary == 0 && t.atom != atom.Button
	b.open = append(b.open, opened{t.element, n, parent.mode, inP})
	b.elements++
	if len(b.open) > maxDepth || b.elements > MaxElements {
		b.decline("too many elements")
	}
	return b.open.current()
}

// imply inserts an element whose start tag was left out.
func (b *builder) imply(name string) *opened { return b.insert(&tag{element: elementNamed(name)}) }

func (b *builder) insertVoid(t *tag) {
	b.insert(t)
	b.open.pop()
}

func (b *builder) insertText(text span) {
	b.nodes.addText(int(text.from), int(text.to), b.open.current().node)
}

func (b *builder) comment(text span) {
	if b.epilogue == noNode {
		b.nodes.add(flatNode{span: text, parent: b.open.current().node, name: commentName})
	} else {
		b.lastComments = append(b.lastComments, flatNode{span: text, parent: b.epilogue, name: commentName})
	}
}

// merge gives an element the attributes of a second start tag that it lacks.
func (b *builder) merge(n nodeID, t *tag) {
	if b.tree.merged == nil {
		b.tree.merged = map[nodeID][]html.Attribute{}
	}
	attrs, ok := b.tree.merged[n]
	if !ok {
		attrs = b.attrs(b.nodes[n].span)
	}
	for _, a := range b.attrs(t.span) {
		b.spend(len(attrs))
		if !hasKey(attrs, a.Key) {
			attrs = append(attrs, a)
		}
	}
	b.tree.merged[n] = attrs
}

func (b *builder) attrs(tag span) []html.Attribute {
	maker := nodeMaker{tree: b.tree}
	return maker.attrsOf(tag)
}
