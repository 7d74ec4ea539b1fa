package boilerplate

import (
	"slices"
	"strings"

	"golang.org/x/net/html/atom"

	"github.com/trawl/trawl/internal/web/htmltree"
)

// isThread reports whether a page says that it is a thread, or has dated posts by members.
func (d *describer) isThread() bool {
	hasPosts := d.cueCounts[memberCue]+d.cueCounts[replyCue] > 1 && d.total.dates > 1 && d.sizes[forumName] > 0
	return d.head.forum || hasPosts && !d.head.manual && !d.head.article
}

// dropProfiles drops the signature and the author's profile from each post of a thread.
// Where the posts are a word or two, the model takes those for the content.
func (c choice) dropProfiles() {
	for _, e := range c.elements[1:] {
		if e.parent.inner != nil && (isSignature(e) || c.isProfile(e)) {
			clear(c.kept[e.first:e.end])
		}
	}
}

// isSignature is stricter than signatureName, which "design" and "signed" have too.
func isSignature(e *element) bool {
	return e.names.has(signatureName) && slices.ContainsFunc(strings.Fields(htmltree.Attr(e.node, "class")), func(class string) bool {
		return class == "sign" || class == "signature" || class == "message-signature"
	})
}

// isProfile reports whether an element is a list of short facts about a member, such as "Posts: 120".
func (c choice) isProfile(e *element) bool {
	if e.node.DataAtom != atom.Dl {
		return false
	}
	blocks := c.blocks[e.first:e.end]
	isFact := func(b block) bool { return b.leading.has(memberCue) }
	isText := func(b block) bool { return b.counts.size >= paragraphSize || b.endsSentence() }
	return slices.ContainsFunc(blocks, isFact) && !slices.ContainsFunc(blocks, isText)
}

// A selector is an element's tag and classes.
type selector struct{ tag, class string }

func selectorOf(e *element) selector { return selector{e.node.Data, htmltree.Attr(e.node, "class")} }

// postSelectors returns the markup of the elements that hold the text of a thread's posts.
func (s *Selection) postSelectors() map[selector]bool {
	found := map[selector]bool{}
	for i, b := range s.page.blocks {
		if !s.thread || !s.kept[i] || b.owner.inner == nil {
			continue
		}
		if m := selectorOf(b.owner.host); m.class != "" {
			found[m] = true
		}
	}
	return found
}
