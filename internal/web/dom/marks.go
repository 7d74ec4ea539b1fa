package dom

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// marks says where a page has the bytes that delimit tags. One pass finds them all, and the
// builder then goes from one to the next without reading what is between.
type marks struct {
	opens  bitmap // "<"
	stops  bitmap // "=" and ">"
	quotes bitmap // the double quote
}

// A bitmap has a bit for each byte of a page. The bits after the page's end are set.
type bitmap []byte

// next returns the first offset from i on whose bit is set.
func (m bitmap) next(i int) int {
	for ; ; i += 56 { // after the shift, a word has at least so many bits
		if word := binary.LittleEndian.Uint64(m[i>>3:]) >> (i & 7); word != 0 {
			return i + bits.TrailingZeros64(word)
		}
	}
}

// count returns how many bits are set.
func (m bitmap) count() (n int) {
	for ; len(m) >= 8; m = m[8:] {
		n += bits.OnesCount64(binary.LittleEndian.Uint64(m))
	}
	return n
}

// find sets the marks for a page.
func (m *marks) find(page []byte) {
	size := len(page)/8 + 16
	for _, one := range [...]*bitmap{&m.opens, &m.stops, &m.quotes} {
		*one = slices.Grow((*one)[:0], size)[:size]
	}
	whole := len(page) &^ 63
	m.setBlocks(page[:whole], 0)
	var last [64]byte
	copy(last[:], page[whole:])
	m.setBlocks(last[:], whole/8)
	for _, one := range [...]bitmap{m.opens, m.stops, m.quotes} {
		end := len(page) / 8
		one[end] |= 0xFF << (len(page) & 7)
		for i := end + 1; i < size; i++ {
			one[i] = 0xFF
		}
	}
}

// setBlocksPortable writes the bits for blocks of 64 bytes, from a byte of the bitmaps on.
func (m *marks) setBlocksPortable(blocks []byte, at int) {
	for ; len(blocks) >= 8; blocks, at = blocks[8:], at+1 {
		m.opens[at] = packed(equalBytes(blocks, '<'))
		m.stops[at] = packed(equalBytes(blocks, '=') | equalBytes(blocks, '>'))
		m.quotes[at] = packed(equalBytes(blocks, '"'))
	}
}
