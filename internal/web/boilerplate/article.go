package boilerplate

import (
	"regexp"
	"slices"

	"golang.org/x/net/html/atom"
)

// The model keeps the best of what a page has. Beside a very short article, that includes
// rankings and toolbars. Beside a long one, it may leave out a part of the text.

// dropRankings drops each box of links under a label such as "Most read".
func (c choice) dropRankings() {
	const minLinks = 3
	if c.headline < 0 {
		return
	}
	for i := range c.blocks {
		label := &c.blocks[i]
		if label.counts.size > labelSize || label.counts.linked > 0 || !label.cues.has(relatedCue) {
			continue
		}
		box := c.container(label.owner)
		in := c.within(box)
		if box.first == i && !box.holds(c.headline) && in.links >= minLinks && 3*in.linked > 2*in.size {
			clear(c.kept[box.first:box.end])
		}
	}
}

// pathLabel starts the path from the home page to this one.
var pathLabel = regexp.MustCompile(`(?i)^\PL*(?:you are here|(?:[您你]的?)?(?:当前|當前|现在|所在)?的?位置|現在[地の]位?置?)\s*[:：]`)

// dropArticleLines drops an article's breadcrumbs, byline and toolbar, unless it has no other text.
func (c choice) dropArticleLines() {
	var lines []int
	var hasText bool
	for i := range c.blocks {
		switch {
		case !c.kept[i] || i == c.headline:
		case c.isArticleLine(i):
			lines = append(lines, i)
		default:
			hasText = true
		}
	}
	for _, i := range lines {
		c.kept[i] = !hasText
	}
}

func (c choice) isArticleLine(i int) bool {
	b := &c.blocks[i]
	switch {
	case b.counts.linked > 0 && i < c.headline:
		return pathLabel.MatchString(b.text)
	case c.headline >= 0 && i == c.headline+1:
		return b.cues.has(dateCue) && b.cues.has(bylineCue) && b.counts.size < 2*paragraphSize && !b.endsSentence()
	}
	return b.cues.has(shareCue) && b.counts.links > 1 && b.counts.size < labelSize && 2*b.counts.linked >= b.counts.size
}

// endsSentence reports whether a block ends with a full stop, a question mark or an exclamation mark.
func (b *block) endsSentence() bool { return b.ending >= 3 }

// keepLead keeps the summary between the headline and the text.
func (c choice) keepLead() {
	if c.headline < 0 {
		return
	}
	const maxBetween = 8
	between := slices.Index(c.kept[c.headline+1:], true)
	if between > maxBetween {
		return
	}
	for i := c.headline + 1; i <= c.headline+between; i++ {
		b := &c.blocks[i]
		common := around(b.owner, c.headline)
		isProse := b.endsSentence() && b.counts.linked == 0 && *c.facts[i].copies == 1
		c.kept[i] = isProse && b.isIn(1<<leadName, common) && !b.isIn(boilerplateNames|1<<bylineName|1<<captionName, common)
	}
}

// keepInnerParagraphs keeps a plain paragraph between two kept ones that are like it.
func (c choice) keepInnerParagraphs() {
	for i := 1; i < len(c.blocks)-1; i++ {
		b := &c.blocks[i]
		isPlain := b.owner.node.DataAtom == atom.P && b.endsSentence() && b.counts.linked == 0 && b.counts.italic == 0 && *c.facts[i].copies == 1
		isLikeKept := func(other int) bool {
			return c.kept[other] && c.facts[other].path == c.facts[i].path && c.blocks[other].owner.host.parent == b.owner.parent
		}
		if isPlain && isLikeKept(i-1) && isLikeKept(i+1) {
			c.kept[i] = true
		}
	}
}

// keepFootnotes keeps the numbered notes that follow the text.
func (c choice) keepFootnotes() {
	for _, e := range c.elements[1:] {
		if e.node.DataAtom != atom.Ol || e.first == 0 || !c.kept[e.first-1] {
			continue
		}
		b := &c.blocks[e.first]
		common := around(e, e.first-1)
		if b.isIn(1<<referenceName, common) && !b.isIn(boilerplateNames, common) {
			c.keepAll(e)
		}
	}
}

// attachmentName ends a link to a file that belongs to the text.
var attachmentName = regexp.MustCompile(`(?i)\.(?:pdf|docx?|xlsx?|pptx?|wps|zip|rar)$`)

// keepAttachments keeps the links to files that follow the text. A notice may say little else.
func (c choice) keepAttachments() {
	for i := 1; i < len(c.blocks); i++ {
		b := &c.blocks[i]
		if c.kept[i] || !c.kept[i-1] || b.counts.linked == 0 {
			continue
		}
		c.kept[i] = attachmentName.MatchString(b.text) && !b.isIn(boilerplateNames, around(b.owner, i-1))
	}
}
