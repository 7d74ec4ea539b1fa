package labels

import (
	"strings"
	"unicode"

	"golang.org/x/net/html/atom"

	"github.com/trawl/trawl/internal/web/dom"
	"github.com/trawl/trawl/internal/web/htmltree"
)

// A siblingKind is the children of one element that are styled alike.
type siblingKind struct {
	parent *box
	kind   string
}

// A valueReader decides what belongs to each label.
type valueReader struct{ *reader }

// readValues gives a value to each label that has none from a table. The labels are in page order.
func (r valueReader) readValues() {
	// Where some siblings hold a label together with its value, a sibling like them that
	// holds only a label has an empty value.
	selfContained := map[siblingKind]bool{}
	forms := rowForms{}
	var open []int
	for i, l := range r.labels {
		r.meter.Check()
		if l.settled {
			continue
		}
		l.value = r.restOfLine(l, r.nextStart(i))
		if r.trim(l.value.extent).empty() || r.hostOf(l) != nil && !r.hostOf(l).isText() {
			open = append(open, i)
		}
		if value := r.trim(l.value.extent); !value.empty() {
			holder := r.around(extent{l.start, value.end})
			forms.addWhole(holder)
			selfContained[siblingKind{holder, "line"}] = true
			selfContained[siblingKind{holder.parent, "line"}] = selfContained[siblingKind{holder.parent, "line"}] || holder.isText()
			holder = outermost(holder)
			selfContained[siblingKind{holder.parent, holder.kind()}] = true
		} else {
			forms.addSplit(r.hostOf(l))
		}
	}
	for _, i := range open {
		r.meter.Check()
		l := r.labels[i]
		host := r.hostOf(l)
		switch {
		case host == nil || host.parent == nil:
		case l.guessed && r.followsItsValue(host):
			l.value = contentOf(host.parent.children[host.place-1])
		case host.next().is(atom.Ul, atom.Ol) && !host.next().ink.empty() && r.trim(l.value.extent).empty():
			l.value = contentOf(host.next())
		case !host.isText() && selfContained[siblingKind{host.parent, host.kind()}] && !r.isBeforeText(host), r.hasEmptySlot(host):
			l.value = r.emptyValue(host)
		case !r.trim(l.value.extent).empty(), forms.speakAgainst(host):
		case host.next().is(atom.Br):
			if !selfContained[siblingKind{host.parent, "line"}] {
				l.value = r.followingLines(host, r.nextStart(i))
			}
		default:
			if next := r.followingBlock(host); next != nil {
				l.value = contentOf(next)
			}
		}
	}
}

// restOfLine returns what follows a label on its line, in the element that the two share.
func (r valueReader) restOfLine(l *label, limit int) content {
	rest := extent{l.end, max(l.end, limit)}
	if i := strings.IndexByte(r.at(rest), '\n'); i >= 0 {
		rest.end = rest.start + i
	} else if limit < len(r.text) {
		rest.end = rest.start + len(strings.TrimRightFunc(r.at(rest), isSeparator))
	}
	last := r.textAt(l.end - 1)
	holder := outermost(r.around(l.extent))
	if ink := r.trim(rest); !ink.empty() {
		holder = r.around(extent{l.start, ink.start + 1})
	}
	if holder.parent != nil && (holder.isText() || holder.ink.end <= l.end) {
		holder = holder.parent
	}
	rest.end = min(rest.end, holder.end)
	return content{extent: rest, inside: holder, after: last}
}

func isSeparator(c rune) bool {
	return isSpace(c) || strings.ContainsRune(separators, c) || strings.ContainsRune("-–—(（[【", c)
}

// followsItsValue reports whether a label is in a row of counts, as in "578 Followers 12 Posts".
func (r valueReader) followsItsValue(host *box) bool {
	siblings := host.parent.children
	isCount := func(b *box) bool { return unicode.IsDigit(firstRune(r.at(b.ink))) && r.labelAt[b.ink.start] == nil }
	return host.place%2 == 1 && len(siblings)%2 == 0 && isCount(siblings[0]) && isCount(siblings[host.place-1])
}

func (r valueReader) isBeforeText(host *box) bool { return host.next() != nil && host.next().isText() }

// hasEmptySlot reports whether the element for a label's value is there, but has no text.
func (r valueReader) hasEmptySlot(host *box) bool {
	if n := len(host.children); n > 1 && isSlot(host.children[n-1]) && !r.isBeforeText(host) {
		return true
	}
	slot := host.next()
	return slot != nil && isSlot(slot) && !r.isBeforeText(slot)
}

func isSlot(b *box) bool {
	class := strings.ToLower(htmltree.Attr(b.node, "class"))
	isDecoration := strings.Contains(class, "ico") || strings.Contains(class, "clear") || strings.Contains(class, "sep") || strings.Contains(class, "spac")
	return b.ink.empty() && b.is(atom.Span, atom.Div, atom.P, atom.Em, atom.B, atom.Strong, atom.Font, atom.Li, atom.Ul) && !isDecoration
}

// emptyValue returns the empty element after a label, which may hold an image or a control.
func (r valueReader) emptyValue(host *box) content {
	if slot := host.next(); slot != nil && isSlot(slot) {
		return contentOf(slot)
	}
	return content{}
}

// followingLines returns the lines after a label and a <br>, up to an empty line, a block or a label.
func (r valueReader) followingLines(host *box, limit int) content {
	first := host.next().next()
	if first == nil {
		return content{}
	}
	lines := extent{first.start, first.start}
	for b := first; b != nil && b.end <= limit; b = b.next() {
		if b.is(atom.Br) && (b == first || b.next().is(atom.Br)) || !b.is(atom.Br) && dom.SeparatesWords(b.node) {
			break
		}
		lines.end = b.end
	}
	return content{extent: lines, inside: host.parent, after: first}
}

// followingBlock returns the sibling that holds the value of a label that ends its line, or nil.
func (r valueReader) followingBlock(host *box) *box {
	next := host.next()
	for next != nil && next.ink.empty() && !next.is(atom.Hr) {
		next = next.next()
	}
	if next == nil || next.ink.empty() || next.is(atom.H1, atom.H2, atom.Footer, atom.Nav) && host.parent.ink.start < host.ink.start {
		return nil
	}
	if r.labelAt[next.ink.start] != nil || isRowLike(next, host) {
		return nil
	}
	if next.kind() != host.kind() || len(host.parent.children) == 2 && !host.parent.is(atom.Body) {
		return next
	}
	// Siblings that look the same must be labels and values in turn.
	isLabel := func(place int) bool {
		return place >= 0 && place < len(host.parent.children) && r.labelAt[host.parent.children[place].ink.start] != nil
	}
	labelFollows := isLabel(host.place+2) || isLabel(host.place+3) && next.next().is(atom.Hr)
	pairPrecedes := isLabel(host.place-2) || isLabel(host.place-3) && host.parent.children[host.place-1].is(atom.Hr)
	if labelFollows || pairPrecedes {
		return next
	}
	return nil
}
