package markdown

import (
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/trawl/trawl/internal/web/htmltree"
)

// maxColspan is the limit of the HTML Standard.
const maxColspan = 1000

// table writes a table of data as a table, and one that only lays out a page as its content.
func (w *writer) table(n *html.Node) {
	rows := tableRows(n)
	headed := len(rows) > 0 && isHeader(rows[0])
	if isLayout(n, rows, headed) {
		w.children(n)
		return
	}
	for c := range n.ChildNodes() {
		if c.DataAtom == atom.Caption {
			w.node(c)
		}
	}
	grid, columns := w.grid(rows)
	if !headed {
		grid = slices.Insert(grid, 0, nil)
	}
	// Rows may be short, but the first two set the width.
	grid[0] = append(grid[0], make([]string, columns-len(grid[0]))...)
	grid = slices.Insert(grid, 1, slices.Repeat([]string{"---"}, columns))
	lines := make([]string, len(grid))
	for i, row := range grid {
		lines[i] = "| " + strings.Join(row, " | ") + " |"
	}
	w.tight = false
	w.block(strings.Join(lines, "\n"))
}

// tableRows returns the cells of each row that has any.
func tableRows(n *html.Node) (rows [][]*html.Node) {
	var cells []*html.Node
	for c := range n.ChildNodes() {
		if htmltree.Is(c, atom.Td, atom.Th) {
			cells = append(cells, c)
		} else if htmltree.Is(c, atom.Thead, atom.Tbody, atom.Tfoot, atom.Tr) {
			rows = append(rows, tableRows(c)...)
		}
	}
	if cells != nil {
		rows = append(rows, cells)
	}
	return rows
}

func isHeader(row []*html.Node) bool {
	// The corner of a table with headers on two sides is often an empty <td>.
	return row[0].Parent.Parent.DataAtom == atom.Thead || row[len(row)-1].DataAtom == atom.Th &&
		!slices.ContainsFunc(row, func(cell *html.Node) bool { return cell.DataAtom == atom.Td && cell.FirstChild != nil })
}

func isLayout(table *html.Node, rows [][]*html.Node, headed bool) bool {
	if len(rows) == 0 || htmltree.Lists(table, "role", "presentation", "none") {
		return true
	}
	if headed {
		return false
	}
	if len(rows) == 1 || htmltree.Find(table, func(n *html.Node) bool { return htmltree.Is(n, atom.Table, atom.Pre) || htmltree.HeadingLevel(n) > 0 }) != nil {
		return true
	}
	// Data has two things to say in some row. An icon beside a note does not.
	return !slices.ContainsFunc(rows, func(row []*html.Node) bool {
		filled := 0
		for _, cell := range row {
			if strings.TrimSpace(rawText(cell)) != "" {
				filled++
			}
		}
		return filled > 1
	})
}

// grid puts each cell in its column. A cell that spans rows is repeated in
// each, so that every row can be read alone.
func (w *writer) grid(rows [][]*html.Node) (grid [][]string, columns int) {
	type spanning struct {
		text string
		rows int
	}
	var above []spanning
	for _, cells := range rows {
		var row []string
		for (len(cells) > 0 || len(row) < len(above)) && *w.room >= 0 {
			at := len(row)
			switch {
			case at < len(above) && above[at].rows > 0:
				above[at].rows--
				row = append(row, above[at].text)
				*w.room -= len(above[at].text) + 1
			case len(cells) == 0:
				row = append(row, "")
				*w.room--
			default:
				text := strings.ReplaceAll(w.oneLine(cells[0], "<br>"), "|", `\|`)
				for range min(spanOf(cells[0], "colspan"), maxColspan) {
					if len(row) == len(above) {
						above = append(above, spanning{})
					}
					above[len(row)] = spanning{text, spanOf(cells[0], "rowspan") - 1}
					row, text = append(row, text), ""
					*w.room--
				}
				cells = cells[1:]
			}
		}
		grid = append(grid, row)
	}
	return grid, len(above)
}

func spanOf(cell *html.Node, name string) int {
	n, _ := strconv.Atoi(strings.TrimSpace(htmltree.Attr(cell, name)))
	return max(n, 1)
}
