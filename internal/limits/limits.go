// Package limits is the one table of a job's limits. The flags, a spider's keys, the API's
// fields and the engine's defaults all come from it. Its subpackages enforce limits.
package limits

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/limits/quantity"
)

// Limit describes one field of trawl.Limits.
type Limit struct {
	// Name is its key in a spider and in the API.
	Name string
	// Default is written as a user would. It is "" if there is no limit by default.
	Default string
	// Help describes its flag. A word in back quotes names the value.
	Help string
	// Fixed says that it cannot change during a run, since it decides which pages the run has.
	Fixed bool
	field
}

type values = trawl.Limits

var table = []Limit{
	{
		Name: "depth", Fixed: true, Help: "follow at most `N` links from a start URL",
		field: optional(func(l *values) **int { return &l.Depth }, quantity.AtLeast(0)),
	},
	{
		Name: "max_pages", Help: "end the run after `N` pages",
		field: plain(func(l *values) *int64 { return &l.MaxPages }, pageCount),
	},
	{
		Name: "max_time", Help: "end the run after the time `D`",
		field: plain(func(l *values) *time.Duration { return &l.MaxTime }, quantity.PositiveDuration),
	},
	{
		Name: "concurrency", Default: "64", Help: "send at most `N` requests at once",
		field: plain(func(l *values) *int { return &l.Concurrency }, quantity.AtLeast(1)),
	},
	{
		Name: "per_host", Default: "2", Help: "rate limit: send at most `N` requests at once to one host",
		field: plain(func(l *values) *int { return &l.PerHost }, quantity.AtLeast(1)),
	},
	{
		Name: "delay", Default: "250ms", Help: "rate limit: wait the time `D` between requests to one host; 0 for no delay",
		field: optional(func(l *values) **time.Duration { return &l.Delay }, quantity.Duration),
	},
	{
		Name: "timeout", Default: "30s", Help: "wait at most the time `D` for a whole response",
		field: plain(func(l *values) *time.Duration { return &l.Timeout }, quantity.PositiveDuration),
	},
	{
		Name: "retries", Default: "3", Help: "retry a page `N` times after a network error, 408, 429 or 5xx",
		field: optional(func(l *values) **int { return &l.Retries }, quantity.AtLeast(0)),
	},
	{
		Name: "max_outage", Default: "10m", Help: "wait up to the time `D` for a host that goes down; 0 for no wait",
		field: optional(func(l *values) **time.Duration { return &l.MaxOutage }, quantity.Duration),
	},
	{
		Name: "max_body", Default: "32MiB", Help: "fail a page whose decoded body is larger than `SIZE`",
		field: plain(func(l *values) *int64 { return &l.MaxBody }, quantity.Size),
	},
	{
		Name: "max_failed", Default: "10%", Help: "do not publish if over 10 pages failed and they exceed this `SHARE`",
		field: optional(func(l *values) **float64 { return &l.MaxFailed }, quantity.Share),
	},
	{
		// The quality gate has the default, since that is two numbers.
		Name: "max_drop", Help: "do not publish if the count of an item type fell by more than this `SHARE` (default 50%, or 10% if failed or empty pages may explain it)",
		field: optional(func(l *values) **float64 { return &l.MaxDrop }, quantity.Share),
	},
}

// All returns every limit, in the order in which they are shown.
func All() []Limit { return slices.Clone(table) }

// Names returns the name of every limit.
func Names() []string {
	names := make([]string, len(table))
	for i, limit := range table {
		names[i] = limit.Name
	}
	return names
}

// Named returns the limit with a name.
func Named(name string) (_ Limit, ok bool) {
	i := slices.Index(Names(), name)
	if i < 0 {
		return Limit{}, false
	}
	return table[i], true
}

// Flag returns the name of the limit's flag.
func (limit Limit) Flag() string { return strings.ReplaceAll(limit.Name, "_", "-") }

// Set reads a value as a user writes it. After an error, l is unchanged.
func (limit Limit) Set(l *trawl.Limits, text string) error {
	return limit.parse(l, strings.TrimSpace(text))
}

// Clear takes the limit's value out of l.
func (limit Limit) Clear(l *trawl.Limits) { limit.copy(l, &trawl.Limits{}) }

// JSON returns the limit's value in l as the API has it, or nil if it is not set.
func (limit Limit) JSON(l trawl.Limits) json.RawMessage {
	value := limit.get(&l)
	if value == nil {
		return nil
	}
	if d, ok := value.(time.Duration); ok {
		value = d.String()
	}
	raw, _ := json.Marshal(value) // it is a number or a text
	return raw
}

// Overlay returns the limits that are set in top, and the others from under.
func Overlay(top, under trawl.Limits) trawl.Limits {
	for _, limit := range table {
		if limit.get(&top) != nil {
			limit.copy(&under, &top)
		}
	}
	return under
}

// WithDefaults fills in each limit that is not set and has a default.
func WithDefaults(l trawl.Limits) trawl.Limits {
	for _, limit := range table {
		if limit.Default != "" && limit.get(&l) == nil {
			_ = limit.Set(&l, limit.Default) // a test reads each default
		}
	}
	return l
}

func pageCount(text string) (int64, error) {
	n, err := quantity.AtLeast(1)(text)
	return int64(n), err
}
