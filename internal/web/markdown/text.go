package markdown

import (
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/trawl/trawl/internal/web/htmltree"
)

// rawText returns the text in n with its white space and line breaks.
func rawText(n *html.Node) string {
	var text []byte
	var walk func(*html.Node)
	walk = func(n *html.Node) {
		switch {
		case n.Type == html.TextNode:
			text = append(text, n.Data...)
		case n.DataAtom == atom.Br:
			text = append(text, '\n')
		}
		for c := range n.ChildNodes() {
			walk(c)
			if htmltree.IsBlock(c) && len(text) > 0 && text[len(text)-1] != '\n' {
				text = append(text, '\n')
			}
		}
	}
	walk(n)
	return string(text)
}
