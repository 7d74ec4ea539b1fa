// Package table lays items out in rows and typed columns, the same way for CSV,
// Parquet and SQL. No value is dropped, cut or rounded: a column widens until it
// holds all of its values, and every field has a place whatever its name.
package table

import (
	"encoding/json"
	"errors"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Kind is the narrowest type that holds a value, or all values of a column.
type Kind uint8

// The kinds.
const (
	Null    Kind = iota
	Bool         // true or false
	Int          // an integer that a float64 holds too
	Long         // any other int64
	Float        // a number that comes back from a float64 with the same digits
	Decimal      // any other number
	JSON         // a list or an object
	Text
)

// MaxInt is the greatest magnitude of an Int.
const MaxInt = 1 << 53

func (k Kind) number() bool { return Int <= k && k <= Decimal }

// Join returns the narrowest kind that holds the values of both.
func Join(a, b Kind) Kind {
	switch a, b = min(a, b), max(a, b); {
	case a == Null || a == b:
		return b
	case a == Long && b == Float:
		return Decimal
	case a.number() && b.number():
		return b
	}
	return Text
}

// Value is a cell. Its Text is a string's content, and else the JSON as written.
type Value struct {
	Kind Kind
	Text string
}

// Field is a member of a JSON object.
type Field struct {
	Name string
	Value
	raw string // name, colon and value, as written
}

// Fields appends the members of a JSON object to fields, in order.
func Fields(fields []Field, object []byte) ([]Field, error) {
	s := strings.TrimSpace(string(object))
	if !strings.HasPrefix(s, "{") || !utf8.Valid(object) || !json.Valid(object) {
		return fields, errors.New("its data is not a JSON object in UTF-8")
	}
	return ValidFields(fields, s), nil
}

// ValidFields is [Fields] for an object that is known to be valid, so that only
// the ends of its values are sought. A json.Decoder's tokens would cost more than
// the databases do.
func ValidFields(fields []Field, object string) []Field {
	for s := skip(object[1:]); s[0] != '}'; {
		name := s[:stringEnd(s)]
		rest := skip(s[len(name):])
		end := valueEnd(rest)
		fields = append(fields, Field{unquote(name), valueOf(rest[:end]), s[:len(s)-len(rest)+end]})
		s = skip(rest[end:])
	}
	return fields
}

func skip(s string) string {
	for s[0] <= ' ' || s[0] == ',' || s[0] == ':' {
		s = s[1:]
	}
	return s
}

func stringEnd(s string) int {
	for end := 1; ; {
		end += strings.IndexByte(s[end:], '"') + 1
		if backslashes := end - 1 - len(strings.TrimRight(s[:end-1], `\`)); backslashes%2 == 0 {
			return end
		}
	}
}

func valueEnd(s string) int {
	if s[0] != '"' && s[0] != '{' && s[0] != '[' {
		return strings.IndexAny(s, ",} \t\r\n")
	}
	for i, depth := 0, 0; ; {
		switch s[i] {
		case '"':
			i += stringEnd(s[i:]) - 1
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		}
		if i++; depth == 0 {
			return i
		}
	}
}

func unquote(quoted string) string {
	if !strings.Contains(quoted, `\`) {
		return quoted[1 : len(quoted)-1]
	}
	var s string
	_ = json.Unmarshal([]byte(quoted), &s) // it is known to be valid
	return s
}

func valueOf(raw string) Value {
	switch raw[0] {
	case 'n':
		return Value{}
	case 't', 'f':
		return Value{Bool, raw}
	case '{', '[':
		return Value{JSON, raw}
	case '"':
		return Value{Text, unquote(raw)}
	}
	return Value{numberKind(raw), raw}
}

func numberKind(literal string) Kind {
	mantissa, exponent, _ := strings.Cut(strings.ToLower(literal), "e")
	if exponent == "" && !strings.Contains(mantissa, ".") {
		switch n, err := strconv.ParseInt(literal, 10, 64); {
		case err == nil && -MaxInt <= n && n <= MaxInt:
			return Int
		case err == nil:
			return Long
		case len(literal) <= maxDigits:
			return Decimal
		}
	}
	if len(mantissa) > maxDigits || len(strings.TrimLeft(exponent, "+-")) > 3 {
		return Text
	}
	f, err := strconv.ParseFloat(literal, 64)
	shortest, _, _ := strings.Cut(strconv.FormatFloat(f, 'e', -1, 64), "e")
	if err == nil && digits(shortest) == digits(mantissa) {
		return Float
	}
	return Decimal
}

// maxDigits keeps a Decimal within what a database's decimal type holds.
const maxDigits = 1000

// digits returns the significant digits of a mantissa.
func digits(mantissa string) string {
	return strings.Trim(strings.Replace(mantissa, ".", "", 1), "-0")
}
