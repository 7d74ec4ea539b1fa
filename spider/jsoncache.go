package spider

import (
	"maps"

	"github.com/trawl/trawl/internal/web/dom"
)

// maxDecodedBytes is how much JSON text from elements a page keeps decoded.
const maxDecodedBytes = 4 << 20

// A jsonCache has the JSON that has been decoded from a page.
type jsonCache struct {
	values map[dom.Node]any // by element; the zero node is the whole page
	bytes  int              // of the text of those elements
}

// makeRoom forgets the JSON of earlier elements if there is much of it.
func (c *jsonCache) makeRoom(size int) {
	if c.bytes > maxDecodedBytes {
		maps.DeleteFunc(c.values, func(n dom.Node, _ any) bool { return n != dom.Node{} })
		c.bytes = 0
	}
	c.bytes += size
}

func (c *jsonCache) put(n dom.Node, value any) {
	if c.values == nil {
		c.values = map[dom.Node]any{}
	}
	c.values[n] = value
}
