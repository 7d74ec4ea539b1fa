package gate

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/trawl/trawl/internal/coverage"
	"github.com/trawl/trawl/internal/coverage/fill"
)

const (
	// minFill is the lowest fill rate whose fall is noticed.
	minFill = 0.5
	// maxChance is how likely a low fill rate in very few items may be by chance alone.
	maxChance = 0.01
)

func (r Rules) checkEmpty(run *Run, itemType string) string {
	total := run.Items[itemType]
	rate := coverage.ForItems(itemType).In(run.Counters)
	if total == 0 || rate.Hits > 0 || rate.Tries < total {
		return ""
	}
	overridden := slices.ContainsFunc(r.SkipFill, func(field string) bool { return strings.HasPrefix(field, itemType+".") })
	if overridden {
		return ""
	}
	message := fmt.Sprintf("every item of type %s is empty (%d of %d): no field read from the page matched", itemType, total, total)
	message += "; likely cause: a block page, or selectors that do not fit the page"
	return message + sampleText(run, fieldRates(run, itemType)...)
}

func (r Rules) checkFill(run *Run, earlier History, itemType string) (problems []string) {
	before := earlier.Closest
	if before == nil || before.Items[itemType] < minItems {
		return nil
	}
	for _, was := range fieldRates(before, itemType) {
		now := rateOf(run, itemType, was.Name, before.Revision == run.Revision)
		if slices.Contains(r.SkipFill, was.Name) || !fell(was, now) {
			continue
		}
		// Other limits give other pages, so only a field that has gone altogether counts.
		if earlier.Similar == nil && now.Hits > 0 {
			continue
		}
		field := was.Name
		if selector := r.Selectors[field]; selector != "" {
			field += " (" + selector + ")"
		}
		cause := "the page's layout has changed, or a block page is in its place"
		if now.Unreadable > was.Unreadable {
			cause = "its text is no longer of the field's type"
		}
		problems = append(problems, fmt.Sprintf("the field %s is filled in %s of %d items, down from %s in run %d; likely cause: %s%s",
			field, coverage.Percent(now.Share()), now.Tries, coverage.Percent(was.Share()), before.Number, cause, sampleText(run, now)))
	}
	return problems
}

// fell reports whether a fill rate is less than half of what it was.
func fell(was, now coverage.Rate) bool {
	if was.Tries < minItems || was.Share() < minFill || now.Tries == 0 || now.Share() >= was.Share()/2-epsilon {
		return false
	}
	chance := math.Pow(1-was.Share(), float64(now.Tries-now.Hits))
	return now.Tries >= minItems || chance <= maxChance
}

// fieldRates returns the fill rates of a type's fields: as its parser counted them, or
// else as the engine did.
func fieldRates(run *Run, itemType string) []coverage.Rate {
	rates := slices.DeleteFunc(coverage.Fields(run.Counters), func(rate coverage.Rate) bool { return typeOf(run, rate.Name) != itemType })
	if len(rates) > 0 {
		return rates
	}
	hits, items := fill.Rates(run.Counters, itemType)
	for _, field := range slices.Sorted(maps.Keys(hits)) {
		rates = append(rates, coverage.Rate{Name: itemType + "." + field, Hits: hits[field], Tries: items})
	}
	return rates
}

// typeOf returns the type in "type.field". Both parts may have dots in them.
func typeOf(run *Run, field string) (longest string) {
	for itemType := range run.Items {
		if len(itemType) > len(longest) && strings.HasPrefix(field, itemType+".") {
			longest = itemType
		}
	}
	return longest
}

// rateOf returns one of fieldRates. It has no tries if the spider has dropped the field.
func rateOf(run *Run, itemType, field string, sameParsers bool) coverage.Rate {
	if rate := coverage.ForField(field).In(run.Counters); rate.Tries > 0 {
		return rate
	}
	hits, items := fill.Rates(run.Counters, itemType)
	n, present := hits[strings.TrimPrefix(field, itemType+".")]
	if !present && !sameParsers {
		return coverage.Rate{}
	}
	return coverage.Rate{Name: field, Hits: n, Tries: items, Sample: fill.Sample(run.Counters, field)}
}

// sampleText names a page on which one of the fields was empty.
func sampleText(run *Run, rates ...coverage.Rate) string {
	for _, rate := range rates {
		if url := cmp.Or(rate.Sample, fill.Sample(run.Counters, rate.Name)); url != "" {
			return "; see " + url
		}
	}
	return ""
}
