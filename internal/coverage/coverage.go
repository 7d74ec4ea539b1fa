// Package coverage names the counters in which a spider's fields and rules record
// how often they matched, and reads them back. A run's counters are then all that
// a report needs.
package coverage

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
)

// Masked counts the secrets that pages gave back and that were kept out of items.
const Masked = "masked secrets"

// NoText returns the counter of the pages whose main content is empty. Those
// that probably need their scripts to run are counted apart.
func NoText(needsScripts bool) string {
	if needsScripts {
		return "pages that need scripts"
	}
	return "pages without text"
}

// These count the pages whose items lack the values of a linked page.
const (
	LinkedFailed  = "pages with a failed linked page"
	LinkedSkipped = "pages with a skipped linked page"
)

// LaterPages counts the pages that gave no item because it began on an earlier page.
const LaterPages = Internal + "later-pages"

// FirstPages counts the pages that gave an item that may continue on later pages.
const FirstPages = Internal + "first-pages"

// Overlaps counts the pages that gave an item, and are also a later page of another item.
const Overlaps = "pages in two items"

// Internal starts the names of the counters that trawl keeps for itself.
const Internal = "trawl:"

// PartialPages counts the pages of which the fetcher left out a part.
const PartialPages = Internal + "partial-pages"

// The prefixes of the counters' names.
const (
	filled     = "filled:"
	empty      = "empty:"
	unreadable = "unreadable:"
	matched    = "matched:"
	unmatched  = "unmatched:"
	// A sample's counter is that of the misses, this, and a page's URL.
	sampleMark = "\non "
)

// Counters are the names of the counters of one field or rule. Each try adds to
// Hit or to Miss; a field's miss adds to Unreadable too if it found text that is
// not of its type.
type Counters struct{ Hit, Miss, Unreadable string }

// ForField returns the counters of a field, named as "type.field".
func ForField(name string) Counters { return Counters{filled + name, empty + name, unreadable + name} }

// ForRule returns the counters of a rule, which count pages.
func ForRule(name string) Counters { return Counters{Hit: matched + name, Miss: unmatched + name} }

// ForItems returns the counters of a type's items. A miss is an empty item: one with
// no value that was read from its page.
func ForItems(itemType string) Counters {
	return Counters{Hit: Internal + "filled-items:" + itemType, Miss: Internal + "empty-items:" + itemType}
}

// Sample returns the counter that names a page as one with a miss.
func (c Counters) Sample(url string) string { return SampleOf(c.Miss, url) }

// SampleOf returns the counter that names an example of what another counts.
func SampleOf(counter, example string) string { return counter + sampleMark + example }

// Example returns an example of what a counter counts, or "".
func Example(counters map[string]int64, counter string) (first string) {
	prefix := SampleOf(counter, "")
	for name := range counters {
		if example, ok := strings.CutPrefix(name, prefix); ok && (first == "" || example < first) {
			first = example
		}
	}
	return first
}

// Rate is how a field or rule has fared.
type Rate struct {
	Name                    string
	Hits, Tries, Unreadable int64
	Sample                  string // the URL of a page with a miss, or ""
}

// In returns the rate that a run's counters hold.
func (c Counters) In(counters map[string]int64) Rate {
	_, name, _ := strings.Cut(c.Hit, ":")
	r := Rate{Name: name, Hits: counters[c.Hit], Tries: counters[c.Hit] + counters[c.Miss], Unreadable: counters[c.Unreadable]}
	r.Sample = Example(counters, c.Miss)
	return r
}

// Share returns the share of the tries that were hits, or 0 if there were none.
func (r Rate) Share() float64 { return float64(r.Hits) / float64(max(1, r.Tries)) }

// Percent writes a share so that only all is 100% and only none is 0%.
func Percent(share float64) string {
	tenths := math.Floor(share*1000 + 1e-9)
	if tenths == 0 && share > 0 {
		return "<0.1%"
	}
	return fmt.Sprintf("%g%%", tenths/10)
}

// Fields returns the rate of each field that was tried, by name.
func Fields(counters map[string]int64) []Rate { return rates(counters, ForField) }

// IdleRules returns the rules that were tried and never matched, by name.
func IdleRules(counters map[string]int64) []Rate {
	return slices.DeleteFunc(rates(counters, ForRule), func(r Rate) bool { return r.Hits > 0 })
}

func rates(counters map[string]int64, of func(string) Counters) (all []Rate) {
	byName := map[string]Rate{}
	for counter := range counters {
		_, name, _ := strings.Cut(counter, ":")
		if r := of(name).In(counters); r.Tries > 0 && !strings.Contains(name, sampleMark) {
			byName[name] = r
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		all = append(all, byName[name])
	}
	return all
}
