package page

import "golang.org/x/net/html"

// A click is an element in which a user has pointed at a value.
type click struct {
	node  *html.Node
	value string
}

// AddClick records that a value is meant in one element, whatever other places have it too.
// The element is given by its position among all of the document's, from 1.
func (p *Page) AddClick(position int, value string) {
	if p.Root == nil {
		return
	}
	for n := range p.Root.Descendants() {
		if n.Type != html.ElementNode {
			continue
		}
		position--
		if position == 0 {
			p.clicks = append(p.clicks, click{n, value})
			return
		}
	}
}

// Clicked returns the elements of the scope in which a value was pointed at.
func (s Scope) Clicked(value string) (nodes []*html.Node) {
	for _, c := range s.Page.clicks {
		if c.value == value && s.Contains(c.node) {
			nodes = append(nodes, c.node)
		}
	}
	return nodes
}
