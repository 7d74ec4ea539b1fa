package propose

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/trawl/trawl/internal/learn/field"
	"github.com/trawl/trawl/internal/learn/page"
	"github.com/trawl/trawl/internal/learn/rows"
	"github.com/trawl/trawl/internal/learn/selector"
)

// A cell is a text or an image in a row.
type cell struct {
	place string // the same in each row
	node  *html.Node
	text  string
}

// Row proposes fields for a list: what most rows have in the same place, with different
// values. It returns the row that the values are from.
func Row(list rows.List) (page.Scope, []Value) {
	const maxCompared = 30
	var all proposal
	if list.Rows[0].Node == nil {
		all.addJSON(list.Rows[0])
		return list.Rows[0], all
	}
	compared := list.Rows[:min(len(list.Rows), maxCompared)]
	cells := make([][]cell, len(compared))
	texts := map[string][]string{}
	for i, row := range compared {
		cells[i] = cellsOf(row)
		for _, c := range cells[i] {
			texts[c.place] = append(texts[c.place], c.text)
		}
	}
	var best int
	for i := range cells {
		cells[i] = slices.DeleteFunc(cells[i], func(c cell) bool {
			seen := texts[c.place]
			return 2*len(seen) < len(compared) || !slices.ContainsFunc(seen, func(text string) bool { return text != c.text })
		})
		if len(cells[i]) > len(cells[best]) {
			best = i
		}
	}
	for _, c := range cells[best] {
		value, kind := typed(c.text)
		if slices.ContainsFunc(texts[c.place], func(text string) bool { _, other := typed(text); return other != kind }) {
			value, kind = c.text, "text"
		}
		// Of the texts that nothing names, the later ones are mostly the paragraphs of one text.
		if name := cellName(compared[best], c, kind, all); name != "text" || !all.has("text_2") {
			all.add(name, value)
		}
	}
	return compared[best], all
}

// cellsOf returns a row's first image, and the largest elements in it that are one piece of text.
func cellsOf(row page.Scope) (cells []cell) {
	times := map[string]int{}
	var hasImage bool
	var visit func(n *html.Node, place string)
	add := func(n *html.Node, place, text string) {
		if times[place]++; strings.ContainsFunc(text, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }) {
			cells = append(cells, cell{place + "#" + strconv.Itoa(times[place]), n, text})
		}
	}
	visit = func(n *html.Node, place string) {
		switch {
		case n.Type == html.TextNode:
			add(n, place, page.Text(n))
		case n.Type != html.ElementNode, n.DataAtom == atom.Script, n.DataAtom == atom.Style, n.DataAtom == atom.Button, n.DataAtom == atom.Select:
		case n.DataAtom == atom.Img && !hasImage:
			hasImage = true
			add(n, "img", field.Display(field.Link(row.Page, n)))
		case n != row.Node && isOneText(row.Page, n):
			add(n, place+">"+stepTo(row, n), page.Text(n))
		default:
			for child := range n.ChildNodes() {
				visit(child, place+">"+stepTo(row, n))
			}
		}
	}
	visit(row.Node, "")
	if len(row.Rest) > 0 && row.Node.DataAtom == atom.Dt {
		visit(row.Rest[0], "+")
	}
	return cells
}

// stepTo names an element within its parent. A cell goes by its column, since the
// classes of cells often alternate from row to row.
func stepTo(row page.Scope, n *html.Node) string {
	switch {
	case n == row.Node:
		return n.Data
	case n.DataAtom == atom.Td:
		return n.Data + strconv.Itoa(columnOf(n))
	}
	return n.Data + strings.Join(selector.Classes(n), ".")
}

func columnOf(td *html.Node) (column int) {
	for s := page.PreviousElement(td); s != nil; s = page.PreviousElement(s) {
		column++
	}
	return column
}

// isOneText reports whether an element reads as one value: a heading, a paragraph, a table cell or a price.
func isOneText(p *page.Page, n *html.Node) bool {
	texts := p.Texts(n)
	switch {
	case len(texts) < 2:
		return false
	case selector.IsHeading(n), price.MatchString(page.Text(n)):
		return true
	}
	return (n.DataAtom == atom.P || n.DataAtom == atom.Td) && len(p.Squeezed(n)) > 80 && texts[0].Parent == n
}

// cellName names a cell by its column's header, its label, its class, or the kind of its value.
func cellName(row page.Scope, c cell, kind string, taken proposal) string {
	if c.node.DataAtom == atom.Img {
		return "image"
	}
	var class string
	var inLink bool
	for n := c.node; n != row.Node && n != row.Node.Parent; n = n.Parent {
		switch {
		case n.DataAtom == atom.Td && nameOf(HeaderOf(n)) != "":
			return HeaderOf(n)
		case selector.IsHeading(n) && !taken.has("title"):
			return "title"
		case class == "" && len(row.Page.Squeezed(n)) <= 2*len(c.text):
			class = lastWords(selector.MeaningfulName(n))
			if class == "url" || class == "link" { // it says what the element is, not its text
				class = ""
			}
		}
		inLink = inLink || n.DataAtom == atom.A
	}
	if labels := selector.LabelsOf(row, c.node, 1); len(labels) > 0 && labels[0].Cost < selector.CostHeading && nameOf(labels[0].Name()) != "" {
		return labels[0].Name()
	}
	if kind == "price" || kind == "date" {
		return kind
	}
	if inLink && !taken.has("title") && kind == "text" {
		kind = "title"
	}
	return cmp.Or(class, kind)
}

// lastWords shortens a class such as "product-card__unit-price" to what it says of the element.
func lastWords(class string) string {
	if i := strings.LastIndex(class, "__"); i >= 0 {
		class = class[i+2:]
	}
	words := selector.Words(class)
	return strings.Join(words[max(len(words)-2, 0):], " ")
}

// HeaderOf returns the text of the header above a table's cell, or "".
func HeaderOf(td *html.Node) string {
	column := columnOf(td)
	table := td.Parent.Parent.Parent
	if table == nil {
		return ""
	}
	for n := range table.Descendants() {
		isHeader := n.DataAtom == atom.Th || n.DataAtom == atom.Td && rows.IsHeader(n.Parent)
		if !isHeader || n.Parent == td.Parent {
			continue
		}
		tag := n.DataAtom
		for ; n != nil && column > 0; column-- {
			n = page.NextElement(n)
		}
		if n != nil && n.DataAtom == tag {
			return page.Text(n)
		}
		break
	}
	return ""
}
