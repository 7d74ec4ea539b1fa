package boilerplate

import "github.com/trawl/trawl/internal/web/htmltree"

// The model scores a block by itself, and may miss a section of options, references or authors.
// The headings show that such a section is a part of the same text as those that are kept.

// completeSections keeps all of a run of sibling elements that each start with a heading, as in
// a man page. The run must have four fifths of what is kept, and over half of it must be kept.
func (c choice) completeSections() {
	const minSections = 3
	runs := map[*repeats][]*element{}
	for _, e := range c.elements[1:] {
		if e.repeats != nil && c.isHeadingOf(e.first, e) {
			runs[e.repeats] = append(runs[e.repeats], e)
		}
	}
	total := c.keptSize(c.root)
	var complete []*element
	for _, sections := range runs {
		var kept, size int32
		for _, e := range sections {
			kept += c.keptSize(e)
			size += c.sizeOf(e)
		}
		if len(sections) >= minSections && 5*kept >= 4*total && 2*kept > size {
			complete = append(complete, sections...)
		}
	}
	for _, e := range complete {
		c.keepUnmarked(e.first, e.end, e.parent)
		c.kept[e.first] = c.keptSize(e) > 0 // its heading, even if that says "See also"
	}
}

// keepLaterSections keeps the sections of text whose headings are siblings of the headline.
func (c choice) keepLaterSections() {
	if c.headline < 0 || !c.kept[c.headline] {
		return
	}
	body := c.blocks[c.headline].owner.host.parent
	if body == nil || 5*c.keptSize(body) < 4*c.keptSize(c.root) {
		return
	}
	end := body.end
	for i := end - 1; i > c.headline; i-- {
		if !c.isHeadingOf(i, body) {
			continue
		}
		if section := c.between(i, end); 2*section.linked < section.size {
			c.keepUnmarked(i, end, body)
		}
		end = i
	}
}

// isHeadingOf reports whether a block is a heading, not a link, and a child of e.
func (c choice) isHeadingOf(i int, e *element) bool {
	b := &c.blocks[i]
	return b.owner.host.parent == e && htmltree.HeadingLevel(b.owner.host.node) > 0 && b.counts.linked == 0
}
