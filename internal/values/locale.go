// Package values reads numbers, dates and truth values as pages print them.
//
// A reader accounts for every character that could change the value, or it refuses.
// What could be read in two ways is an error, never a guess.
package values

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

var (
	// ErrNone reports a text with nothing of the kind in it, such as "sold out".
	ErrNone = errors.New("nothing to read")
	// ErrAmbiguous reports a text that a locale or a format would settle.
	ErrAmbiguous = errors.New("ambiguous")
)

// Locale is how a place writes numbers and dates. The zero value says nothing.
type Locale struct {
	language string
	region   string // the stated one, or else the language's usual one
	decimal  rune   // '.' or ','
	order    string // of a date in digits: "dmy", "mdy", "ymd", or "" if the place has several
}

// ParseLocale reads a BCP 47 tag, such as "de" or "en-GB".
func ParseLocale(name string) (Locale, error) {
	tag, err := language.Parse(name)
	if err != nil || tag.IsRoot() {
		return Locale{}, fmt.Errorf("%q is not a locale; give one such as de, ja or en-GB", name)
	}
	base, _ := tag.Base()
	l := Locale{language: base.String(), decimal: '.'}
	if l.language == "nb" {
		l.language = "no"
	}
	if strings.Contains(message.NewPrinter(tag).Sprintf("%.1f", 0.5), ",") {
		l.decimal = ','
	}
	region, stated := tag.Region()
	if l.language == "en" && stated != language.Exact {
		return l, nil
	}
	l.region = region.String()
	if l.region == "CA" {
		return l, nil
	}
	orders := cldr().Orders
	l.order = orders[l.language+"-"+region.String()]
	if l.language == "en" && region.String() != "US" {
		l.order = cmp.Or(l.order, "dmy")
	}
	l.order = cmp.Or(l.order, orders[l.language])
	return l, nil
}
