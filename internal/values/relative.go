package values

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/trawl/trawl/internal/lib/lazy"
)

// A Reference is the moment and the place that a page's dates are relative to.
type Reference struct {
	Now  time.Time      // when the page was made; if it is zero, relative dates are not read
	Zone *time.Location // the site's; nil if it is not known
}

var errNoTime = errors.New("it is a relative date, and the time of the page is not known")

// PageTime returns the time that a page's relative dates count from. The server wrote them
// by its own clock, and a cache may have kept them since, so its Date header comes first.
// A rendered page's scripts wrote them when it was fetched.
func PageTime(header http.Header, fetchedAt time.Time, rendered bool) time.Time {
	date, err := http.ParseTime(header.Get("Date"))
	if err != nil || rendered && !fetchedAt.IsZero() {
		return fetchedAt
	}
	return date
}

// ParseZone reads the IANA name of a time zone, or an offset such as "+08:00".
func ParseZone(name string) (*time.Location, error) {
	if t, err := time.Parse("-07:00", name); err == nil {
		_, east := t.Zone()
		return time.FixedZone(name, east), nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil || name == "" || name == "Local" { // the machine's zone differs from worker to worker
		return nil, fmt.Errorf("unknown time zone %q; give a name such as Asia/Shanghai or UTC, or an offset such as +08:00", name)
	}
	return zone, nil
}

// Date is [Date], and also reads dates that are relative or have no year, in Chinese,
// Japanese and English. If the zone is known, a time without an offset gets that zone's.
func (r Reference) Date(text string, locale Locale) (string, error) {
	date, err := Date(text, locale)
	if errors.Is(err, ErrNone) {
		date, err = r.relativeDate(fold(text), locale)
	}
	return r.WithOffset(date), err
}

// WithOffset adds the zone's offset to a result of [Date] that has a time but no offset.
func (r Reference) WithOffset(date string) string {
	if r.Zone == nil {
		return date
	}
	t, err := time.ParseInLocation(localTime, date, r.Zone)
	if err != nil || isNearClockChange(t) {
		return date
	}
	return t.Format(time.RFC3339Nano)
}

// A phrase is the part of a text that gives a day or a moment.
type phrase struct {
	before, after string
	time          time.Time
	isMoment      bool // its time of day counts
}

func (r Reference) relativeDate(text string, locale Locale) (string, error) {
	text = dateSigns.Replace(text)
	for _, find := range []func(string, Locale) (*phrase, error){r.findMonthDay, r.findElapsed, r.findNamedDay} {
		p, err := find(text, locale)
		switch {
		case err == nil && p == nil:
			continue
		case r.Now.IsZero():
			return "", errNoTime
		case err != nil:
			return "", err
		}
		if err := p.checkSurroundings(); err != nil {
			return "", err
		}
		if p.isMoment {
			return p.time.Format(time.RFC3339), checkUnread(p.before + dateMark + p.after)
		}
		return Date(p.before+" "+p.time.Format("2006年1月2日")+" "+p.after, locale)
	}
	return "", ErrNone
}

var (
	// changesDate is a word that may move a relative date, widen it or add a second one.
	changesDate = lazy.Regexp(`(?i:\b(?:sec(?:ond)?s?|min(?:ute)?s?|h(?:ou)?rs?|days?|weeks?|months?|years?|ago|before|after|last|next|than|over|almost|` +
		`half|quarter|twenty|thirty|forty|fifty|sixty|hundred|thousand|several|few|couple|until|through|yesterday|today|tomorrow|tonight)\b)|` +
		`[年月]|[今昨前明后後][天日晚晩夜早朝]|[上下本先来這这毎每][周週]|[秒分时時間天日周週][前后後]|[至到~]|超[过過]|まで|以[上内內来]`)
	// harmless has such words, but in another meaning.
	harmless = lazy.Regexp(`(?i:\blast (?:updated?|edited|modified|seen|active|post(?:ed)?|reply|login|online)\b|\d+[ -]min(?:ute)?s? read\b)|[(（]月[)）]|月曜|最[后後]`)
	// numberBefore and numberAfter make the phrase's number a part of another one.
	numberBefore = lazy.Regexp(`(?:[\d零〇一二两三四五六七八九十百千万几幾数數多半第大][.,+/-]?|\d ?-|\d (?i:to|or)|[<>≤≥]) ?$`)
	numberAfter  = lazy.Regexp(`^(?:[前后後的の]|[之以][前后後]| ?(?:-|(?i:to|or)\b) ?\d+(?:$|[^\d:]))`)
)

func (p *phrase) checkSurroundings() error {
	before, after := harmless().ReplaceAllString(p.before, " "), harmless().ReplaceAllString(p.after, " ")
	found := changesDate().FindString(before+" "+after) + numberAfter().FindString(strings.TrimPrefix(after, "の"))
	if !isDigit(lastRune(strings.TrimSuffix(before, " "))) || !strings.HasSuffix(before, " ") { // Date judges "12:30 yesterday"
		found += numberBefore().FindString(before)
	}
	if found != "" {
		return fmt.Errorf("%q may change the date; pick the date with a regex", strings.TrimSpace(found))
	}
	return nil
}

var (
	chineseOnly  = lazy.Regexp(`天|小[时時]|分[钟鐘]|[个個]月|[刚剛]|[今昨明]晚|周前`)
	japaneseOnly = lazy.Regexp(`[\p{Hiragana}ヶケヵカ]|[時週]間|一昨日|明後日`)
	// The rest are in both languages. Their offsets differ by one hour, and UTC is further from both.
	mostlyJapanese = lazy.Regexp(`[昨今明本]日|[日分][前後]|[昨今明][朝晩]`)
	eitherLanguage = lazy.Regexp(`[秒年月期拜头頭周週半][之以]?[前后後]|[昨今明][夜早]`)
)

// localNow returns the time at the site. Without a stated zone, the language decides if all
// its speakers share one offset, and otherwise it is UTC.
func (r Reference) localNow(text string, locale Locale) time.Time {
	const hour = 3600
	china, japan := time.FixedZone("", 8*hour), time.FixedZone("", 9*hour)
	switch {
	case r.Zone != nil:
		return r.Now.In(r.Zone)
	case locale.language == "ja", locale.language != "zh" && japaneseOnly().MatchString(text):
		return r.Now.In(japan)
	case locale.language == "zh", chineseOnly().MatchString(text):
		return r.Now.In(china)
	case mostlyJapanese().MatchString(text):
		return r.Now.In(japan)
	case eitherLanguage().MatchString(text):
		return r.Now.In(china)
	}
	return r.Now.UTC()
}

var (
	namedDay = lazy.Regexp(`大?[前后後]天|[昨今明][天日]|一昨日|明後日|本日|おととい|きのう|きょう|あした|[昨今明][晚晩夜早朝]|` +
		`(?i:\b(?:(?:the )?day (?:before yesterday|after tomorrow)|yesterday|today|tomorrow)\b)`)
	// These words are also common in prose, as in "Sign up today" and "今日头条". Next to a date
	// there is a time, a sign, or a word such as "posted".
	dayBefore = lazy.Regexp(`(?i)(?:^|[^a-z ]|(?:ed|\bseen|\bactive|\bonline|\bnew|\bon|\blogin|\bupdate|\bpost|[ \d][ap]m)\b) ?$`)
	dayAfter  = lazy.Regexp(`^(?:$|[^\pL' ]| [^a-z]| (?:at|by|in|from|via|morning|afternoon|evening)\b|[上中下凌清早晚傍午夜朝深の]|[发發更投来來]|登[录錄]|在[线線])`)
)

// findNamedDay finds a word such as "yesterday".
func (r Reference) findNamedDay(text string, locale Locale) (*phrase, error) {
	at := namedDay().FindStringIndex(text)
	if at == nil {
		return nil, nil
	}
	p := &phrase{before: text[:at[0]], after: text[at[1]:]}
	name := strings.TrimPrefix(strings.ToLower(text[at[0]:at[1]]), "the ")
	if isASCII(name) && !isBesideClock(p) && !dayBefore().MatchString(p.before) || !dayAfter().MatchString(p.after) {
		return nil, nil
	}
	days, named := map[string]int{
		"大前天": -3, "前天": -2, "一昨日": -2, "おととい": -2, "day before yesterday": -2, "きのう": -1, "yesterday": -1,
		"あした": 1, "tomorrow": 1, "后天": 2, "後天": 2, "明後日": 2, "day after tomorrow": 2, "大后天": 3, "大後天": 3,
	}[name]
	if !named {
		days = map[rune]int{'昨': -1, '明': 1}[firstRune(name)]
	}
	p.after = map[rune]string{'晚': "晚上", '晩': "夜", '夜': "夜", '早': "早上", '朝': "朝"}[lastRune(name)] + strings.TrimPrefix(p.after, "の")
	p.time = addDays(r.localNow(text, locale), days)
	return p, nil
}

// isBesideClock reports whether a time follows the phrase, as in "Ann Today at 12:30".
func isBesideClock(p *phrase) bool {
	return isDigit(firstRune(strings.TrimPrefix(strings.TrimLeft(p.after, ", "), "at ")))
}

// addDays counts calendar days, which a clock change makes longer or shorter than 24 hours.
func addDays(t time.Time, days int) time.Time {
	return time.Date(t.Year(), t.Month(), t.Day()+days, 0, 0, 0, 0, time.UTC)
}
