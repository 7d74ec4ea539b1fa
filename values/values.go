// Package values reads numbers, ranges, dates and booleans as pages print them, by the rules
// of a YAML spider's "as". docs/spiders.md lists what is read.
//
// It does not guess. If a text has a character that could change the value and cannot be
// interpreted, the result is an error that names it.
package values

import (
	"strconv"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/values"
	"github.com/trawl/trawl/internal/web/dom"
)

var (
	// ErrNone reports a text with nothing of the kind in it, such as "sold out".
	ErrNone = values.ErrNone
	// ErrAmbiguous reports a text that a Locale would decide, such as "03/04/2026".
	ErrAmbiguous = values.ErrAmbiguous
)

// Reader says how a site writes its values. The zero value is ready.
type Reader struct {
	// Locale is a BCP 47 tag, such as "de" or "en-GB".
	Locale string
	// Zone is the site's time zone. It decides which day "yesterday" is, and gives its
	// offset to a time that has none.
	Zone *time.Location
	// Now is what relative dates count from; use [PageTime]. If it is zero, they are errors.
	Now time.Time
}

// Range is a range of numbers. An open end is nil.
type Range struct {
	Min *float64 `json:"min"`
	Max *float64 `json:"max"`
}

// PageTime returns the time that a page's relative dates count from: its Date header, or
// else when it was fetched. It is the same when the page is replayed from an archive.
func PageTime(page *trawl.Response) time.Time {
	return values.PageTime(page.Header, page.FetchedAt, page.Request != nil && page.Request.Render)
}

// NumberText returns a selection's text for Int, Float and Range. Unlike its Text, it leaves
// out a crossed-out price, and keeps the cents of $19<sup>99</sup> apart from the dollars.
func NumberText(s trawl.Selection) string {
	root, err := dom.Parser{}.ParseFragment([]byte(s.HTML()))
	if err != nil || root.Unwrap().FirstChild == nil {
		return s.Text()
	}
	return values.NumberText(dom.Wrap(root.Unwrap().FirstChild))
}

func (r Reader) locale() (values.Locale, error) {
	if r.Locale == "" {
		return values.Locale{}, nil
	}
	return values.ParseLocale(r.Locale)
}

// read reads a text in the reader's locale.
func (r Reader) read(text string, reader func(string, values.Locale) (string, error)) (string, error) {
	locale, err := r.locale()
	if err != nil {
		return "", err
	}
	return reader(text, locale)
}

// Int reads the one whole number in a text, such as "1万2千" or "1,299 views".
func (r Reader) Int(text string) (int64, error) {
	digits, err := r.read(text, values.Int)
	if err != nil {
		return 0, err
	}
	return strconv.ParseInt(digits, 10, 64)
}

// Float reads the one number in a text, such as "¥1,299.00" or "1.299,00 €".
func (r Reader) Float(text string) (float64, error) {
	digits, err := r.read(text, values.Float)
	if err != nil {
		return 0, err
	}
	return strconv.ParseFloat(digits, 64)
}

// Range reads a range, such as "1.5-2万" or "10k+". A single number is both ends.
func (r Reader) Range(text string) (Range, error) {
	locale, err := r.locale()
	if err != nil {
		return Range{}, err
	}
	low, high, err := values.Range(text, locale)
	if err != nil {
		return Range{}, err
	}
	var ends [2]*float64
	for i, digits := range []string{low, high} {
		if digits == "" {
			continue
		}
		n, err := strconv.ParseFloat(digits, 64)
		if err != nil {
			return Range{}, err
		}
		ends[i] = &n
	}
	return Range{Min: ends[0], Max: ends[1]}, nil
}

// Date reads the one date in a text, such as "4 March 2026", "昨天 12:30" or "2 hours ago".
// The result is ISO 8601, and says no more than is known: "2026-03-04",
// "2026-03-04T12:30:00" or "2026-03-04T12:30:00+08:00".
func (r Reader) Date(text string) (string, error) {
	return r.read(text, values.Reference{Now: r.Now, Zone: r.Zone}.Date)
}

// Bool reads true, yes, 1, 是, はい and the like, and their opposites.
func (Reader) Bool(text string) (bool, error) { return values.Bool(text) }
