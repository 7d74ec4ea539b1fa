package layout

import (
	"math"
	"slices"
	"unicode"
)

// These are in font sizes.
const (
	minSpace = 0.15
	// gapError is how much gaps that are meant to be equal may differ, as positions are rounded.
	gapError = 0.07
)

// lineGaps tells the spaces of a line from its other gaps.
type lineGaps struct {
	direction direction
	stretch   float64 // the usual gap between Chinese or Japanese characters
	tracking  float64 // the gap that letter spacing has put inside other words, or 0
}

func measureGaps(chars []Char, d direction) lineGaps {
	g := lineGaps{direction: d}
	size := chars[0].Size
	wide := g.gapsBetween(chars, isUnspaced)
	if len(wide) >= 4 {
		// A much wider gap is that of a row of single characters.
		g.stretch = min(max(wide[len(wide)/4], 0), size)
	}
	g.tracking = g.trackingOf(chars, len(wide))
	return g
}

// trackingOf returns the gap that most letters of a line have between them. To tell it from the
// spaces in "a b c", the line must have wider gaps too, or the same gap in more of its
// wideGaps, those in Chinese or Japanese, than a table's row has.
func (g lineGaps) trackingOf(chars []Char, wideGaps int) float64 {
	const minLetters = 8
	size := chars[0].Size
	gaps := g.gapsBetween(chars, func(r rune) bool { return !isUnspaced(r) && isAlphanumeric(r) })
	if len(gaps) == 0 {
		return 0
	}
	usual := gaps[len(gaps)/4]
	if usual < gapError*size || usual > 0.6*size {
		return 0
	}
	if wideGaps >= minLetters && math.Abs(usual-g.stretch) < gapError*size {
		return usual
	}
	gaps = g.gapsBetween(chars, unicode.IsLetter)
	alike := countNear(gaps, usual, size)
	if alike >= minLetters && 3*alike >= 2*len(gaps) && gaps[len(gaps)-1] > usual+minSpace*size {
		return usual
	}
	return 0
}

// gapsBetween returns the gaps between the neighbors that both match, the narrowest first.
func (g lineGaps) gapsBetween(chars []Char, match func(rune) bool) (gaps []float64) {
	for i, c := range chars[1:] {
		if match(chars[i].Rune) && match(c.Rune) {
			gaps = append(gaps, g.direction.gap(chars[i], c))
		}
	}
	slices.Sort(gaps)
	return gaps
}

func countNear(gaps []float64, usual, size float64) (n int) {
	for _, gap := range gaps {
		if math.Abs(gap-usual) < gapError*size {
			n++
		}
	}
	return n
}

func (d direction) gap(before, after Char) float64 {
	_, end := d.extent(before.Box)
	start, _ := d.extent(after.Box)
	return start - end
}

// isSpace reports whether a space belongs between two characters of a line. Chinese and
// Japanese are justified with gaps, so there only a wide one counts, as between table cells.
func (g lineGaps) isSpace(before, after Char) bool {
	gap := g.direction.gap(before, after)
	switch {
	case after.Gap == SpaceGap, gap > g.stretch+0.9*after.Size:
		return true
	case before.Rune == '•':
		return true
	case isUnspaced(before.Rune) || isUnspaced(after.Rune):
		return false
	case after.Gap == BreakGap, after.Gap == ImpliedGap && g.tracking > 0:
		return gap > g.tracking+minSpace*after.Size
	}
	return after.Gap == ImpliedGap
}
