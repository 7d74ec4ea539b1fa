package layout

import (
	"math"
	"regexp"
	"strings"
	"unicode"
)

// minColumn is the length, in font sizes, of the shortest line that may have been wrapped.
const minColumn = 8

// listMarker is a bullet or a number at the start of a line.
var listMarker = regexp.MustCompile(`^(?:[•◦▪▫■□●○◆◇‣⁃※①-⑳\x{E000}-\x{F8FF}]|[-–*] |\(?\d{1,2}[.)] |\[\d+\] |[(（][\d一二三四五六七八九十]{1,3}[)）]|[\d一二三四五六七八九十]{1,3}、|第[\d一二三四五六七八九十百]+[条條章节節] )`)

func findParagraphs(lines []line) (paragraphs [][]line) {
	spacing := usualSpacing(lines)
	for len(lines) > 0 {
		n := 1
		for n < len(lines) && continuesParagraph(lines[:n], &lines[n], spacing) {
			n++
		}
		paragraphs = append(paragraphs, lines[:n])
		lines = lines[n:]
	}
	return paragraphs
}

// spacingOf returns the distance from a line to the next in font sizes, if that is in the
// same column.
func spacingOf(l, next *line) (spacing float64, sameColumn bool) {
	spacing = (next.across() - l.across()) / l.size
	return spacing, l.page == next.page && l.overlaps(next) && spacing > 0
}

// usualSpacing returns, for each font size, the commonest distance after a line that is
// full and does not end a sentence.
func usualSpacing(lines []line) map[float64]float64 {
	counts := map[float64]map[float64]int{}
	for i := 1; i < len(lines); i++ {
		l, next := &lines[i-1], &lines[i]
		spacing, sameColumn := spacingOf(l, next)
		if !sameColumn || spacing > 2.6 || l.size != next.size || !isWrapped(l, next) || endsSentence(l.text, sentenceEnds) {
			continue
		}
		if counts[l.size] == nil {
			counts[l.size] = map[float64]int{}
		}
		counts[l.size][roundTo(spacing, 0.1)]++
	}
	usual := map[float64]float64{}
	for size, spacings := range counts {
		usual[size] = commonest(spacings)
	}
	return usual
}

// isWrapped reports whether a line ends because the next word did not fit.
func isWrapped(l, next *line) bool {
	start, end := l.extent()
	return end-start > minColumn*l.size && l.room < next.firstWord+1.5*l.size
}

func continuesParagraph(paragraph []line, next *line, usual map[float64]float64) bool {
	last := &paragraph[len(paragraph)-1]
	if last.direction != next.direction || math.Abs(last.size-next.size) > 0.12*last.size || endsInLeader(last.text) || endsInLeader(next.text) {
		return false
	}
	isOpen := !endsSentence(last.text, sentenceEnds)
	spacing, sameColumn := spacingOf(last, next)
	isClose := sameColumn && spacing < max(usual[last.size], 1.2)+0.3
	// Text that is broken by hand may leave room at the end of each line.
	if isOpen && isClose && unicode.IsLower(firstRune(next.text)) && last.room < 6*last.size && strings.Count(last.text, " ") > 3 {
		return true
	}
	if !isWrapped(last, next) || listMarker.MatchString(next.text) {
		return false
	}
	if !sameColumn {
		return isOpen && (last.page != next.page || spacing < 0) && (len(paragraph) > 1 || !unicode.IsUpper(firstRune(next.text)))
	}
	lastStart, _ := last.extent()
	nextStart, _ := next.extent()
	isIndented := nextStart-lastStart > 0.7*last.size || firstRune(next.text) == ideographicSpace
	// The lines of a list item are indented after its first.
	return isClose && (!isIndented || isOpen && len(paragraph) == 1)
}

// endsInLeader reports whether a line is an entry in a table of contents.
func endsInLeader(text string) bool {
	text = strings.TrimRight(text, "0123456789 ")
	return strings.HasSuffix(text, ". . .") || strings.HasSuffix(text, ".....")
}
