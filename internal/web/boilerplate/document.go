package boilerplate

import (
	"slices"

	"golang.org/x/net/html/atom"

	"github.com/trawl/trawl/internal/web/htmltree"
)

// In news, a list of links or a short line inside the text is most often
// boilerplate. In a manual it is a table of contents, a reference or a note. So
// a document keeps all of its text that is not marked as boilerplate.

func (c choice) completeDocument() {
	first := slices.Index(c.kept, true)
	if first < 0 {
		return
	}
	last := len(c.kept) - 1
	for !c.kept[last] {
		last--
	}
	body := around(c.blocks[first].owner, last)
	if first == last && first == c.headline { // an index has only links
		c.keepUnmarked(first, len(c.blocks), c.root)
		return
	}
	// Holes are filled only where the model found nearly all to be content.
	if 5*c.keptSize(body) >= 4*c.between(first, last+1).size {
		c.keepUnmarked(first, last, body)
	}
	// The last paragraph's container may go on, with references or notes.
	if host := c.blocks[last].owner.host; host.parent != nil && (host.node.DataAtom == atom.P || htmltree.HeadingLevel(host.node) > 0) {
		if rest := c.between(last+1, host.parent.end); rest.size < c.keptSize(body) {
			c.keepUnmarked(last, host.parent.end, host.parent)
		}
	}
}

// keepUnmarked keeps the blocks in a range of body, but for those marked as boilerplate.
func (c choice) keepUnmarked(first, end int, body *element) {
	for i := first; i < end; i++ {
		c.kept[i] = c.kept[i] || !c.isMarked(i, body)
	}
}

// isMarked reports whether a name or a label says that a block is boilerplate.
func (c choice) isMarked(i int, body *element) bool {
	b := &c.blocks[i]
	if withHeadline := around(b.owner, c.headline); withHeadline.depth > body.depth {
		body = withHeadline // whatever it is named, it is content
	}
	if b.isIn(1<<contentsName, body) {
		return false
	}
	if b.isIn(boilerplateNames, body) {
		return true
	}
	if b.isIn(1<<asideTag, body) && !b.isIn(1<<mainTag|1<<articleTag, c.root) {
		return true
	}
	for _, kind := range []name{menuName, asideTag, headerTag} {
		if e := b.owner.innermost(1 << kind); e != nil && e.depth > body.depth && 3*c.within(e).linked > c.sizeOf(e) {
			return true
		}
	}
	isLinks := 2*b.counts.linked > b.counts.size
	label := max(c.facts[i].related, c.facts[i].comments)
	if label >= 0 && label >= c.facts[i].heading && (isLinks || label == i) {
		return true
	}
	const markingCues = 1<<stepCue | 1<<shareCue | 1<<tagCue | 1<<bylineCue | 1<<legalCue | 1<<adCue | 1<<moreCue
	isLine := b.counts.size < paragraphSize && htmltree.HeadingLevel(b.owner.host.node) == 0 && !htmltree.Is(b.owner.host.node, atom.Pre, atom.Dd)
	return isLine && b.cues&markingCues != 0 && (isLinks || colonAt(b.text) > 0 || b.cues.has(legalCue))
}

// completeManual keeps all of a manual's page but its navigation. A manual has no teasers or advertisements.
func (c choice) completeManual() {
	body := c.root
	kept := c.keptSize(c.root)
	for _, e := range c.elements {
		isContent := e.names.has(mainTag) || e.names.has(articleTag) && e.holds(c.headline)
		if isContent && 2*c.keptSize(e) > kept {
			body = e
		}
	}
	if body == c.root && c.sizes[navTag]+c.sizes[menuName] == 0 { // nothing says where the navigation is
		c.completeDocument()
		return
	}
	for i := body.first; i < body.end; i++ {
		c.kept[i] = c.kept[i] || !c.isNavigation(&c.blocks[i], body)
	}
}

func (c choice) isNavigation(b *block, body *element) bool {
	const barSize = 400
	if b.isIn(1<<controlTag|1<<formTag|1<<noscriptTag|1<<footerTag|1<<footerName, body) {
		return true
	}
	for _, kind := range []name{navTag, menuName, sidebarName} {
		e := b.owner.innermost(1 << kind)
		if e == nil || e.depth <= body.depth || e.names.has(contentsName) || e.names.has(contentName) && kind == navTag {
			continue
		}
		if in := c.within(e); in.links > 0 && in.size < barSize || 2*in.linked > in.size || body == c.root {
			return true
		}
	}
	return false
}
