// Package labels finds the values that a page prints beside labels: "Age: 28", <dt> and <dd>,
// the cells of a table, and two elements side by side.
//
// It works in three steps. It lays the page out as lines of text (layout.go), finds all labels
// in them (colon.go, element.go, table.go), and then gives each label its value (value.go).
// So a value never runs into the next label, and an empty value stays empty.
package labels

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/trawl/trawl/internal/lib/plaintext"
	"github.com/trawl/trawl/internal/limits/work"
	"github.com/trawl/trawl/internal/web/dom"
)

const (
	maxLabelBytes = 120
	maxLabelWords = 8
	colons        = ":：︰∶﹕"
	// decoration may stand around a label, and is no part of it.
	decoration = colons + "*•·・【】[]■□●○◆◇★☆▶►>|-–—"
)

// Known is a set of labels that the caller expects. They settle what the page leaves open:
// where "Color: Dark Red Shoe Size: 9" splits, and whether <span>Age</span> is a label.
type Known map[string]bool

// Add adds a label, and reports whether anything is left of it without colons and bullets.
func (k Known) Add(label string) bool {
	key := Key(label)
	if key != "" {
		k[key], k[LooseKey(label)] = true, true
	}
	return key != ""
}

// A Pair is a label with its value, which may be empty.
type Pair struct {
	Label string // without its colon and padding

	layout *layout
	label  label
}

// Value returns the element that is the value, such as a <dd>. If no element is, it returns
// a document with a copy of the value's markup.
func (p Pair) Value() dom.Node { return dom.Wrap(p.layout.extract(p.label.value)) }

// IsCertain reports whether the label has a colon, or is in a table or a <dl>.
func (p Pair) IsCertain() bool { return !p.label.guessed }

// Pairs are the labels in an element, in page order.
type Pairs []Pair

// Read finds all pairs in a node. known and meter may be nil.
func Read(root dom.Node, known Known, meter *work.Meter) Pairs {
	r := &reader{layout: newLayout(root.Unwrap(), meter), known: known, meter: meter, labelAt: map[int]*label{}}
	for key := range known {
		r.longestKnown = max(r.longestKnown, utf8.RuneCountInString(norm.NFD.String(key)))
	}
	cellReader{r}.readCells()
	colonReader{r}.readColons()
	elementReader{r}.readElements()
	lookAlikeReader{r}.readLookAlikes()
	slices.SortFunc(r.labels, func(a, b *label) int { return cmp.Compare(a.start, b.start) })
	valueReader{r}.readValues()
	var pairs Pairs
	for i, l := range r.labels {
		if name := nameOf(r.text[l.start:l.end]); name != "" && !r.isFormLabel(l) && !r.isPartOfValue(i) {
			l.key, l.looseKey = Key(name), LooseKey(name)
			pairs = append(pairs, Pair{Label: name, layout: r.layout, label: *l})
		}
	}
	return pairs
}

// Find returns the pairs with a label, ignoring letter case, width, white space and a colon.
// Labels that have a colon or are in a table or a <dl> hide those that do not.
// If there is none, it ignores sort markers too.
func (all Pairs) Find(label string) Pairs {
	key := Key(label)
	if found := all.matching(func(p Pair) bool { return p.label.key == key }); found != nil {
		return found
	}
	key = LooseKey(label)
	return all.matching(func(p Pair) bool { return p.label.looseKey == key })
}

func (all Pairs) matching(matches func(Pair) bool) Pairs {
	var certain, probable Pairs
	for _, p := range all {
		switch {
		case !matches(p):
		case p.label.guessed:
			probable = append(probable, p)
		default:
			certain = append(certain, p)
		}
	}
	if certain != nil {
		return certain
	}
	return probable
}

// A label is a range of the layout's text, with its colon if it has one.
type label struct {
	extent
	key, looseKey string

	marked  bool // it is an element of its own
	guessed bool // neither a colon nor a table or a <dl> says that it is a label
	settled bool // its value is known from a table or a <dl>
	value   content
}

// A reader has a layout and the labels that are found in it. Each step has a type that extends it.
type reader struct {
	*layout
	known   Known
	meter   *work.Meter
	labels  []*label
	labelAt map[int]*label // by start

	longestKnown int // in characters
}

func (r *reader) add(l label) {
	r.labels = append(r.labels, &l)
	r.labelAt[l.start] = &l
}

func (r *reader) isKnown(e extent) bool {
	if len(r.known) == 0 || e.end-e.start > 2*maxLabelBytes {
		return false
	}
	key := Key(r.text[e.start:e.end])
	// A marker before a label may be the value of the label before it.
	return r.known[key] || isSortMarker(lastRune(key)) && r.known[LooseKey(key)]
}

// nextStart returns where the label after a label starts, or else the end of the text.
func (r *reader) nextStart(i int) int {
	if i+1 < len(r.labels) {
		return r.labels[i+1].start
	}
	return len(r.text)
}

// hostOf returns the largest element or text node that holds a label and nothing else, or nil.
func (r *reader) hostOf(l *label) *box {
	b := r.around(l.extent)
	if b.ink == l.extent {
		return outermost(b)
	}
	if last := r.textAt(l.end - 1); last.ink.end == l.end && last.ink.start > l.start { // "<b>Age</b>:"
		return last
	}
	return nil
}

// isFormLabel reports whether a label belongs to a form's control, and not to a value.
func (r *reader) isFormLabel(l *label) bool {
	return r.trim(l.value.extent).empty() && r.hasControl(extent{l.end, max(l.end, l.value.end)})
}

// isPartOfValue reports whether a label is only the text before a colon in another label's
// cell, as in <th>Title</th><td>Alien: Covenant</td>.
func (r *reader) isPartOfValue(i int) bool {
	l := r.labels[i]
	if i == 0 || l.marked || r.isKnown(l.extent) {
		return false
	}
	outer := r.labels[i-1]
	return outer.settled && outer.value.start <= l.start && l.end <= outer.value.end && r.nextStart(i) >= outer.value.end
}

func nameOf(text string) string {
	words := strings.Fields(strings.TrimFunc(text, isDecoration))
	var name strings.Builder
	for i, word := range words {
		if i > 0 && (!isCJK(lastRune(words[i-1])) || !isCJK(firstRune(word))) {
			name.WriteByte(' ')
		}
		name.WriteString(word)
	}
	return name.String()
}

// Key returns the form in which two labels are equal if they are the same label.
func Key(text string) string {
	return strings.ToLower(strings.Join(strings.Fields(norm.NFKC.String(strings.TrimFunc(text, isDecoration))), ""))
}

// looksLikeLabel reports whether text is a few words, and not a sentence or a number.
func looksLikeLabel(text string) bool {
	if len(text) > 4*maxLabelBytes {
		return false
	}
	name := nameOf(text)
	return len(name) <= maxLabelBytes && strings.Count(name, " ") < maxLabelWords &&
		strings.ContainsFunc(name, unicode.IsLetter) && !strings.ContainsAny(name, "。！!"+colons)
}

func isDecoration(c rune) bool { return isSpace(c) || strings.ContainsRune(decoration, c) }

func isColon(c rune) bool { return strings.ContainsRune(colons, c) }

func isSpace(c rune) bool {
	return unicode.IsSpace(c) || c == '\u200b' || c == '\u200e' || c == '\u200f' || c == '\ufeff'
}

// isCJK includes the long vowel mark, which ends many Japanese labels but has no script of its own.
func isCJK(c rune) bool { return c == 'ー' || plaintext.IsCJK(c) }

func firstRune(text string) rune {
	c, _ := utf8.DecodeRuneInString(text)
	return c
}

func lastRune(text string) rune {
	c, _ := utf8.DecodeLastRuneInString(text)
	return c
}
