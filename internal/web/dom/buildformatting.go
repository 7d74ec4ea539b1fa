package dom

import (
	"fmt"
	"slices"

	"golang.org/x/net/html/atom"
)

// This file has the builder's rules for elements such as <a> and <b>, which go on
// past the end of the block that they began in.

const (
	mostAlike = 3 // elements in the list of formatting
	misnested = "deeply misnested formatting"
	cloneCost = 16 // allows a copy for every four bytes of the page
)

type formatted struct {
	node nodeID // 0 for a marker
	*element
	attrs string // see attrsKey
}

func (b *builder) markFormatting() { b.formatting = append(b.formatting, formatted{}) }

// sinceMarker returns where the formatting of the innermost cell, caption, object
// or template begins in the list.
func (b *builder) sinceMarker() int {
	i := len(b.formatting)
	for i > 0 && b.formatting[i-1].node != 0 {
		i--
	}
	return i
}

func (b *builder) clearFormatting() { b.formatting = b.formatting[:max(b.sinceMarker()-1, 0)] }

// lastFormatting returns the place in the list of the last element of a name since the marker, or -1.
func (b *builder) lastFormatting(e *element) int {
	for i := len(b.formatting) - 1; i >= 0 && b.formatting[i].node != 0; i-- {
		if b.formatting[i].element == e {
			return i
		}
	}
	return -1
}

// isCutShort reports whether a block's end has closed the element at a place in the list.
func (b *builder) isCutShort(i int) bool {
	return b.formatting[i].node != 0 && b.depthOf(b.formatting[i].node) < 0
}

// reopenFormatting inserts a copy of each element that a block's end cut short.
func (b *builder) reopenFormatting() {
	if len(b.formatting) > 0 {
		b.reopenListed()
	}
}

func (b *builder) reopenListed() {
	i := len(b.formatting)
	for i > 0 && b.isCutShort(i-1) {
		i--
	}
	for ; i < len(b.formatting); i++ {
		f := &b.formatting[i]
		f.node = b.insert(&tag{element: f.element, span: b.nodes[f.node].span}).node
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
	added := formatted{node: b.insert(t).node, element: t.element}
	b.dropFourthAlike(&added)
	b.formatting = append(b.formatting, added)
}

// dropFourthAlike keeps the list from having more than three elements that are alike.
func (b *builder) dropFourthAlike(added *formatted) {
	if len(b.formatting) < mostAlike {
		return
	}
	for i, alike := len(b.formatting)-1, 0; i >= 0 && b.formatting[i].node != 0; i-- {
		f := &b.formatting[i]
		if f.element != added.element || b.attrsKey(f) != b.attrsKey(added) {
			continue
		}
		alike++
		if alike == mostAlike {
			b.formatting = slices.Delete(b.formatting, i, i+1)
		}
	}
}

// attrsKey returns a text that is equal for elements with equal attributes. It is made on first use.
func (b *builder) attrsKey(f *formatted) string {
	if f.attrs == "" {
		attrs := b.attrs(b.nodes[f.node].span)
		sortByKey(attrs)
		f.attrs = fmt.Sprintf("%q", attrs)
	}
	return f.attrs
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

func (b *builder) listed(n nodeID) int {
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
//
// Nodes that move are added again, so that they come after their new siblings. The block's old
// node becomes the copy, and so keeps its children.
func (b *builder) passInto(depth, blockDepth int) {
	format, block := b.open[depth], b.open[blockDepth]
	inner := block.node
	block.node = b.add(b.nodes[inner])
	b.open[blockDepth] = block
	if b.form == inner {
		b.form = block.node
	}
	if b.pre == inner {
		b.pre = noNode
	}
	b.nodes[inner] = b.nodes[format.node]
	b.nodes[inner].parent = block.node
	b.spend(cloneCost)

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
		between := b.add(b.nodes[b.open[i].node])
		b.spend(cloneCost)
		b.open[i].node, b.formatting[at].node = between, between
		if moved == block.node {
			neighbour = between
		}
		b.nodes[moved].parent = between
		moved = between
	}
	b.nodes[moved].parent = b.open[depth-1].node

	listed := b.formatting[b.listed(format.node)]
	listed.node = inner
	b.formatting = slices.Insert(b.formatting, b.listed(neighbour)+1, listed)
	at := b.listed(format.node)
	b.formatting = slices.Delete(b.formatting, at, at+1)
	copy(b.open[depth:], b.open[depth+1:blockDepth+1])
	b.open[blockDepth] = opened{format.element, inner, block.mode, block.inP}
	b.moved = true
}
