package startlist

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
)

// A Row is a row of a table, with its URL cell as it was written.
type Row struct {
	Line int
	URL  string
	// Names and Cells are the other columns, in order.
	Names, Cells []string
}

// Rows yields the rows of a table that has a header and a URL column. Unlike [Read], it
// stops at a row that it cannot understand.
func Rows(r io.Reader) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		lines := newLines(r)
		t, err := layoutOf(lines.peek(headLines))
		if err == nil && lines.err == nil && t.names == nil {
			err = errors.New(`its first line must name the columns: "url", and one for each field`)
		}
		for err == nil {
			l, ok := lines.next()
			if !ok {
				err = lines.err
				break
			}
			if l.number <= t.headerLine || isComment(l) && !t.hasURL(l.text) || isRule(l) {
				continue
			}
			var row Row
			row, err = t.namedRow(l, lines)
			if err == nil && row.Line > 0 && !yield(row, nil) {
				return
			}
		}
		if err != nil {
			yield(Row{}, err)
		}
	}
}

// CheckURL says why a cell is not a URL, as a stray word is not. Its error is nil if it is one.
func CheckURL(cell string) error {
	_, err := readURL(cell)
	return err
}

// namedRow reads the row that starts at l. An empty row, or the header again, is the zero Row.
func (t layout) namedRow(l line, lines *lines) (Row, error) {
	cells, err := t.cells(l, lines)
	for len(cells) > 0 && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	if err != nil || len(cells) == 0 {
		return Row{}, err
	}
	if len(cells) > len(t.names) {
		return Row{}, fmt.Errorf("line %d: it has %d cells, the header %d; put quotes round a cell that holds a %q", l.number, len(cells), len(t.names), t.separator)
	}
	cells = slices.Concat(cells, make([]string, len(t.names)-len(cells)))
	if t.isHeading(cells[t.column]) {
		return Row{}, nil
	}
	url := unwrap(cells[t.column])
	return Row{l.number, url, slices.Delete(slices.Clone(t.names), t.column, t.column+1), slices.Delete(cells, t.column, t.column+1)}, nil
}
