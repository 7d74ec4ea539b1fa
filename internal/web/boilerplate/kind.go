package boilerplate

import "github.com/trawl/trawl/internal/web/htmltree"

// A pageKind is what a page declares, or shows, that it is.
type pageKind int

const (
	documentPage pageKind = iota // it has no sign of the others
	manualPage
	articlePage
	otherPage // a thread or a product
)

func (d *describer) kind() pageKind {
	switch {
	case d.head.manual && (!d.head.article || !d.hasDateline()): // the same tools make blogs
		return manualPage
	case d.head.forum, d.head.product, d.cueCounts[replyCue] > 1 && d.cueCounts[dateCue] > 1 && d.sizes[forumName] > d.total.size/4:
		return otherPage
	case d.head.article, d.hasDateline():
		return articlePage
	case d.cueCounts[replyCue] > 1:
		return otherPage
	}
	return documentPage
}

// hasDateline reports whether a short line near the start of the text has a date.
func (d *describer) hasDateline() bool {
	top := d.headline
	if top < 0 {
		top = d.core.first
	}
	const bylineBlocks = 4
	for _, b := range d.blocks[max(top-1, 0):min(top+bylineBlocks+1, len(d.blocks))] {
		isLine := b.counts.size < paragraphSize && htmltree.HeadingLevel(b.owner.host.node) == 0
		if isLine && b.cues.has(dateCue) && b.counts.linked < b.counts.size {
			return true
		}
	}
	return false
}
