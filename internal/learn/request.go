package learn

import (
	"encoding/json"
	"fmt"
	"slices"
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
