package dom

import (
	"hash/maphash"
	"strings"
	"sync"

	"github.com/trawl/trawl/internal/web/weburl"
)

// A LinkSet holds the distinct references of one page, in order. Over half of a
// page's links repeat another, and a map costs more to clear than this does to fill.
type LinkSet struct {
	seed  maphash.Seed
	refs  []string
	slots []uint64 // half of a hash, above a place in refs that counts from 1
}

const firstSlots = 256

var linkSets = sync.Pool{New: func() any { return &LinkSet{seed: maphash.MakeSeed(), slots: make([]uint64, firstSlots)} }}

// NewLinkSet returns an empty set.
func NewLinkSet() *LinkSet { return linkSets.Get().(*LinkSet) }

// Release ends the use of the set.
func (s *LinkSet) Release() {
	if len(s.refs) < 4096 {
		clear(s.refs)
		s.refs, s.slots = s.refs[:0], s.slots[:firstSlots]
		clear(s.slots)
		linkSets.Put(s)
	}
}

// Add reports whether a reference is new, but for a fragment that is no route.
func (s *LinkSet) Add(ref string) bool {
	switch i := strings.IndexByte(ref, '#'); {
	case i < 0 || weburl.Route(ref[i:]) != "":
	case i > 0 && ref[i-1] <= ' ':
		ref = ref[:i+1] // the "#" keeps the space before it from being trimmed
	default:
		ref = ref[:i]
	}
	return s.add(ref)
}

// add is Add for a reference that has no fragment.
func (s *LinkSet) add(ref string) bool {
	slot, hash := s.find(ref)
	if *slot != 0 {
		return false
	}
	s.refs = append(s.refs, ref)
	if *slot = hash | uint64(len(s.refs)); 2*len(s.refs) > len(s.slots) {
		s.grow()
	}
	return true
}

// find returns the slot that has ref, or else the empty one that is its place.
func (s *LinkSet) find(ref string) (slot *uint64, hash uint64) {
	at := maphash.String(s.seed, ref)
	for hash = at >> 32 << 32; ; at++ {
		slot = &s.slots[at&uint64(len(s.slots)-1)]
		if *slot == 0 || *slot>>32<<32 == hash && s.refs[uint32(*slot)-1] == ref {
			return slot, hash
		}
	}
}

func (s *LinkSet) grow() {
	s.slots = append(s.slots[:0], make([]uint64, 4*len(s.slots))...)
	for i, ref := range s.refs {
		slot, hash := s.find(ref)
		*slot = hash | uint64(i+1)
	}
}
