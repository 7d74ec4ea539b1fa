package values

import (
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/trawl/trawl/internal/lib/lazy"
)

const (
	englishCount = `(?:\d{1,4}(?:\.\d+)? ?|(?:half an?|an?|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve) )`
	englishUnit  = `(?:seconds?|secs?|minutes?|mins?|hours?|hrs?|days?|weeks?|wks?|months?|mos?|years?|yrs?|[shdwy])`
	englishSpan  = `((?:` + englishCount + englishUnit + `\.?(?:,? and |,? ))*` + englishCount + englishUnit + `)`
	cjkCount     = `(?:\d{1,4}(?:\.\d+)?|[一二两兩三四五六七八九]?十[一二三四五六七八九]?|[一二两兩三四五六七八九半])`
	cjkUnit      = `(?:秒[钟鐘]?|分[钟鐘]?|小[时時]|[钟鐘][头頭]|時間|天|日|星期|[礼禮]拜|[周週]間?|月|年)`
	cjkPart      = `(` + cjkCount + `) ?(?:[个個ヶケヵカか箇](半)?)?(` + cjkUnit + `)(半)?`
)

var (
	justNow = lazy.Regexp(`[刚剛][刚剛才]|たった今|今さっき|[数數几幾]秒前|(?i:\b(?:just now|(?:a moment|moments|a few seconds|less than a minute) ago)\b|^(?:now|seconds ago)$)`)

	englishPast   = lazy.Regexp(`(?i)\b` + englishSpan + `\.? ago\b`)
	englishFuture = lazy.Regexp(`(?i)\bin ` + englishSpan + `\b|\b` + englishSpan + ` from now\b`)
	englishParts  = lazy.Regexp(`(?i)\b(` + englishCount + `)()(` + englishUnit + `)()\b`)
	cjkElapsed    = lazy.Regexp(`(?:` + cjkPart + ` ?)+[之以]?([前后後])`)
	cjkParts      = lazy.Regexp(cjkPart)
)

// findElapsed finds a length of time before or after now, such as "2 hours ago".
func (r Reference) findElapsed(text string, locale Locale) (*phrase, error) {
	now := r.localNow(text, locale).Truncate(time.Second)
	if at := justNow().FindStringIndex(text); at != nil {
		return &phrase{before: text[:at[0]], after: text[at[1]:], time: now, isMoment: true}, nil
	}
	at, parts, sign := englishPast().FindStringIndex(text), englishParts, -1.0
	if at == nil {
		at, sign = englishFuture().FindStringIndex(text), 1
	}
	if at == nil {
		if at, parts = cjkElapsed().FindStringIndex(text), cjkParts; at == nil {
			return nil, nil
		}
		if strings.HasSuffix(text[:at[1]], "前") {
			sign = -1
		}
	}
	var total span
	for _, part := range parts().FindAllStringSubmatch(text[at[0]:at[1]], -1) {
		count := countOf(strings.ToLower(strings.TrimSpace(part[1])))
		if part[2]+part[4] != "" { // "1个半小时" and "1年半"
			count += 0.5
		}
		if !total.add(sign*count, strings.ToLower(part[3])) {
			return nil, errors.New("its length of time cannot be counted in whole days")
		}
	}
	return &phrase{before: text[:at[0]], after: text[at[1]:], time: total.from(now), isMoment: total.hasClock}, nil
}

func countOf(word string) float64 {
	if n, err := strconv.ParseFloat(word, 64); err == nil {
		return n
	}
	if word == "半" || strings.HasPrefix(word, "half") {
		return 0.5
	}
	if isASCII(word) { // "a" and "an" are not in the list
		return float64(max(1, 1+slices.Index(strings.Fields("one two three four five six seven eight nine ten eleven twelve"), word)))
	}
	digit := func(text string) int {
		return 1 + slices.Index([]rune("一二三四五六七八九"), firstRune(strings.NewReplacer("两", "二", "兩", "二").Replace(text)))
	}
	if tens, ones, ok := strings.Cut(word, "十"); ok {
		return float64(10*max(1, digit(tens)) + digit(ones))
	}
	return float64(digit(word))
}

// A span is a length of time. Months and days have no fixed length, so they are kept apart.
type span struct {
	months, days int
	clock        time.Duration
	hasClock     bool
}

// add reports false for a part of a month or of a week, and for what is more likely a year's number.
func (s *span) add(count float64, unit string) bool {
	is := func(prefixes ...string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(unit, prefix) })
	}
	whole := func(to *int, n float64) bool {
		*to += int(n)
		return n == math.Trunc(n)
	}
	length := time.Hour
	switch {
	case is("y", "年"):
		return whole(&s.months, 12*count) && math.Abs(count) < 1000
	case is("mo", "月"):
		return whole(&s.months, count)
	case is("w", "周", "週", "星期", "礼", "禮"):
		return whole(&s.days, 7*count)
	case is("d", "天", "日"):
		return whole(&s.days, count)
	case is("s", "秒"):
		length = time.Second
	case is("mi", "分"):
		length = time.Minute
	}
	s.clock += time.Duration(count * float64(length))
	s.hasClock = true
	return true
}

// from returns the time that is the span away from t. A month before 31 March is the end of February.
func (s span) from(t time.Time) time.Time {
	moved := t.AddDate(0, s.months, 0)
	if moved.Day() != t.Day() {
		moved = moved.AddDate(0, 0, -moved.Day())
	}
	if s.hasClock {
		return moved.Add(time.Duration(s.days)*24*time.Hour + s.clock)
	}
	return addDays(moved, s.days)
}
