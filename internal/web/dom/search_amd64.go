//go:build !purego

package dom

import "golang.org/x/sys/cpu"

// searchBlock is how many bytes the vector forms read at a time. They need that many.
const searchBlock = 64

func (s *byteSet) index(b []byte, i int) int {
	if len(b)-i < searchBlock || !cpu.X86.HasAVX2 {
		return s.indexPortable(b, i)
	}
	return indexAVX2(&b[0], i, len(b), &s.byLowBits)
}

func lastOf(b []byte, from int, one, other byte) int {
	if from < searchBlock || !cpu.X86.HasAVX2 {
		return lastOfPortable(b, from, one, other)
	}
	return lastOfAVX2(&b[0], from, len(b), one, other)
}

//go:noescape
func indexAVX2(b *byte, from, to int, byLowBits *[16]byte) int

//go:noescape
func lastOfAVX2(b *byte, from, to int, one, other byte) int

func (m *marks) setBlocks(blocks []byte, at int) {
	if cpu.X86.HasAVX2 {
		setMarksAVX2(blocks, &m.opens[at], &m.stops[at], &m.quotes[at])
	} else {
		m.setBlocksPortable(blocks, at)
	}
}

//go:noescape
func setMarksAVX2(blocks []byte, opens, stops, quotes *byte)
