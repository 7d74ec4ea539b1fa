package similar

import (
	"encoding/binary"
	"math"
)

// Two texts share a band with the probability 1-(1-J^rows)^bands, where J is the Jaccard
// similarity of their shingles: 99.9% for 0.75, 94% for 0.6, and 3% for 0.2.
//
// Stores keep the bands, so a change to how they are made needs a migration.
const (
	shingleWords = 3
	bands        = 20
	rows         = 4
	// BandSize is the length of a band, in bytes.
	BandSize = 6
)

// Bands returns the text's keys for locality-sensitive hashing, one after the other. Copies
// are very likely to share one, and exact copies are sure to. seed keeps kinds of text apart.
func (t *Text) Bands(seed string) []byte {
	if !t.HasExact() {
		return nil
	}
	keys := append([]byte(nil), t.Exact[:BandSize]...)
	if !t.comparable {
		return keys
	}
	var start uint64
	for _, c := range []byte(seed) {
		start = mix(start + uint64(c))
	}
	minima := minHash(t.words.shingles(shingleWords))
	for band := range bands {
		hash := start
		for _, least := range minima[band*rows:][:rows] {
			hash = mix(hash + least)
		}
		keys = append(keys, binary.LittleEndian.AppendUint64(nil, hash)[:BandSize]...)
	}
	return keys
}

// minHash returns the least value of each of a family of multiplicative hashes.
func minHash(shingles []uint64) (minima [bands * rows]uint64) {
	for i := range minima {
		factor := mix(uint64(i)+1) | 1
		least := uint64(math.MaxUint64)
		for _, shingle := range shingles {
			least = min(least, shingle*factor)
		}
		minima[i] = least
	}
	return minima
}
