package layout

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"unicode"
)

// A direction is the way in which a line is read.
type direction uint8

const (
	rightwards direction = iota
	leftwards            // Arabic and Hebrew
	downwards            // vertical Chinese and Japanese, or a turned page
	upwards              // a turned page
)

// A line is a run of characters on one baseline.
type line struct {
	text      string
	direction direction
	box       Box
	size      float64 // of most of its characters
	firstWord float64 // how long its first word is
	room      float64 // how much more would have fitted at its end
	page      int
	inMargin  bool // it stands apart at the top or the bottom of its page
}

// extent returns where a box starts and ends along a direction.
func (d direction) extent(b Box) (start, end float64) {
	switch d {
	case leftwards:
		return -b.Right, -b.Left
	case downwards:
		return -b.Top, -b.Bottom
	case upwards:
		return b.Bottom, b.Top
	default:
		return b.Left, b.Right
	}
}

// across returns the position of a box's middle, which grows from each line to the next.
func (d direction) across(b Box) float64 {
	switch d {
	case downwards:
		return -(b.Left + b.Right) / 2
	case upwards:
		return (b.Left + b.Right) / 2
	default:
		return -(b.Bottom + b.Top) / 2
	}
}

func (d direction) middle(b Box) float64 {
	start, end := d.extent(b)
	return (start + end) / 2
}

func (l *line) extent() (start, end float64) { return l.direction.extent(l.box) }

func (l *line) across() float64 { return l.direction.across(l.box) }

// overlaps reports whether two lines may be in one column.
func (l *line) overlaps(other *line) bool {
	start, end := l.extent()
	otherStart, otherEnd := other.extent()
	return l.direction == other.direction && start < otherEnd && otherStart < end
}

func findLines(chars []Char) (lines []line) {
	for len(chars) > 0 {
		d := directionAt(chars)
		n := 1
		for n < len(chars) && d.continues(chars[0], chars[n-1], chars[n]) {
			n++
		}
		lines = append(lines, newLine(chars[:n], d))
		chars = chars[n:]
	}
	return lines
}

// directionAt returns the direction of the line that starts with the first character.
func directionAt(chars []Char) direction {
	first := chars[0]
	// The letters of a ligature share one box.
	i := slices.IndexFunc(chars[:min(len(chars), 5)], func(c Char) bool { return c.Box != first.Box })
	if i < 0 {
		return rightwards
	}
	right := rightwards.middle(chars[i].Box) - rightwards.middle(first.Box)
	up := upwards.middle(chars[i].Box) - upwards.middle(first.Box)
	isStacked := math.Abs(right) < 0.35*first.Size && math.Abs(up) > math.Abs(right) && math.Abs(up) < 1.3*first.Size
	switch {
	case isStacked && up < 0:
		return downwards
	case isStacked:
		return upwards
	case unicode.In(first.Rune, unicode.Arabic, unicode.Hebrew):
		return leftwards
	}
	return rightwards
}

// continues reports whether next is on the line that so far runs from first to last.
func (d direction) continues(first, last, next Char) bool {
	size := max(last.Size, next.Size)
	isLevel := math.Abs(d.across(next.Box)-d.across(last.Box)) < 0.7*size
	return isLevel && (d == leftwards || d.middle(next.Box) > d.middle(first.Box)-2*size)
}

func newLine(chars []Char, d direction) line {
	d.sortBrackets(chars)
	gaps := measureGaps(chars, d)
	l := line{direction: d, box: chars[0].Box}
	sizes := map[float64]int{}
	var text strings.Builder
	for i, c := range chars {
		hasSpace := i > 0 && gaps.isSpace(chars[i-1], c)
		if hasSpace {
			text.WriteByte(' ')
		}
		if i > 0 && l.firstWord == 0 && (hasSpace || isUnspaced(c.Rune)) {
			start, end := l.extent()
			l.firstWord = end - start
		}
		text.WriteString(normalize(c.Rune))
		sizes[roundTo(c.Size, 0.5)]++
		l.box = Box{min(l.box.Left, c.Box.Left), min(l.box.Bottom, c.Box.Bottom), max(l.box.Right, c.Box.Right), max(l.box.Top, c.Box.Top)}
	}
	start, end := l.extent()
	l.firstWord = cmp.Or(l.firstWord, end-start)
	l.text, l.size = text.String(), max(commonest(sizes), 0.5)
	return l
}

// sortBrackets moves each wide opening bracket after the characters that are drawn in its empty
// first half. PDFium sorts by where the boxes start, and so gives "「(" for "(「".
func (d direction) sortBrackets(chars []Char) {
	for i := 1; i < len(chars); i++ {
		bracket, next := &chars[i-1], &chars[i]
		if !isUnspaced(bracket.Rune) || !unicode.Is(unicode.Ps, bracket.Rune) || isUnspaced(next.Rune) {
			continue
		}
		start, _ := d.extent(bracket.Box)
		if middle := d.middle(next.Box); start < middle && middle < d.middle(bracket.Box) {
			*bracket, *next = *next, *bracket
			bracket.Gap, next.Gap = next.Gap, NoGap
		}
	}
}

// withoutRuby removes the small kana that give the readings of Japanese characters.
func withoutRuby(chars []Char) []Char {
	sizes := map[float64]int{}
	for _, c := range chars {
		if unicode.Is(unicode.Han, c.Rune) {
			sizes[roundTo(c.Size, 0.5)]++
		}
	}
	limit := 0.6 * commonest(sizes)
	isRuby := func(c Char) bool { return c.Size < limit && isKana(c.Rune) }
	// Small print has Han characters among its kana.
	for size := range sizes {
		if size < limit {
			return chars
		}
	}
	return slices.DeleteFunc(chars, isRuby)
}

// sortColumns puts vertical lines that stand side by side in order, from right to left.
// PDFium sorts those that start at one height from left to right.
func sortColumns(lines []line) {
	for len(lines) > 0 {
		n := 1
		for n < len(lines) && lines[0].direction == downwards && lines[n].overlaps(&lines[0]) {
			n++
		}
		slices.SortStableFunc(lines[:n], func(a, b line) int { return cmp.Compare(a.across(), b.across()) })
		lines = lines[n:]
	}
}

// roomAfter returns the distance from the end of a line to the end of its column, which is
// as far as the lines near it reach. Lines that reach into the next column do not count.
func roomAfter(lines []line, index int) float64 {
	const near = 6
	l := &lines[index]
	_, end := l.extent()
	edge, limit := end, nextColumn(lines, index)
	for _, other := range lines[max(0, index-near):min(len(lines), index+near+1)] {
		_, otherEnd := other.extent()
		isNear := math.Abs(other.across()-l.across()) < 2*near*l.size
		if isNear && l.overlaps(&other) && other.size == l.size && otherEnd < limit {
			edge = max(edge, otherEnd)
		}
	}
	if start, _ := l.extent(); edge-end < (end-start)/4 && isJustified(lines, index) { // the longer line sticks out
		return 0
	}
	return edge - end
}

// isJustified reports whether several other lines of a page end where one does.
func isJustified(lines []line, index int) bool {
	const near = 40
	_, end := lines[index].extent()
	alike := 0
	for _, other := range lines[max(0, index-near):min(len(lines), index+near+1)] {
		if _, otherEnd := other.extent(); math.Abs(otherEnd-end) < 0.2*other.size {
			alike++
		}
	}
	return alike > 2
}

// nextColumn returns where the running text beside a line starts, or infinity.
func nextColumn(lines []line, index int) float64 {
	const longestColumn = 200 // lines
	l := &lines[index]
	_, end := l.extent()
	for _, other := range lines[index:min(len(lines), index+longestColumn)] {
		otherStart, otherEnd := other.extent()
		isBeside := other.direction == l.direction && math.Abs(other.across()-l.across()) < 2*l.size
		if isBeside && otherStart > end && otherEnd-otherStart > minColumn*l.size {
			return otherStart
		}
	}
	return math.Inf(1)
}
