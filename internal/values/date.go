package values

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

const localTime = "2006-01-02T15:04:05.999999999"

// monthNames has each month in English, German, French, Spanish, Portuguese,
// Italian, Dutch and Russian.
var monthNames = [12]string{
	"january januar janvier enero janeiro gennaio januari января январь",
	"february februar février febrero fevereiro febbraio februari февраля февраль",
	"march märz mars marzo março maart mrt марта",
	"april avril abril aprile апреля апрель",
	"may mai mayo maio maggio mei мая май",
	"june juni juin junio junho giugno июня июнь",
	"july juli juillet julio julho luglio июля июль",
	"august août agosto augustus августа",
	"september septembre septiembre setembro settembre сентября сентябрь",
	"october oktober octobre octubre outubro ottobre октября октябрь",
	"november novembre noviembre novembro ноября ноябрь",
	"december dezember décembre diciembre dezembro dicembre декабря декабрь",
}

var (
	cjkDate      = regexp.MustCompile(`(?:(令和|平成|昭和|民國|民国) ?(\d{1,3}|元)|(\d{4})) ?[年년] ?(\d{1,2}) ?[月월] ?(\d{1,2}) ?[日号號일]?`)
	digitDate    = regexp.MustCompile(`(?:^|\D)(\d{4}|\d{1,2})(?:[-/]|\. ?)(\d{1,2})(?:[-/]|\. ?)(\d{4}|\d{1,2})(?:$|\D)`)
	compactDate  = regexp.MustCompile(`^((?:19|20)\d\d)(\d\d)(\d\d)$`)
	dayThenMonth = regexp.MustCompile(`\b(\d{1,2})(?:st|nd|rd|th|er|º|\.)?[ -]*(?:of |de )?(\pL{3,})\.?[ ,-]*(?:de )?(\d{4})\b`)
	monthThenDay = regexp.MustCompile(`(\pL{3,})\.? +(\d{1,2})(?:st|nd|rd|th)?[ ,]+(\d{4})\b`)
	// timeSpan is "10:00-12:00", whose end would pass for a zone. A time with a zone has a "t" or seconds.
	timeSpan = regexp.MustCompile(`(?:^|[^t:\d])\d\d?:\d\d(?: ?[ap]m)?-\d\d?(?::|\b|[ap]m)|:\d\d-\d\d?:\d\d:`)
	clock    = regexp.MustCompile(`(上午|午前|凌晨|오전|下午|午後|中午|傍晚|晚上|오후|\b[ap]m)? ?(\d{1,2})(?::|[时時点] ?)(\d\d)(?:[:分] ?(\d\d)(\.\d{1,9})?)?[分秒]?(?: ?([ap])\.?m\b\.?)? ?(?:\(?(?:gmt|utc)?([+-]\d\d?:?\d\d|[+-]\d\d?\b)|(z|gmt|utc)\b|([a-z]{1,3}t)\b)?`)
)

// Date reads the date in a text, with the time of day if it has one. The result is
// "2026-03-04", "2026-03-04T10:30:00" or, if the text has a zone, RFC 3339.
func Date(text string, locale Locale) (string, error) {
	text = strings.ToLower(fold(text))
	day, rest, err := findDay(text, locale)
	if err != nil {
		return "", err
	}
	if _, _, err := findDay(rest, locale); !errors.Is(err, ErrNone) {
		return "", errors.New("it holds more than one date; pick one with a regex")
	}
	parts := clock.FindStringSubmatch(rest)
	if parts == nil {
		return day.Format(time.DateOnly), nil
	}
	if timeSpan.MatchString(text) {
		return "", errors.New("it holds more than one time of day; pick one with a regex")
	}
	return withClock(day, parts)
}

// findDay returns the first date in a text, and the text without it.
func findDay(text string, locale Locale) (day time.Time, rest string, err error) {
	if p := cjkDate.FindStringSubmatch(text); p != nil {
		year := number(p[3])
		if p[1] != "" {
			year = map[string]int{"令和": 2018, "平成": 1988, "昭和": 1925, "民國": 1911, "民国": 1911}[p[1]] + max(1, number(p[2]))
		}
		day, err = dayOf(year, number(p[4]), number(p[5]))
		return day, strings.Replace(text, p[0], " ", 1), err
	}
	if p := compactDate.FindStringSubmatch(text); p != nil {
		day, err = dayOf(number(p[1]), number(p[2]), number(p[3]))
		return day, "", err
	}
	if at := digitDate.FindStringSubmatchIndex(text); at != nil {
		day, err = digitDay(text[at[2]:at[3]], text[at[4]:at[5]], text[at[6]:at[7]], locale)
		return day, text[:at[2]] + " " + text[at[7]:], err
	}
	for i, pattern := range []*regexp.Regexp{dayThenMonth, monthThenDay} {
		for _, p := range pattern.FindAllStringSubmatch(text, -1) {
			if month := monthOf(p[2-i]); month != 0 {
				day, err = dayOf(number(p[3]), month, number(p[1+i]))
				return day, strings.Replace(text, p[0], " ", 1), err
			}
		}
	}
	return day, "", ErrNone
}

func digitDay(a, b, c string, locale Locale) (time.Time, error) {
	x, y, z := number(a), number(b), number(c)
	if len(a) == 4 {
		return dayOf(x, y, z)
	}
	order := locale.order
	switch {
	case len(c) == 4 && (order == "" || order == "ymd"):
		if order = "dmy"; y > 12 {
			order = "mdy"
		} else if x <= 12 && x != y {
			order = ""
		}
	case len(c) < 4 && order == "ymd":
		x = fullYear(x)
	case len(c) < 4:
		z = fullYear(z)
	}
	switch order {
	case "dmy":
		return dayOf(z, y, x)
	case "mdy":
		return dayOf(z, x, y)
	case "ymd":
		return dayOf(x, y, z)
	}
	return time.Time{}, fmt.Errorf("it is %w: the order of day, month and year is open; set a format, or a locale such as en-GB or en-US", ErrAmbiguous)
}

// fullYear reads a year of two digits as POSIX does.
func fullYear(year int) int {
	if year < 69 {
		return 2000 + year
	}
	return 1900 + year
}

func dayOf(year, month, day int) (time.Time, error) {
	t := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	if t.Day() != day || int(t.Month()) != month {
		return t, fmt.Errorf("there is no day %d in month %d of %d", day, month, year)
	}
	return t, nil
}

// monthOf returns the one month whose name begins with word, or 0.
func monthOf(word string) (month int) {
	for i, names := range monthNames {
		if utf8.RuneCountInString(word) >= 3 && slices.ContainsFunc(strings.Fields(names), func(name string) bool { return strings.HasPrefix(name, word) }) {
			if month != 0 {
				return 0
			}
			month = i + 1
		}
	}
	return month
}

func withClock(day time.Time, p []string) (string, error) {
	half, hour, minute, second, offset := p[1]+p[6], number(p[2]), number(p[3]), number(p[4]), p[7]
	switch {
	case half == "", hour > 12, half == "中午" && hour > 9:
	case half == "晚上" && hour == 12:
		hour = 24
	case slices.Contains([]string{"a", "am", "上午", "午前", "凌晨", "오전"}, half):
		hour %= 12
	default:
		hour = hour%12 + 12
	}
	if hour > 24 || minute > 59 || second > 60 {
		return "", fmt.Errorf("%q is no time of day", strings.TrimSpace(p[0]))
	}
	nanos := number((strings.TrimPrefix(p[5], ".") + "000000000")[:9])
	if offset == "" { // the names that RFC 5322 defines, but for CST, which is China's too
		offset = map[string]string{"est": "-5", "edt": "-4", "cdt": "-5", "mst": "-7", "mdt": "-6", "pst": "-8", "pdt": "-7", "jst": "+9", "cet": "+1", "cest": "+2"}[p[9]]
	}
	zone, layout := time.UTC, time.RFC3339Nano
	if offset != "" {
		hhmm := number(strings.ReplaceAll(offset, ":", ""))
		if len(offset) <= 3 {
			hhmm *= 100
		}
		zone = time.FixedZone("", hhmm/100*3600+hhmm%100*60)
	} else if p[8] == "" {
		layout = localTime
	}
	return time.Date(day.Year(), day.Month(), day.Day(), hour, minute, second, nanos, zone).Format(layout), nil
}

// number reads digits that a pattern has matched, and gives 0 for none.
func number(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}
