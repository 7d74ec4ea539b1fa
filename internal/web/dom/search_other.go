//go:build !amd64 || purego

package dom

func (s *byteSet) index(b []byte, i int) int { return s.indexPortable(b, i) }

func lastOf(b []byte, from int, one, other byte) int { return lastOfPortable(b, from, one, other) }

func (m *marks) setBlocks(blocks []byte, at int) { m.setBlocksPortable(blocks, at) }
