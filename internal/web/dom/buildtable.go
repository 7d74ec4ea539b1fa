package dom

import (
	"strings"

	"golang.org/x/net/html/atom"
)

// This file has the builder's rules for tables. A browser moves what stands between
// a table's cells to before the table; the builder declines such a page.

const strayInTable = "content between a table's cells"

func (b *builder) startInTable(t *tag) {
	m := b.current().mode
	switch {
	case t.kind == tablePart:
		b.startTablePart(t)
	case m == inCell || m == inCaption:
		b.startInBody(t)
	case m == inColumnGroup && t.atom != atom.Template:
		b.pop()
		b.startInTable(t)
	case t.atom == atom.Table:
		if i := b.inTable(atom.Table); i >= 0 {
			b.close(i)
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
		b.pop()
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
	for m := b.current().mode; m != parent; m = b.current().mode {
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
			for b.current().mode == m {
				b.pop()
			}
			b.clearFormatting()
		default:
			b.pop()
		}
	}
	if b.insert(t).mode = own; own == inCell || own == inCaption {
		b.markFormatting()
	} else if t.atom == atom.Col {
		b.pop()
	}
}

// inTable returns the depth of the innermost table, or of its open part of a name, or -1.
func (b *builder) inTable(name atom.Atom) int {
	for i := len(b.open) - 1; i > 0; i-- {
		if at := b.open[i].atom; at == name {
			return i
		} else if at == atom.Table {
			break
		}
	}
	return -1
}

func (b *builder) endInTable(t *tag) {
	m := b.current().mode
	if m == inColumnGroup && t.atom != atom.Col && t.atom != atom.Template {
		b.pop()
	}
	switch inContent := m == inCell || m == inCaption; {
	case t.kind == tablePart || t.atom == atom.Table:
		i := b.inTable(t.atom)
		if b.close(i); i >= 0 && inContent {
			b.clearFormatting()
		}
	case !inContent && (t.atom == atom.P || t.atom == atom.Br): // each would insert an element
		b.decline(strayInTable)
	default:
		b.endInBody(t)
	}
}
