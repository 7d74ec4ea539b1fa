package dom

import (
	"sync"

	"golang.org/x/net/html"
)

const slabLen = 256

var (
	nodeSlabs = sync.Pool{New: func() any { return new([slabLen]html.Node) }}
	attrSlabs = sync.Pool{New: func() any { return new([slabLen]html.Attribute) }}
)

// slabs hands out zeroed values from arrays that a pool lends.
type slabs[T any] struct {
	lent []*[slabLen]T
	free []T // the unused end of the last array
}

// peek returns the values that take would.
func (s *slabs[T]) peek(n int, pool *sync.Pool) []T {
	if len(s.free) < n {
		s.borrow(pool)
	}
	return s.free[:n:n]
}

// take returns n values, at most slabLen, to which nothing can be appended in place.
func (s *slabs[T]) take(n int, pool *sync.Pool) []T {
	taken := s.peek(n, pool)
	s.free = s.free[n:]
	return taken
}

func (s *slabs[T]) borrow(pool *sync.Pool) {
	slab := pool.Get().(*[slabLen]T)
	s.lent, s.free = append(s.lent, slab), slab[:]
}

func (s *slabs[T]) giveBack(pool *sync.Pool) {
	for i, slab := range s.lent {
		if i == len(s.lent)-1 {
			clear(slab[:slabLen-len(s.free)])
		} else {
			clear(slab[:])
		}
		pool.Put(slab)
	}
	*s = slabs[T]{}
}

// A slabTree is the memory of a tree that [builder] made.
type slabTree struct {
	nodes slabs[html.Node]
	attrs slabs[html.Attribute]
	index
}

// An index lists a tree's elements in document order, each with the sketch of its
// name, so a search of the page looks only at those that may fit.
type index struct {
	elements []*html.Node
	sketches []byte
}

func (x *index) add(n *html.Node) {
	x.elements, x.sketches = append(x.elements, n), append(x.sketches, sketch(n.Data))
}

var indexes = sync.Pool{New: func() any { return new(index) }}

func newSlabTree() *slabTree { return &slabTree{index: *indexes.Get().(*index)} }

// sort puts the elements in document order.
func (t *slabTree) sort(root *html.Node) {
	t.elements, t.sketches = t.elements[:0], t.sketches[:0]
	for n := root.FirstChild; n != nil; n = following(n, root) {
		if n.Type == html.ElementNode {
			t.add(n)
		}
	}
}

func (t *slabTree) release() {
	t.nodes.giveBack(&nodeSlabs)
	t.attrs.giveBack(&attrSlabs)
	clear(t.elements)
	indexes.Put(&index{t.elements[:0], t.sketches[:0]})
	t.index = index{}
}
