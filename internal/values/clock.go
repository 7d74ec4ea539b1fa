package values

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/trawl/trawl/internal/lib/lazy"
)

// clock is a time of day. Its hour is 24 for the midnight that ends the day.
type clock struct {
	hour, minute, second, nanos int
	// isTechnical says that it has seconds or follows a "T", so "-05:00" after it is an
	// offset and not the end of a range.
	isTechnical bool
}

// A clockForm is a way to write a time. Its pattern gives the hour, minute, second and fraction.
type clockForm struct {
	pattern   func() *regexp.Regexp
	needsDate bool // away from the date, it may be a duration or a count
	needsWord bool // without a word such as "pm" or "Uhr", it is only a number
}

var clockForms = []clockForm{
	{pattern: lazy.Regexp(`(\d{1,2}) ?: ?(\d\d)(?::(\d\d)(?:[.,](\d+))?)?`)},
	{pattern: lazy.Regexp(`(\d{1,2}) ?[时時点點시](?: ?(?:(\d{1,2})(?: ?[分분])?|[半반]|[一三]刻))?(?: ?(\d{1,2}) ?[秒초])?()`), needsDate: true},
	{pattern: lazy.Regexp(`(\d{1,2})(?:h| h | Uhr |u| giờ )(\d\d)()()`), needsDate: true},
	{pattern: lazy.Regexp(`(\d{1,2})\.(\d\d)(?:\.(\d\d))?()`), needsDate: true, needsWord: true},
	{pattern: lazy.Regexp(`(\d{1,2})()()()`), needsDate: true, needsWord: true},
}

var (
	// notClock follows a duration or a count, as in "2h ago" and "5点赞".
	notClock = lazy.Regexp(`^(?:[間间간前赞讚击擊评評]|min| (?:ago|назад|atrás|fa|geleden|left)(?:$|\PL))`)
	// clockWord follows a time, and clockLead precedes one.
	clockWord = lazy.Regexp(`^ ?(?:(?i:uhr|uur|h|hs|hrs?|horas|heures|o'clock)\b\.?|[頃整钟鐘]|ごろ|น\.|ч\.|час(?:ов|а)?|giờ)`)
	clockLead = lazy.Regexp(`(?i)(?:^|\P{L})(?:kl\.?|klo|ore|um|om|at|pukul|godz\.?|saat) $`)
	// germanAm is "12:30 am 4. März", where "am" means "on".
	germanAm = lazy.Regexp(`^ (?:Uhr )?am ` + dateMark)
)

// cutClock returns the time of day in a text, or nil, and the text with timeMark in its place.
func cutClock(text string, locale Locale) (*clock, string, error) {
	for _, form := range clockForms {
		for _, at := range form.pattern().FindAllStringSubmatchIndex(text, 16) {
			before, after := text[:at[0]], text[at[1]:]
			if isDigit(lastRune(before)) || isDigit(firstRune(after)) || offsetLead().MatchString(before) {
				continue
			}
			word := clockWord().FindString(after)
			period := periodBeside(before, after[len(word):], locale)
			hasPeriod := period.name != "" && !period.doubtful
			hasLead := at[4] < at[5] && clockLead().MatchString(before)
			if form.needsWord && word == "" && !hasPeriod && !hasLead {
				continue
			}
			if form.needsDate && !hasPeriod && (notClock().MatchString(after[len(word):]) || !hasLead && !isBesideDate(before, after[len(word):])) {
				continue
			}
			c, err := clockAt(text, at)
			if err != nil {
				return nil, "", err
			}
			c.isTechnical = at[6] < at[7] || strings.HasSuffix(strings.ToUpper(before), dateMark+"T")
			if c.hour == 12 && germanAm().MatchString(after) {
				return nil, "", errOpenPeriod("am")
			}
			if c.hour == 12 && form.needsDate && period.name == "上午" { // noon in speech, midnight on a clock
				return nil, "", errOpenPeriod(period.name)
			}
			rest := period.before + timeMark + period.after
			c.hour, err = period.apply(c.hour)
			if err == nil && period.name == "" {
				err = checkDistantPeriods(rest, c.hour, locale)
			}
			return c, rest, err
		}
	}
	return cutNoon(text)
}

// isBesideDate reports whether at most two short words, such as "a las", stand between
// the date and a time.
func isBesideDate(before, after string) bool {
	_, gap, found := strings.Cut(before, dateMark)
	if !found {
		gap, _, _ = strings.Cut(after, dateMark)
	}
	between := words(gap)
	isOther := func(word string) bool { return utf8.RuneCountInString(word) > 3 || word == "vor" || word == "for" }
	return len(between) <= 2 && !slices.ContainsFunc(between, isOther)
}

func clockAt(text string, at []int) (*clock, error) {
	part := func(i int) string {
		if at[2*i] < 0 {
			return ""
		}
		return text[at[2*i]:at[2*i+1]]
	}
	c := &clock{hour: number(part(1)), minute: number(part(2)), second: number(part(3))}
	c.nanos = number((part(4) + "000000000")[:9])
	for word, minute := range map[string]int{"半": 30, "반": 30, "一刻": 15, "三刻": 45} {
		if strings.Contains(part(0), word) {
			c.minute = minute
		}
	}
	if c.hour > 24 || c.minute > 59 || c.second > 60 {
		return nil, fmt.Errorf("%q is no time of day", part(0))
	}
	return c, nil
}

// cutNoon reads a time that is only a word. Midnight may begin the day or end it.
func cutNoon(text string) (*clock, string, error) {
	for _, word := range words(text) {
		all := cldr().Periods[nameKey(word)]
		if len(word) < 4 || all == nil {
			continue
		}
		switch span, certain := all.value(); {
		case certain && span == 1212 && !strings.Contains(text, "-"+word):
			return &clock{hour: 12}, strings.Replace(text, word, timeMark, 1), nil
		case certain && span == 0:
			return nil, "", errOpenPeriod(word)
		}
	}
	return nil, text, nil
}

// dayPeriod is a name such as "pm" or "晚上" beside a time, and the text around the two.
type dayPeriod struct {
	name          string
	spans         meanings
	doubtful      bool // it may be an ordinary word of another language, as "du" is
	before, after string
}

func isPeriod(name string) bool { return cldr().Periods[nameKey(name)] != nil }

func periodBeside(before, after string, locale Locale) dayPeriod {
	p := dayPeriod{before: before, after: after}
	if letter := strings.ToLower(leadingName(after, isMeridiemLetter)); letter != "" { // "9:00p"
		p.name, p.spans, p.after = letter, cldr().Periods[letter+"m"], after[1:]
		return p
	}
	head, tail := strings.TrimSuffix(before, " "), strings.TrimPrefix(after, " ")
	leading, trailing := trailingName(head, isPeriod), leadingName(tail, isPeriod)
	switch {
	case trailing != "" && (leading == "" || !isUnspaced(firstRune(leading))):
		p.name, p.after = trailing, tail[len(trailing):]
	case leading != "":
		p.name, p.before = leading, strings.TrimSuffix(head, leading)
	default:
		return p
	}
	key := nameKey(p.name)
	p.spans = cldr().Periods[key].prefer(locale)
	short := isASCII(key) && len(key) <= 3 && key != "a m" && key != "p m"
	p.doubtful = short && p.spans.in(locale.language) == nil && p.spans.in("en") == nil
	return p
}

func isMeridiemLetter(name string) bool { return name == "a" || name == "p" }

// apply returns the hour of the 24-hour clock.
func (p dayPeriod) apply(hour int) (int, error) {
	if p.name == "" || hour > 12 {
		return hour, nil
	}
	result := -1
	for _, span := range p.spans {
		h, ok := hourIn(hour, span.Value/100, span.Value%100)
		if !ok {
			continue
		}
		if isHalfDay := span.Value == 12 || span.Value == 1224; isHalfDay && !p.doubtful && hour == 12 {
			return h, nil
		}
		if result >= 0 && h != result {
			return 0, errOpenPeriod(p.name)
		}
		result = h
	}
	if result < 0 || p.doubtful && result != hour {
		return 0, errOpenPeriod(p.name)
	}
	return result, nil
}

// hourIn returns the reading of an hour of the 12-hour clock that lies in a period of
// the day, or near it. It fails where the day is in doubt, as for "12 at night".
func hourIn(hour, from, to int) (int, bool) {
	const leeway = 3 // people differ on when the evening begins
	morning, evening := hour%12, hour%12+12
	switch {
	case to-from == 12: // am or pm
		return from + morning, true
	case from > to: // the night
		if hour == 12 {
			return 0, false
		}
		if morning <= to+1 && morning < from-12-leeway {
			return morning, true
		}
		return evening, evening >= from-leeway
	case hour == 12 && to == 0: // midnight
		return 0, false
	case hour == 12 && from >= 17:
		return 24, true
	case hour == 0:
		return from / 12 * 12, from < 6 || from == 12
	}
	near := func(h int) bool { return from-leeway <= h && h <= to+leeway }
	if near(morning) {
		return morning, !near(evening)
	}
	return evening, near(evening)
}

// checkDistantPeriods refuses a text with a period of the day that is not beside the
// time but would change it, as in "evening of 4 March 2026, 8:00".
func checkDistantPeriods(text string, hour int, locale Locale) error {
	for at := range text {
		if hour > 12 || splitsWord(text, at) || !isLetter(firstRune(text[at:])) {
			continue
		}
		name := leadingName(text[at:], isPeriod)
		key := nameKey(name)
		if len(key) < 4 && key != "pm" && !isUnspaced(firstRune(key)) {
			continue
		}
		period := dayPeriod{name: name, spans: cldr().Periods[key].prefer(locale)}
		if h, err := period.apply(hour); err == nil && h != hour {
			return errOpenPeriod(name)
		}
	}
	return nil
}

func errOpenPeriod(name string) error {
	return fmt.Errorf("%q makes the time of day ambiguous; set a locale or a format, or pick the date with a regex", name)
}
