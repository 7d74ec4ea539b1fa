package labels

import (
	"slices"
	"strings"
	"unicode"

	"golang.org/x/net/html/atom"

	"github.com/trawl/trawl/internal/web/htmltree"
)

// A cellReader reads tables and description lists.
type cellReader struct{ *reader }

// readCells finds the labels in tables and description lists, with their values.
func (r cellReader) readCells() {
	taken := map[*box]bool{} // rows that hold the values of the row above
	for _, b := range r.boxes {
		r.meter.Check()
		switch {
		case b.is(atom.Dt):
			r.readTerm(b)
		case b.is(atom.Tr) && !taken[b]:
			taken[r.readRow(b)] = true
		}
	}
}

// readTerm gives a <dt> all the <dd> that follow it.
func (r cellReader) readTerm(term *box) {
	if !r.mayBeLabel(term) {
		return
	}
	var value content
	next := term.next()
	for next != nil && next.ink.empty() && !next.is(atom.Dt, atom.Dd) {
		next = next.next()
	}
	for dd := next; dd.is(atom.Dd); dd = dd.next() {
		if value.after == nil {
			value = content{extent: dd.extent, element: dd, inside: dd.parent, after: dd}
		} else {
			value.end, value.element = dd.end, nil
		}
	}
	if value.after != nil || next == nil || next.is(atom.Dt) {
		r.addCell(term, value)
	}
}

func (r cellReader) addCell(cell *box, value content) {
	r.add(label{extent: cell.ink, marked: true, settled: true, value: value})
}

// mayBeLabel reports whether a cell is short, and does not hold a pair of its own.
func (r cellReader) mayBeLabel(cell *box) bool {
	if cell.ink.empty() || cell.ink.end-cell.ink.start > 4*maxLabelBytes || r.labelAt[cell.ink.start] != nil {
		return false
	}
	return !strings.ContainsAny(nameOf(r.at(cell.ink)), colons) && !r.hasTable(cell)
}

// hasTable reports whether a cell's text begins in a table or a list inside it.
func (r cellReader) hasTable(cell *box) bool {
	for b := r.textAt(cell.ink.start); b != cell; b = b.parent {
		if b.is(atom.Table, atom.Dl) {
			return true
		}
	}
	return false
}

func (r cellReader) endsInColon(b *box) bool {
	return !b.ink.empty() && isColon(lastRune(r.at(b.ink))) && looksLikeLabel(r.at(b.ink))
}

// cellsOf returns a row's cells, but for those that only hold a colon, a gap or a photo beside the rows.
func (r cellReader) cellsOf(row *box) (cells []*box) {
	for _, cell := range row.children {
		text := r.at(cell.ink)
		width := htmltree.Attr(cell.node, "width")
		isNarrow := len(width) == 1 || len(width) == 2 && width <= "20"
		isPhoto := cell.place == 0 && cell.is(atom.Td) && htmltree.Attr(cell.node, "rowspan") != "" && len(cell.children) > 0
		isGap := text == "" && (isNarrow || isPhoto)
		if cell.is(atom.Td, atom.Th) && !isGap && (len(text) > 3 || !isColon(firstRune(text))) {
			cells = append(cells, cell)
		}
	}
	return cells
}

// readRow reads a row. If its values are in the next row, it returns that row.
func (r cellReader) readRow(row *box) *box {
	cells := r.cellsOf(row)
	if below := nextRow(row); below != nil && r.isHeader(row, cells, r.cellsOf(below)) {
		return r.readHeader(cells, below)
	}
	for i := 0; i+1 < len(cells); i++ {
		cell, next := cells[i], cells[i+1]
		declared := cell.is(atom.Th) || r.endsInColon(cell) || r.isKnown(cell.ink)
		byPlace := (len(cells) == 2 || len(cells)%2 == 0 && i%2 == 0 && !hasColumnHeaders(row)) && looksLikeLabel(r.at(cell.ink))
		switch {
		case !declared && !byPlace, !r.mayBeLabel(cell):
		case r.endsInColon(next), next.is(atom.Th) && i+2 < len(cells), len(cells)%2 == 1 && r.isKnown(next.ink),
			len(cells) == 3 && i == 0 && r.isKnown(cell.ink) && isCommonLabel(r.at(next.ink)):
			if declared && htmltree.Attr(cell.node, "rowspan") == "" {
				r.addCell(cell, content{})
			}
		case !cell.is(atom.Th) && r.holdsPair(next) && (r.holdsPair(cells[0]) || i > 0 || slices.ContainsFunc(cells[2:], r.holdsPair)):
			r.addCell(cell, content{})
		default:
			r.addCell(cell, contentOf(next))
			i++
		}
	}
	return nil
}

// readHeader gives each header the cell below it, and returns that row. If the rows below
// are pairs themselves, as under "Feature | Value", it returns nil.
func (r cellReader) readHeader(cells []*box, below *box) *box {
	values := r.cellsOf(below)
	if len(values) != len(cells) {
		return nil
	}
	next := nextRow(below)
	arePairs := r.isKnown(values[0].ink) || len(cells) == 2 && next != nil && !every(r.cellsOf(next), r.isBold)
	for i, cell := range cells {
		if r.mayBeLabel(cell) && (!arePairs || r.isKnown(cell.ink)) {
			r.addCell(cell, contentOf(values[i]))
		}
	}
	if arePairs {
		return nil
	}
	return below
}

func (r cellReader) isBold(cell *box) bool {
	return cell.is(atom.Th) || cell.ink.empty() || r.textAt(cell.ink.start).parent.is(atom.B, atom.Strong)
}

// holdsPair reports whether a cell begins with a label and a colon.
func (r cellReader) holdsPair(cell *box) bool {
	text := r.at(extent{cell.ink.start, min(cell.ink.end, cell.ink.start+maxLabelBytes)})
	i := strings.IndexFunc(text, isColon)
	return i > 0 && looksLikeLabel(text[:i]) && !unicode.IsDigit(lastRune(text[:i])) && !strings.HasPrefix(text[i:], "://")
}

// isHeader reports whether a row's cells are labels for the cells below them.
func (r cellReader) isHeader(row *box, cells, below []*box) bool {
	if len(cells) == 0 || len(below) == 0 {
		return false
	}
	switch {
	case row.parent.is(atom.Thead), every(cells, r.endsInColon) && !r.endsInColon(below[0]) && !r.holdsPair(below[0]):
		return true
	case every(cells, r.isBold) && !every(below, r.isBold):
		return cells[0].is(atom.Th) && len(cells) > 2 || !r.isBold(below[0]) && !r.endsInColon(below[0]) && !r.holdsPair(below[0])
	case row.place > 0 || len(cells) < 2 || slices.ContainsFunc(below, func(cell *box) bool { return r.isKnown(cell.ink) }):
		return false
	}
	// A first row without markup is a header if it cannot be labels and values in turn.
	isWord := func(cell *box) bool {
		text := r.at(cell.ink)
		return looksLikeLabel(text) && !strings.ContainsAny(text, "0123456789"+colons)
	}
	return every(cells, isWord) && (len(cells)%2 == 1 || r.isKnown(cells[1].ink) || !looksLikeLabel(r.at(below[0].ink)))
}

func every(cells []*box, is func(*box) bool) bool {
	return !slices.ContainsFunc(cells, func(cell *box) bool { return !is(cell) })
}

// nextRow returns the row after a row, which may be in the next section, or nil.
func nextRow(row *box) *box {
	next := row.next()
	if next == nil && row.parent.is(atom.Thead) {
		if body := row.parent.next(); body != nil && len(body.children) > 0 {
			next = body.children[0]
		}
	}
	if !next.is(atom.Tr) {
		return nil
	}
	return next
}

// hasColumnHeaders reports whether a row is a record in a table whose first row names the columns.
func hasColumnHeaders(row *box) bool {
	if row.parent == nil {
		return false
	}
	first := row.parent.children[0]
	return row.parent.place > 0 && row.parent.parent.children[row.parent.place-1].is(atom.Thead) ||
		len(first.children) > 2 && first.children[0].is(atom.Th) && first.children[1].is(atom.Th)
}
