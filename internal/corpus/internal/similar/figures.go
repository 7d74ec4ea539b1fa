package similar

import (
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// A copy may differ from its original in a counter or a date. The pages of one template
// differ in at least minOwnFigures figures, and in one for every wordsPerFigure words.
const (
	minOwnFigures  = 2
	wordsPerFigure = 200
)

// figurePattern matches a number, such as 12, 7.15 or 2026-03-04, that is not the end of a word.
var figurePattern = regexp.MustCompile(`\b\d+(?:[.,:/-]\d+)*`)

// differInFigures tells the pages of one template under one title, such as daily
// exchange rates, from copies. If their days differ, one figure is enough.
func differInFigures(a, b *Text) bool {
	apart := min(countMissing(a.figures(), b.figures()), countMissing(b.figures(), a.figures()))
	if a.day() != "" && b.day() != "" && a.day() != b.day() {
		return apart > 0
	}
	return apart >= max(minOwnFigures, min(len(a.words), len(b.words))/wordsPerFigure)
}

func (t *Text) day() string { return t.published[:min(len(t.published), len(time.DateOnly))] }

// figures returns the text's numbers, but for times of day and its own date.
func (t *Text) figures() map[string]bool {
	if t.figureSet != nil {
		return t.figureSet
	}
	t.figureSet = map[string]bool{}
	date := numbersIn(t.day())
	isOther := func(number string) bool { return !slices.Contains(date, number) }
	for _, figure := range figurePattern.FindAllString(norm.NFKC.String(withoutLinkTargets(t.source)), maxFigures) {
		if !strings.Contains(figure, ":") && slices.ContainsFunc(numbersIn(figure), isOther) {
			t.figureSet[figure] = true
		}
	}
	return t.figureSet
}

// maxFigures bounds the memory for one text's figures.
const maxFigures = 10_000

// numbersIn returns the runs of digits in a text, without leading zeros.
func numbersIn(text string) []string {
	numbers := strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsDigit(r) })
	for i, number := range numbers {
		numbers[i] = strings.TrimLeft(number, "0")
	}
	return numbers
}

func countMissing(figures, from map[string]bool) (n int) {
	for figure := range figures {
		if !from[figure] {
			n++
		}
	}
	return n
}
