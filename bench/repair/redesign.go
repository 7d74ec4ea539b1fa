package main

import (
	"fmt"
	"hash/fnv"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// A redesign changes markup as a new template would. Each choice depends only on the seed
// and on an element's tag, class and id, so all of a site's pages change alike.
type redesign struct{ seed int }

func (r redesign) hash(parts ...string) uint32 {
	h := fnv.New64a()
	fmt.Fprint(h, r.seed, parts)
	return uint32((h.Sum64() * 0x9e3779b97f4a7c15) >> 32)
}

// picks is true for a share of the kinds of element.
func (r redesign) picks(what string, n *html.Node, percent uint32) bool {
	return r.hash(what, n.Data, namesOf(n).class, namesOf(n).id)%100 < percent
}

func (r redesign) apply(doc *html.Node) {
	for _, n := range elements(doc) {
		if !isInBody(n) {
			continue
		}
		wrap, retag := r.picks("wrap", n, 30), r.picks("tag", n, 50)
		if r.picks("order", n, 35) {
			reorder(n)
		}
		if wrap {
			r.wrapContent(n)
		}
		if retag {
			changeTag(n)
		}
		r.rename(n)
	}
}

// rename gives every class and id a new name: a hash with an even seed, and words with an odd one.
func (r redesign) rename(n *html.Node) {
	for i, a := range n.Attr {
		if a.Key != "class" && a.Key != "id" {
			continue
		}
		names := strings.Fields(a.Val)
		for j, name := range names {
			names[j] = r.name(name)
		}
		n.Attr[i].Val = strings.Join(names, " ")
	}
}

func (r redesign) name(old string) string {
	h := r.hash("name", old)
	if r.seed%2 == 0 {
		return fmt.Sprintf("c%x", h)
	}
	words := strings.Fields("card panel tile slot unit frame cell stack group area zone band strip layer pane piece")
	return words[h%16] + "-" + words[h/16%16] + "-" + words[h/256%16]
}

func (r redesign) wrapContent(n *html.Node) {
	wrapper := &html.Node{Type: html.ElementNode, Attr: []html.Attribute{{Key: "class", Val: r.name("in " + n.Data + namesOf(n).class)}}}
	switch n.DataAtom {
	case atom.Div, atom.Td, atom.Li, atom.Dd:
		wrapper.Data = "div"
	case atom.Span, atom.H1, atom.H2, atom.H3, atom.P, atom.A:
		wrapper.Data = "span"
	default:
		return
	}
	for _, child := range slices.Collect(n.ChildNodes()) {
		n.RemoveChild(child)
		wrapper.AppendChild(child)
	}
	n.AppendChild(wrapper)
}

func changeTag(n *html.Node) {
	if n.DataAtom == atom.Table {
		for _, part := range elements(n) {
			if slices.Contains([]string{"table", "thead", "tbody", "tfoot", "tr", "td", "th", "caption"}, part.Data) {
				part.Data, part.DataAtom = "div", atom.Div
			}
		}
	}
	tags := map[string]string{
		"table": "div", "div": "section", "span": "em", "b": "strong", "strong": "b", "i": "em", "font": "span",
		"h1": "h2", "h2": "h3", "h3": "h4", "p": "div", "ul": "ol",
	}
	if tag, ok := tags[n.Data]; ok {
		n.Data = tag
	}
}

// reorder reverses the rows of a table or a list, and moves the first of several blocks to the end.
func reorder(n *html.Node) {
	var children []*html.Node
	for child := range n.ChildNodes() {
		switch {
		case child.Type == html.TextNode && strings.TrimSpace(child.Data) != "":
			return
		case child.Type == html.ElementNode:
			children = append(children, child)
		}
	}
	switch {
	case n.DataAtom == atom.Tbody || n.DataAtom == atom.Ul:
		slices.Reverse(children)
	case n.DataAtom == atom.Div && len(children) > 2 && children[0].DataAtom == atom.Div:
		children = append(children[1:], children[0])
	default:
		return
	}
	for _, child := range children {
		n.RemoveChild(child)
		n.AppendChild(child)
	}
}

func elements(root *html.Node) []*html.Node {
	return slices.DeleteFunc(slices.Collect(root.Descendants()), func(n *html.Node) bool { return n.Type != html.ElementNode })
}

func isInBody(n *html.Node) bool {
	for outer := range n.Ancestors() {
		switch outer.DataAtom {
		case atom.Script, atom.Style:
			return false
		case atom.Body:
			return true
		}
	}
	return false
}

// names are the attributes that a redesign renames.
type names struct{ class, id string }

func namesOf(n *html.Node) (found names) {
	for _, a := range slices.Backward(n.Attr) { // the first of a repeated attribute counts
		switch a.Key {
		case "class":
			found.class = a.Val
		case "id":
			found.id = a.Val
		}
	}
	return found
}
