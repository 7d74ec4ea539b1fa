package values

import (
	"strings"
	"time"
	_ "time/tzdata" // the machine may have no zone database

	"github.com/trawl/trawl/internal/lib/lazy"
)

// regionalName is an abbreviation or an IANA name that directly follows the time.
var regionalName = lazy.Regexp(timeMark + ` ?[(\[]?([A-Z]{2,3}|[A-Z][a-z]+(?:/[A-Z][A-Za-z_-]+)+)\b[)\]]?`)

// regionalZones has the abbreviations that give no single offset. A key with a region
// applies only to locales of that region.
var regionalZones = map[string]string{
	"ET": "America/New_York", "PT": "America/Los_Angeles", "CT US": "America/Chicago",
	"CST CN": "Asia/Shanghai", "CST TW": "Asia/Taipei", "CST US": "Etc/GMT+6",
	"IST IN": "Asia/Kolkata", "IST IE": "Etc/GMT-1", "IST IL": "Etc/GMT-2",
}

// cutRegionalZone returns a zone whose offset depends on the date or on the locale, or
// nil, and the text without it. A text that states an offset is left to cutZone.
func cutRegionalZone(text string, locale Locale) (*time.Location, string) {
	p := regionalName().FindStringSubmatch(text)
	if p == nil || offset().MatchString(text) {
		return nil, text
	}
	name, known := regionalZones[p[1]+" "+locale.region]
	if !known {
		name, known = regionalZones[p[1]]
	}
	if strings.Contains(p[1], "/") {
		name, known = p[1], true
	}
	if !known {
		return nil, text
	}
	zone, err := time.LoadLocation(name)
	if err != nil {
		return nil, text
	}
	return zone, strings.Replace(text, p[0], timeMark, 1)
}

// isNearClockChange reports whether a local time may have been skipped or repeated.
func isNearClockChange(t time.Time) bool {
	_, before := t.Add(-time.Hour).Zone()
	_, after := t.Add(time.Hour).Zone()
	return before != after
}
