package learn

import (
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/trawl/trawl/internal/learn/field"
	"github.com/trawl/trawl/internal/learn/page"
)

// doubtOf returns the reason to check the best candidate, if there is one.
func doubtOf(task field.Task, found []field.Candidate) *Doubt {
	const margin = 0.6 // in score, within which another rule is as likely
	best := found[0]
	if doubt := dateDoubt(task, best); doubt != nil {
		return doubt
	}
	if len(task.Others) == 0 && len(task.Examples) < 2 {
		return &Doubt{Reason: Unchecked}
	}
	for _, rival := range found[1:] {
		if rival.CountRight() < best.CountRight() || rival.Score < best.Score-margin {
			break
		}
		for i, s := range task.Others {
			if !field.IsEmpty(rival.Others[i]) && !field.Equal(best.Others[i], rival.Others[i]) {
				return &Doubt{fmt.Sprintf("it gives %s where another rule gives %s", Describe(best.Others[i]), Describe(rival.Others[i])) + inRow(s), s.Page.URL}
			}
		}
	}
	var empty []page.Scope
	for i, s := range task.Others {
		if field.IsEmpty(best.Others[i]) {
			empty = append(empty, s)
		}
	}
	if len(empty) > 0 {
		return &Doubt{fmt.Sprintf("it is empty in %d of %d other items", len(empty), len(task.Others)) + inRow(empty[0]), empty[0].Page.URL}
	}
	if i := slices.IndexFunc(best.Others, isShortened); i >= 0 && !slices.ContainsFunc(best.Examples, isShortened) {
		return &Doubt{Reason: fmt.Sprintf("it gives %s, which the page has shortened", Describe(best.Others[i]))}
	}
	if i := slices.Index(best.Unusual, true); i >= 0 {
		return &Doubt{fmt.Sprintf("it gives %s, which is unlike the examples", Describe(best.Others[i])) + inRow(task.Others[i]), task.Others[i].Page.URL}
	}
	if i := slices.Index(best.Shifted, true); i >= 0 {
		reason := fmt.Sprintf("it gives %s by its position, in a row with other parts than the examples", Describe(best.Others[i]))
		return &Doubt{reason + inRow(task.Others[i]), task.Others[i].Page.URL}
	}
	return nil
}

// isShortened reports whether a value ends in an ellipsis, and is too short to be an excerpt.
func isShortened(value any) bool {
	const maxRunes = 100
	text, had := field.WithoutEllipsis(value)
	return had && utf8.RuneCountInString(text) <= maxRunes
}

// inRow says which row of its page a doubt is about, since an example of another would not settle it.
func inRow(s page.Scope) string {
	if !s.IsRow() {
		return ""
	}
	return fmt.Sprintf(" (see row %d)", s.Index+1)
}
