package boilerplate

import (
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html/atom"

	"github.com/trawl/trawl/internal/web/htmltree"
)

// describer gives the features that a page's text and markup have by themselves.
type describer struct {
	*page
	*outline
	total counts
}

func newDescriber(p *page) *describer { return &describer{p, newOutline(p), p.within(p.root)} }

var nameLabels, cueLabels = firstWords(nameWords[:]), firstWords(cueWords[:])

func firstWords(lists []string) (words []string) {
	for _, list := range lists {
		word, _, _ := strings.Cut(list, " ")
		words = append(words, word)
	}
	return words
}

func (d *describer) describe(r *row, i int) {
	b := &d.blocks[i]
	d.describeText(r, i)
	d.describeNames(r, b)
	d.describePosition(r, i)
	d.describeNeighbour(r, "previous", i, i-1)
	d.describeNeighbour(r, "next", i, i+1)
	d.describeWindow(r, "before", max(i-4, 0), i)
	d.describeWindow(r, "after", i+1, min(i+5, len(d.blocks)))
	e := d.container(b.owner)
	for _, topic := range []string{"container", "wider", "widest"} {
		d.describeContainer(r, topic, e, i)
		e = d.wider(e)
	}
	d.describeRepeat(r, "inner", b.owner.inner, b)
	d.describeRepeat(r, "outer", b.owner.outer, b)
	d.describeGroup(r, "style", d.facts[i].style)
	d.describeGroup(r, "path", d.facts[i].path)
	d.describePage(r)
}

func (d *describer) describeText(r *row, i int) {
	b := &d.blocks[i]
	c := b.counts
	r.topic = "text"
	r.size("size", c.size)
	r.share("linked", c.linked, c.size)
	r.size("links", c.links)
	r.share("stops", c.stops, c.size)
	r.share("digits", c.digits, c.size)
	r.share("capitals", c.capitals, c.size)
	r.share("bold", c.bold, c.size)
	r.share("italic", c.italic, c.size)
	r.share("keywords", c.keywords, c.size)
	r.size("images", c.images)
	r.size("controls", c.controls)
	r.count("ending", b.ending)
	r.count("tag", tagRank(b))
	r.count("colon", colonAt(b.text))
	r.count("copies", *d.facts[i].copies)
	r.count("copy", d.facts[i].copy)
	r.flag("headline", i == d.headline)
	r.flag("lead", i == d.lead)
	r.topic = "cue"
	r.count("count", (b.cues & lineCues).count())
	r.count("leading", (b.leading & lineCues).count())
	r.flag("line", b.counts.size < paragraphSize && b.cues&lineCues != 0)
	r.flag("label", b.leading&lineCues != 0 && colonAt(b.text) > 0)
	r.flag("dateLine", b.counts.size < paragraphSize && b.cues.has(dateCue) && b.ending < 2)
	for kind := range cueCount {
		r.flag(cueLabels[kind], b.cues.has(kind))
	}
}

// colonAt returns where a label such as "Read also:" ends, or 0.
func colonAt(text string) int {
	for i, r := range text[:min(len(text), labelSize)] {
		if r == ':' || r == '：' {
			return i + 1
		}
	}
	return 0
}

// ending ranks how a text ends, from cut short to a full sentence.
func ending(text string) int {
	last, _ := utf8.DecodeLastRuneInString(strings.TrimRightFunc(text, isCloser))
	switch {
	case last == '…' || strings.HasSuffix(text, "..."):
		return 0
	case last == ':' || last == '：':
		return 2
	case last == '?' || last == '？' || last == '!' || last == '！':
		return 3
	case endsSentence(last):
		return 4
	}
	return 1
}

func isCloser(r rune) bool {
	switch r {
	case '"', '\'', '”', '’', '»', '“', '」', '』', ')', '）', ']':
		return true
	}
	return false
}

// tagRank orders the tags of blocks so that similar ones are neighbours.
func tagRank(b *block) int {
	host := b.owner.host.node
	if level := htmltree.HeadingLevel(host); level > 0 {
		return min(level, 4)
	}
	switch host.DataAtom {
	case atom.Dt, atom.Summary, atom.Th, atom.Caption:
		return 5
	case atom.Figcaption:
		return 6
	case atom.Li:
		return 8
	case atom.Td, atom.Dd:
		return 9
	case atom.P:
		return 10
	case atom.Pre, atom.Blockquote:
		return 11
	}
	return 7
}

// describeNames gives, for each name, the share of the page that the innermost
// element with that name holds, or a mark if it holds the headline. So a sidebar
// differs from a wrapper that is named for its sidebar.
func (d *describer) describeNames(r *row, b *block) {
	const (
		holdsHeadline = -3
		absent        = -2
		inline        = -1
	)
	r.topic = "name"
	start := r.length
	for kind := range nameCount {
		r.add(nameLabels[kind], absent)
	}
	values := r.values[start:r.length]
	for kind := range b.names.all {
		values[kind] = inline
	}
	for e, rest := b.owner, b.owner.inherited; rest != 0; e = e.parent {
		for kind := range (e.names & rest).all {
			values[kind] = float32(d.sizeOf(e)) / float32(d.total.size)
			if e.holds(d.headline) {
				values[kind] = holdsHeadline
			}
		}
		rest &^= e.names
	}
}

func (d *describer) describePosition(r *row, i int) {
	owner, facts := d.blocks[i].owner, d.facts[i]
	r.topic = "position"
	r.share("text", d.sums[i].size, d.total.size)
	r.share("paragraphs", d.sums[i].paragraph, d.total.paragraph)
	r.count("headlines", facts.headlines)
	r.count("depth", owner.host.depth-d.core.depth)
	d.describeDistance(r, "headline", i, d.headline)
	d.describeDistance(r, "lead", i, d.lead)
	d.describeDistance(r, "comments", i, facts.comments)
	d.describeDistance(r, "related", i, facts.related)
	d.describeDistance(r, "core", i, min(max(i, d.core.first), d.core.end-1))
	r.topic = "heading"
	var heading block
	if facts.heading >= 0 {
		heading = d.blocks[facts.heading]
	}
	r.count("blocks", i-facts.heading)
	r.share("linked", heading.counts.linked, heading.counts.size)
	r.flag("boilerplate", heading.cues&sectionCues != 0)
	r.flag("sources", heading.cues.has(sourcesCue))
	r.flag("contents", heading.cues.has(contentsCue))
}

// lineCues are those of a line of boilerplate above or below an article.
const lineCues = 1<<stepCue | 1<<shareCue | 1<<tagCue | 1<<bylineCue | 1<<legalCue | 1<<adCue | 1<<moreCue | 1<<relatedCue | 1<<creditCue |
	1<<subscribeCue | 1<<cookieCue | 1<<loginCue | 1<<commentCue

// sectionCues are those of a label that starts a section of boilerplate.
const sectionCues = 1<<relatedCue | 1<<commentCue | 1<<shareCue | 1<<subscribeCue | 1<<tagCue | 1<<bylineCue | 1<<contactCue

// describeDistance says how far block i is from another block, which is -1 if the page has none.
func (d *describer) describeDistance(r *row, topic string, i, other int) {
	r.topic = topic
	if other < 0 {
		const far = 1e6
		r.add("blocks", far)
		r.add("paragraphs", far)
		r.add("links", far)
		r.add("common", 2)
		return
	}
	r.count("blocks", i-other)
	r.size("paragraphs", d.sums[i].paragraph-d.sums[other].paragraph)
	r.size("links", d.sums[i].links-d.sums[other].links)
	r.share("common", d.sizeOf(around(d.blocks[i].owner, other)), d.total.size)
}

func (d *describer) describeNeighbour(r *row, topic string, i, other int) {
	r.topic = topic
	b, neighbour := &d.blocks[i], &block{owner: d.root}
	if other >= 0 && other < len(d.blocks) {
		neighbour = &d.blocks[other]
	}
	common := around(b.owner, other)
	r.size("size", neighbour.counts.size)
	r.share("linked", neighbour.counts.linked, neighbour.counts.size)
	r.count("tag", tagRank(neighbour))
	r.count("up", b.owner.host.depth-common.depth)
	r.count("down", neighbour.owner.host.depth-common.depth)
	r.flag("date", neighbour.cues.has(dateCue))
	r.flag("boilerplate", neighbour.cues&(sectionCues|1<<moreCue|1<<replyCue) != 0)
}

func (d *describer) describeWindow(r *row, topic string, first, end int) {
	r.topic = topic
	c := d.between(first, end)
	r.size("paragraphs", c.paragraph)
	r.share("linked", c.linked, c.size)
}

func (d *describer) describeContainer(r *row, topic string, e *element, i int) {
	r.topic = topic
	c := d.within(e)
	blocks := int32(e.blocks())
	r.size("size", c.size)
	r.share("block", c.size, blocks)
	r.share("linked", c.linked, c.size)
	r.share("stops", c.stops, c.size)
	r.share("paragraphs", c.paragraph, c.size)
	r.share("page", c.paragraph, d.total.paragraph)
	r.share("images", c.images, blocks)
	r.share("controls", c.controls, blocks)
	r.share("dates", c.dates, blocks)
	r.share("notices", c.notices, blocks)
	r.share("keywords", c.keywords, c.size)
	r.flag("headline", e.holds(d.headline))
	r.share("position", d.sums[i].size-d.sums[e.first].size, c.size)
	r.size("rest", d.sums[e.end].paragraph-d.sums[i+1].paragraph)
	first := &d.blocks[e.first]
	r.flag("boilerplate", first.cues&sectionCues != 0 && first.counts.size <= labelSize)
}

func (d *describer) describeRepeat(r *row, topic string, e *element, b *block) {
	r.topic = topic
	if e == nil {
		e = &element{repeats: &repeats{}}
	}
	c := d.within(e)
	r.count("count", e.repeats.count)
	r.count("position", e.position)
	r.share("page", int32(e.repeats.size), d.total.size)
	r.share("share", c.size, int32(e.repeats.size))
	r.share("block", b.counts.size, c.size)
	r.share("linked", c.linked, c.size)
	r.size("dates", c.dates)
}

func (d *describer) describeGroup(r *row, topic string, g *group) {
	r.topic = topic
	r.count("blocks", g.blocks)
	r.count("parents", g.parents)
	r.share("block", g.counts.size, int32(g.blocks))
	r.share("linked", g.counts.linked, g.counts.size)
	r.share("stops", g.counts.stops, g.counts.size)
	r.share("page", g.counts.prose(), d.total.prose())
	r.share("dates", g.counts.dates, int32(g.blocks))
	r.share("notices", g.counts.notices, int32(g.blocks))
	r.share("keywords", g.counts.keywords, g.counts.size)
	r.count("start", g.first-d.headline)
}

func (d *describer) describePage(r *row) {
	r.topic = "page"
	r.size("paragraphs", d.total.paragraph)
	r.share("linked", d.total.linked, d.total.size)
	r.share("core", d.within(d.core).paragraph, d.total.paragraph)
	r.flag("article", d.head.article)
	r.flag("forum", d.head.forum)
	r.flag("product", d.head.product)
	r.topic = "pageName"
	for _, kind := range []name{mainTag, articleTag, articleBodyName, forumName, commentName, userName, productName, codeTag} {
		r.share(nameLabels[kind], d.sizes[kind], d.total.size)
	}
	r.topic = "pageCue"
	for _, kind := range []cue{replyCue, memberCue, shopCue} {
		r.size(cueLabels[kind], d.cueCounts[kind])
	}
}
