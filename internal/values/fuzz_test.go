package values

import (
	"encoding/json"
	"strings"
	"testing"
	"time"
)

// Whatever is read from a page goes into an item as it is, so it must be valid there.
func FuzzWhatIsReadIsValid(f *testing.F) {
	for _, text := range []string{"¥1,299.00", "1.299,00 €", "-０１２", "3千円", "2026年3月4日 10:30", "4 March 2026, 3:05 pm GMT+5:30", "03/04/2026",
		"$19⁹⁹", "1½ млн", "(1.299,- €)", "35€ 99", "2026年3月4日 晚上8点半 北京时间", "4 mars 2026 à 20h30 CET | 12 comments",
		"1万2千-3.5万元", "不低于5k+", "1个半小时前", "昨天 12:30", "Fri, Dec 5"} {
		f.Add(text, uint8(len(text)))
	}
	locales := []Locale{{}}
	for _, name := range []string{"de", "en-US", "zh"} {
		locale, err := ParseLocale(name)
		if err != nil {
			f.Fatal(err)
		}
		locales = append(locales, locale)
	}
	f.Fuzz(func(t *testing.T, text string, pick uint8) {
		locale := locales[int(pick)%len(locales)]
		if n, err := Float(text, locale); err == nil && !json.Valid([]byte(n)) {
			t.Errorf("%q is read as the float %q", text, n)
		}
		if n, err := Int(text, locale); err == nil && (!json.Valid([]byte(n)) || strings.ContainsAny(n, ".eE")) {
			t.Errorf("%q is read as the int %q", text, n)
		}
		if low, high, err := Range(text, locale); err == nil && !json.Valid([]byte("["+strings.Trim(low+","+high, ",")+"]")) {
			t.Errorf("%q is read as the range from %q to %q", text, low, high)
		}
		date, err := Reference{Now: time.Unix(1772620200, 0), Zone: time.UTC}.Date(text, locale)
		if err != nil {
			return
		}
		for _, layout := range []string{time.DateOnly, "2006-01-02T15:04:05", time.RFC3339} {
			if _, err := time.Parse(layout, date); err == nil {
				return
			}
		}
		t.Errorf("%q is read as the date %q", text, date)
	})
}
