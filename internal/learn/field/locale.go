package field

import (
	"regexp"
	"slices"

	"github.com/trawl/trawl/internal/learn/page"
	"github.com/trawl/trawl/internal/learn/rule"
	"github.com/trawl/trawl/internal/values"
)

// locales returns the locales to try: none, the page's, and one for each way to write the type.
func (l *locator) locales(as string) []string {
	all := []string{""}
	if l.Page.Root == nil || as == "bool" {
		return all
	}
	for n := range l.Page.Root.ChildNodes() {
		if lang := page.Attr(n, "lang"); lang != "" {
			if _, err := values.ParseLocale(lang); err == nil {
				all = append(all, lang)
			}
		}
	}
	if as == "date" {
		return append(all, "en-US", "en-GB")
	}
	return append(all, "de", "en")
}

var numericDate = regexp.MustCompile(`\b(\d\d?)([-/.])(\d\d?)[-/.]\d{4}\b`)

// dateLocales returns the locales that have the order of day and month in which a text has a date,
// or nil if it has none such as 25/03/2026. That date can be read without one, but 04/03/2026 cannot.
func (l *locator) dateLocales(text string, want any) (fitting []string) {
	date := Display(want)
	if !isoDate.MatchString(date) {
		return nil
	}
	month, day := date[5:7], date[8:10]
	var orders []any // what a locale may make of the probe
	var probe string
	for _, m := range numericDate.FindAllStringSubmatch(text, -1) {
		first, second := twoDigits(m[1]), twoDigits(m[3])
		if first == day && second == month {
			orders, probe = append(orders, "2001-02-01"), "01"+m[2]+"02"+m[2]+"2001"
		}
		if first == month && second == day {
			orders, probe = append(orders, "2001-01-02"), "01"+m[2]+"02"+m[2]+"2001"
		}
	}
	for _, locale := range l.locales("date")[1:] {
		order := typed(l.Page, probe, rule.Rule{As: "date", Locale: locale})
		if i := slices.Index(orders, order); i >= 0 {
			fitting, orders = append(fitting, locale), slices.Delete(orders, i, i+1)
		}
	}
	return fitting
}

func twoDigits(number string) string { return ("0" + number)[len(number)-1:] }
