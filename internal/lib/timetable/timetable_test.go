package timetable

import (
	"errors"
	"strings"
	"testing"
	"time"
)

func TestNext(t *testing.T) {
	for name, c := range map[string]struct{ cron, zone, after, want string }{
		"in its zone":            {"0 2 * * *", "Asia/Shanghai", "2026-01-01T00:00:00Z", "01-02 02:00+08, 01-03 02:00+08"},
		"clocks go back":         {"30 1 * * *", "America/New_York", "2026-10-31T12:00:00Z", "11-01 01:30-04, 11-02 01:30-05"},
		"from the repeated hour": {"30 1 * * *", "America/New_York", "2026-11-01T06:10:00Z", "11-02 01:30-05"},
		"back, east of London":   {"0 2 * * *", "Europe/Berlin", "2026-10-24T12:00:00Z", "10-25 02:00+02, 10-26 02:00+01"},
		"after the repeat":       {"0 2 * * *", "America/New_York", "2026-10-31T12:00:00Z", "11-01 02:00-05, 11-02 02:00-05"},
		"clocks go forward":      {"30 2 * * *", "America/New_York", "2026-03-07T12:00:00Z", "03-08 03:30-04, 03-09 02:30-04"},
		"hourly goes on":         {"30 * * * *", "America/New_York", "2026-11-01T05:00:00Z", "11-01 01:30-04, 11-01 01:30-05, 11-01 02:30-05"},
		"day or weekday":         {"0 0 13 * FRI", "UTC", "2026-01-08T00:00:00Z", "01-09 00:00+00, 01-13 00:00+00, 01-16 00:00+00"},
		"a word":                 {" @daily ", "Asia/Tokyo", "2026-01-01T00:00:00Z", "01-02 00:00+09"},
	} {
		table, err := Parse(c.cron, c.zone)
		if err != nil {
			t.Fatal(err)
		}
		at, _ := time.Parse(time.RFC3339, c.after)
		var got []string
		for range strings.SplitSeq(c.want, ", ") {
			at = table.Next(at)
			got = append(got, at.Format("01-02 15:04-07"))
		}
		if got := strings.Join(got, ", "); got != c.want {
			t.Errorf("%s: %s, want %s", name, got, c.want)
		}
	}
}

func TestMistakes(t *testing.T) {
	for cron, want := range map[string]string{
		"": "cannot be read", "0 25 * * *": "cannot be read", "02:00": "cannot be read",
		"0 0 30 2 *": "never comes", "@every 1h": "no time of day", "TZ=UTC 0 2 * * *": "names a zone",
	} {
		if _, err := Parse(cron, ""); err == nil || !strings.Contains(err.Error(), want) || errors.Is(err, ErrZone) {
			t.Errorf("%q: %v, want %q", cron, err, want)
		}
	}
	if _, err := Parse("0 2 * * *", "Asia/Beijing"); !errors.Is(err, ErrZone) {
		t.Errorf("a zone that does not exist: %v", err)
	}
}
