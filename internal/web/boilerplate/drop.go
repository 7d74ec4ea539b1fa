package boilerplate

import (
	"regexp"
	"slices"

	"golang.org/x/net/html"

	"github.com/trawl/trawl/internal/lib/lazy"
	"github.com/trawl/trawl/internal/web/htmltree"
)

// These rules drop what is boilerplate beyond doubt, whatever its score.

// dropIfOnlyNavigation leaves nothing of a page whose best text is its menu or its footer.
func (c choice) dropIfOnlyNavigation() {
	for i, b := range c.blocks {
		if c.kept[i] && (!c.isInMargin(i) || b.counts.prose() > maxShellProse) {
			return
		}
	}
	clear(c.kept)
}

// isInMargin reports whether a block is in a menu or a footer. A class is weaker evidence
// than a tag, since one such as "post-content-bottom" may be around the whole article.
func (c choice) isInMargin(i int) bool {
	const sureScore = 0.8
	b := &c.blocks[i]
	if b.isIn(1<<contentsName, c.root) {
		return false
	}
	if b.isIn(1<<navTag|1<<footerTag, c.root) {
		return true
	}
	footer := b.owner.innermost(1 << footerName)
	return footer != nil && !footer.holds(c.headline) && c.scores[i] < sureScore
}

// dropAboveHeadline drops a few words that stand above the headline, such as the site's name.
func (c choice) dropAboveHeadline() {
	if c.headline < 0 || !c.kept[c.headline] {
		return
	}
	above := &element{end: c.headline}
	below := &element{first: c.headline + 1, end: len(c.blocks)}
	if c.keptSize(above) > labelSize || c.keptSize(below) == 0 {
		return
	}
	for i, b := range c.blocks[:c.headline] {
		c.kept[i] = c.kept[i] && htmltree.HeadingLevel(b.owner.host.node) > 0
	}
}

// stepLabel starts a link to the next or previous page. A bare "next" is not one, since it may name a method.
var stepLabel = regexp.MustCompile(`(?i)^\PL*(?:(?:previous|next) (?:page|post|article)|[上下]一[篇页頁章条]|[前次]の(?:ページ|記事)へ?|[前次]へ)(?:\PL*$|\s*[:：])`)

func (c choice) dropStepLinks() {
	for i, b := range c.blocks {
		if c.kept[i] && b.leading.has(stepCue) && (b.counts.linked > 0 || b.counts.size < labelSize) && stepLabel.MatchString(b.text) {
			c.kept[i] = htmltree.HeadingLevel(b.owner.host.node) > 0
		}
	}
}

// screenClass marks a link that skips a part of the page, or text that the site leaves out in print.
var screenClass = lazy.Regexp(`(?i)(?:^|\s)no-?print(?:\s|$)|(?:skip|jump)[-_]?link`)

// dropScreenLines drops the short lines above the first paragraph that serve only the screen.
func (c choice) dropScreenLines() {
	for i := range c.blocks {
		b := &c.blocks[i]
		if !c.kept[i] || i == c.headline {
			continue
		}
		if b.counts.size >= paragraphSize {
			return
		}
		c.kept[i] = slices.ContainsFunc(b.leaves, isPrinted)
	}
}

func isPrinted(leaf *html.Node) bool {
	const maxClass = 200 // bytes, since many leaves may share a parent
	class := htmltree.Attr(leaf.Parent, "class")
	return len(class) > maxClass || !screenClass().MatchString(class)
}

// dropLandmarks drops the <nav>, <aside> and <footer> of the page, as opposed to those
// of its article, and a few words after the element that the page names as its content.
func (c choice) dropLandmarks() {
	kept := c.keptSize(c.root)
	end := len(c.blocks) // of the named content
	for _, e := range c.elements[1:] {
		const content = 1<<mainTag | 1<<articleTag
		switch {
		case e.names.has(noscriptTag) && c.sizeOf(e) < maxShellProse: // a notice about scripts
			clear(c.kept[e.first:e.end])
		case e.parent.inherited&content != 0:
		case e.names&content != 0 && 2*c.keptSize(e) > kept:
			end = e.end
		case e.names&(1<<navTag|1<<asideTag|1<<footerTag) != 0 && 3*c.keptSize(e) < kept && !e.holds(c.headline):
			clear(c.kept[e.first:e.end])
		}
	}
	for i := end; i < len(c.blocks); i++ {
		b := &c.blocks[i]
		c.kept[i] = c.kept[i] && (b.counts.size > labelSize || b.owner.inner != nil || c.facts[i].path.blocks > 1)
	}
}

// dropDialogs drops the pop-ups outside <main>, if some of <main> is kept.
// A pop-up with the headline or the most paragraphs stays.
func (c choice) dropDialogs() {
	var dialogs []int
	var keepsMain bool
	for i := range c.blocks {
		b := &c.blocks[i]
		if b.isIn(1<<mainTag, c.root) {
			keepsMain = keepsMain || c.kept[i]
			continue
		}
		dialog := b.owner.innermost(1 << dialogName)
		if dialog == nil {
			continue
		}
		holdsCore := dialog.holds(c.core.first) && dialog.holds(c.core.end-1)
		if !holdsCore && !dialog.holds(c.headline) {
			dialogs = append(dialogs, i)
		}
	}
	if !keepsMain {
		return
	}
	for _, i := range dialogs {
		c.kept[i] = false
	}
}
