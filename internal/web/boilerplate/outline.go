package boilerplate

import (
	"strings"

	"github.com/trawl/trawl/internal/web/htmltree"
)

// An outline has the facts about a whole page against which each block is measured.
type outline struct {
	headline int      // the block that repeats the page's title, or else the first <h1>; -1 if none
	lead     int      // the block that repeats its description, or -1
	core     *element // the element with the most paragraphs directly in it
	// sizes has the total size of the blocks under each name.
	sizes [nameCount]int32
	// cueCounts has the number of labels with each cue.
	cueCounts [cueCount]int32
	facts     []blockFacts
}

// blockFacts relate a block to the others.
type blockFacts struct {
	heading     int  // the last heading before it, or -1
	copies      *int // of its text, in the page
	style, path *group
	copy        int // how many blocks before it have the same text
	// The last labels, after the headline, that start comments and related links; or -1.
	comments, related int
	headlines         int // how many blocks like the headline are between it and this one
}

// A group sums blocks that are alike.
type group struct {
	first   int
	blocks  int
	counts  counts
	parents int // how often the parent changes from one to the next
	parent  *element
	content float32 // the expected size of its content, once it has been scored
}

func (g *group) add(b *block) {
	g.blocks++
	g.counts = g.counts.plus(b.counts, 1)
	if parent := b.owner.host.parent; parent != g.parent {
		g.parent = parent
		g.parents++
	}
}

// labelSize is the size of the longest block that counts as a label or a button.
const labelSize = 40

func newOutline(p *page) *outline {
	o := &outline{facts: make([]blockFacts, len(p.blocks))}
	o.headline = findHeadline(p, p.head.titles)
	o.lead = findLead(p, p.head.description)
	o.core = findCore(p)
	o.groupBlocks(p)
	o.findLabels(p)
	for _, b := range p.blocks {
		for kind := range b.owner.inherited.all {
			o.sizes[kind] += b.counts.size
		}
	}
	return o
}

func (o *outline) groupBlocks(p *page) {
	copies := make(map[string]*int, len(p.blocks))
	counters := make([]int, len(p.blocks))
	styles, paths := map[uint32]*group{}, map[uint32]*group{}
	for i := range p.blocks {
		b, f := &p.blocks[i], &o.facts[i]
		host := b.owner.host
		f.copies = copies[b.text]
		if f.copies == nil {
			f.copies = &counters[i]
			copies[b.text] = f.copies
		}
		f.copy = *f.copies
		*f.copies++
		f.style = join(styles, host.style, b, i)
		f.path = join(paths, host.path+host.style, b, i)
	}
}

func join(groups map[uint32]*group, key uint32, b *block, i int) *group {
	g := groups[key]
	if g == nil {
		g = &group{first: i}
		groups[key] = g
	}
	g.add(b)
	return g
}

func (o *outline) findLabels(p *page) {
	heading, comments, related := -1, -1, -1
	headlines := 0
	for i, b := range p.blocks {
		isHeading := htmltree.HeadingLevel(b.owner.host.node) > 0
		isLabel := b.counts.size <= labelSize
		if (isHeading || isLabel) && b.counts.linked == 0 && i > o.headline {
			if b.cues.has(commentCue) {
				comments = i
			}
			if b.cues.has(relatedCue) {
				related = i
			}
		}
		f := &o.facts[i]
		f.heading, f.comments, f.related = heading, comments, related
		if o.headline >= 0 && i > o.headline && isLike(b.owner.host, p.blocks[o.headline].owner.host) {
			headlines++
		}
		f.headlines = headlines
		if isHeading {
			heading = i
		}
		for kind := range cueCount {
			if isLabel && b.cues.has(kind) {
				o.cueCounts[kind]++
			}
		}
	}
}

func isLike(a, b *element) bool { return a.shape == b.shape && a.style == b.style }

// findHeadline prefers a heading that is much of the title, and is not a link.
func findHeadline(p *page, titles string) int {
	best, bestScore := -1, 0
	for i, b := range p.blocks {
		level := htmltree.HeadingLevel(b.owner.host.node)
		score := 0
		if len(b.text) >= 8 && len(b.text) <= len(titles) && strings.Contains(titles, b.text) {
			score = int(b.counts.size)
		}
		switch {
		case level == 1:
			score = 3*score + min(int(b.counts.size), 30)
		case level > 1 || b.owner.names.has(titleName):
			score *= 2
		}
		if b.counts.linked > 0 {
			score = score * 2 / 3
		}
		if score > bestScore {
			best, bestScore = i, score
		}
	}
	return best
}

func findLead(p *page, description string) int {
	const compared = 45
	if len(description) < compared {
		return -1
	}
	for i, b := range p.blocks {
		if strings.Contains(b.text, description[:compared]) {
			return i
		}
	}
	return -1
}

// findCore credits each paragraph to its container, and half of it to the next wider one.
func findCore(p *page) *element {
	scores := map[*element]int32{}
	core := p.root
	credit := func(e *element, size int32) {
		scores[e] += size
		if scores[e] > scores[core] {
			core = e
		}
	}
	for _, b := range p.blocks {
		if b.counts.paragraph == 0 {
			continue
		}
		container := p.container(b.owner)
		credit(container, b.counts.paragraph)
		if container.parent != nil {
			credit(p.wider(container), b.counts.paragraph/2)
		}
	}
	return core
}
