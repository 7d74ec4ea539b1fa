// Package values reads numbers, dates and truth values as pages print them. What
// could be read in two ways is an error, never a guess.
package values

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
	"golang.org/x/text/width"
)

var (
	// ErrNone reports a text with nothing of the kind in it, such as "sold out".
	ErrNone = errors.New("nothing to read")
	// ErrAmbiguous reports a text that a locale or a format would settle.
	ErrAmbiguous = errors.New("ambiguous")
)

// Locale is how a place writes numbers and dates. The zero value says nothing.
type Locale struct {
	decimal rune   // '.' or ','
	order   string // of a date in digits: "dmy", "mdy", "ymd", or "" if the place has several
}

// ParseLocale reads a BCP 47 tag, such as "de" or "en-GB".
func ParseLocale(name string) (Locale, error) {
	tag, err := language.Parse(name)
	if err != nil || tag.IsRoot() {
		return Locale{}, fmt.Errorf("%q is not a locale; give one such as de, ja or en-GB", name)
	}
	l := Locale{decimal: '.', order: "dmy"}
	if strings.Contains(message.NewPrinter(tag).Sprintf("%.1f", 0.5), ",") {
		l.decimal = ','
	}
	base, _ := tag.Base()
	region, stated := tag.Region()
	switch lang := base.String(); {
	case slices.Contains([]string{"zh", "ja", "ko", "hu", "lt", "mn", "sv"}, lang):
		l.order = "ymd"
	case lang == "en" && stated != language.Exact, region.String() == "CA":
		l.order = ""
	case region.String() == "US", region.String() == "PH":
		l.order = "mdy"
	}
	return l, nil
}

// fold gives every digit, sign and space its ASCII form.
func fold(text string) string {
	return strings.TrimSpace(strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r):
			return ' '
		case r == '−':
			return '-'
		case r == '’':
			return '\''
		case r == '٫':
			return '.'
		case r == '٬':
			return ','
		case unicode.Is(unicode.Cf, r):
			return -1
		case r > unicode.MaxASCII && unicode.IsDigit(r):
			zero := r // Unicode keeps each script's digits in a row, from 0
			for unicode.IsDigit(zero - 1) {
				zero--
			}
			return '0' + (r-zero)%10
		}
		return r
	}, width.Fold.String(text)))
}

// Bool reads true, yes, on and 1, their opposites, and the like in Chinese and Japanese.
func Bool(text string) (bool, error) {
	switch strings.ToLower(fold(text)) {
	case "true", "yes", "y", "on", "1", "是", "有", "はい", "あり", "✓", "✔":
		return true, nil
	case "false", "no", "n", "off", "0", "否", "无", "無", "いいえ", "なし", "✗", "✘":
		return false, nil
	}
	return false, ErrNone
}
