package sqlsink

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/trawl/trawl/sink/internal/table"
)

var (
	timeType = regexp.MustCompile(`^(datetime|date|timestamp|time)(?:\((\d)\))?( with(?:out)? time zone)?$`)
	// clock splits a text into its date, its time of day, the fraction of a second and the zone.
	clock = regexp.MustCompile(`(?i)^(.*?)T?(\d\d?:\d\d(?::\d\d)?(?:\s*[ap]m\b)?)(?:[.,](\d+))?(?:\s*[ap]m\b)?\s*(.*)$`)
	utc   = regexp.MustCompile(`(?i)^(Z|UTC|GMT)?\s*([-+]00?(:?00)?)?\s*(UTC|\d{4})?$`)
)

// timeColumn is a column of the user's for dates or times.
type timeColumn struct {
	date, clock, zone bool // what it holds
	digits            int  // of a second
	// layout is set if the server takes no zone, and the column is in UTC.
	layout string
}

func timeColumnOf(columnType string, g Grammar) (timeColumn, bool) {
	m := timeType.FindStringSubmatch(columnType)
	if m == nil {
		return timeColumn{}, false
	}
	c := timeColumn{date: m[1] != "time", clock: m[1] != "date", zone: m[3] == " with time zone", digits: g.TimeDigits}
	if m[2] != "" {
		c.digits, _ = strconv.Atoi(m[2]) // it is one digit
	}
	if g.TimesInUTC && c.date && c.clock {
		c.layout = "2006-01-02 15:04:05.999999999"
	}
	return c, true
}

// fitTimes spells times as the server takes them, and refuses one that its column
// would keep only a part of, which servers do without an error.
func fitTimes(rows Rows, g Grammar) error {
	for i := len(envelope()); i < len(rows.Columns) && g.Rounds; i++ {
		column, ok := timeColumnOf(rows.Columns[i].Type, g)
		if !ok {
			continue
		}
		for _, row := range rows.Values {
			if row[i].Kind != table.Text {
				continue
			}
			text := column.spell(row[i].Text)
			if part := column.loses(text); part != "" {
				return fmt.Errorf("%.40s %w in the column %s, which is %s: it would lose its %s", row[i].Text, errRounded, rows.Columns[i].Name, rows.Columns[i].Type, part)
			}
			row[i].Text = text
		}
	}
	return nil
}

func (c timeColumn) spell(text string) string {
	if c.layout == "" {
		return text
	}
	instant, err := time.Parse(time.RFC3339, strings.Replace(text, " ", "T", 1))
	if err != nil {
		return text
	}
	return instant.UTC().Format(c.layout)
}

// loses names the part of a time that the column has no room for, if there is one.
func (c timeColumn) loses(text string) string {
	m := clock.FindStringSubmatch(strings.TrimSpace(text))
	if m == nil {
		return "" // the server judges it
	}
	date, timeOfDay, fraction, zone := m[1], m[2], strings.TrimRight(m[3], "0"), m[4]
	switch {
	case !c.date && date != "":
		return "date"
	case !c.clock && strings.Trim(timeOfDay+fraction, "0:") != "":
		return "time of day"
	case !c.zone && !utc.MatchString(zone):
		return "time zone"
	case len(fraction) > c.digits:
		return "fraction of a second"
	}
	return ""
}
