package dom

import (
	"bytes"
	"iter"
	"sync"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// A flatTree is what [builder] makes of a page: a list of its nodes in document order, which
// point into its text. It has no pointers for the collector to follow, and nothing in it is
// decoded before it is asked for. Common selectors, attributes and text are read from this
// form. Everything else uses the linked form, which is made from it on first use. A tree is
// searched by one goroutine at a time.
type flatTree struct {
	page  []byte
	nodes []flatNode
	// merged has all attributes of an <html> or a <body> that has several start tags.
	merged  map[nodeID][]html.Attribute
	doctype *doctype

	// borrowed says that page is the caller's memory, so strings are copied out of it.
	borrowed bool

	outcomes map[string][]outcome // of tests on ancestors; see outcomesOf

	linking sync.Once
	linked  linkedTree
}

// A nodeID is a place in a flatTree's nodes. That of the document is 0.
type nodeID = int32

// A span is a part of the page.
type span struct{ from, to int32 }

func spanOf(from, to int) span { return span{int32(from), int32(to)} }

func (s span) isEmpty() bool { return s.from == s.to }

// The nodes after one are its descendants until one has an earlier parent.
type flatNode struct {
	// span is a text's or a comment's content, or a start tag from its name on. It is empty
	// for an element that has no tag.
	span
	parent nodeID
	name   nameID
	inSVG  bool
}

func (t *flatTree) text(s span) []byte { return t.page[s.from:s.to] }

// descendants yields the elements in a node that have one of the names.
func (t *flatTree) descendants(of nodeID, names *nameSet) iter.Seq[nodeID] {
	return func(yield func(nodeID) bool) {
		for id := t.nextNamed(of, of+1, names); id != noNode; id = t.nextNamed(of, id+1, names) {
			if !yield(id) {
				return
			}
		}
	}
}

// nextNamed returns the first such element from a node on, or noNode. It is a function of its
// own so that its loop keeps everything in registers.
func (t *flatTree) nextNamed(within, from nodeID, names *nameSet) nodeID {
	nodes := t.nodes[from:]
	for i := 0; i < len(nodes) && nodes[i].parent >= within; i++ {
		if names[nodes[i].name] {
			return from + nodeID(i)
		}
	}
	return noNode
}

// rawName returns an element's name as it is written. It is empty if the element has no tag.
func (t *flatTree) rawName(s span) []byte {
	tag := t.text(s)
	return tag[:skipTo(tag, 0, endsName)]
}

// name returns an element's name and its atom.
func (t *flatTree) name(n *flatNode) (string, atom.Atom) {
	if n.name != unknownName && !n.inSVG {
		return elements[n.name].name, elements[n.name].atom
	}
	name := lowered(string(t.rawName(n.span)))
	if adjusted, ok := svgElements[name]; ok && n.inSVG {
		name = adjusted
	}
	return name, atom.Lookup([]byte(name))
}

// hasPlainAttrs reports whether an element's attributes are just those of its tag.
func (t *flatTree) hasPlainAttrs(id nodeID) bool {
	return !t.nodes[id].inSVG && (t.merged == nil || t.merged[id] == nil)
}

// rawAttr returns the value of an attribute in an element's tag, as it is written.
func (t *flatTree) rawAttr(n *flatNode, key string) ([]byte, bool) {
	tag := t.text(n.span)
	nameEnd := skipTo(tag, min(len(elements[n.name].name), len(tag)), endsName)
	if value, ok := firstValue(tag[nameEnd:], key); ok {
		return value, true
	}
	return findAttr(tag, nameEnd, key)
}

// firstValue reads the commonest case: the rest of a tag starts with a space and key="value".
func firstValue(rest []byte, key string) ([]byte, bool) {
	end := len(" ") + len(key)
	if end+2 >= len(rest) || rest[0] != ' ' || string(rest[end:end+2]) != `="` {
		return nil, false
	}
	if key == "" || string(rest[1:end]) != key || skipTo(rest, 1, endsKey) != end {
		return nil, false
	}
	value := rest[end+2:]
	return value[:bytes.IndexByte(value, '"')], true
}

// attr returns the value of an attribute, which may be a part of the page.
func (t *flatTree) attr(id nodeID, key string) (string, bool) {
	if t.nodes[id].name < unknownName {
		return "", false
	}
	if !t.hasPlainAttrs(id) {
		return Node{n: t.detached(id)}.Attr(key)
	}
	value, ok := t.rawAttr(&t.nodes[id], key)
	return frozen(decodedValue(value)), ok
}

// detached returns an element in the linked form, without its relatives.
func (t *flatTree) detached(id nodeID) *html.Node {
	n := new(html.Node)
	maker := nodeMaker{tree: t}
	maker.fill(n, id)
	return n
}

func namespaceOf(n *flatNode) string {
	if n.inSVG {
		return "svg"
	}
	return ""
}

// nodeLists has the memory of trees that were released.
var nodeLists = sync.Pool{New: func() any { return new([]flatNode) }}

func (t *flatTree) release() {
	if t.nodes != nil {
		nodeLists.Put(new(t.nodes[:0]))
	}
	t.linked.release()
	t.nodes, t.page = nil, nil
}
