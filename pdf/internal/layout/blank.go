package layout

import (
	"math"
	"slices"
)

// A Point is a position on a page.
type Point struct{ X, Y float64 }

// HasUnclearGaps reports whether a Chinese or Japanese character has a gap beside it. That may be
// a space, but also justification, or the gap that TeX and word processors put beside Latin text.
func HasUnclearGaps(chars []Char) bool {
	for i := 1; i < len(chars); i++ {
		if chars[i].Gap == ImpliedGap && (isUnspaced(chars[i-1].Rune) || isUnspaced(chars[i].Rune)) {
			return true
		}
	}
	return false
}

// MarkSpaces turns each gap that has one of the blanks in it into a space.
func MarkSpaces(chars []Char, blanks []Point) {
	for i := 1; i < len(chars); i++ {
		if rightwards.hasBlank(chars[i-1], chars[i], blanks) || downwards.hasBlank(chars[i-1], chars[i], blanks) {
			chars[i].Gap = SpaceGap
		}
	}
}

// hasBlank reports whether two characters of a line are apart, with a blank between them.
func (d direction) hasBlank(before, after Char, blanks []Point) bool {
	if d.gap(before, after) < gapError*after.Size {
		return false
	}
	return slices.ContainsFunc(blanks, func(p Point) bool {
		blank := Box{p.X, p.Y, p.X, p.Y}
		isLevel := func(c Char) bool { return math.Abs(d.across(blank)-d.across(c.Box)) < 0.6*c.Size }
		isBetween := d.middle(before.Box) < d.middle(blank) && d.middle(blank) < d.middle(after.Box)
		return isBetween && isLevel(before) && isLevel(after)
	})
}
