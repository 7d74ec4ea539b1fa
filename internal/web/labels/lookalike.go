package labels

import (
	"strings"
	"unicode"

	"golang.org/x/net/html/atom"

	"github.com/trawl/trawl/internal/web/htmltree"
)

// A lookAlikeReader finds labels by comparing siblings.
type lookAlikeReader struct{ *reader }

// readLookAlikes finds the labels that are styled like a sibling that is one. Otherwise the
// label before them would take them as its value.
func (r lookAlikeReader) readLookAlikes() {
	holdsLabel := map[*box]bool{}
	var hosts []*box
	for _, l := range r.labels {
		for b := r.textAt(l.start); b != nil && !holdsLabel[b]; b = b.parent {
			holdsLabel[b] = true
		}
		if host := r.hostOf(l); l.guessed && host != nil && host.parent != nil && !host.isText() {
			hosts = append(hosts, host)
		}
	}
	seen := map[siblingKind]bool{}
	for _, host := range hosts {
		siblings := siblingKind{host.parent, host.kind()}
		if seen[siblings] {
			continue
		}
		seen[siblings] = true
		for _, b := range r.styledAsLabels(siblings) {
			if !holdsLabel[b] && looksLikeLabel(r.at(b.ink)) {
				r.add(label{extent: b.ink, marked: true, guessed: true})
			}
		}
	}
}

// styledAsLabels returns the siblings of a kind, if that kind is for labels alone: two of them
// stand before values of one other kind, or one does and both kinds have a class. If not, it
// returns those that are usual labels with a value, as "Age" is in "Phone", "Age", "28".
func (r lookAlikeReader) styledAsLabels(siblings siblingKind) []*box {
	var alike, usual []*box
	var forLabels bool
	values := map[string]int{}
	for _, b := range siblings.parent.children {
		r.meter.Check()
		if b.kind() != siblings.kind {
			continue
		}
		alike = append(alike, b)
		value := b.next()
		if value.is(atom.Br) {
			value = value.next()
		}
		if value == nil || !r.hasWord(value) {
			continue
		}
		if isCommonLabel(r.at(b.ink)) && !isCommonLabel(r.at(value.ink)) && !r.isKnown(value.ink) && r.labelAt[value.ink.start] == nil {
			usual = append(usual, b)
		}
		if value.kind() == siblings.kind {
			continue
		}
		values[value.kind()]++
		haveClasses := htmltree.Attr(b.node, "class") != "" && htmltree.Attr(value.node, "class") != "" && b.node.Data == value.node.Data
		forLabels = forLabels || haveClasses || values[value.kind()] > 1
	}
	if !forLabels {
		return usual
	}
	return alike
}

func (r lookAlikeReader) hasWord(b *box) bool {
	return strings.ContainsFunc(r.at(b.ink), func(c rune) bool { return unicode.IsLetter(c) || unicode.IsDigit(c) })
}

// isRowLike reports whether a sibling is built like a label's row, but has a value too.
func isRowLike(row, host *box) bool {
	if row.kind() != host.kind() || len(host.children) != 1 || len(row.children) < 2 {
		return false
	}
	return !host.children[0].isText() && row.children[0].kind() == host.children[0].kind()
}
