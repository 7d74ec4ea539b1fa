package dom

import (
	"bytes"
	"slices"

	"golang.org/x/net/html"
)

// A linkedTree is a [flatTree] as html.Parse would have built it.
type linkedTree struct {
	byID  []*html.Node // nil for text that is joined to the node before
	nodes slabs[html.Node]
	attrs slabs[html.Attribute]
}

func (l *linkedTree) release() {
	l.nodes.giveBack(&nodeSlabs)
	l.attrs.giveBack(&attrSlabs)
	l.byID = nil
}

func (l *linkedTree) newNode(id nodeID) *html.Node {
	l.byID[id] = &l.nodes.room(1, &nodeSlabs)[:1][0]
	l.nodes.use(1)
	return l.byID[id]
}

// linkedNode returns a node in the linked form.
func (t *flatTree) linkedNode(id nodeID) *html.Node {
	t.linking.Do(t.link)
	return t.linked.byID[id]
}

func (t *flatTree) link() {
	if t.borrowed {
		t.page, t.borrowed = bytes.Clone(t.page), false
	}
	l := &t.linked
	l.byID = make([]*html.Node, len(t.nodes))
	maker := nodeMaker{tree: t, attrs: &l.attrs}
	l.newNode(0).Type = html.DocumentNode
	for id := nodeID(1); int(id) < len(t.nodes); id++ {
		n, flat := l.newNode(id), &t.nodes[id]
		switch flat.name {
		case textName, rawTextName:
			n.Type = html.TextNode
			n.Data, id = maker.joinedText(id)
		case commentName:
			n.Type, n.Data = html.CommentNode, decoded(t.text(flat.span))
		case doctypeName:
			n.Type, n.Data, n.Attr = html.DoctypeNode, t.doctype.name, slices.Clone(t.doctype.attrs)
		default:
			maker.fill(n, id)
		}
		appendChild(l.byID[flat.parent], n)
	}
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
