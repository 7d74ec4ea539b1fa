// Package timetable says when a cron expression fires in a time zone. A time of
// day fires once on the nights when the clocks change.
package timetable

import (
	"errors"
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // a container or Windows may have no zone files

	cron "github.com/netresearch/go-cron"
)

// ErrZone marks an error of Parse that is about the zone and not the expression.
var ErrZone = errors.New("unknown time zone")

// Timetable is a cron expression that has been read.
type Timetable struct {
	spec *cron.SpecSchedule
}

const (
	syntax = cron.SecondOptional | cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.Descriptor |
		cron.DowOrDom | cron.StepWildcard // as Vixie cron has it
	everyHour = 1<<24 - 1
)

// Parse reads five fields, six with seconds first, or a word such as @daily. An
// empty zone is this machine's.
func Parse(expression, zone string) (Timetable, error) {
	location := time.Local
	if zone != "" {
		var err error
		if location, err = time.LoadLocation(zone); err != nil {
			return Timetable{}, fmt.Errorf("%w %q; give a name such as Asia/Shanghai or UTC", ErrZone, zone)
		}
	}
	bad := func(why string) (Timetable, error) {
		return Timetable{}, fmt.Errorf("the cron expression %q %s", expression, why)
	}
	if strings.Contains(expression, "TZ=") {
		return bad("names a zone; give that as the timezone")
	}
	parsed, err := cron.MustNewParser(syntax).Parse(strings.TrimSpace(expression))
	if err != nil {
		return bad(fmt.Sprintf(`cannot be read (%v); "0 2 * * *" is 02:00 every day`, err))
	}
	shared, ok := parsed.(*cron.SpecSchedule)
	if !ok {
		return bad(`names no time of day; "*/30 * * * *" is every half hour`)
	}
	spec := *shared
	spec.Location, spec.MaxSearchYears = location, 9 // 29 February can be eight years off
	t := Timetable{&spec}
	if t.Next(time.Now()).IsZero() {
		return bad("names a day that never comes")
	}
	return t, nil
}

// Next returns the first firing after a time, in the timetable's zone. A time of
// day that the clocks skip fires as much later as they jumped, and one that they
// repeat fires the first time. What fires in every hour does so in that one too.
func (t Timetable) Next(after time.Time) time.Time {
	next := t.spec.Next(after.In(t.spec.Location))
	for !next.IsZero() && t.spec.Hour&everyHour != everyHour && repeated(next) {
		next = t.spec.Next(next)
	}
	return next
}

// repeated reports whether the clocks have shown this time of day once already.
func repeated(t time.Time) bool {
	change, _ := t.ZoneBounds()
	_, now := t.Zone()
	_, before := change.Add(-time.Second).Zone()
	return !change.IsZero() && t.Sub(change) < time.Duration(before-now)*time.Second
}
