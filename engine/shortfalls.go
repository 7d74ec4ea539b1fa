package engine

import (
	"fmt"
	"strings"

	"github.com/trawl/trawl/internal/coverage"
	"github.com/trawl/trawl/internal/lib/plural"
)

// Incomplete reports whether anything is known to be missing from, or twice in, the run's result.
func (s Status) Incomplete() bool { return s.Counts.Failed > 0 || len(s.findShortfalls()) > 0 }

// findShortfalls returns the value for [Status.Shortfalls].
func (s Status) findShortfalls() (all []string) {
	add := func(n int64, noun, format string) {
		if n > 0 {
			all = append(all, fmt.Sprintf(format, plural.Of(n, noun)))
		}
	}
	if len(s.EmptyHosts) > 0 {
		all = append(all, "These start hosts gave items last time, and none now: "+strings.Join(s.EmptyHosts, ", "))
	}
	if len(s.LostPages) > 0 {
		all = append(all, "Some pages that should have items are empty, missing or a notice, such as "+s.LostPages[0])
	}
	counters := s.Yield.Counters
	add(s.PartialPages, "page", "%s could be read only in part.")
	add(s.Rejected, "item", "%s could not be written; see the log.")
	add(s.Collisions, "item", "%s had the id of a different one, and did not count; see the log.")
	add(s.UnusableStarts, "start URL", "%s could not be used; see the skipped pages.")
	add(counters[coverage.LinkedFailed]+counters[coverage.LinkedSkipped], "page", "The items of %s lack the values of a linked page that failed or was skipped.")
	add(counters[coverage.Overlaps], "page", "The content of %s is in two items.")
	return all
}
