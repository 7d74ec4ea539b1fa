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
// buildtoken.go reads the page. The other build files hold the rules for each part
// of it; their names for things are those of the HTML standard.
type builder struct {
	page     []byte
	marks    marks
	at       int
	declined string
	// spare is how much more may be spent on what does not grow with the page alone:
	// copying elements and comparing attributes.
	spare int

	tree     *flatTree
	nodes    []flatNode // the children of each are in their order
	elements int
	moved    bool // the nodes are not in document order

	open       []opened    // the document, and the stack of open elements
	formatting []formatted // the active formatting elements, with a zero one for a marker
	head, form nodeID      // or 0
	pre        nodeID      // the last <pre> or <listing> if it may still be empty, or noNode
	templates  int         // how many are open
	quirks     bool
	// After </body> and </html>, comments go to the node epilogue until the page goes on. They
	// are added last, which keeps the other nodes in order.
	epilogue     nodeID
	lastComments []flatNode

	tag     tag
	doctype *doctype // the last one read, which the next page is likely to have too
}

const noNode nodeID = -1

// An opened element also holds what the standard looks down the stack for.
type opened struct {
	*element
	node nodeID
	mode mode // while it is the current node
	inP  bool // a <p> is in button scope
}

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
	b.tree, b.page, b.spare = tree, tree.page, 4*len(tree.page)+1<<16
	b.pre, b.epilogue = noNode, noNode
	b.marks.find(b.page)
	b.nodes = slices.Grow(*nodeLists.Get().(*[]flatNode), 2*min(b.marks.opens.count(), MaxElements)) // a tag and a text for each
	document := b.add(flatNode{parent: noNode, name: documentName})
	b.open = append(b.open, opened{element: unknownElement, node: document})
}

func (b *builder) finish() {
	for b.current().mode < inBody {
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
	*b = builder{marks: b.marks, open: b.open[:0], formatting: b.formatting[:0], doctype: b.doctype}
	builders.Put(b)
}

// decline ends the building once the token at hand is done with.
func (b *builder) decline(why string) {
	if b.declined == "" {
		b.declined = why
	}
}

func (b *builder) spend(n int) {
	if b.spare -= n; b.spare < 0 {
		b.decline("too many copies or comparisons")
	}
}

func (b *builder) current() *opened { return &b.open[len(b.open)-1] }

func (b *builder) pop() { b.open = b.open[:len(b.open)-1] }

// close pops the element at depth i, with all that is open in it. It does nothing for -1.
func (b *builder) close(i int) {
	if i >= 0 {
		b.open = b.open[:i]
	}
}

// inScope returns the depth of the innermost open element of a name that no
// boundary hides, or -1.
func (b *builder) inScope(name atom.Atom) int {
	for i := len(b.open) - 1; i > 0; i-- {
		if e := b.open[i].element; e.atom == name {
			return i
		} else if e.traits&boundary != 0 {
			break
		}
	}
	return -1
}

func (b *builder) depthOf(n nodeID) int {
	i := len(b.open) - 1
	for i >= 0 && b.open[i].node != n {
		i--
	}
	return i
}

func (b *builder) add(n flatNode) nodeID {
	b.nodes = append(b.nodes, n)
	return nodeID(len(b.nodes) - 1)
}

// insert adds the element of a tag to the current node, and opens it.
func (b *builder) insert(t *tag) *opened {
	parent := b.current()
	n := b.add(flatNode{span: t.span, parent: parent.node, name: t.id})
	inP := t.kind == paragraph || parent.inP && t.traits&boundary == 0 && t.atom != atom.Button
	b.open = append(b.open, opened{t.element, n, parent.mode, inP})
	b.elements++
	if len(b.open) > maxDepth || b.elements > MaxElements {
		b.decline("too many elements")
	}
	return b.current()
}

// imply inserts an element whose start tag was left out.
func (b *builder) imply(name string) *opened { return b.insert(&tag{element: elementNamed(name)}) }

func (b *builder) insertVoid(t *tag) {
	b.insert(t)
	b.pop()
}

func (b *builder) insertText(text span) { b.addText(int(text.from), int(text.to), b.current().node) }

func (b *builder) addText(from, to int, parent nodeID) {
	if from < to {
		b.add(flatNode{span: spanOf(from, to), parent: parent, name: textName})
	}
}

func (b *builder) comment(text span) {
	if b.epilogue == noNode {
		b.add(flatNode{span: text, parent: b.current().node, name: commentName})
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

func (b *builder) characters(text span) {
	switch m := b.current().mode; {
	case m < inBody:
		b.textInPrologue(text)
	case m < inTable:
		b.textInBody(text)
	case m == inSVG, b.skipSpace(text).isEmpty():
		b.insertText(text)
	default:
		b.decline(strayInTable)
	}
}

func (b *builder) start(t *tag) {
	switch m := b.current().mode; {
	case m == inSVG:
		b.startInSVG(t)
	case t.kind == beyond:
		b.decline("<" + t.name + ">")
	case m == inBody:
		b.startInBody(t)
	case m < inBody:
		b.startInPrologue(t)
	case m == inNewTemplate:
		b.startInNewTemplate(t)
	default:
		b.startInTable(t)
	}
}

func (b *builder) end(t *tag) {
	switch m := b.current().mode; {
	case m == inBody:
		b.endInBody(t)
	case m < inBody:
		b.endInPrologue(t)
	case m == inSVG:
		b.endInSVG(t)
	case m != inNewTemplate:
		b.endInTable(t)
	case t.atom == atom.Template:
		b.endTemplate()
	}
}
