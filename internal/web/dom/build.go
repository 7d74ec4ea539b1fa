package dom

import (
	"bytes"
	"slices"
	"sync"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// builder makes the very tree that html.Parse does, for pages that need only the
// common rules, and declines the others. Its nodes come from slabs, and its strings
// are parts of one copy of the page.
//
// buildtoken.go reads the page. The other build files hold the rules for each part
// of it; their names for things are those of the HTML standard.
type builder struct {
	page     []byte
	at       int
	declined string
	// spare is how much more may be spent on what does not grow with the page alone:
	// copying text, copying elements and comparing attributes.
	spare int

	tree       *slabTree
	open       []opened    // the document, and the stack of open elements
	formatting []formatted // the active formatting elements, with a zero one for a marker
	head, form *html.Node
	templates  int // how many are open
	quirks     bool
	moved      bool // the tree's elements were not made in document order
	// After </body> and </html>, comments go to this node until the page goes on.
	epilogue *html.Node

	tag     tag
	raw     []rawAttr
	doctype doctype // the last one read, which the next page is likely to have too
}

// An opened element also holds what the standard looks down the stack for.
type opened struct {
	node *html.Node
	*element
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

var builders = sync.Pool{New: func() any { return new(builder) }}

// build returns a page's tree, or else why it leaves the page to html.Parse.
func build(text []byte) (_ Node, declined string) {
	if bytes.IndexByte(text, 0) >= 0 {
		return Node{}, "a NUL"
	}
	b := builders.Get().(*builder)
	b.page, b.spare, b.tree = withUnixLines(text), 4*len(text)+1<<16, newSlabTree()
	root := Node{n: b.node(html.DocumentNode, ""), tree: b.tree}
	b.open = append(b.open, opened{node: root.n, element: unknownElement})

	b.read()
	for b.current().mode < inBody {
		b.leavePrologue()
	}
	if b.templates > 0 {
		b.decline("a <template> without an end")
	}

	if declined = b.declined; b.moved && declined == "" {
		b.tree.sort(root.n)
	}
	clear(b.open[:cap(b.open)])
	clear(b.formatting[:cap(b.formatting)])
	clear(b.raw[:cap(b.raw)])
	*b = builder{open: b.open[:0], formatting: b.formatting[:0], raw: b.raw[:0], doctype: b.doctype}
	builders.Put(b)
	if declined != "" {
		root.Release()
		return Node{}, declined
	}
	return root, ""
}

// decline ends the building once the token at hand is done with.
func (b *builder) decline(why string) {
	if b.declined == "" {
		b.declined = why
	}
}

func (b *builder) spend(n int) {
	if b.spare -= n; b.spare < 0 {
		b.decline("too much mending")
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

func (b *builder) depthOf(n *html.Node) int {
	i := len(b.open) - 1
	for i >= 0 && b.open[i].node != n {
		i--
	}
	return i
}

func (b *builder) node(t html.NodeType, data string) *html.Node {
	nodes := &b.tree.nodes
	if len(nodes.free) == 0 {
		nodes.borrow(&nodeSlabs)
	}
	n := &nodes.free[0]
	n.Type, n.Data, nodes.free = t, data, nodes.free[1:]
	return n
}

// appendChild is AppendChild for a node that is known to be new.
func appendChild(parent, n *html.Node) {
	if last := parent.LastChild; last != nil {
		last.NextSibling, n.PrevSibling = n, last
	} else {
		parent.FirstChild = n
	}
	parent.LastChild, n.Parent = n, parent
}

// insert adds the element of a tag to the current node, and opens it.
func (b *builder) insert(t *tag) *opened {
	n, parent := b.node(html.ElementNode, t.name), b.current()
	n.DataAtom, n.Attr = t.atom, t.attrs
	appendChild(parent.node, n)
	inP := t.kind == paragraph || parent.inP && t.traits&boundary == 0 && t.atom != atom.Button
	b.open = append(b.open, opened{n, t.element, parent.mode, inP})
	b.tree.add(n)
	if len(b.open) > maxDepth || len(b.tree.elements) > MaxElements {
		b.decline("too many elements")
	}
	return b.current()
}

// imply inserts an element whose start tag was left out.
func (b *builder) imply(name string) *opened {
	e := elementNamed(name)
	return b.insert(&tag{element: e, name: e.name, atom: e.atom})
}

func (b *builder) insertVoid(t *tag) {
	b.insert(t)
	b.pop()
}

func (b *builder) insertText(text string) {
	parent := b.current().node
	if last := parent.LastChild; last != nil && last.Type == html.TextNode {
		last.Data += text
		b.spend(len(last.Data))
	} else if text != "" {
		appendChild(parent, b.node(html.TextNode, text))
	}
}

func (b *builder) comment(text string) {
	parent := b.epilogue
	if parent == nil {
		parent = b.current().node
	}
	appendChild(parent, b.node(html.CommentNode, text))
}

// merge gives an element the attributes of a second start tag that it lacks.
func (b *builder) merge(n *html.Node, t *tag) {
	for _, a := range t.attrs {
		if b.spend(len(n.Attr)); !slices.ContainsFunc(n.Attr, func(had html.Attribute) bool { return had.Key == a.Key }) {
			n.Attr = append(n.Attr, a)
		}
	}
}

func (b *builder) text(text string) {
	switch m := b.current().mode; {
	case m < inBody:
		b.textInPrologue(text)
	case m < inTable:
		b.textInBody(text)
	case m == inSVG:
		b.insertText(text)
	case trimSpace(text) == "":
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
