package form

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/html"
)

var (
	withoutNewlines = strings.NewReplacer("\r", "", "\n", "")

	floatSyntax = regexp.MustCompile(`^-?(\d+(\.\d+)?|\.\d+)([eE][-+]?\d+)?$`)
	colorSyntax = regexp.MustCompile(`^#([0-9a-f]{3}){1,2}$`)
	dateSyntax  = regexp.MustCompile(`^(\d{4,6})-(\d\d)-(\d\d)$`)
	weekSyntax  = regexp.MustCompile(`^(\d{4,6})-W(\d\d)$`)
	timeSyntax  = regexp.MustCompile(`^([01]\d|2[0-3]):[0-5]\d(:[0-5]\d(\.\d{1,3})?)?$`)
)

// sanitizedValue returns an <input>'s value after the value sanitization algorithm of its type.
func sanitizedValue(input *html.Node) string {
	value := attr(input, "value")
	valid := true
	switch kind(input) {
	case "text", "search", "tel", "password":
		return withoutNewlines.Replace(value)
	case "url":
		return trim(withoutNewlines.Replace(value))
	case "email":
		return emails(withoutNewlines.Replace(value), has(input, "multiple"))
	case "range":
		return rangeValue(input)
	case "color":
		return color(value)
	case "datetime-local":
		return localDateTime(value)
	case "number":
		_, valid = parseFloat(value)
	case "date":
		valid = isDate(value)
	case "month":
		valid = isDate(value + "-01")
	case "week":
		valid = isWeek(value)
	case "time":
		valid = timeSyntax.MatchString(value)
	}
	if !valid {
		return ""
	}
	return value
}

func trim(text string) string { return strings.Trim(text, asciiSpace) }

func emails(value string, multiple bool) string {
	if !multiple {
		return trim(value)
	}
	addresses := strings.Split(value, ",")
	for i, address := range addresses {
		addresses[i] = trim(address)
	}
	return strings.Join(addresses, ",")
}

// color reads the hexadecimal forms of a CSS color. Anything else is black.
func color(value string) string {
	value = strings.ToLower(trim(value))
	if !colorSyntax.MatchString(value) {
		return "#000000"
	}
	if len(value) == len("#rgb") {
		return string([]byte{'#', value[1], value[1], value[2], value[2], value[3], value[3]})
	}
	return value
}

func parseFloat(text string) (float64, bool) {
	number, err := strconv.ParseFloat(text, 64)
	return number, err == nil && floatSyntax.MatchString(text)
}

func floatAttr(n *html.Node, name string, fallback float64) float64 {
	if number, ok := parseFloat(attr(n, name)); ok {
		return number
	}
	return fallback
}

// rangeValue returns the allowed value that is nearest to the given one, or to the middle.
func rangeValue(input *html.Node) string {
	low := floatAttr(input, "min", 0)
	high := max(low, floatAttr(input, "max", 100))
	value := floatAttr(input, "value", low+(high-low)/2)
	value = min(max(value, low), high)
	if keyword(input, "step") != "any" {
		step := floatAttr(input, "step", 1)
		if step <= 0 {
			step = 1
		}
		base := floatAttr(input, "min", floatAttr(input, "value", 0))
		steps := math.Floor(decimal((value-base)/step) + 0.5)
		nearest := decimal(base + steps*step)
		if nearest > high {
			nearest -= step
		} else if nearest < low {
			nearest += step
		}
		if nearest = decimal(nearest); low <= nearest && nearest <= high {
			value = nearest
		}
	}
	return strconv.FormatFloat(decimal(value), 'f', -1, 64)
}

// decimal removes the error of binary arithmetic, so that 3 * 0.1 is 0.3.
func decimal(number float64) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(number, 'g', 15, 64), 64) // it reads what FormatFloat writes
	return rounded
}

// numbers returns the groups of a pattern, which are digits, or nil if it does not match.
func numbers(pattern *regexp.Regexp, text string) (all []int) {
	groups := pattern.FindStringSubmatch(text)
	for i := 1; i < len(groups); i++ {
		number, _ := strconv.Atoi(groups[i])
		all = append(all, number)
	}
	return all
}

func isDate(text string) bool {
	parts := numbers(dateSyntax, text)
	if parts == nil {
		return false
	}
	year, month, day := parts[0], time.Month(parts[1]), parts[2]
	date := time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
	return year > 0 && date.Month() == month && date.Day() == day
}

func isWeek(text string) bool {
	parts := numbers(weekSyntax, text)
	if parts == nil {
		return false
	}
	year, week := parts[0], parts[1]
	_, lastWeek := time.Date(year, time.December, 28, 0, 0, 0, 0, time.UTC).ISOWeek()
	return year > 0 && 1 <= week && week <= lastWeek
}

// localDateTime returns a date and time in its shortest form, or "" if it is not valid.
func localDateTime(value string) string {
	date, clock, _ := strings.Cut(strings.Replace(value, " ", "T", 1), "T")
	if !isDate(date) || !timeSyntax.MatchString(clock) {
		return ""
	}
	if strings.Contains(clock, ".") {
		clock = strings.TrimSuffix(strings.TrimRight(clock, "0"), ".")
	}
	if len(clock) == len("00:00:00") {
		clock = strings.TrimSuffix(clock, ":00")
	}
	return date + "T" + clock
}
