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
	place  string // the same in each row
	number int    // among the row's cells in that place, from 1
	node   *html.Node
	link   *html.Node // whose text it is, or nil
	text   string
	list   []any // the texts, if it stands for all cells in its place
}

func (c cell) key() string { return c.place + "#" + strconv.Itoa(c.number) }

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
	for i, row := range compared {
		cells[i] = cellsOf(row)
	}
	dropLabels(cells)
	joinLists(cells)
	texts := map[string][]string{}
	for _, c := range slices.Concat(cells...) {
		texts[c.key()] = append(texts[c.key()], c.text)
	}
	var best int
	for i := range cells {
		cells[i] = slices.DeleteFunc(cells[i], func(c cell) bool {
			seen := texts[c.key()]
			return 2*len(seen) < len(compared) || !slices.ContainsFunc(seen, func(text string) bool { return text != c.text })
		})
		if len(cells[i]) > len(cells[best]) {
			best = i
		}
	}
	for _, c := range cells[best] {
		value, kind := typed(c.text)
		if slices.ContainsFunc(texts[c.key()], func(text string) bool { _, other := typed(text); return other != kind }) {
			value, kind = c.text, "text"
		}
		if c.list != nil {
			value, kind = c.list, "links"
		}
		// Of the texts that nothing names, the later ones are mostly the paragraphs of one text.
		if name := cellName(compared[best], c, kind, all); name != "text" || !all.has("text_2") {
			all.add(name, value)
		}
	}
	return compared[best], all
}

// dropLabels removes the words that all rows have in one place, and numbers the other cells
// again. A label that only some rows have then no longer seems to vary with those after it.
func dropLabels(rows [][]cell) {
	const minRows = 3
	if len(rows) < minRows {
		return
	}
	type text struct{ place, text string }
	inRows := map[text]int{}
	for i, cells := range rows {
		for _, c := range cells {
			if key := (text{c.place, c.text}); inRows[key] == i && c.link == nil && !strings.ContainsFunc(c.text, unicode.IsDigit) {
				inRows[key]++
			}
		}
	}
	for i, cells := range rows {
		dropped := map[string]int{}
		rows[i] = nil
		for _, c := range cells {
			if inRows[text{c.place, c.text}] == len(rows) {
				dropped[c.place]++
				continue
			}
			c.number -= dropped[c.place]
			rows[i] = append(rows[i], c)
		}
	}
}

// cellsOf returns a row's first image, and the largest elements in it that are one piece of text.
func cellsOf(row page.Scope) (cells []cell) {
	times := map[string]int{}
	var hasImage bool
	var visit func(n *html.Node, place string)
	add := func(n *html.Node, place, text string) {
		link := linkAround(n)
		place += linkKind(link)
		text = unabridged(text, link)
		times[place]++
		if strings.ContainsFunc(text, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }) {
			cells = append(cells, cell{place: place, number: times[place], node: n, link: link, text: text})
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
			if row.Page.Squeezed(row.Node) == "" {
				add(n.Parent, "caption", cmp.Or(page.Attr(n, "title"), page.Attr(n, "alt")))
			}
		case n != row.Node && isOneText(row.Page, n):
			add(n, place+">"+stepTo(row, n), page.Text(n))
		default:
			for child := range n.ChildNodes() {
				visit(child, place+">"+stepTo(row, n))
			}
		}
	}
	visit(row.Node, "")
	for i, part := range row.Parts()[1:] {
		if selector.IsHeading(part) && !selector.IsHeading(row.Node) {
			break // it is that of the next row or group
		}
		visit(part, "+"+strconv.Itoa(i))
	}
	return cells
}

// unabridged returns the title of a link, which may be nil, in place of a text that is its shortened start.
func unabridged(text string, link *html.Node) string {
	start, isShortened := field.WithoutEllipsis(text)
	if link != nil && isShortened && strings.HasPrefix(page.Attr(link, "title"), start) {
		return page.Attr(link, "title")
	}
	return text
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
