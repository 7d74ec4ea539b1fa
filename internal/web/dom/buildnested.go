package dom

import (
	"encoding/binary"

	"golang.org/x/net/html/atom"
)

// Most of a body is properly nested: no tag closes or reopens anything but its own element.
// This file reads such markup in one loop, and leaves every other tag to the rules.

// readNested reads from the "<" at i, and returns the first that it leaves to the rules. It goes
// from each "<" to the next, not from the end of each tag, so the processor can work on several at once.
func (b *builder) readNested(i int) int {
	current := *b.open.current()
	if current.mode != inBody && current.mode != inCell || b.epilogue != noNode || current.node == b.pre || b.formatting.mustReopen(b.open) {
		return i
	}
	page, opens, at := b.in.page, b.in.marks.opens, b.in.at
	for ; i >= at && i+9 < len(page); i = opens.next(i + 1) {
		word := binary.LittleEndian.Uint64(page[i+1:])
		if word&current.endTagMask == current.endTag {
			if current.kind == formatting && !b.formatting.endLast(current.node, b.open) {
				break
			}
			b.nodes.addText(at, i, current.node)
			at = i + len(current.name) + len("</>")
			b.open.pop()
			current = *b.open.current()
			continue
		}
		e, length := commonName(word)
		if e == nil || !b.onlyOpens(e, &current) {
			break
		}
		end := i + length + len("<>")
		if page[end-1] == ' ' {
			end = b.in.plainTagEnd(end)
		}
		if end < 0 || len(b.open) >= maxDepth || b.elements >= MaxElements {
			break
		}
		b.nodes.addText(at, i, current.node)
		at = end
		n := b.nodes.add(flatNode{span: spanOf(i+1, end), parent: current.node, name: e.id})
		b.elements++
		if e.kind == void {
			continue
		}
		current = opened{e, n, current.mode, current.inP || e.kind == paragraph}
		b.open = append(b.open, current)
		if e.kind == formatting {
			b.formatting = append(b.formatting, formatted{node: n, element: e})
		}
	}
	b.in.at = at
	return i
}

// onlyOpens reports whether all that the rules do for a start tag is to insert its element.
func (b *builder) onlyOpens(e *element, current *opened) bool {
	switch e.kind {
	case inline:
		return true
	case formatting:
		return len(b.formatting) == 0 || len(b.formatting) < mostAlike && e.atom != atom.Nobr && b.formatting.last(e) < 0
	case block:
		return !current.inP && e.atom != atom.Pre && e.atom != atom.Listing
	case paragraph, heading:
		return !current.inP && current.kind != heading
	case item, term:
		return !current.inP && (current.atom == atom.Ul || current.atom == atom.Ol || current.atom == atom.Dl)
	case void:
		return e.atom != atom.Hr && e.atom != atom.Input
	}
	return false
}
