package frontier

import "encoding/binary"

// Seen is a cache that filters out most duplicate links before they reach a store.
// It remembers recent keys with a depth each, in at most 10 MB. It may forget
// a key but has no false positives, and the store checks every key that it lacks.
// The zero value is ready, for one goroutine at a time.
type Seen struct {
	sets  []seenSet // a power of two of them
	added int
	// loaded takes what Prefetch reads, so that the compiler keeps those reads.
	loaded int32
}

const (
	minSeenSets = 1 << 8
	maxSeenSets = 1 << 17
)

// A seenSet holds the keys with one hash, the most recently used first.
type seenSet [4]seenSlot

type seenSlot struct {
	key   Key
	depth int32 // plus one, so that zero is an empty slot
}

func (s *Seen) set(key Key) *seenSet {
	return &s.sets[int(binary.LittleEndian.Uint32(key[:]))&(len(s.sets)-1)]
}

// Prefetch reads the memory that Depth will need for some entries. In this short loop the
// processor waits for all of it at once.
func (s *Seen) Prefetch(entries []Entry) {
	if s.sets == nil {
		return
	}
	var loaded int32
	for i := range entries {
		loaded += s.set(entries[i].Key)[0].depth
	}
	s.loaded = loaded
}

// Depth returns the depth last noted for key.
func (s *Seen) Depth(key Key) (int, bool) {
	if s.sets == nil {
		return 0, false
	}
	set := s.set(key)
	for i := range set {
		if set[i].key == key && set[i].depth > 0 {
			set.front(i, set[i])
			return int(set[0].depth - 1), true
		}
	}
	return 0, false
}

// Note remembers that the store has key at a depth.
func (s *Seen) Note(key Key, depth int) {
	slot := seenSlot{key, int32(depth + 1)}
	if _, ok := s.Depth(key); ok {
		s.set(key)[0] = slot
		return
	}
	s.added++
	if s.added > len(s.sets) && len(s.sets) < maxSeenSets {
		s.grow()
	}
	s.set(key).front(len(seenSet{})-1, slot)
}

// front puts slot first, in place of the one at i.
func (set *seenSet) front(i int, slot seenSlot) {
	for ; i > 0; i-- {
		set[i] = set[i-1]
	}
	set[0] = slot
}

func (s *Seen) grow() {
	old := s.sets
	s.sets = make([]seenSet, max(minSeenSets, 2*len(old)))
	for i := range old {
		for _, slot := range old[i] {
			if slot.depth > 0 {
				s.set(slot.key).front(len(seenSet{})-1, slot)
			}
		}
	}
}
