package sqlite

import (
	"encoding/binary"
	"slices"

	"github.com/trawl/trawl/internal/frontier"
)

// filterWords are the sizes of a filter's parts: 11 MB in all.
var filterWords = [...]int{1 << 15, 1 << 18, 1 << 20}

// keysPerWord fills a part so far that about one new key in 400 passes it.
const keysPerWord = 3

// keyFilter is a Bloom filter, which saves a lookup on disk for most new keys. When a part is
// full, a larger one is added. The last one takes all further keys, and passes more and more.
type keyFilter struct {
	parts [][]uint64
	room  int
}

// place returns a key's word in a part, and its bits there. A key is a hash already.
func place(part []uint64, key frontier.Key) (word *uint64, bits uint64) {
	index := uint64(binary.BigEndian.Uint32(key[:])) * uint64(len(part)) >> 32
	for _, b := range key[len(key)-4:] {
		bits |= 1 << (b % 64)
	}
	return &part[index], bits
}

func (f *keyFilter) add(key frontier.Key) {
	if f.room == 0 && len(f.parts) < len(filterWords) {
		words := filterWords[len(f.parts)]
		f.parts, f.room = append(f.parts, make([]uint64, words)), words*keysPerWord
	}
	f.room--
	word, bits := place(f.parts[len(f.parts)-1], key)
	*word |= bits
}

// mayHave reports false only for a key that was never added. A nil filter knows nothing.
func (f *keyFilter) mayHave(key frontier.Key) bool {
	return f == nil || slices.ContainsFunc(f.parts, func(part []uint64) bool {
		word, bits := place(part, key)
		return *word&bits == bits
	})
}
