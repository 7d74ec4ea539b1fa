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

// reopenFormatting inserts a copy of each element that a block's end cut short.
func (b *builder) reopenFormatting() {
	if len(b.formatting) > 0 {
		b.reopenListed()
	}
}

func (b *builder) reopenListed() {
	i := len(b.formatting)
	for b.formatting[:i].mustReopen(b.open) {
		i--
	}
	for ; i < len(b.formatting); i++ {
		f := &b.formatting[i]
		f.node = b.insert(&tag{element: f.element, span: b.nodes[f.node].span}).node
		b.spend(cloneCost)
	}
}

func (b *builder) startFormatting(t *tag) {
	if t.atom == atom.A && b.formatting.last(t.element) >= 0 && !b.closeFormatting(t.element) {
		b.decline(misnested)
	}
	if b.reopenFormatting(); t.atom == atom.Nobr && b.open.inScope(atom.Nobr) >= 0 {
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
			b.formatting.remove(i)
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
	i, current := b.formatting.last(t.element), b.open.current()
	switch {
	case i >= 0 && i == len(b.formatting)-1 && b.formatting[i].node == current.node:
		b.formatting = b.formatting[:i]
		b.open.pop()
	case current.element == t.element && b.formatting.index(current.node) < 0:
		b.open.pop()
	case i < 0:
		b.endInline(t)
	default:
		b.closeFormatting(t.element)
	}
}

// closeFormatting ends the last element of a name in the list, by the standard's
// adoption agency algorithm. It reports false if the element is out of scope.
func (b *builder) closeFormatting(e *element) bool {
	for range 8 {
		i := b.formatting.last(e)
		depth, block := b.open.depthOf(b.formatting[i].node), -1
		if depth >= 0 {
			block = slices.IndexFunc(b.open[depth:], func(o opened) bool { return o.traits&special != 0 })
		}
		if block < 0 {
			b.open.close(depth)
			b.formatting.remove(i)
			return true
		}
		if nearest := b.open.inScope(e.atom); nearest < 0 {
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
	block.node = b.nodes.add(b.nodes[inner])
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
		at := b.formatting.index(b.open[i].node)
		if at < 0 {
			b.open.remove(i)
			blockDepth--
			continue
		}
		if passed > 3 { // html.Parse departs from the standard
			b.decline(misnested)
		}
		between := b.nodes.add(b.nodes[b.open[i].node])
		b.spend(cloneCost)
		b.open[i].node, b.formatting[at].node = between, between
		if moved == block.node {
			neighbour = between
		}
		b.nodes[moved].parent = between
		moved = between
	}
	b.nodes[moved].parent = b.open[depth-1].node

	listed := b.formatting[b.formatting.index(format.node)]
	listed.node = inner
	b.formatting = slices.Insert(b.formatting, b.formatting.index(neighbour)+1, listed)
	b.formatting.remove(b.formatting.index(format.node))
	copy(b.open[depth:], b.open[depth+1:blockDepth+1])
	b.open[blockDepth] = opened{format.element, inner, block.mode, block.inP}
	b.moved = true
}
