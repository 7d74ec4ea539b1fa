package layout

import (
	"math"
	"slices"
	"strings"
	"unicode"
)

// markMargins marks the lines that may be a running header, a footer or a page number.
func markMargins(lines []line, page Box) {
	const minLines = 3 // on a nearly empty page, they may be all the text
	if len(lines) < minLines {
		return
	}
	margin := 0.13 * (page.Top - page.Bottom)
	highest, lowest := math.Inf(-1), math.Inf(1)
	for _, l := range lines {
		highest, lowest = max(highest, l.box.Bottom), min(lowest, l.box.Top)
	}
	markApart(lines, func(l line) bool { return l.box.Top > highest && l.box.Bottom > page.Top-margin })
	markApart(lines, func(l line) bool { return l.box.Bottom < lowest && l.box.Top < page.Bottom+margin })
}

// markApart marks the few lines of a page's first or last row, if space or a smaller
// font sets them apart from the rest.
func markApart(lines []line, inRow func(line) bool) {
	first := slices.IndexFunc(lines, inRow)
	if first < 0 {
		return
	}
	row := lines[first]
	for _, l := range lines {
		distance := max(l.box.Bottom-row.box.Top, row.box.Bottom-l.box.Top)
		if !inRow(l) && distance < 0.7*row.size && row.size > 0.9*l.size {
			return
		}
	}
	for i := range lines {
		lines[i].inMargin = lines[i].inMargin || inRow(lines[i])
	}
}

// withoutRunningLines removes the lines in the margins that several pages have, apart from
// their numbers.
func withoutRunningLines(lines []line, pages int, bodySize float64) []line {
	counts := map[string]int{}
	for _, l := range lines {
		if l.inMargin {
			counts[withoutNumbers(l.text)]++
		}
	}
	return slices.DeleteFunc(lines, func(l line) bool {
		return l.inMargin && pages > 1 && l.size < 1.15*bodySize && counts[withoutNumbers(l.text)] >= min(pages, 3)
	})
}

// withoutNumbers returns a text's letters, apart from Roman numerals in lower case.
func withoutNumbers(text string) string {
	words := strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) })
	return strings.Join(slices.DeleteFunc(words, func(word string) bool { return strings.Trim(word, "ivxl") == "" }), "")
}
