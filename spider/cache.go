package spider

import (
	"github.com/trawl/trawl/internal/web/dom"
)

// A dependence is what a source's matches depend on, besides the page.
type dependence int

const (
	onRow  dependence = iota
	onTree            // an absolute XPath: only on the tree that the row is in
	onNothing
)

// A reading is what a way gives at a match.
type reading struct {
	found      []any
	unreadable error
}

// A cachedReading also has the effects of the reading, to repeat them for each row.
type cachedReading struct {
	reading
	tree    dom.Node
	bytes   int
	matched bool
	notes   []fieldNote
}

// A fieldNote is one count of a field's meter.
type fieldNote struct {
	meter           *meter
	hit, unreadable bool
}

// readingCache holds the results of the expressions that do not depend on the row.
type readingCache struct {
	readings  map[*way]*cachedReading
	elements  map[*way]cachedElement
	recording *cachedReading // the one being made, or nil
}

type cachedElement struct {
	tree  dom.Node
	found bool
}

// sharedIn reports whether the source finds the same at a match as at other rows. The
// rows must be in the tree that it returns, unless that is the zero node.
func (s *source) sharedIn(at match) (tree dom.Node, shared bool) {
	switch {
	case at.whole, s.readsItem: // there are no rows, or they differ
	case at.bare && s.search != nil, s.depends == onNothing:
		return dom.Node{}, true
	case s.depends == onTree && at.isNode() && at.node.Name() != "":
		return at.node.Root(), true
	}
	return dom.Node{}, false
}

// readOnce is read, which it calls once for all the rows that give the same.
func (w *way) readOnce(p *page, at match, path string) reading {
	tree, shared := w.sharedIn(at)
	if !shared {
		return w.read(p, at, path)
	}
	if cached := p.cache.readings[w]; cached != nil && cached.tree == tree {
		p.limiter.addBytes(cached.bytes)
		p.matched = p.matched || cached.matched
		for _, n := range cached.notes {
			p.noteField(n.meter, n.hit, n.unreadable)
		}
		return cached.reading
	}
	cached := &cachedReading{tree: tree}
	matched, bytes, outer := p.matched, p.limiter.pendingBytes, p.cache.recording
	p.matched, p.cache.recording = false, cached
	cached.reading = w.read(p, at, path)
	cached.matched, cached.bytes = p.matched, p.limiter.pendingBytes-bytes
	p.matched, p.cache.recording = matched || cached.matched, outer
	if outer != nil {
		outer.notes = append(outer.notes, cached.notes...)
	}
	if p.cache.readings == nil {
		p.cache.readings = map[*way]*cachedReading{}
	}
	p.cache.readings[w] = cached
	return cached.reading
}

// noteField counts a field's outcome, and records it if it is part of a cached reading.
func (p *page) noteField(m *meter, hit, unreadable bool) {
	if p.heldNotes != nil {
		p.heldNotes = append(p.heldNotes, fieldNote{m, hit, unreadable})
	} else {
		m.note(p, hit, unreadable)
	}
	if r := p.cache.recording; r != nil && m != nil {
		r.notes = append(r.notes, fieldNote{m, hit, unreadable})
	}
}

// findsElement reports whether the first match is an element, even one without text.
func (w *way) findsElement(p *page, at match) bool {
	tree, shared := w.sharedIn(at)
	if cached, ok := p.cache.elements[w]; ok && shared && cached.tree == tree {
		return cached.found
	}
	var found bool
	for m := range w.find(p, at, w.as, false) {
		found = m.isNode() && m.node.Name() != ""
	}
	if !shared {
		return found
	}
	if p.cache.elements == nil {
		p.cache.elements = map[*way]cachedElement{}
	}
	p.cache.elements[w] = cachedElement{tree, found}
	return found
}
