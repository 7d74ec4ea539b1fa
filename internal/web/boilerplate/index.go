package boilerplate

import (
	"slices"
	"strings"

	"golang.org/x/net/html/atom"

	"github.com/trawl/trawl/internal/web/htmltree"
)

// index works out what each element holds and inherits.
func (p *page) index() {
	p.sums = make([]counts, len(p.blocks)+1)
	for i, b := range p.blocks {
		p.sums[i+1] = p.sums[i].plus(b.counts, 1)
		b.owner.extend(i, i+1)
	}
	for _, e := range slices.Backward(p.elements[1:]) {
		if e.blocks() > 0 {
			e.parent.extend(e.first, e.end)
		}
	}
	p.elements = slices.DeleteFunc(p.elements, func(e *element) bool { return e.blocks() == 0 && e != p.root })
	for _, e := range p.elements[1:] {
		e.inheritNames()
		e.setShape()
	}
	p.findRepeats()
}

func (e *element) extend(first, end int) {
	if e.blocks() == 0 {
		e.first = first
	}
	e.first = min(e.first, first)
	e.end = max(e.end, end)
}

func (e *element) inheritNames() {
	// The classes of <body> describe the page, and not a part of it.
	if htmltree.Is(e.node, atom.Html, atom.Body) {
		e.names = 0
	}
	e.inherited = e.parent.inherited | e.names
}

func (e *element) setShape() {
	class, _, _ := strings.Cut(strings.TrimSpace(htmltree.Attr(e.node, "class")), " ")
	e.shape = hash(hash(0, e.node.Data), class)
	e.path = hash(e.parent.path, e.node.Data)
	e.style = e.parent.style
	if class != "" {
		e.style = e.shape*31 + e.parent.shape
	}
}

// hash is FNV-1a over all but the digits, which differ between the rows of a list.
func hash(h uint32, s string) uint32 {
	h = (h ^ 0x811c9dc5) * 0x01000193
	for i := range len(s) {
		if s[i] < '0' || s[i] > '9' {
			h = (h ^ uint32(s[i])) * 0x01000193
		}
	}
	return h
}

// findRepeats finds the siblings that have the same shape and several blocks each.
func (p *page) findRepeats() {
	type siblings struct {
		parent *element
		shape  uint32
	}
	groups := map[siblings]*repeats{}
	for _, e := range p.elements[1:] {
		if e.blocks() < 2 {
			continue
		}
		key := siblings{e.parent, e.shape}
		if groups[key] == nil {
			groups[key] = &repeats{}
		}
		e.repeats = groups[key]
		e.position = e.repeats.count
		e.repeats.count++
		e.repeats.size += int(p.sizeOf(e))
	}
	for _, e := range p.elements[1:] {
		e.inner, e.outer = e.parent.inner, e.parent.outer
		if e.repeats == nil || e.repeats.count < 2 {
			continue
		}
		e.inner = e
		if e.outer == nil || e.repeats.count > e.outer.repeats.count {
			e.outer = e
		}
	}
}
