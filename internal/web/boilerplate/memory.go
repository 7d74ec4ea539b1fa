package boilerplate

import "sync"

// memory is what one page needs and the next can use again. Without that, the
// collector takes a tenth of a crawl's time.
type memory struct {
	slabs  []*[slabSize]element
	used   int // elements
	blocks []block
	names  nameReader
}

const (
	slabSize = 256
	// More than this is not kept for the next page.
	maxKeptElements = 1 << 15
	maxKeptClasses  = 1 << 12
)

var memories = sync.Pool{New: func() any { return &memory{names: nameReader{}} }}

func (m *memory) newElement() *element {
	if m.used == len(m.slabs)*slabSize {
		m.slabs = append(m.slabs, new([slabSize]element))
	}
	e := &m.slabs[m.used/slabSize][m.used%slabSize]
	m.used++
	return e
}

// release ends the use of a page.
func (p *page) release() {
	m := p.memory
	if m.used > maxKeptElements || len(p.blocks) > maxKeptElements {
		return
	}
	for _, slab := range m.slabs[:(m.used+slabSize-1)/slabSize] {
		clear(slab[:])
	}
	clear(p.blocks)
	m.used, m.blocks = 0, p.blocks[:0]
	if len(m.names) > maxKeptClasses {
		clear(m.names)
	}
	memories.Put(m)
}
