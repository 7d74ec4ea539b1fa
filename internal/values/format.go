package values

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/ncruces/go-strftime"

	"github.com/trawl/trawl/internal/lib/lazy"
)

var (
	clockDirective = lazy.Regexp(`%-?[HIMSTRXcr]`)
	yearDirective  = lazy.Regexp(`%[YyFDcx]`)
)

// Format is a stated way to write dates: strftime directives, "unix" or "unix_ms".
type Format string

// ParseFormat checks a format.
func ParseFormat(source string) (Format, error) {
	if source == "unix" || source == "unix_ms" {
		return Format(source), nil
	}
	if !yearDirective().MatchString(source) {
		return "", fmt.Errorf("the format %q has no year; write it as strftime does, such as '%%d/%%m/%%Y', or give unix or unix_ms", source)
	}
	source = fold(source)
	if _, err := strftime.Parse(source, strftime.Format(source, time.Date(2026, 3, 4, 5, 6, 7, 0, time.UTC))); err != nil {
		return "", fmt.Errorf("the format %q cannot be read: %w", source, err)
	}
	return Format(source), nil
}

// Date reads a text that is written in the format. The result is as that of [Date].
func (f Format) Date(text string) (string, error) {
	if text = fold(text); !strings.ContainsAny(text, "0123456789") {
		return "", ErrNone
	}
	if f == "unix" || f == "unix_ms" {
		millis, err := strconv.ParseFloat(text, 64)
		if f == "unix" {
			millis *= 1000
		}
		if err != nil || strings.ContainsAny(text, "xX_") || math.Abs(millis) > 2e14 { // past the year 8000
			return "", fmt.Errorf("it is not a time in the format %s", f)
		}
		return time.UnixMilli(int64(math.Round(millis))).UTC().Format(time.RFC3339Nano), nil
	}
	t, err := strftime.Parse(string(f), text)
	switch {
	case err != nil:
		return "", fmt.Errorf("it is not a date in the format %q", string(f))
	case strings.Contains(string(f), "%z"), strings.Contains(string(f), "%:z"):
		return t.Format(time.RFC3339Nano), nil
	case strings.Contains(string(f), "%Z"):
		return inNamedZone(t)
	case clockDirective().MatchString(string(f)):
		return t.Format(localTime), nil
	}
	return t.Format(time.DateOnly), nil
}

// inNamedZone formats a time whose zone was parsed from a name. The time package keeps
// the name, but knows its offset only if it is the machine's own.
func inNamedZone(t time.Time) (string, error) {
	name, _ := t.Zone()
	zone := time.UTC
	if name != "UTC" && name != "GMT" {
		var err error
		if zone, err = zoneNamed(name, t.Year()); err != nil {
			return "", err
		}
	}
	return time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), t.Nanosecond(), zone).Format(time.RFC3339Nano), nil
}
