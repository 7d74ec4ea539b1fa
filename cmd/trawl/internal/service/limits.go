package service

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/limits/quantity"
)

// Limits are limits by name, as JSON has them. A value is a number, a text that
// the limit's flag would take, or null for the default.
type Limits map[string]json.RawMessage

// limit reads and writes one field of trawl.Limits.
type limit struct {
	set   func(l *trawl.Limits, text string) error
	clear func(l *trawl.Limits)
}

func limitOf[T any](field func(*trawl.Limits) *T, parse func(string) (T, error)) limit {
	return limit{
		set: func(l *trawl.Limits, text string) error {
			v, err := parse(strings.TrimSpace(text))
			if err == nil {
				*field(l) = v
			}
			return err
		},
		clear: func(l *trawl.Limits) { *field(l) = *new(T) },
	}
}

var limits = map[string]limit{
	"depth":       limitOf(func(l *trawl.Limits) **int { return &l.Depth }, optional(quantity.AtLeast(0))),
	"max_pages":   limitOf(func(l *trawl.Limits) *int64 { return &l.MaxPages }, pageCount),
	"max_time":    limitOf(func(l *trawl.Limits) *time.Duration { return &l.MaxTime }, quantity.PositiveDuration),
	"concurrency": limitOf(func(l *trawl.Limits) *int { return &l.Concurrency }, quantity.AtLeast(1)),
	"per_host":    limitOf(func(l *trawl.Limits) *int { return &l.PerHost }, quantity.AtLeast(1)),
	"delay":       limitOf(func(l *trawl.Limits) **time.Duration { return &l.Delay }, optional(quantity.Duration)),
	"timeout":     limitOf(func(l *trawl.Limits) *time.Duration { return &l.Timeout }, quantity.PositiveDuration),
	"retries":     limitOf(func(l *trawl.Limits) **int { return &l.Retries }, optional(quantity.AtLeast(0))),
	"max_outage":  limitOf(func(l *trawl.Limits) **time.Duration { return &l.MaxOutage }, optional(quantity.Duration)),
	"max_body":    limitOf(func(l *trawl.Limits) *int64 { return &l.MaxBody }, quantity.Size),
	"max_failed":  limitOf(func(l *trawl.Limits) **float64 { return &l.MaxFailed }, optional(quantity.Share)),
	"max_drop":    limitOf(func(l *trawl.Limits) **float64 { return &l.MaxDrop }, optional(quantity.Share)),
}

// apply sets each of the limits in l.
func (given Limits) apply(l *trawl.Limits) error {
	for _, name := range slices.Sorted(maps.Keys(given)) {
		one, known := limits[name]
		text := string(given[name])
		switch {
		case !known:
			return InvalidField("limits."+name, "unknown limit; the limits are %s", strings.Join(slices.Sorted(maps.Keys(limits)), ", "))
		case text == "null":
			one.clear(l)
			continue
		}
		if n, err := strconv.ParseFloat(text, 64); err == nil {
			text = strconv.FormatFloat(n, 'f', -1, 64) // 3.0 and 1e6 are whole numbers
		}
		_ = json.Unmarshal(given[name], &text) // what is no string is read as it is written
		if err := one.set(l, text); err != nil {
			return FieldError{"limits." + name, err}
		}
	}
	return nil
}

// LimitsOf returns the limits that are set in l.
func LimitsOf(l trawl.Limits) Limits {
	var all Limits
	raw, _ := json.Marshal(l) // numbers alone
	_ = json.Unmarshal(raw, &all)
	for _, name := range []string{"max_time", "delay", "timeout", "max_outage"} {
		if n, err := strconv.ParseInt(string(all[name]), 10, 64); err == nil {
			all[name] = strconv.AppendQuote(nil, time.Duration(n).String())
		}
	}
	return all
}

func optional[T any](parse func(string) (T, error)) func(string) (*T, error) {
	return func(s string) (*T, error) {
		v, err := parse(s)
		return &v, err
	}
}

func pageCount(s string) (int64, error) {
	n, err := quantity.AtLeast(1)(s)
	return int64(n), err
}
