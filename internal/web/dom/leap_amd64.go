//go:build !purego

package dom

import "golang.org/x/sys/cpu"

func (s *pairSet) nextBlock(b []byte, i int) (block int, found uint64) {
	if !cpu.X86.HasAVX2 {
		return s.nextBlockPortable(b, i)
	}
	return nextBlockAVX2(b, i, &s.filter)
}

//go:noescape
func nextBlockAVX2(b []byte, i int, filter *pairFilter) (block int, found uint64)
