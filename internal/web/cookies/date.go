package cookies

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

var (
	timeToken   = regexp.MustCompile(`^(\d\d?):(\d\d?):(\d\d?)(?:\D|$)`)
	numberToken = regexp.MustCompile(`^\d+`)
	months      = []string{"jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"}
)

// parseDate reads an Expires attribute by RFC 6265, section 5.1.1. The parts may come
// in any order, and any time zone is taken for UTC.
func parseDate(text string) (time.Time, bool) {
	var clock []string
	day, month, year := -1, -1, -1
	for token := range strings.FieldsFuncSeq(strings.ToLower(text), isDateDelimiter) {
		if clock == nil {
			clock = timeToken.FindStringSubmatch(token)
			if clock != nil {
				continue
			}
		}
		digits := numberToken.FindString(token)
		switch {
		case day < 0 && (len(digits) == 1 || len(digits) == 2):
			day = number(digits)
		case year < 0 && len(digits) >= 2 && len(digits) <= 4:
			year = number(digits)
		case month < 0 && len(token) >= 3:
			month = slices.Index(months, token[:3])
		}
	}
	if clock == nil || day < 0 || month < 0 || year < 0 {
		return time.Time{}, false
	}
	if year < 70 {
		year += 2000
	} else if year < 100 {
		year += 1900
	}
	hour, minute, second := number(clock[1]), number(clock[2]), number(clock[3])
	date := time.Date(year, time.Month(month+1), day, hour, minute, second, 0, time.UTC)
	return date, year >= 1601 && date.Day() == day && hour < 24 && minute < 60 && second < 60
}

func isDateDelimiter(r rune) bool {
	alphanumeric := '0' <= r && r <= '9' || 'a' <= r && r <= 'z'
	return r == '\t' || ' ' <= r && r <= '~' && r != ':' && !alphanumeric
}

func number(digits string) int {
	n, _ := strconv.Atoi(digits) // the caller has matched up to four digits
	return n
}
