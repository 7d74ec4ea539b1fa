package metadata

import (
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/trawl/trawl/internal/lib/lazy"
	"github.com/trawl/trawl/internal/values"
)

const (
	digits = "0123456789"

	datePattern = `(?:(?:19|20)\d\d|(?:令和|平成|民[國国])\s?(?:\d{1,3}|元))\s?[-/.年년]\s?\d{1,2}\s?[-/.月월]\s?\d{1,2}(?:\s?[日일])?` +
		`|\d{1,2}[-/.]\s?\d{1,2}[-/.]\s?(?:(?:19|20)\d\d|\d\d\b)` +
		`|\d{1,2}(?:st|nd|rd|th|er|[.º°])?[\s-]*(?:of |de |d’|d')?\pL[\pL\pM]+\.?[\s,-]*(?:del? )?(?:19|20|25)\d\d` +
		`|\pL{3,}\.?\s*\d{1,2}(?:st|nd|rd|th)?[\s,]+(?:19|20)\d\d` +
		`|(?:19|20)\d\d(?:\.| m\.|\. gada)?\s\pL{3,}\.?\s\d{1,2}`
	// timePattern follows a date, after a few characters such as "(月)" or ", um".
	timePattern = `^[^\d]{0,14}?\d{1,2}(?:[:：h時时点點.]\d\d分?){1,2}(?:\s?(?i:[ap]\.?m\b\.?|uhr|uur))?(?:Z|\s?(?:[A-Z]{1,4}T\b|UTC)?(?:[-+]\d\d?:?\d*)?)`
)

var (
	dateInText    = lazy.Regexp(datePattern)
	timeAfterDate = lazy.Regexp(timePattern)
	dateInPath    = lazy.Regexp(`[/_-]t?((?:19|20)\d\d)[/-]?(0[1-9]|1[0-2])[/-]?([0-3]\d)[/_.-]`)
)

// A dateReader reads dates as the pages of one language write them.
type dateReader struct{ locale values.Locale }

func newDateReader(language string) dateReader {
	// Templates say en-US wherever the site is, so it does not tell whether 03/04 is in March.
	if language == "en-US" {
		language = "en"
	}
	locale, _ := values.ParseLocale(language) // without one, ambiguous dates are not read
	return dateReader{locale}
}

// value reads an attribute or a property that holds only a date. It returns "" if it cannot.
func (r dateReader) value(text string) string {
	text = strings.TrimSpace(text)
	if len(text) > 100 {
		return ""
	}
	for _, layout := range [...]string{time.RFC3339, "2006-01-02T15:04:05Z0700"} {
		if t, err := time.Parse(layout, text); err == nil {
			return plausible(t.Format(time.RFC3339))
		}
	}
	if _, err := time.Parse(time.DateOnly, text); err == nil {
		return plausible(text)
	}
	if isUnixTime(text) {
		seconds, _ := strconv.ParseInt(text[:10], 10, 64)
		return time.Unix(seconds, 0).UTC().Format(time.RFC3339)
	}
	if date := r.read(text); date != "" {
		return date
	}
	date, _, _ := r.cut(text)
	return date
}

// isUnixTime reports whether a text is the seconds or milliseconds of a time from 2001 to 2033.
func isUnixTime(text string) bool {
	return (len(text) == 10 || len(text) == 13) && text[0] == '1' && strings.Trim(text, digits) == ""
}

// cut returns the first date in a text, with its time, and the text around it. If there is
// none, after is "". If there is one that cannot be read, date is "".
func (r dateReader) cut(text string) (date, before, after string) {
	at := findDate(text)
	if at == nil {
		return "", text, ""
	}
	before, day, after := text[:at[0]], text[at[0]:at[1]], text[at[1]:]
	if strings.TrimRight(before, digits) != before {
		return "", before, after
	}
	if clock := timeAfterDate().FindString(after); clock != "" {
		if date = r.read(day + " " + strings.TrimPrefix(clock, "T")); date != "" {
			return date, before, after[len(clock):]
		}
	}
	return r.read(day), before, after
}

// findDate returns where a text's first date is, or nil. The pattern is slow, so it is
// tried only around what may be a year.
func findDate(text string) []int {
	const before, after = 36, 28
	for from := 0; ; {
		year := indexYear(text[from:])
		if year < 0 {
			return nil
		}
		year += from
		start := max(0, year-before)
		if at := dateInText().FindStringIndex(text[start:min(len(text), year+after)]); at != nil && start+at[0] <= year {
			return []int{start + at[0], start + at[1]}
		}
		from = len(text) - len(strings.TrimLeft(text[year:], digits))
	}
}

// isOnlyDate reports whether a text is a date and at most a day of the week of one character, as in 2026年3月4日(水).
func isOnlyDate(text string) bool {
	at := findDate(text)
	return at != nil && utf8.RuneCountInString(key(text[:at[0]]+text[at[1]:])) <= 1
}

// indexYear returns the index of the first number that may be the year of a date, or -1. It
// has four digits, or comes before 年, or is the last of three, as in 4.3.26.
func indexYear(text string) int {
	joined := 0 // how many numbers lead up to this one
	for i := 0; i < len(text); i++ {
		if !isDigit(text[i]) {
			continue
		}
		rest := strings.TrimLeft(text[i:], digits)
		number := text[i : len(text)-len(rest)]
		if len(number) == 4 && number >= "1900" && number < "2600" || len(number) == 2 && joined == 2 || strings.HasPrefix(rest, "年") {
			return i
		}
		if len(rest) > 1 && strings.IndexByte("-/.", rest[0]) >= 0 && isDigit(rest[1]) {
			joined++
		} else {
			joined = 0
		}
		i += len(number)
	}
	return -1
}

// read returns a date in ISO 8601, to the second at most, or "".
func (r dateReader) read(text string) string {
	date, err := values.Date(strings.ReplaceAll(text, "\t", " "), r.locale)
	if err != nil {
		return ""
	}
	if whole, fraction, ok := strings.Cut(date, "."); ok {
		date = whole + strings.TrimLeft(fraction, digits)
	}
	return plausible(date)
}

// plausible returns a date, or "" if it is the zero value of some program.
func plausible(date string) string {
	if date < "1800" || date > "2100" || strings.HasPrefix(date, "1970-01-01") || strings.HasPrefix(date, "1969-12-31") {
		return ""
	}
	return date
}

// dateOfPath returns the date in a path such as /2026/03/04/ or /2026/0304/, or "".
func dateOfPath(path string) string {
	parts := dateInPath().FindStringSubmatch(path)
	if parts == nil {
		return ""
	}
	date := strings.Join(parts[1:], "-")
	if _, err := time.Parse(time.DateOnly, date); err != nil {
		return ""
	}
	return date
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }
