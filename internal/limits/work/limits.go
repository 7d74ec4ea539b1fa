package work

import (
	"fmt"
	"time"
)

// The limits on one page. docs/limits.md states them.
const (
	maxCPUTime  = time.Minute
	maxWaitTime = 10 * time.Minute

	maxItems       = 500_000
	maxItemsEver   = 1_000_000 // however large the body
	maxOutputBytes = 128 << 20
	maxMatches     = 2_000_000
	maxJSONObjects = 1_000_000
	maxJSONValues  = 8_000_000

	// usualBody is the default limit on a body.
	usualBody = 32 << 20
)

const reasonSlow = "parsing too slow"

// A LimitError says that a page has passed a limit.
type LimitError struct{ Reason, Detail string }

func (e *LimitError) Error() string { return e.Detail }

// Limits are the limits on size for one page. The zero value is for a usual page.
type Limits struct{ extra int }

// LimitsFor returns the limits for a body of a size. They grow for a body that needed a
// higher limit than the default.
func LimitsFor(bodySize int) Limits { return Limits{extra: max(bodySize-1, 0) / usualBody} }

func (l Limits) scaled(limit int) int { return limit * (1 + l.extra) }

// CheckItems returns an error if a page may not have n items.
func (l Limits) CheckItems(n int) error {
	if limit := min(l.scaled(maxItems), maxItemsEver); n > limit {
		return &LimitError{"too many items", fmt.Sprintf("over %d from one page", limit)}
	}
	return nil
}

// CheckBytes returns an error if a page may not have n bytes of output.
func (l Limits) CheckBytes(n int) error {
	if limit := l.scaled(maxOutputBytes); n > limit {
		return &LimitError{"output too large", fmt.Sprintf("over %d MiB of items and requests from one page", limit>>20)}
	}
	return nil
}

// MaxMatches is how many matches of one expression may be held at once.
func (l Limits) MaxMatches() int { return l.scaled(maxMatches) }

// CheckMatches returns an error if one expression may not have n matches.
func (l Limits) CheckMatches(n int) error {
	if limit := l.MaxMatches(); n > limit {
		return &LimitError{"too many matches", fmt.Sprintf("over %d for one expression", limit)}
	}
	return nil
}

// CheckObjects returns an error if n JSON objects may not be held decoded at once. Each
// takes some 350 bytes, however short its text is.
func (l Limits) CheckObjects(n int) error {
	if limit := l.scaled(maxJSONObjects); n > limit {
		return &LimitError{"JSON too large", fmt.Sprintf("over %d objects are read at once; read them one at a time with each", limit)}
	}
	return nil
}

// CheckJSONObjects is CheckObjects for the objects in JSON text.
func (l Limits) CheckJSONObjects(text string) error {
	return l.CheckObjects(countOutsideStrings(text, '{'))
}

// CheckJSONValues returns an error if JSON text has too many values.
func (l Limits) CheckJSONValues(text string) error {
	if limit := l.scaled(maxJSONValues); len(text) > limit && countOutsideStrings(text, ',') >= limit {
		return &LimitError{"JSON too large", fmt.Sprintf("it has over %d values", limit)}
	}
	return nil
}

func countOutsideStrings(json string, sign byte) (n int) {
	var inString bool
	for i := 0; i < len(json); i++ {
		switch c := json[i]; {
		case c == '"':
			inString = !inString
		case c == '\\':
			i++
		case c == sign && !inString:
			n++
		}
	}
	return n
}
