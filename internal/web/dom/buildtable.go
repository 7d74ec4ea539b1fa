package dom

import (
	"strings"

	"golang.org/x/net/html/atom"
)

// This file has the builder's rules for tables. A browser moves what stands between
// a table's cells to before the table; the builder declines such a page.

const strayInTable = "content between a table's cells"

func (b *builder) startInTable(t *tag) {
	m := b.open.current().mode
	switch {
	case t.kind == tablePart:
		b.startTablePart(t)
	case m == inCell || m == inCaption:
		b.startInBody(t)
	case m == inColumnGroup && t.atom != atom.Template:
		b.open.pop()
		b.startInTable(t)
	case t.atom == atom.Table:
		if i := b.open.inTable(atom.Table); i >= 0 {
			b.open.close(i)
			b.start(t)
		}
	case t.atom == atom.Script || t.atom == atom.Style || t.atom == atom.Template:
		b.insertMetadata(t)
	case t.atom == atom.Input && b.isHidden(t):
		b.insertVoid(t)
	case t.atom != atom.Form:
		b.decline(strayInTable)
	case b.form == 0 && b.templates == 0:
		b.form = b.insert(t).node
		b.open.pop()
	}
}

func (b *builder) isHidden(input *tag) bool {
	value, _ := findAttr(b.tree.text(input.span), len(input.name), "type")
	return strings.EqualFold(string(decodedValue(value)), "hidden")
}

// startTablePart closes or implies parts until the new one has the parent it needs.
func (b *builder) startTablePart(t *tag) {
	parent, own := inTable, inTableBody
	switch t.atom {
	case atom.Td, atom.Th:
		parent, own = inRow, inCell
	case atom.Tr:
		parent, own = inTableBody, inRow
	case atom.Col:
		parent = inColumnGroup
	case atom.Colgroup:
		own = inColumnGroup
	case atom.Caption:
		own = inCaption
	}
	for m := b.open.current().mode; m != parent; m = b.open.current().mode {
		switch {
		case m == inCaption && t.atom == atom.Th: // html.Parse departs from the standard
			b.decline(strayInTable)
			return
		case m == inTable && parent == inColumnGroup:
			b.imply("colgroup").mode = inColumnGroup
		case m == inTable:
			b.imply("tbody").mode = inTableBody
		case m == inTableBody && parent == inRow:
			b.imply("tr").mode = inRow
		case m == inCell || m == inCaption:
			for b.open.current().mode == m {
				b.open.pop()
			}
			b.formatting.clearToMarker()
		default:
			b.open.pop()
		}
	}
	if b.insert(t).mode = own; own == inCell || own == inCaption {
		b.formatting.mark()
	} else if t.atom == atom.Col {
		b.open.pop()
	}
}

func (b *builder) endInTable(t *tag) {
	m := b.open.current().mode
	if m == inColumnGroup && t.atom != atom.Col && t.atom != atom.Template {
		b.open.pop()
	}
	switch inContent := m == inCell || m == inCaption; {
	case t.kind == tablePart || t.atom == atom.Table:
		i := b.open.inTable(t.atom)
		if b.open.close(i); i >= 0 && inContent {
			b.formatting.clearToMarker()
		}
	case !inContent && (t.atom == atom.P || t.atom == atom.Br): // each would insert an element
		b.decline(strayInTable)
	default:
		b.endInBody(t)
	}
}
