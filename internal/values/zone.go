package values

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/trawl/trawl/internal/lib/lazy"
)

var (
	// offsetLead precedes digits that are an offset from UTC.
	offsetLead = lazy.Regexp(`(?:(?i:gmt|utc) ?[-+]|\+) ?$`)
	// offset gives the name, the sign, the hours and the minutes.
	offset = lazy.Regexp(`(?:\b((?i:gmt|utc)) ?|` + timeMark + ` ?\(?)([-+]) ?(\d\d?)(?::?(\d\d))?\b`)
	utc    = lazy.Regexp(`\b(?i:gmt|utc)\b|` + timeMark + ` ?(?:[Zz]|UT)\b`)
	// unknownZone looks like a zone that the tables lack.
	unknownZone = lazy.Regexp(timeMark + ` ?[(\[]?(?:[A-Z]{1,4}T|[A-Z]{2}[SKZ]|[A-Z])(?:$|[^\pL])|\b(?:Africa|America|Asia|Atlantic|Australia|Europe|Indian|Pacific|US|Etc)/[A-Z]\w+|` +
		timeMark + `[^:|]*(?:(?i:\btime\b|zeit\b|\bheure d|\bhor(?:a|ário) d|врем)|时间|時間|시간)(?:$|[^:])|[东西][一二三四五六七八九十]+区|美[东東西]|` + timeMark + ` ?[ecmp]t$`)
	// notZone looks like the name of a zone, but is a label or means local time.
	notZone = lazy.Regexp(`(?:更新|发布|發[布佈]|发表|修改|编辑|阅读|閱讀|投稿|読了)[时時][间間]|(?i:read(?:ing)? time|lesezeit|local time|ortszeit|heure locale|hora local)|[当當本][地][时時][间間]|現地時間|현지 ?시간`)
)

// cutZone returns the zone in a text that has a timeMark, or nil, and the text without it.
func cutZone(text string, year int, isTechnical bool) (*time.Location, string, error) {
	if p := offset().FindStringSubmatch(text); p != nil {
		named, negative, hours, minutes := p[1] != "", p[2] == "-", number(p[3]), number(p[4])
		// "10:00-12:00" and "10:00 - 12:00" are ranges.
		attached := strings.HasPrefix(p[0], timeMark+"-") && !isTechnical
		if negative && !named && (attached || strings.Contains(p[0], "- ") || len(p[3]) == 1) {
			return nil, "", errors.New("it holds more than one time of day; pick one with a regex")
		}
		if hours > 14 || negative && (hours > 12 || minutes != 0 && hours > 4 && hours != 9) || minutes%15 != 0 || minutes > 59 {
			return nil, "", fmt.Errorf("%q is no offset from UTC", strings.Trim(p[0], timeMark+" "))
		}
		east := hours*60 + minutes
		if negative {
			east = -east
		}
		return time.FixedZone("", east*60), strings.Replace(text, p[0], timeMark, 1), nil
	}
	if utc().MatchString(text) {
		return time.UTC, text, nil
	}
	text = notZone().ReplaceAllString(text, " ")
	if name := findZoneName(text); name != "" {
		zone, err := zoneNamed(name, year)
		return zone, text, err
	}
	if found := unknownZone().FindString(text); found != "" {
		return nil, "", errOpenZone(strings.Trim(found, timeMark+" ()[]"))
	}
	return nil, text, nil
}

// findZoneName returns the abbreviation that stands beside the time, or else the first
// full name of a zone.
func findZoneName(text string) string {
	zones := cldr().Zones
	isFullName := func(name string) bool { return zones[strings.ToLower(name)] != nil }
	isAbbreviation := func(name string) bool {
		// Small letters may be a word, such as the French "et" or "est".
		return zones[name] != nil || len(name) > 2 && zones[strings.ToUpper(name)] != nil && name == strings.ToLower(name)
	}
	before, after, _ := strings.Cut(text, timeMark)
	if name := leadingName(strings.TrimLeft(after, " ,(["+dateMark), isAbbreviation); name != "" && !isFullName(name) {
		return strings.ToUpper(name)
	}
	if name := trailingName(strings.TrimRight(before, " ,)]"+dateMark), isAbbreviation); name != "" && name == strings.ToUpper(name) {
		return name
	}
	for at := range text {
		if splitsWord(text, at) || !isLetter(firstRune(text[at:])) {
			continue
		}
		if name := leadingName(text[at:], isFullName); name != "" {
			return strings.ToLower(name)
		}
	}
	return ""
}

// zoneNamed returns the offset that a name from the tables had in a year.
func zoneNamed(name string, year int) (*time.Location, error) {
	zone := cldr().Zones[name]
	if len(zone) == 0 || year < zone[1] {
		return nil, errOpenZone(name)
	}
	return time.FixedZone("", zone[0]*60), nil
}

func errOpenZone(name string) error {
	return fmt.Errorf("%q may be a zone, but gives no certain offset; pick the date and time with a regex", name)
}
