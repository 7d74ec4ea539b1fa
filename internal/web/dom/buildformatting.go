package dom

import (
	"slices"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// This file has the builder's rules for elements such as <a> and <b>, which go on
// past the end of the block that they began in.

const (
	misnested = "deeply misnested formatting"
	cloneCost = 16 // allows a copy for every four bytes of the page
)

type formatted struct {
	node *html.Node // nil for a marker
	*element
}

func (b *builder) markFormatting() { b.formatting = append(b.formatting, formatted{}) }

// sinceMarker returns where the formatting of the innermost cell, caption, object
// or template begins in the list.
func (b *builder) sinceMarker() int {
	i := len(b.formatting)
	for i > 0 && b.formatting[i-1].node != nil {
		i--
	}
	return i
}

func (b *builder) clearFormatting() { b.formatting = b.formatting[:max(b.sinceMarker()-1, 0)] }

// lastFormatting returns the place in the list of the last element of a name since the marker, or -1.
func (b *builder) lastFormatting(e *element) int {
	for i := len(b.formatting) - 1; i >= 0 && b.formatting[i].node != nil; i-- {
		if b.formatting[i].element == e {
			return i
		}
	}
	return -1
}

// reopenFormatting inserts a copy of each element that a block's end cut short.
func (b *builder) reopenFormatting() {
	if len(b.formatting) > 0 {
		b.reopenListed()
	}
}

func (b *builder) reopenListed() {
	i := len(b.formatting)
	for i > 0 && b.formatting[i-1].node != nil && b.depthOf(b.formatting[i-1].node) < 0 {
		i--
	}
	for ; i < len(b.formatting); i++ {
		f := &b.formatting[i]
		f.node = b.insert(&tag{element: f.element, name: f.name, atom: f.atom, attrs: f.node.Attr}).node
		b.spend(cloneCost)
	}
}

func (b *builder) startFormatting(t *tag) {
	if t.atom == atom.A && b.lastFormatting(t.element) >= 0 && !b.closeFormatting(t.element) {
		b.decline(misnested)
	}
	if b.reopenFormatting(); t.atom == atom.Nobr && b.inScope(atom.Nobr) >= 0 {
		b.decline(misnested)
	}
	sortByKey(t.attrs) // as html.Parse leaves them
	// The list keeps no more than three that are alike.
	for i, alike := len(b.formatting)-1, 0; i >= 0 && b.formatting[i].node != nil; i-- {
		if f := b.formatting[i]; f.element == t.element && slices.Equal(f.node.Attr, t.attrs) {
			if alike++; alike == 3 {
				b.formatting = slices.Delete(b.formatting, i, i+1)
			}
		}
	}
	b.formatting = append(b.formatting, formatted{b.insert(t).node, t.element})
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

func (b *builder) endFormatting(t *tag) {
	i, current := b.lastFormatting(t.element), b.current()
	switch {
	case i >= 0 && i == len(b.formatting)-1 && b.formatting[i].node == current.node:
		b.formatting = b.formatting[:i]
		b.pop()
	case current.element == t.element && b.listed(current.node) < 0:
		b.pop()
	case i < 0:
		b.endInline(t)
	default:
		b.closeFormatting(t.element)
	}
}

func (b *builder) listed(n *html.Node) int {
	return slices.IndexFunc(b.formatting, func(f formatted) bool { return f.node == n })
}

// closeFormatting ends the last element of a name in the list, by the standard's
// adoption agency algorithm. It reports false if the element is out of scope.
func (b *builder) closeFormatting(e *element) bool {
	for range 8 {
		i := b.lastFormatting(e)
		depth, block := b.depthOf(b.formatting[i].node), -1
		if depth >= 0 {
			block = slices.IndexFunc(b.open[depth:], func(o opened) bool { return o.traits&special != 0 })
		}
		if block < 0 {
			b.close(depth)
			b.formatting = slices.Delete(b.formatting, i, i+1)
			return true
		}
		if nearest := b.inScope(e.atom); nearest < 0 {
			return false
		} else if nearest != depth {
			b.decline(misnested)
			break
		}
		b.passInto(depth, depth+block)
	}
	return true
}

// passInto moves the block at one depth out of the formatting element at another,
// and wraps what the block holds in a copy of that element, which takes its place.
func (b *builder) passInto(depth, blockDepth int) {
	format, block := b.open[depth], b.open[blockDepth]
	moved, neighbour := block.node, format.node
	for i, passed := blockDepth-1, 1; i > depth; i, passed = i-1, passed+1 {
		at := b.listed(b.open[i].node)
		if at < 0 {
			b.open, blockDepth = slices.Delete(b.open, i, i+1), blockDepth-1
			continue
		}
		if passed > 3 { // html.Parse departs from the standard
			b.decline(misnested)
		}
		between := b.clone(b.open[i].node)
		if b.open[i].node, b.formatting[at].node = between, between; moved == block.node {
			neighbour = between
		}
		adopt(between, moved)
		moved = between
	}
	adopt(b.open[depth-1].node, moved)

	inner := b.clone(format.node)
	for block.node.FirstChild != nil {
		adopt(inner, block.node.FirstChild)
		b.spend(1)
	}
	appendChild(block.node, inner)

	b.formatting = slices.Insert(b.formatting, b.listed(neighbour)+1, formatted{inner, format.element})
	at := b.listed(format.node)
	b.formatting = slices.Delete(b.formatting, at, at+1)
	copy(b.open[depth:], b.open[depth+1:blockDepth+1])
	b.open[blockDepth] = opened{inner, format.element, block.mode, block.inP}
	b.moved = true
}

func (b *builder) clone(n *html.Node) *html.Node {
	b.spend(cloneCost)
	twin := b.node(html.ElementNode, n.Data)
	twin.DataAtom, twin.Attr = n.DataAtom, n.Attr
	b.tree.add(twin)
	return twin
}

func adopt(parent, n *html.Node) {
	if n.Parent != nil {
		n.Parent.RemoveChild(n)
	}
	appendChild(parent, n)
}
