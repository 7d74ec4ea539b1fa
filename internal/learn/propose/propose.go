// Package propose suggests the fields of a page, as the example that a user might have given.
package propose

import (
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/trawl/trawl/internal/learn/field"
	"github.com/trawl/trawl/internal/learn/selector"
	"github.com/trawl/trawl/internal/values"
)

const (
	maxFields = 15
	// maxText is the length in characters of the longest value that is proposed.
	maxText = 500
)

// A Value is a field's name, with its value in one item.
type Value struct {
	Field string
	Value any
}

// A proposal collects values under different names.
type proposal []Value

// add notes a value, unless it is empty or has been noted. A name that is taken gets a number.
func (p *proposal) add(name string, value any) {
	text := field.Display(value)
	isKnown := slices.ContainsFunc(*p, func(v Value) bool { return field.Display(v.Value) == text })
	if name = nameOf(name); name == "" || text == "" || utf8.RuneCountInString(text) > maxText || isKnown || len(*p) == maxFields {
		return
	}
	unique := name
	for n := 2; p.has(unique); n++ {
		unique = name + "_" + strconv.Itoa(n)
	}
	*p = append(*p, Value{unique, value})
}

func (p proposal) has(name string) bool {
	return slices.ContainsFunc(p, func(v Value) bool { return v.Field == name })
}

// nameOf makes a field's name of a label, a class or a JSON member's name.
func nameOf(text string) string {
	const maxWords = 4
	words := selector.Words(text)
	if len(words) > maxWords {
		return ""
	}
	return strings.Join(words, "_")
}

var (
	price = regexp.MustCompile(`^(?:\p{Lu}{0,3}\p{Sc} ?\d[\d.,]*|\d[\d., ]*(?:\p{Sc}|元|円))$`)
	count = regexp.MustCompile(`^(?:0|[1-9]\d{0,3}|[1-9]\d{0,2}(?:,\d{3})+)$`)
	date  = regexp.MustCompile(`^(?:\d{4}[-/年]\d\d?[-/月]\d\d?日?|\pL{3,}\.? \d\d?,? \d{4}|\d\d?\.? \pL{3,} \d{4})$`)
)

// typed returns a text as a number or a date, if it is plainly one, with a name for that kind of value.
func typed(text string) (value any, kind string) {
	switch {
	case price.MatchString(text):
		if digits, err := values.Float(text, values.Locale{}); err == nil {
			return json.Number(digits), "price"
		}
	case count.MatchString(text):
		return json.Number(strings.ReplaceAll(text, ",", "")), "number"
	case date.MatchString(text):
		if iso, err := values.Date(text, values.Locale{}); err == nil {
			return iso, "date"
		}
	}
	return text, "text"
}
