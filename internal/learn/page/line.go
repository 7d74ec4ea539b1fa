package page

import (
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// Some lists have no element for a row. Each row is a line with a link, in a <pre> or before a <br>.

// LineTexts returns the text nodes directly before and after a link that is the only one on its
// line. Each is nil if it is blank, or belongs to another line.
func LineTexts(link *html.Node) (before, after *html.Node) {
	if link.DataAtom != atom.A {
		return nil, nil
	}
	before, after = textOrNil(link.PrevSibling), textOrNil(link.NextSibling)
	if link.Parent.DataAtom == atom.Pre {
		return nil, after // the text before it has the end of the line above
	}
	previous, next := PreviousElement(link), NextElement(link)
	isBreak := func(n *html.Node) bool { return n != nil && n.DataAtom == atom.Br }
	isLink := func(n *html.Node) bool { return n != nil && n.DataAtom == atom.A }
	if !isBreak(previous) && !isBreak(next) || isLink(previous) || isLink(next) {
		return nil, nil
	}
	return before, after
}

func textOrNil(n *html.Node) *html.Node {
	if n == nil || n.Type != html.TextNode || strings.TrimSpace(n.Data) == "" {
		return nil
	}
	return n
}
