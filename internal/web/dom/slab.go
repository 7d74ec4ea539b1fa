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

// room returns an empty list with the capacity for the next n values, at most slabLen.
func (s *slabs[T]) room(n int, pool *sync.Pool) []T {
	if len(s.free) < n {
		s.borrow(pool)
	}
	return s.free[:0:n]
}

// use takes the first n values of the last room.
func (s *slabs[T]) use(n int) { s.free = s.free[n:] }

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
