package boilerplate

import (
	"cmp"
	"slices"

	"golang.org/x/net/html/atom"

	"github.com/trawl/trawl/internal/web/htmltree"
)

// articleCaution raises the threshold for an article, whose text is in one place.
// What the model is unsure of there is more often boilerplate than on other pages.
const articleCaution = 1.15

// decide returns, for each block, whether it is kept.
func decide(d *describer, kind pageKind, scores []float32) []bool {
	limit := threshold(d.blocks, scores)
	if kind == articlePage {
		limit *= articleCaution
	}
	limit = min(limit, slices.Max(scores))
	c := choice{d, scores, make([]bool, len(scores))}
	for i, score := range scores {
		c.kept[i] = score >= limit
	}
	c.dropIfOnlyNavigation()
	c.keepHeadline()
	switch kind {
	case manualPage:
		c.completeManual()
	case documentPage:
		c.completeDocument()
		c.keepLaterSections()
		c.dropAboveHeadline()
	case articlePage:
		c.dropAboveHeadline()
		c.dropRankings()
		c.keepLead()
		c.keepInnerParagraphs()
		c.keepFootnotes()
		c.keepAttachments()
	case otherPage:
		c.dropAboveHeadline()
	}
	if !d.head.article && !d.head.forum { // a man page's dates and words may suggest any kind
		c.completeSections()
	}
	c.dropLandmarks()
	c.dropDialogs()
	c.dropStepLinks()
	c.dropScreenLines()
	c.completeStructures()
	if kind == articlePage {
		c.dropArticleLines()
	}
	if d.isThread() {
		c.dropProfiles()
	}
	c.keepCodeAndHeadings()
	return c.kept
}

// threshold returns the score from which to keep blocks for the best expected F1.
// It is near 0.5 where the model is sure, and lower where it is not.
func threshold(blocks []block, scores []float32) float32 {
	order := make([]int, len(scores))
	var content float32
	for i, score := range scores {
		order[i] = i
		content += score * float32(blocks[i].counts.size)
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(scores[b], scores[a]) })
	var kept, keptContent, best float32
	for _, i := range order {
		size := float32(blocks[i].counts.size)
		kept += size
		keptContent += scores[i] * size
		best = max(best, 2*keptContent/(kept+content))
	}
	return best / 2
}

// A choice is the blocks that are kept so far.
type choice struct {
	*describer
	scores []float32
	kept   []bool
}

func (c choice) keptSize(e *element) (size int32) {
	for i := e.first; i < e.end; i++ {
		if c.kept[i] {
			size += c.blocks[i].counts.size
		}
	}
	return size
}

func (c choice) keepAll(e *element) {
	for i := e.first; i < e.end; i++ {
		c.kept[i] = true
	}
}

// keepCodeAndHeadings keeps code that is in or right after the content, and the heading of each kept section.
func (c choice) keepCodeAndHeadings() {
	for i := 1; i < len(c.blocks); i++ {
		b := &c.blocks[i]
		common := around(b.owner, i-1)
		if c.kept[i-1] && b.owner.host.node.DataAtom == atom.Pre && !b.isIn(boilerplateNames, common) {
			c.kept[i] = true
		}
	}
	first := slices.Index(c.kept, true)
	for i := len(c.blocks) - 2; i > first && first >= 0; i-- {
		b := &c.blocks[i]
		isHeading := htmltree.HeadingLevel(b.owner.host.node) > 0 && b.counts.linked == 0 && b.cues&sectionCues == 0
		if isHeading && c.kept[i+1] && !b.isIn(boilerplateNames, around(b.owner, i+1)) {
			c.kept[i] = true
		}
	}
}

// completeStructures keeps all of a table or list of which most is kept. With a
// cell or a step missing, it would say something else.
func (c choice) completeStructures() {
	for _, e := range c.elements {
		if isStructure(c.page, e) && 2*c.keptSize(e) > c.sizeOf(e) {
			c.keepAll(e)
		}
	}
}

// isStructure reports whether an element is a table of data or a list of text.
// A table or list that lays out a page or a forum has containers in its cells.
func isStructure(p *page, e *element) bool {
	if !htmltree.Is(e.node, atom.Table, atom.Ul, atom.Ol, atom.Dl) {
		return false
	}
	for _, b := range p.blocks[e.first:e.end] {
		host := b.owner.host
		if host.node.DataAtom == atom.Div && host.parent.blocks() > 1 || htmltree.HeadingLevel(host.node) > 0 {
			return false
		}
	}
	return true
}

// keepHeadline keeps the headline above the content. Most labels leave it out, so the model does.
func (c choice) keepHeadline() {
	if c.headline < 0 || c.blocks[c.headline].counts.linked > 0 {
		return
	}
	isHeading := htmltree.HeadingLevel(c.blocks[c.headline].owner.host.node) > 0
	if isHeading && slices.Contains(c.kept[c.headline:], true) {
		c.kept[c.headline] = true
	}
}
