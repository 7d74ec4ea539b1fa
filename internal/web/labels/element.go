package labels

import (
	"regexp"
	"strings"

	"golang.org/x/net/html/atom"

	"github.com/trawl/trawl/internal/web/htmltree"
)

var labelClass = regexp.MustCompile(`(?i)label|(?:^|[^a-z])(?:key|term|dt|th|k)(?:$|[^a-z])`)

// An elementReader finds the labels that only their markup shows.
type elementReader struct{ *reader }

// readElements finds the labels that have no colon and are in no table.
func (r elementReader) readElements() {
	inLabel := make([]bool, len(r.boxes)) // text nodes that hold a part of a label
	for _, l := range r.labels {
		for _, b := range r.boxes[r.textAt(l.start).index : r.textAt(l.end-1).index+1] {
			inLabel[b.index] = true
		}
	}
	var end int // of the last label
	for _, text := range r.texts {
		r.meter.Check()
		if inLabel[text.index] || text.start < end {
			continue
		}
		if e, ok := r.labelFrom(text); ok && !r.holdsLabel(e, inLabel) {
			r.add(label{extent: e, marked: true, guessed: true})
			end = e.end
		}
	}
}

func (r elementReader) holdsLabel(e extent, inLabel []bool) bool {
	return inLabel[r.textAt(e.end-1).index]
}

// labelFrom returns the label that begins with a text node, if there is one.
func (r elementReader) labelFrom(text *box) (extent, bool) {
	for b := text; b != nil && b.ink.start == text.ink.start && b.ink.end-b.ink.start <= maxLabelBytes; b = b.parent {
		if b.is(atom.A, atom.Button, atom.Option, atom.Dd, atom.Td, atom.Th) {
			break
		}
		if b != outermost(b) || b.parent == nil {
			continue
		}
		if r.isKnown(b.ink) && (!b.isText() || b.place == 0) || r.isStyledAsLabel(b) {
			return b.ink, true
		}
	}
	return r.knownPrefix(text)
}

// knownPrefix finds a known label at the start of "年龄 28岁" or "【年龄】28岁".
func (r elementReader) knownPrefix(text *box) (extent, bool) {
	line := r.at(text.ink)
	i := strings.IndexFunc(line, func(c rune) bool { return isSpace(c) || c == '】' })
	if i <= 0 || !isCJK(lastRune(line[:i])) || text.parent.is(atom.A) {
		return extent{}, false
	}
	e := extent{text.ink.start, text.ink.start + i}
	if strings.HasPrefix(line[i:], "】") {
		e.end += len("】")
	}
	return e, e.end < text.ink.end && r.isKnown(e)
}

// isStyledAsLabel reports whether an element is a label by its tag or its class, or by being
// the first of two parts in each of several rows.
func (r elementReader) isStyledAsLabel(b *box) bool {
	if b.isText() || !looksLikeLabel(r.at(b.ink)) {
		return false
	}
	if b.is(atom.Label) || labelClass.MatchString(htmltree.Attr(b.node, "class")) {
		return b.next() != nil
	}
	row := b.parent
	if firstOfTwo(row) != b || row.parent == nil {
		return false
	}
	siblings := row.parent.children
	for _, other := range siblings[max(0, row.place-1):min(len(siblings), row.place+2)] {
		if first := firstOfTwo(other); other != row && first != nil && first.kind() == b.kind() && r.at(first.ink) != r.at(b.ink) {
			return true
		}
	}
	return false
}

// firstOfTwo returns the first child of an element that has two, not counting icons before them.
func firstOfTwo(row *box) *box {
	children := row.children
	if len(children) == 3 && children[0].ink.empty() {
		children = children[1:]
	}
	if len(children) != 2 {
		return nil
	}
	return children[0]
}
