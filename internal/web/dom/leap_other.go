//go:build !amd64 || purego

package dom

func (s *pairSet) nextBlock(b []byte, i int) (block int, found uint64) {
	return s.nextBlockPortable(b, i)
}
