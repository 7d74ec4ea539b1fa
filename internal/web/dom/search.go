package dom

import (
	"bytes"
	"encoding/binary"
	"math/bits"
)

// This file has the searches that the scanner and the builder make for every tag. Each has
// a portable form here, and may have one with vector instructions.

// A byteSet is a few ASCII bytes, which differ in their low four bits.
type byteSet struct {
	byLowBits [16]byte // 0xFF where it has none
	members   string   // the likeliest first
}

func newByteSet(members string) *byteSet {
	s := &byteSet{byLowBits: [16]byte(bytes.Repeat([]byte{0xFF}, 16)), members: members}
	for _, c := range []byte(members) {
		s.byLowBits[c&15] = c
	}
	return s
}

// indexPortable returns the offset of the first of the set's bytes in b[i:], or len(b).
func (s *byteSet) indexPortable(b []byte, i int) int {
	end := len(b)
	for _, c := range []byte(s.members) {
		if n := bytes.IndexByte(b[i:end], c); n >= 0 {
			end = i + n
		}
	}
	return end
}

// lastOfPortable is [bytes.LastIndexByte] for either of two bytes, which returns no offset before from.
func lastOfPortable(b []byte, from int, one, other byte) int {
	i := len(b)
	for ; i >= from+8; i -= 8 {
		if found := equalBytes(b[i-8:], one) | equalBytes(b[i-8:], other); found != 0 {
			return i - 1 - bits.LeadingZeros64(found)/8
		}
	}
	for i--; i >= from; i-- {
		if b[i] == one || b[i] == other {
			return i
		}
	}
	return -1
}

// equalBytes returns a word whose bytes have their top bit where b's first eight equal c.
func equalBytes(b []byte, c byte) uint64 {
	const each = 0x0101010101010101
	differs := binary.LittleEndian.Uint64(b) ^ uint64(c)*each
	return ^((differs&(0x7f*each) + 0x7f*each) | differs) & (0x80 * each)
}

// packed makes a bit of each byte in a result of equalBytes.
func packed(found uint64) byte { return byte(found * 0x0002040810204081 >> 56) }
