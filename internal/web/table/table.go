// Package table reads an HTML table as rows of cells under named columns.
package table

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/trawl/trawl/internal/limits/work"
	"github.com/trawl/trawl/internal/web/dom"
)

const (
	maxColumns = 1000
	maxCells   = 2_000_000 // after spans are expanded
	maxHeaders = 10        // rows
	maxName    = 1000      // bytes of one header cell
)

var (
	// ErrNone reports a node that has no table.
	ErrNone = errors.New("there is no <table> in it")
	// ErrTooLarge reports a table that is over a limit.
	ErrTooLarge = &work.LimitError{Reason: "table too large", Detail: "a table has over 1,000 columns or 2,000,000 cells"}
)

// Table is a table without its header.
type Table struct {
	Columns []string // all different, and none empty
	Rows    []Row
}

// Row is a <tr> with its cells. A cell that spans columns or rows is in each of them.
type Row struct {
	Element *html.Node
	Cells   []*html.Node // by column; nil or left out where the row has none
}

// Read reads the table that a node is, or else the first one in it. meter may be nil.
func Read(n dom.Node, meter *work.Meter) (*Table, error) {
	element := find(n.Unwrap())
	if element == nil {
		return nil, ErrNone
	}
	rows, width, err := expand(element, meter)
	if err != nil {
		return nil, err
	}
	rows = slices.DeleteFunc(rows, func(r Row) bool { return r.isBlank() || r.isHeading(width) })
	header := rows[:countHeaders(rows)]
	t := &Table{Columns: columnNames(header, width)}
	for _, r := range rows[len(header):] {
		meter.Check()
		if !slices.ContainsFunc(header, r.repeats) {
			t.Rows = append(t.Rows, r)
		}
	}
	return t, nil
}

func find(n *html.Node) *html.Node {
	if n.DataAtom == atom.Table {
		return n
	}
	for d := range n.Descendants() {
		if d.DataAtom == atom.Table {
			return d
		}
	}
	return nil
}

// expand places each cell as HTML's table model does. A rowspan ends with its section.
func expand(table *html.Node, meter *work.Meter) (rows []Row, width int, err error) {
	var cells int
	for _, section := range sectionsOf(table) {
		var spans spans
		for tr := range section.ChildNodes() {
			if tr.DataAtom != atom.Tr {
				continue
			}
			meter.Check()
			row, ok := spans.place(tr)
			if cells += len(row.Cells); !ok || cells > maxCells {
				return nil, 0, ErrTooLarge
			}
			rows = append(rows, row)
			for column := width; column < len(row.Cells); column++ { // a colspan alone makes no column
				if column == 0 || row.Cells[column] != row.Cells[column-1] {
					width = column + 1
				}
			}
		}
	}
	for i := range rows {
		rows[i].Cells = rows[i].Cells[:min(width, len(rows[i].Cells))]
	}
	return rows, width, nil
}

// sectionsOf returns the <thead>, <tbody> and <tfoot> elements, in that order.
func sectionsOf(table *html.Node) (sections []*html.Node) {
	for _, name := range []atom.Atom{atom.Thead, atom.Tbody, atom.Tfoot} {
		for child := range table.ChildNodes() {
			if child.DataAtom == name {
				sections = append(sections, child)
			}
		}
	}
	return sections
}

// spans has, for each column, the last cell in it and the rows that it has yet to cover.
type spans []struct {
	cell *html.Node
	rows int
}

// place returns the next row. It reports false if that has too many columns.
func (s *spans) place(tr *html.Node) (Row, bool) {
	var column int
	for cell := range tr.ChildNodes() {
		if cell.DataAtom != atom.Td && cell.DataAtom != atom.Th {
			continue
		}
		for column < len(*s) && (*s)[column].rows > 0 {
			column++
		}
		end := column + min(max(spanOf(cell, "colspan"), 1), maxColumns)
		if end > maxColumns {
			return Row{}, false
		}
		*s = append(*s, make(spans, max(0, end-len(*s)))...)
		rows := spanOf(cell, "rowspan")
		if rows == 0 { // the rest of the section
			rows = maxCells
		}
		for ; column < end; column++ {
			(*s)[column].cell, (*s)[column].rows = cell, rows
		}
	}
	for len(*s) > 0 && (*s)[len(*s)-1].rows == 0 {
		*s = (*s)[:len(*s)-1]
	}
	row := Row{Element: tr, Cells: make([]*html.Node, len(*s))}
	for i := range *s {
		if span := &(*s)[i]; span.rows > 0 {
			row.Cells[i] = span.cell
			span.rows--
		}
	}
	return row, true
}

// spanOf reads the digits at the start of an attribute, as a browser does. Without any it gives 1.
func spanOf(cell *html.Node, name string) int {
	value, _ := dom.Wrap(cell).Attr(name)
	value = strings.TrimLeft(value, " \t\n+")
	n, err := strconv.Atoi(strings.TrimSuffix(value, strings.TrimLeft(value, "0123456789")))
	if errors.Is(err, strconv.ErrSyntax) {
		return 1
	}
	return n
}

func textOf(cell *html.Node) string {
	if cell == nil {
		return ""
	}
	return dom.Wrap(cell).Text()
}

// isBlank reports whether a row has neither text nor an image of its own.
func (r Row) isBlank() bool {
	for n := range r.Element.Descendants() {
		if n.DataAtom == atom.Img || n.Type == html.TextNode && strings.TrimSpace(n.Data) != "" {
			return false
		}
	}
	return true
}

// isHeading reports whether a row is one cell across all columns: a title, a note or "No results".
func (r Row) isHeading(width int) bool {
	return width > 1 && len(r.Cells) == width && r.Cells[0] == r.Cells[width-1]
}

// repeats reports whether a row has the same text as a header row, as long tables do.
func (r Row) repeats(header Row) bool {
	return slices.EqualFunc(r.Cells, header.Cells, func(a, b *html.Node) bool { return textOf(a) == textOf(b) })
}
