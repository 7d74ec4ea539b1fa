package dom

import (
	"bytes"
	"slices"
	"strings"

	"golang.org/x/net/html"
)

// A nodeMaker makes the linked form of a tree's nodes.
type nodeMaker struct {
	tree      *flatTree
	attrs     *slabs[html.Attribute] // or nil, for memory of their own
	reference rareByte

	// lastFormatting is where the latest formatting tag starts. A tag that starts no later is a copy's.
	lastFormatting int32
	copies         map[span][]html.Attribute
}

// hasReference reports whether a part of the page may have a character reference.
func (m *nodeMaker) hasReference(s span) bool {
	isInOrder := m.attrs != nil && int(s.from) >= m.reference.from
	if !isInOrder { // a search of the rest of the page would be repeated
		return bytes.IndexByte(m.tree.text(s), '&') >= 0
	}
	return m.reference.within(m.tree.page, '&', int(s.from), int(s.to))
}

// joinedText returns the text of a node and of the text nodes right after it, and the last of them.
func (m *nodeMaker) joinedText(first nodeID) (text string, last nodeID) {
	t := m.tree
	n := &t.nodes[first]
	last = first
	for int(last+1) < len(t.nodes) && t.nodes[last+1].parent == n.parent && t.nodes[last+1].name.isText() {
		last++
	}
	if last == first && (n.name == rawTextName || !m.hasReference(n.span)) {
		return frozen(t.text(n.span)), last
	}
	joined := make([]byte, 0, n.to-n.from)
	for id := first; id <= last; id++ {
		joined = t.appendContent(joined, &t.nodes[id])
	}
	return frozen(joined), last
}

func (m *nodeMaker) fill(n *html.Node, id nodeID) {
	flat := &m.tree.nodes[id]
	n.Type, n.Namespace = html.ElementNode, namespaceOf(flat)
	n.Data, n.DataAtom = m.tree.name(flat)
	hasAttrs := int(flat.to-flat.from) > len(n.Data)+len(">")
	switch {
	case m.tree.merged != nil && m.tree.merged[id] != nil:
		n.Attr = m.tree.merged[id]
	case !hasAttrs:
	case flat.inSVG:
		n.Attr = m.attrsOf(flat.span)
		adjustSVGAttrs(n.Attr)
	case elements[flat.name].kind == formatting:
		n.Attr = m.formattingAttrs(flat.span)
	default:
		n.Attr = m.attrsOf(flat.span)
	}
}

// formattingAttrs returns attributes in the order in which html.Parse leaves them. The
// copies of an element share theirs, since there may be very many.
func (m *nodeMaker) formattingAttrs(tag span) []html.Attribute {
	attrs, ok := m.copies[tag]
	if ok {
		return attrs
	}
	attrs = m.attrsOf(tag)
	sortByKey(attrs)
	if tag.from > m.lastFormatting {
		m.lastFormatting = tag.from
		return attrs
	}
	if m.copies == nil {
		m.copies = map[span][]html.Attribute{}
	}
	m.copies[tag] = attrs
	return attrs
}

// attrsOf returns the attributes of a tag. Of those with one name, the first counts.
func (m *nodeMaker) attrsOf(s span) []html.Attribute {
	tag, isEncoded := m.tree.text(s), m.hasReference(s)
	if m.tree.borrowed {
		tag = bytes.Clone(tag)
	}
	var attrs []html.Attribute
	if m.attrs != nil {
		attrs = m.attrs.room(manyAttrs, &attrSlabs)
	}
	for name, value := range attrsIn(tag, skipTo(tag, 0, endsName)) {
		if isEncoded {
			value = decodedValue(value)
		}
		if key := lowered(frozen(name)); !hasKey(attrs, key) {
			attrs = append(attrs, html.Attribute{Key: key, Val: frozen(value)})
		}
	}
	if m.attrs != nil {
		m.attrs.use(len(attrs))
	}
	return slices.Clip(attrs)
}

func hasKey(attrs []html.Attribute, key string) bool {
	for i := range attrs {
		if attrs[i].Key == key {
			return true
		}
	}
	return false
}

// sortByKey is an insertion sort, which for a tag's few attributes is much quicker than the library's.
func sortByKey(attrs []html.Attribute) {
	for i := 1; i < len(attrs); i++ {
		for j := i; j > 0; j-- {
			x, y := &attrs[j-1], &attrs[j]
			if x.Key[0] < y.Key[0] || x.Key[0] == y.Key[0] && x.Key <= y.Key {
				break
			}
			x.Key, x.Val, y.Key, y.Val = y.Key, y.Val, x.Key, x.Val
		}
	}
}

func adjustSVGAttrs(attrs []html.Attribute) {
	for i := range attrs {
		a := &attrs[i]
		if name, ok := svgAttributes[a.Key]; ok {
			a.Key = name
		} else if namespaced[a.Key] != "" {
			a.Namespace, a.Key, _ = strings.Cut(a.Key, ":")
		}
	}
}
