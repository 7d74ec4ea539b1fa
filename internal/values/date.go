package values

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/trawl/trawl/internal/lib/lazy"
)

const localTime = "2006-01-02T15:04:05.999999999"

// Control characters stand for the parts of a text that have been read.
const (
	dateMark = "\x01"
	timeMark = "\x02"
)

const (
	dayPattern   = `(?P<day>\d{1,2})(?i:st|nd|rd|th|er|-?го|-?е|\.?[º°ª]|\.)?`
	monthPattern = `(?P<month>[\pL\pM][\pL\pM.]*)`
	yearPattern  = `(?P<year>\d{4})`
)

var (
	cjkDate     = lazy.Regexp(`(?:(令和|平成|昭和|大正|明治|民國|民国) ?(\d{1,3}|元)|(\d{4})) ?[年년] ?(\d{1,2}) ?[月월] ?(\d{1,2})(?: ?[日号號일])?`)
	digitDate   = lazy.Regexp(`(?:^|[^\d:]|\D:)(\d{4}|\d{1,2})([-/]|\. ?)(\d{1,2})([-/]|\. ?)(\d{4}|\d{1,2})(?:[^\d:]|:\D|:?$)`)
	compactDate = lazy.Regexp(`^((?:19|20)\d\d)(\d\d)(\d\d)(?:T(\d\d)(\d\d)(\d\d)(Z|[-+]\d{4})?)?$`)
	namedDates  = []func() *regexp.Regexp{
		lazy.Regexp(`\b` + dayPattern + `[ /-]*(?i:of |de |d')?` + monthPattern + `[ ,/-]*(?i:del? |พ\.ศ\. ?)?` + yearPattern),
		lazy.Regexp(monthPattern + `[ /-]*` + dayPattern + `[ ,/-]+` + yearPattern),
		lazy.Regexp(`\b` + yearPattern + `(?:\.| m\.|\. gada)?[ ,/-]+` + monthPattern + `[ /-]+` + dayPattern),
		lazy.Regexp(`\b` + dayPattern + `,? (?i:tháng|thg) (?P<month>\d{1,2}),? (?:năm )?` + yearPattern),
	}
	dateSigns     = strings.NewReplacer(dateMark, " ", timeMark, " ", "−", "-")
	kanaPeriods   = strings.NewReplacer("ごぜん", "午前", "ごご", "午後", "あさ", "朝", "ひる", "昼", "による", "による", "よる", "夜")
	otherCalendar = lazy.Regexp(`\bB\.?C\.?E?\b|\bA\.?H\b|公元前|紀元前|[农農阴陰旧舊][历曆暦]|음력|[vav]\. ?(?:Chr|J\.-C|C)\.|до н\. ?э`)
	eras          = map[string]int{"令和": 2018, "平成": 1988, "昭和": 1925, "大正": 1911, "明治": 1867, "民國": 1911, "民国": 1911}
)

// Date reads the date in a text, with the time of day if it has one. The result is
// "2026-03-04", "2026-03-04T10:30:00" or, if the text has a zone, RFC 3339.
func Date(text string, locale Locale) (string, error) {
	if len(text) > maxText {
		return "", errTooLong
	}
	if t, err := time.Parse(time.RFC3339, text); err == nil && t.Year()/100 == 20 { // the usual case, quickly
		if _, east := t.Zone(); east%3600 == 0 && max(east, -east) <= 12*3600 {
			return t.Format(time.RFC3339Nano), nil
		}
	}
	text = kanaPeriods.Replace(dateSigns.Replace(fold(text)))
	if p := compactDate().FindStringSubmatch(text); p != nil {
		text = p[1] + "-" + p[2] + "-" + p[3]
		if p[4] != "" {
			text += "T" + p[4] + ":" + p[5] + ":" + p[6] + p[7]
		}
	}
	day, rest, err := cutDay(text, locale)
	if err != nil {
		return "", err
	}
	if _, _, err := cutDay(rest, locale); !errors.Is(err, ErrNone) {
		return "", errors.New("it holds more than one date; pick one with a regex")
	}
	if otherCalendar().MatchString(rest) {
		return "", errOtherCalendar
	}
	at, rest, err := cutClock(rest, locale)
	if err != nil {
		return "", err
	}
	if at == nil {
		if err := checkUnread(rest); err != nil {
			return "", err
		}
		return day.Format(time.DateOnly), nil
	}
	zone, rest := cutRegionalZone(rest, locale)
	if zone == nil {
		zone, rest, err = cutZone(rest, day.Year(), at.isTechnical)
	}
	if err != nil {
		return "", err
	}
	if err := checkUnread(rest); err != nil {
		return "", err
	}
	layout := time.RFC3339Nano
	if zone == nil {
		zone, layout = time.UTC, localTime
	}
	t := time.Date(day.Year(), day.Month(), day.Day(), at.hour, at.minute, at.second, at.nanos, zone)
	if isNearClockChange(t) {
		return "", errors.New("the clocks of its zone change at about that time, so its offset is not certain")
	}
	return t.Format(layout), nil
}

var errOtherCalendar = errors.New("its year is not of the Gregorian calendar")

// cutDay returns the first date in a text, and the text with dateMark in its place.
func cutDay(text string, locale Locale) (day time.Time, rest string, err error) {
	if p := cjkDate().FindStringSubmatch(text); p != nil {
		year := number(p[3])
		if p[1] != "" {
			year = eras[p[1]] + max(1, number(p[2]))
		}
		day, err = dayOf(year, number(p[4]), number(p[5]))
		return day, strings.Replace(text, p[0], dateMark, 1), err
	}
	for _, compiled := range namedDates {
		pattern := compiled()
		for _, at := range pattern.FindAllStringSubmatchIndex(text, -1) {
			part := func(name string) string {
				i := 2 * pattern.SubexpIndex(name)
				return text[at[i]:at[i+1]]
			}
			month, err := monthOf(part("month"), locale)
			if errors.Is(err, ErrNone) || isDigit(firstRune(text[at[1]:])) {
				continue
			}
			if err != nil {
				return day, "", err
			}
			year := number(part("year"))
			if thai := cldr().Months[nameKey(part("month"))].in("th") != nil; thai && isBuddhistYear(year) {
				year -= buddhistEra
			}
			day, err = dayOf(year, month, number(part("day")))
			return day, text[:at[0]] + dateMark + text[at[1]:], err
		}
	}
	for _, at := range digitDate().FindAllStringSubmatchIndex(text, -1) {
		if text[at[4]] == text[at[8]] { // "10.30-11" is no date
			day, err = digitDay(text[at[2]:at[3]], text[at[6]:at[7]], text[at[10]:at[11]], locale)
			return day, text[:at[2]] + dateMark + text[at[11]:], err
		}
	}
	return day, "", ErrNone
}

const buddhistEra = 543

func isBuddhistYear(year int) bool { return 2400 <= year && year < 2700 }

func digitDay(a, b, c string, locale Locale) (time.Time, error) {
	x, y, z := number(a), number(b), number(c)
	order := locale.order
	switch {
	case len(a) == 4:
		order = "ymd"
	case len(c) == 4 && order != "dmy" && order != "mdy":
		order = evidentOrder(x, y)
	case len(c) < 4 && locale.language == "th":
		return time.Time{}, errOtherCalendar
	case len(c) < 4 && order == "ymd":
		x = fullYear(x)
	case len(c) < 4:
		z = fullYear(z)
	}
	var year, month, day int
	switch order {
	case "dmy":
		year, month, day = z, y, x
	case "mdy":
		year, month, day = z, x, y
	case "ymd":
		year, month, day = x, y, z
	default:
		return time.Time{}, fmt.Errorf("it is %w: the order of day, month and year is not known; set a format, or a locale such as en-GB or en-US", ErrAmbiguous)
	}
	if locale.language == "th" && isBuddhistYear(year) {
		year -= buddhistEra
	}
	if 1300 <= year && year < 1500 { // the Persian and Islamic calendars are there
		return time.Time{}, errOtherCalendar
	}
	return dayOf(year, month, day)
}

// evidentOrder returns the order of the two numbers before a year, if only one is possible.
func evidentOrder(first, second int) string {
	switch {
	case second > 12:
		return "mdy"
	case first > 12, first == second:
		return "dmy"
	}
	return ""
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
	if isBuddhistYear(year) {
		return t, errOtherCalendar
	}
	if t.Day() != day || int(t.Month()) != month {
		return t, fmt.Errorf("there is no day %d in month %d of %d", day, month, year)
	}
	return t, nil
}

// monthOf reads a month's number or name, or the start of its name.
func monthOf(name string, locale Locale) (int, error) {
	if isDigit(firstRune(name)) {
		return number(name), nil
	}
	key := nameKey(name)
	found := cldr().Months[key]
	short := utf8.RuneCountInString(key) < 3
	if short && !isUnspaced(firstRune(key)) {
		found = found.in(locale.language)
	}
	if found == nil && !short {
		for full, all := range cldr().Months {
			if strings.HasPrefix(full, key) {
				found = append(found, all...)
			}
		}
	}
	if found == nil {
		return 0, ErrNone
	}
	month, certain := found.prefer(locale).value()
	if !certain {
		return 0, fmt.Errorf("%q names different months in different languages; set a locale", name)
	}
	return month, nil
}

var (
	digitRun = lazy.Regexp(`\d+`)
	// unreadTime is a time of day in a form that cutClock does not know, or a second one.
	unreadTime = lazy.Regexp(`\d ?[:hH] ?\d|\d ?(?:[时時点點시]|(?i:h|uhr|[ap]\.?m)\b)|[零一二两三四五六七八九十][时時点點]|` +
		`(?i:\b(?:o'clock|half past|quarter (?:past|to)|(?:one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve) [ap]\.?m)\b)`)
	// countAfter and countBefore show that a number counts something else.
	countAfter  = lazy.Regexp(`^ ?(?:(?i:comments?|views?|likes?|repl(?:y|ies)|reviews?|shares?|votes?|min(?:ute)?s? read|(?:minute|hour|day|week|month|year)s? ago)\b|[条次人件楼樓期版]|(?:分钟|小时|天)前|评论|阅读|浏览)`)
	countBefore = lazy.Regexp(`(?:\pL ?: ?|\pL{3}|评论|阅读|浏览|点击|回复|[#№])[ (]?$`)
)

// checkUnread refuses a text whose other numbers may belong to its date: the other
// end of a range, or a time. A count, as in "2026-03-04 | 12 comments", does no harm.
func checkUnread(rest string) error {
	if found := unreadTime().FindString(rest); found != "" {
		return fmt.Errorf("it holds a time that cannot be read, or more than one, at %q; pick one with a regex or set a format", found)
	}
	for _, at := range digitRun().FindAllStringIndex(rest, -1) {
		before, digits, after := rest[:at[0]], rest[at[0]:at[1]], rest[at[1]:]
		near := strings.LastIndexAny(before, dateMark+timeMark)
		gap := before[near+1:]
		if near < 0 {
			gap = after[:strings.IndexAny(after, dateMark+timeMark)]
		}
		labelled := countBefore().MatchString(before)
		switch {
		case countAfter().MatchString(after):
		case labelled && (!isASCII(before[len(before)-1:]) || isLetter(lastRune(before))): // "user1"
		case labelled && near >= 0 && (strings.Contains(gap, ":") || strings.ContainsFunc(gap, isUnspaced)) && !strings.HasPrefix(after, "."):
		case number(digits) > 59 && len(digits) != 4 && strings.ContainsFunc(gap, isLetter):
		case strings.ContainsAny(gap, "|·•") && strings.ContainsFunc(before+after, isLetter) && (labelled || number(digits) > 24):
		default:
			return fmt.Errorf("%q may be part of a range or a time; pick the date with a regex", digits)
		}
	}
	return nil
}
