package learn

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/width"

	"github.com/trawl/trawl/internal/learn/selector"
	"github.com/trawl/trawl/internal/values"
)

var (
	// Up to nine digits before the point: a longer number is an identifier.
	plainNumber = regexp.MustCompile(`^-?(0|[1-9]\d{0,8})(\.\d+)?$`)
	// exponent matches a number as a spreadsheet abbreviates it.
	exponent = regexp.MustCompile(`^-?\d(\.\d+)?[eE][+-]\d+$`)
	// localNumber matches a number with a decimal comma, or with marks between its thousands.
	localNumber = regexp.MustCompile(`^-?((0|[1-9]\d*),\d+|[1-9]\d{0,2}((([\pZ'’]\d{3})+([.,]\d+)?)|(,\d{3})+(\.\d+)?|(\.\d{3})+,\d+))$`)
	// ambiguousNumber matches a number whose comma may be either, such as 1,193.
	ambiguousNumber = regexp.MustCompile(`^-?[1-9]\d{0,2},\d{3}$`)
)

// ParseValue gives a type to a value that was written as plain text, as in a CSV cell.
// "19.99", "19,99" and "1 193" are numbers, "true" is a boolean and `["a","b"]` a list. Digits
// that are a code, such as "007", an ISBN or the value of a field "zip", stay text.
func ParseValue(field, text string) any {
	text = strings.TrimSpace(text)
	switch digits := asPlainNumber(text); {
	case plainNumber.MatchString(digits) && !isCode(field):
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

func isCode(field string) bool {
	names := []string{"zip", "zipcode", "postcode", "postal", "phone", "telephone", "tel", "mobile", "fax", "isbn", "sku", "code", "version", "邮编", "电话"}
	return slices.ContainsFunc(selector.Words(field), func(word string) bool { return slices.Contains(names, word) })
}

// asPlainNumber rewrites a number as a spreadsheet saves it. It leaves other texts as they are.
func asPlainNumber(text string) string {
	text = width.Fold.String(text)
	if n, err := strconv.ParseFloat(text, 64); err == nil && exponent.MatchString(text) {
		return strconv.FormatFloat(n, 'f', -1, 64)
	}
	if localNumber.MatchString(text) && !ambiguousNumber.MatchString(text) {
		if digits, err := values.Float(text, values.Locale{}); err == nil {
			return digits
		}
	}
	return text
}

// numberHint says how to write a value that stayed text because it could be two numbers, or returns "".
func numberHint(value any) string {
	text, _ := value.(string)
	if !ambiguousNumber.MatchString(text) {
		return ""
	}
	return " as a text (for a number, write " + strings.Replace(text, ",", "", 1) + " or " + strings.Replace(text, ",", ".", 1) + ")"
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
