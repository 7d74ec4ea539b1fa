package repair

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/trawl/trawl/internal/learn/field"
	"github.com/trawl/trawl/internal/learn/selector"
)

// A target is a field to check, with its examples.
type target struct {
	recordField
	record *record
	probe  *probe
	// ways are the field's alternatives that read the page.
	ways  ways
	above []namedField
	isKey bool
	// continues says that the field has "next".
	continues bool
	// markup is "html" or "markdown" for a field of that type.
	markup string

	// rows have a record of the last run, and old has the field's value in each. It is nil if there was none.
	rows []row
	old  []any
	// now has what the old rule gives in each.
	now []any
	// newRows have no such record.
	newRows []row
}

func (t *target) fullName() string { return t.record.name + "." + t.name }

func (t *target) unit() string {
	if t.record.each != nil {
		return "row"
	}
	return "page"
}

// read returns what each rule gives in the target's rows, followed by its new rows.
func (t *target) read(ctx context.Context, rules ...ways) ([][]any, error) {
	reader, err := t.probe.reader(t.record.each, t.above, rules)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", t.fullName(), err)
	}
	return reader.readRows(ctx, slices.Concat(t.rows, t.newRows)), nil
}

// oldFillRate is the share of the last run's records that had a value.
func (t *target) oldFillRate() float64 {
	filled := 0
	for _, old := range t.record.old {
		if !field.IsEmpty(old[t.name]) {
			filled++
		}
	}
	return float64(filled) / float64(len(t.record.old))
}

// ownReading returns the keys with which the field turns a match into its value, such as "regex" and "expr".
func (t *target) ownReading() way {
	return t.ways[0].Without(sourceKeys()...).Without(policyKeys()...)
}

// equal compares two values. A key must be the same to the byte, since the item's id is made from it.
func (t *target) equal(old, value any) bool {
	switch {
	case t.isKey:
		return fmt.Sprintf("%#v", old) == fmt.Sprintf("%#v", value)
	case t.markup != "":
		return t.letters(old) == t.letters(value) && !field.IsEmpty(value)
	}
	return field.Reproduces(old, value) // a new layout may not sort its tags
}

// isPlausible reports whether a value has the form of one that the last run had.
func (t *target) isPlausible(value any) bool {
	const maxDistance = 0.5
	if text, ok := value.(string); ok && (strings.HasSuffix(text, ":") || strings.HasSuffix(text, "：")) {
		return false
	}
	return slices.ContainsFunc(t.old, func(old any) bool { return old != nil && field.Distance(old, value) <= maxDistance })
}

// isOtherField reports whether the last run had a distinctive value in another field of a row.
func (t *target) isOtherField(i int, value any) bool {
	for name, other := range t.rows[i].old {
		if name != t.name && field.Equal(other, value) && len(field.Display(value)) >= minDistinctive-1 {
			return true
		}
	}
	return false
}

// related returns the last run's values of a row's other fields.
func (t *target) related(i int) (texts []string) {
	for name, value := range t.rows[i].old {
		if name != t.name {
			texts = append(texts, field.Display(value))
		}
	}
	return texts
}

var selectorSyntax = regexp.MustCompile(`^(.{0,2}|div|span|body|html|table|tbody|nth|child|type|first|last|not|has|text|attr|class|contains|starts|with|following|preceding|sibling|normalize|space|parent|ancestor|self|and|the|\d+)$`)

// words returns the words of the field's name and of its old selectors. A redesign keeps many of them.
func (t *target) words() []string {
	return append(selector.Words(t.name), wordsOf(t.ways)...)
}

func wordsOf(all ways) (words []string) {
	for _, w := range all {
		for _, e := range w.Only("css", "xpath", "json", "label", "regex") {
			words = append(words, slices.DeleteFunc(selector.Words(e.Value), func(word string) bool { return word[0] < 0x80 && selectorSyntax.MatchString(word) })...)
		}
	}
	return words
}

// isNamed reports whether a rule shares a word with the field's name or its old selectors.
func (t *target) isNamed(all ways) bool {
	return selector.Hints{Name: t.words()}.Bonus(strings.Join(wordsOf(all), " ")) > 0
}
