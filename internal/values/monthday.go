package values

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/trawl/trawl/internal/lib/lazy"
)

const englishMonth = `(?P<month>(?i:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?))`

var (
	monthDays = []func() *regexp.Regexp{
		lazy.Regexp(`(?:(?P<year>[前去昨今明来])年の? ?)?(?P<month>\d{1,2}) ?月 ?(?P<day>\d{1,2}) ?[日号號]`),
		lazy.Regexp(`\b` + englishMonth + `\.? (?P<day>\d{1,2})(?:st|nd|rd|th)?\b`),
		lazy.Regexp(`\b(?P<day>\d{1,2})(?:st|nd|rd|th)? (?:of )?` + englishMonth + `\b`),
	}
	// digitMonthDay is "12-05" or "12/5". It stands alone or before a time, so that it is no score or range.
	digitMonthDay = lazy.Regexp(`^(?:\D*[ :\p{Han}])?((\d\d)-(\d\d)|(\d\d?)/(\d\d?))(?:$| ?\(\p{Han}\)| \d\d?:\d\d)`)
	weekday       = lazy.Regexp(`(?:星期|[周週]|礼拜)([日天一二三四五六])|\(([日月火水木金土])\)|([日月火水木金土])曜|(?i:\b(sun|mon|tue|wed|thu|fri|sat)(?:s|rs?|[a-z]{0,3}day)?\b)`)
)

// findMonthDay finds a date without a year.
func (r Reference) findMonthDay(text string, locale Locale) (*phrase, error) {
	for _, compiled := range monthDays {
		pattern := compiled()
		at := pattern.FindStringSubmatchIndex(text)
		if at == nil {
			continue
		}
		part := func(name string) string {
			if i := 2 * pattern.SubexpIndex(name); i > 0 && at[i] >= 0 {
				return text[at[i]:at[i+1]]
			}
			return ""
		}
		if strings.HasPrefix(text[at[1]:], ":") && isDigit(lastRune(text[:at[1]])) { // "5 Dec 12:30"
			continue
		}
		month, err := monthOf(part("month"), Locale{language: "en"})
		if err != nil {
			return nil, err
		}
		return r.inYear(&phrase{before: text[:at[0]], after: text[at[1]:]}, part("year"), month, number(part("day")), locale)
	}
	p := digitMonthDay().FindStringSubmatch(text)
	if p == nil {
		return nil, nil
	}
	month, day := number(p[2]+p[4]), number(p[3]+p[5])
	switch {
	case locale.order == "dmy":
		month, day = day, month
	case locale.order == "" && !r.writesMonthFirst():
		return nil, errors.New("it has no year, and the order of its day and month is not known; set a locale")
	}
	before, after, _ := strings.Cut(text, p[1])
	return r.inYear(&phrase{before: before, after: after}, "", month, day, locale)
}

func (r Reference) writesMonthFirst() bool {
	return r.Zone != nil && slices.Contains([]string{"Asia/Shanghai", "Asia/Taipei", "Asia/Tokyo", "Asia/Seoul"}, r.Zone.String())
}

// inYear gives a date its year. Sites leave out the current year, so that is the one, unless
// it puts the date over a month ahead: in January, "Dec 5" was last year. A word such as 去年,
// or the day of the week, decides if there is one.
func (r Reference) inYear(p *phrase, yearWord string, month, day int, locale Locale) (*phrase, error) {
	now := r.localNow(p.before+p.after, locale)
	year := now.Year()
	in := func(year int) time.Time { return time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC) }
	weekday, hasWeekday := weekdayIn(p.before + " " + p.after)
	switch {
	case yearWord == "前":
		return nil, errors.New("前年 is two years ago in Chinese, but one in Japanese")
	case yearWord != "":
		year += map[string]int{"去": -1, "昨": -1, "明": 1, "来": 1}[yearWord]
	case hasWeekday:
		years := []int{year, year - 1, year + 1}
		i := slices.IndexFunc(years, func(year int) bool { return in(year).Weekday() == weekday })
		if i < 0 {
			return nil, errors.New("it has no year, and its day of the week fits no year near the page's")
		}
		year = years[i]
	case r.Zone == nil && in(year+1).Sub(now) <= 14*time.Hour: // the new year has begun in the east
		year++
	case in(year).After(addDays(now, 31)):
		year--
	}
	var err error
	p.time, err = dayOf(year, month, day)
	return p, err
}

func weekdayIn(text string) (time.Weekday, bool) {
	p := weekday().FindStringSubmatch(text)
	if p == nil {
		return 0, false
	}
	name := strings.ToLower(p[1] + p[2] + p[3] + p[4])
	names := []string{"sun日天", "mon一月", "tue二火", "wed三水", "thu四木", "fri五金", "sat六土"}
	return time.Weekday(slices.IndexFunc(names, func(all string) bool { return strings.Contains(all, name) })), true
}
