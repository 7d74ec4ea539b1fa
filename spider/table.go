package spider

import (
	"errors"
	"slices"

	"github.com/trawl/trawl/internal/web/dom"
	"github.com/trawl/trawl/internal/web/labels"
	"github.com/trawl/trawl/internal/web/table"
)

// A tableRow is a row of "as: table". JSONPath sees it as an object, and CSS and XPath as its <tr>.
type tableRow struct {
	table.Row
	*tableHeader
}

// A tableHeader finds a table's columns. An exact name comes before one that differs in a sort marker.
type tableHeader struct {
	columns, unmarked []string
	keys, looseKeys   []string // the columns as labels
}

func newTableHeader(columns []string) *tableHeader {
	h := &tableHeader{columns: columns}
	for _, name := range columns {
		h.unmarked = append(h.unmarked, labels.WithoutSortMarkers(name))
		h.keys = append(h.keys, labels.Key(name))
		h.looseKeys = append(h.looseKeys, labels.LooseKey(name))
	}
	return h
}

// named returns the column with a name, or -1.
func (h *tableHeader) named(name string) int {
	if i := slices.Index(h.columns, name); i >= 0 {
		return i
	}
	return slices.Index(h.unmarked, labels.WithoutSortMarkers(name))
}

// labelled returns the column with a label, or -1.
func (h *tableHeader) labelled(key, looseKey string) int {
	if i := slices.Index(h.keys, key); i >= 0 {
		return i
	}
	return slices.Index(h.looseKeys, looseKey)
}

// tableRows returns the rows of the table in a match.
func (p *page) tableRows(m match) ([]tableRow, error) {
	root, ok := p.tree(m)
	if !ok {
		return nil, table.ErrNone
	}
	t, err := table.Read(root, p.work)
	if errors.Is(err, table.ErrTooLarge) {
		p.limiter.enforce(err)
	}
	if err != nil {
		return nil, err
	}
	header := newTableHeader(t.Columns)
	rows := make([]tableRow, len(t.Rows))
	for i, row := range t.Rows {
		rows[i] = tableRow{row, header}
	}
	return rows, nil
}

// tableOf returns the table in a match as a list of objects.
func (p *page) tableOf(m match) ([]any, error) {
	rows, err := p.tableRows(m)
	list := make([]any, len(rows))
	for i, row := range rows {
		list[i] = row.object(p)
	}
	return list, err
}

// object returns the text of each cell, by column.
func (r *tableRow) object(p *page) record {
	p.work.Check()
	object := make(record, len(r.columns))
	for i, name := range r.columns {
		object[i].name = name
		r.yieldCell(i, func(cell match) bool {
			object[i].value = cell.node.Text()
			return true
		})
		p.limiter.addValue(object[i].value)
	}
	return object
}

// yieldCell yields the cell of a column, if the row has one.
func (r *tableRow) yieldCell(column int, yield func(match) bool) {
	if column >= 0 && column < len(r.Cells) && r.Cells[column] != nil {
		yield(match{node: dom.Wrap(r.Cells[column]), isCell: true})
	}
}

// yieldColumn yields a cell by its column's name. It yields the element and not only its text,
// so that a link or a crossed-out price in it is read as anywhere else.
func (r *tableRow) yieldColumn(name string, yield func(match) bool) {
	r.yieldCell(r.named(name), yield)
}
