package boilerplate

import (
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/trawl/trawl/internal/web/htmltree"
)

// RemoveInvisible removes from the document what a reader does not see.
func (s *Selection) RemoveInvisible() {
	htmltree.RemoveBelow(s.page.root.node, func(n *html.Node) bool {
		return htmltree.IsNotText(n) || n != s.revealed && htmltree.IsHidden(n)
	})
}

// RemoveBoilerplate removes from the document all but the main content.
func (s *Selection) RemoveBoilerplate() {
	p := s.page
	keptBefore := make([]int, len(p.blocks)+1)
	for i, b := range p.blocks {
		keptBefore[i+1] = keptBefore[i]
		if s.kept[i] {
			keptBefore[i+1]++
		} else {
			remove(b.leaves...)
		}
	}
	posts := s.postSelectors()
	hasPost := map[*element]bool{} // one that is only a picture
	for _, picture := range p.pictures {
		switch {
		case posts[selectorOf(picture.owner.host)]:
			for e := picture.owner; e != nil && !hasPost[e]; e = e.parent {
				hasPost[e] = true
			}
		case !s.keeps(picture):
			remove(picture.leaves...)
		}
	}
	for _, e := range p.elements[1:] {
		kept := keptBefore[e.end] - keptBefore[e.first]
		switch {
		case kept == 0 && !hasPost[e] && !s.hasKeptPicture(e):
			empty(e.node)
		case kept < e.blocks() && e.node.DataAtom == atom.Table:
			// What is left is not a table of data any more.
			e.node.Attr = []html.Attribute{{Key: "role", Val: "presentation"}}
		}
	}
	s.RemoveInvisible()
}

func remove(nodes ...*html.Node) {
	for _, n := range nodes {
		if n.Parent != nil {
			n.Parent.RemoveChild(n)
		}
	}
}

// empty removes an element's children, such as rules and checkboxes. The
// element stays, since it may separate two paragraphs or number a list.
func empty(n *html.Node) {
	for n.FirstChild != nil {
		n.RemoveChild(n.FirstChild)
	}
}

// hasKeptPicture reports whether an element still has an image, such as a figure whose caption is removed.
func (s *Selection) hasKeptPicture(e *element) bool {
	return e.blocks() <= maxCaptionBlocks && htmltree.Find(e.node, func(n *html.Node) bool { return n.DataAtom == atom.Img }) != nil
}

// maxCaptionBlocks is how many blocks a figure has at most: a caption, a credit and a button.
const maxCaptionBlocks = 3

// neverPicture are the names around an image that is not part of the content.
const neverPicture = 1<<userName | 1<<signatureName | 1<<shareName | 1<<adName | 1<<relatedName | 1<<signupName | 1<<menuName | 1<<navTag |
	1<<controlTag | 1<<bylineName | 1<<footerName | 1<<sidebarName

// keeps reports whether a picture is in the content. The model sees only text,
// so a picture is kept if the text around it is.
func (s *Selection) keeps(pic picture) bool {
	p := s.page
	e := pic.owner
	for ; e.parent != nil && e.blocks() <= maxCaptionBlocks; e = e.parent {
		if s.keepsAny(e.first, e.end) {
			break
		}
		isTeaser := e.blocks() > 0 && 2*p.within(e).linked > p.sizeOf(e)
		if isTeaser || e.names&neverPicture != 0 {
			return false
		}
	}
	// A picture story has only a byline between its headline and its pictures.
	if e.parent != nil && e.holds(s.bareHeadline) && pic.next > s.bareHeadline && pic.next <= s.bareHeadline+maxCaptionBlocks {
		return true
	}
	before := s.keepsAny(max(pic.next-maxCaptionBlocks, e.first), pic.next)
	after := s.keepsAny(pic.next, min(pic.next+maxCaptionBlocks+1, e.end))
	// At the start or the end of its container, a picture has text on one side only.
	return before && after || before && pic.next == e.end || after && pic.next == e.first && s.kept[e.first]
}

func (s *Selection) keepsAny(first, end int) bool {
	for i := first; i < end; i++ {
		if s.kept[i] {
			return true
		}
	}
	return false
}
