package dom

import (
	"bytes"
	"sync"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// A flatTree is what [builder] makes of a page: a list of its nodes in document order, which
// point into its text. It has no pointers for the collector to follow, and nothing in it is
// decoded before it is asked for. Common selectors, attributes and text are read from this
// form. Everything else uses the linked form, which is made from it on first use.
type flatTree struct {
	page  []byte
	nodes []flatNode
	// merged has the further <html> and <body> tags, whose attributes those elements get too.
	merged  map[nodeID][]span
	doctype *doctype

	// borrowed says that page is the caller's memory, so strings are copied out of it.
	borrowed bool

	linking sync.Once
	linked  linkedTree
}

// A nodeID is a place in a flatTree's nodes. That of the document is 0.
type nodeID = int32

// A span is a part of the page.
type span struct{ from, to int32 }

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
	nameEnd := skipTo(tag, len(elements[n.name].name), endsName)
	// Most often it is the first, and is written as key="value".
	if from := nameEnd + len(key) + len(` ="`); from < len(tag) && tag[nameEnd] == ' ' && string(tag[from-2:from]) == `="` && string(tag[nameEnd+1:from-2]) == key && isPlainKey(key) {
		return tag[from:][:bytes.IndexByte(tag[from:], '"')], true
	}
	return findAttr(tag, nameEnd, key)
}

func isPlainKey(key string) bool { return key != "" && skipTo([]byte(key), 0, endsKey) == len(key) }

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

// hasOnlyText reports whether a node has no children other than text.
func (t *flatTree) hasOnlyText(id nodeID) bool {
	for i := int(id) + 1; i < len(t.nodes) && t.nodes[i].parent == id; i++ {
		if !t.nodes[i].name.isText() {
			return false
		}
	}
	return true
}

func (t *flatTree) rawText(id nodeID) string {
	if _, a := t.name(&t.nodes[id]); a == atom.Br {
		return "\n"
	}
	text, _ := t.appendText(nil, id, false)
	return frozen(text)
}

// appendText appends the text in a node, and returns the first node after its descendants.
// With words, it separates them as [Node.Text] does, and otherwise as [Node.RawText].
func (t *flatTree) appendText(text []byte, id nodeID, words bool) (_ []byte, next nodeID) {
	for next = id + 1; int(next) < len(t.nodes) && t.nodes[next].parent == id; {
		child := &t.nodes[next]
		if child.name < unknownName {
			text = t.appendContent(text, child)
			next++
			continue
		}
		name, a := t.name(child)
		separates := words && separatesWords(a, name, namespaceOf(child))
		start := len(text)
		if separates {
			text = append(text, ' ')
		} else if !words && a == atom.Br {
			text = append(text, '\n')
		}
		text, next = t.appendText(text, next, words)
		if a == atom.Script || a == atom.Style {
			text = text[:start]
		} else if separates {
			text = append(text, ' ')
		}
	}
	return text, next
}

// appendContent appends what a text node holds, and nothing for other nodes.
func (t *flatTree) appendContent(text []byte, n *flatNode) []byte {
	switch n.name {
	case textName:
		return appendDecoded(text, t.text(n.span))
	case rawTextName:
		return append(text, t.text(n.span)...)
	}
	return text
}

func namespaceOf(n *flatNode) string {
	if n.inSVG {
		return "svg"
	}
	return ""
}

// sort puts the nodes in document order, given that the children of each are in theirs.
func (t *flatTree) sort() {
	firstChild, nextSibling := make([]nodeID, len(t.nodes)), make([]nodeID, len(t.nodes))
	for id := nodeID(len(t.nodes) - 1); id > 0; id-- { //nolint:gosec // each node has an ID
		parent := t.nodes[id].parent
		nextSibling[id], firstChild[parent] = firstChild[parent], id
	}
	sorted := make([]flatNode, 0, len(t.nodes))
	merged := map[nodeID][]span{}
	var add func(id, parent nodeID)
	add = func(id, parent nodeID) {
		place := nodeID(len(sorted)) //nolint:gosec // as above
		sorted = append(sorted, t.nodes[id])
		sorted[place].parent = parent
		if tags := t.merged[id]; tags != nil {
			merged[place] = tags
		}
		for child := firstChild[id]; child != 0; child = nextSibling[child] {
			add(child, place)
		}
	}
	add(0, noNode)
	t.nodes = append(t.nodes[:0], sorted...)
	if t.merged != nil {
		t.merged = merged
	}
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
