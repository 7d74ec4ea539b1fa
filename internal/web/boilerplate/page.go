package boilerplate

import (
	"golang.org/x/net/html"
)

// A block is a paragraph as a reader sees it: the inline content between two
// block elements or empty lines. It is kept or removed as a whole.
type block struct {
	owner   *element     // the innermost element that holds all of it
	leaves  []*html.Node // its text, images and formulas
	text    string       // with white space collapsed
	counts  counts
	names   names // of the inline elements in it
	cues    cues
	leading cues // of its first words
	ending  int
}

// isIn reports whether an element between the block and an ancestor has one of the names.
func (b *block) isIn(wanted names, ancestor *element) bool {
	e := b.owner.innermost(wanted)
	return e != nil && e.depth > ancestor.depth
}

// An element is an HTML element, with the blocks in it.
type element struct {
	node       *html.Node
	parent     *element
	host       *element // the nearest block element, which may be this one
	depth      int
	first, end int // its blocks; both are 0 if it has none

	names     names // its own
	inherited names // its own and those of its ancestors
	// An element's shape is its tag and first class. Its style adds the shape of
	// the nearest ancestor with a class, and its path is all the tags above it.
	shape, style, path uint32
	// repeats describes the siblings of the same shape, if it has several blocks.
	repeats      *repeats
	position     int      // among them
	inner, outer *element // the ancestors that repeat, such as a post or a teaser
}

// innermost returns the nearest element, from e upwards, that has one of the names, or nil.
func (e *element) innermost(wanted names) *element {
	if e.inherited&wanted == 0 {
		return nil
	}
	for e.names&wanted == 0 {
		e = e.parent
	}
	return e
}

func (e *element) blocks() int { return e.end - e.first }

func (e *element) holds(i int) bool { return e.first <= i && i < e.end }

// repeats sums siblings of one shape.
type repeats struct{ count, size int }

// counts are the sizes of a block, or the sums of many.
type counts struct {
	size      int32 // letters and other signs; see runeSize
	linked    int32 // the part of size that is in links
	links     int32
	stops     int32 // commas and the ends of sentences
	digits    int32
	capitals  int32
	bold      int32 // the part of size that is bold
	italic    int32
	controls  int32 // buttons and inputs
	images    int32
	paragraph int32 // the size of long blocks, outside links
	dates     int32 // blocks with a date
	notices   int32 // blocks that speak of cookies or the law
	keywords  int32 // words of the page's title
}

func (c counts) plus(d counts, sign int32) counts {
	return counts{
		c.size + sign*d.size, c.linked + sign*d.linked, c.links + sign*d.links, c.stops + sign*d.stops,
		c.digits + sign*d.digits, c.capitals + sign*d.capitals, c.bold + sign*d.bold, c.italic + sign*d.italic,
		c.controls + sign*d.controls, c.images + sign*d.images, c.paragraph + sign*d.paragraph, c.dates + sign*d.dates,
		c.notices + sign*d.notices, c.keywords + sign*d.keywords,
	}
}

// prose is the size of the text outside links.
func (c counts) prose() int32 { return c.size - c.linked }

// A page is a document divided into blocks.
type page struct {
	memory   *memory
	head     head
	root     *element
	elements []*element // those with blocks, each after its parent
	blocks   []block    // those with text
	pictures []picture
	hidden   []*html.Node // the outermost hidden elements
	sums     []counts     // sums[i] is the total of the blocks before i
}

// A picture is a block with images and no text.
type picture struct {
	owner  *element
	leaves []*html.Node
	next   int // the block after it
}

func (p *page) between(first, end int) counts { return p.sums[end].plus(p.sums[first], -1) }

func (p *page) within(e *element) counts { return p.between(e.first, e.end) }

func (p *page) sizeOf(e *element) int32 { return p.sums[e.end].size - p.sums[e.first].size }

// container returns the smallest element around a block that has other blocks too.
func (p *page) container(e *element) *element {
	for e.parent != nil && e.blocks() < 2 {
		e = e.parent
	}
	return e
}

// wider returns the smallest ancestor with at least half as much text again.
func (p *page) wider(e *element) *element {
	wanted := p.sizeOf(e) + p.sizeOf(e)/2 + 1
	for e.parent != nil && p.sizeOf(e) < wanted {
		e = e.parent
	}
	return e
}

// around returns the innermost ancestor of e that holds block i.
func around(e *element, i int) *element {
	for e.parent != nil && !e.holds(i) {
		e = e.parent
	}
	return e
}
