package fill

import (
	"strings"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/coverage"
	"github.com/trawl/trawl/internal/lib/compact"
)

// LacksUsualField reports whether one of the items has no value for a field that most items
// of a run have. counters are that run's.
func LacksUsualField(items []trawl.Item, counters map[string]int64) bool {
	for _, item := range items {
		for quoted, value := range compact.Members(item.Data) {
			if !IsBlank(value) {
				continue
			}
			name := strings.Trim(string(quoted), `"`)
			field := coverage.ForField(item.Type + "." + name)
			hits := counters[field.Hit] + counters[filled+item.Type+"\n"+name]
			misses := counters[field.Miss] + counters[blank+item.Type+"\n"+name]
			if hits > misses {
				return true
			}
		}
	}
	return false
}
