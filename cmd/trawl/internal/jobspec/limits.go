package jobspec

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/cmd/trawl/internal/invalid"
	"github.com/trawl/trawl/internal/limits"
)

// Limits are limits by name, as JSON has them. A value is a number, a text that
// the limit's flag would take, or null for the default.
type Limits map[string]json.RawMessage

// Apply sets each of the limits in l.
func (given Limits) Apply(l *trawl.Limits) error {
	for _, name := range slices.Sorted(maps.Keys(given)) {
		limit, known := limits.Named(name)
		text := string(given[name])
		switch {
		case !known:
			return invalid.Fieldf("limits."+name, "unknown limit; the limits are %s", strings.Join(slices.Sorted(slices.Values(limits.Names())), ", "))
		case text == "null":
			limit.Clear(l)
			continue
		}
		if n, err := strconv.ParseFloat(text, 64); err == nil {
			text = strconv.FormatFloat(n, 'f', -1, 64) // 3.0 and 1e6 are whole numbers
		}
		_ = json.Unmarshal(given[name], &text) // a value that is not a string is used as written
		if err := limit.Set(l, text); err != nil {
			return invalid.Field("limits."+name, err)
		}
	}
	return nil
}

// LimitsOf returns the limits that are set in l.
func LimitsOf(l trawl.Limits) Limits {
	all := Limits{}
	for _, limit := range limits.All() {
		if value := limit.JSON(l); value != nil {
			all[limit.Name] = value
		}
	}
	return all
}
