// Package boilerplate tells a page's main content from what the site puts around
// it: menus, teasers, comments under an article, footers and the like.
//
// A page is divided into blocks (segment.go), and each block is described by some
// 200 numbers (features.go). A model of gradient-boosted trees scores the blocks.
// A few rules then keep tables, code and headings whole (decide.go).
//
// bench/corpus/train.py makes model.bin. docs/corpora.md credits its data.
package boilerplate

import (
	"slices"
	"strings"

	"golang.org/x/net/html"

	"github.com/trawl/trawl/internal/limits/work"
)

// A Selection is the main content of a page.
type Selection struct {
	page         *page
	kind         pageKind
	thread       bool
	bareHeadline int        // the headline, if no text after it is kept; or else -1
	kept         []bool     // for each block
	revealed     *html.Node // a hidden element that has the content, or nil
}

// Select finds the main content of a document, and does not change it. The meter may be nil.
func Select(meter *work.Meter, document *html.Node) *Selection {
	s := selectWith(meter, document, nil)
	if hidden := s.hiddenContent(meter); hidden != nil {
		s.Release()
		return selectWith(meter, document, hidden)
	}
	return s
}

// Release lets later pages reuse the selection's memory. It must not be used afterwards.
func (s *Selection) Release() { s.page.release() }

// Base returns the document's first <base href>, or "".
func (s *Selection) Base() string { return s.page.head.base }

func selectWith(meter *work.Meter, document, reveal *html.Node) *Selection {
	p := segment(meter, document, reveal)
	s := &Selection{page: p, revealed: reveal, bareHeadline: -1}
	if len(p.blocks) > 0 {
		d := newDescriber(p)
		s.kind, s.thread = d.kind(), d.isThread()
		s.kept = decide(d, s.kind, score(meter, d))
		if d.headline >= 0 && s.kept[d.headline] && !s.keepsAny(d.headline+1, len(s.kept)) {
			s.bareHeadline = d.headline
		}
	}
	return s
}

// score returns the probability that each block is content. A part of it is the
// mean of the blocks with the same path, so that a short post goes with the long ones.
func score(meter *work.Meter, d *describer) []float32 {
	const pathPart = 0.3
	trees := builtIn().trees
	scores := make([]float32, len(d.blocks))
	r := &row{}
	for i, b := range d.blocks {
		meter.Check()
		if d.isMenuLink(&d.blocks[i]) {
			continue
		}
		r.length = 0
		d.describe(r, i)
		scores[i] = trees.probability(&r.values)
		d.facts[i].path.content += scores[i] * float32(b.counts.size)
	}
	for i, f := range d.facts {
		mean := f.path.content / float32(f.path.counts.size)
		scores[i] += pathPart * (mean - scores[i])
	}
	return scores
}

// isMenuLink reports whether a block is a link in the page's own <nav> or <footer>.
// Many blocks are, and they need no model.
func (d *describer) isMenuLink(b *block) bool {
	e := b.owner.innermost(1<<navTag | 1<<footerTag)
	if e == nil || b.counts.prose() > 0 || e.inherited&(1<<mainTag|1<<articleTag|1<<contentsName) != 0 {
		return false
	}
	return !e.holds(d.headline) && d.within(e).paragraph*2 < d.total.paragraph
}

// Text returns the selected text, with a line for each block.
func (s *Selection) Text() string {
	var text strings.Builder
	for i, b := range s.page.blocks {
		if s.kept[i] {
			text.WriteString(b.text)
			text.WriteByte('\n')
		}
	}
	return text.String()
}

// OmitHeadline leaves out the block above the content that is exactly this headline.
// A manual keeps it, as the first of its headings.
func (s *Selection) OmitHeadline(headline string) {
	if s.kind == manualPage {
		return
	}
	const searched = 5 // a section's name or a date may come first
	var top []int
	for i := 0; i < len(s.kept) && len(top) < searched; i++ {
		if s.kept[i] {
			top = append(top, i)
		}
	}
	at := slices.IndexFunc(top, func(i int) bool { return s.page.blocks[i].text == headline })
	if at >= 0 && len(top) > 1 {
		s.kept[top[at]] = false
	}
}

func (s *Selection) total() (c counts) {
	for i, b := range s.page.blocks {
		if s.kept[i] {
			c = c.plus(b.counts, 1)
		}
	}
	return c
}
