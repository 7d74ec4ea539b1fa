package learn

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/width"

	"github.com/trawl/trawl/internal/learn/selector"
)

// invalidError is an ErrInvalid with a text of its own.
type invalidError string

func (e invalidError) Error() string { return string(e) }
func (e invalidError) Unwrap() error { return ErrInvalid }

func invalidf(format string, args ...any) error { return invalidError(fmt.Sprintf(format, args...)) }

func (r Request) check() error {
	switch fields := r.fieldNames(); {
	case r.Start == "" && len(r.Examples) == 0 && len(r.URLs) == 0:
		return invalidf("give a start URL, or examples with their URLs")
	case len(r.Examples) > MaxExamples:
		return invalidf("there are %d examples, and the limit is %d; a few are enough", len(r.Examples), MaxExamples)
	case len(fields) > MaxFields:
		return invalidf("there are %d fields, and the limit is %d", len(fields), MaxFields)
	case len(r.Examples) > 0 && len(fields) == 0:
		return invalidf("the examples have no values")
	case slices.Contains(fields, ""):
		return invalidf("a field needs a name")
	}
	for _, e := range r.Examples {
		if e.URL == "" && r.Start == "" {
			return invalidf("an example needs a start URL, or a URL of its own")
		}
		for _, v := range e.Values {
			if !isSupported(v.Value, true) {
				return invalidf("the example for %q must be a text, a number, true, false or a list of those; give each part of an object as a field", v.Field)
			}
		}
	}
	return nil
}

func isSupported(value any, mayBeList bool) bool {
	switch value := value.(type) {
	case string, json.Number, bool:
		return true
	case []any:
		return mayBeList && !slices.ContainsFunc(value, func(member any) bool { return !isSupported(member, false) })
	}
	return value == nil && mayBeList
}

// fieldNames returns the examples' fields in the order in which they first appear.
func (r Request) fieldNames() (names []string) {
	for _, e := range r.Examples {
		for _, v := range e.Values {
			if !slices.Contains(names, v.Field) {
				names = append(names, v.Field)
			}
		}
	}
	return names
}

// Up to nine digits before the point: a longer number is an identifier.
var plainNumber = regexp.MustCompile(`^-?(0|[1-9]\d{0,8})(\.\d+)?$`)

// exponent matches a number as a spreadsheet abbreviates it.
var exponent = regexp.MustCompile(`^-?\d(\.\d+)?[eE][+-]\d+$`)

// ParseValue gives a type to a value that was written as plain text, as in a CSV cell.
// "19.99" is a number, "true" a boolean and `["a","b"]` a list. Digits that are a code,
// such as "007", an ISBN or the value of a field "zip", stay text.
func ParseValue(field, text string) any {
	isCode := slices.ContainsFunc(selector.Words(field), func(word string) bool {
		return slices.Contains([]string{"zip", "zipcode", "postcode", "postal", "phone", "tel", "isbn", "sku", "code", "version", "邮编", "电话"}, word)
	})
	text = strings.TrimSpace(text)
	digits := width.Fold.String(text)
	if n, err := strconv.ParseFloat(digits, 64); err == nil && exponent.MatchString(digits) {
		digits = strconv.FormatFloat(n, 'f', -1, 64)
	}
	switch {
	case plainNumber.MatchString(digits) && !isCode:
		return json.Number(digits)
	case strings.EqualFold(text, "true"), strings.EqualFold(text, "false"):
		return strings.EqualFold(text, "true")
	case strings.HasPrefix(text, `["`):
		if list, err := DecodeValue([]byte(text)); err == nil {
			return list
		}
	}
	return text
}

// DecodeValue reads a value that was written as JSON.
func DecodeValue(text []byte) (value any, err error) {
	if err := json.Unmarshal(text, new(json.RawMessage)); err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	err = decoder.Decode(&value)
	return value, err
}
