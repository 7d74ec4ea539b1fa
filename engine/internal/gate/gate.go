// Package gate is the default quality gate. It compares a run that has reached its end
// with the job's published runs, and says why it should not be published.
package gate

import (
	"context"
	"fmt"
	"hash/maphash"
	"maps"
	"math"
	"slices"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/coverage"
	"github.com/trawl/trawl/internal/lib/setting"
)

const (
	// minItems is the fewest items of a type that an earlier run needs to be compared with.
	minItems = 10
	// maxDrop is the largest fall in a count that is published.
	maxDrop = 0.5
	// maxDropIfHidden is the same for a run in which something may be hiding items.
	maxDropIfHidden = 0.1
	// epsilon keeps a fall of exactly a threshold below it.
	epsilon = 1e-9
)

// Rules are a job's changes to the default rules.
type Rules struct {
	trawl.Gate
	// MaxDrop, if set, replaces both limits on a fall in the count.
	MaxDrop *float64
}

// Check returns a message for each rule that a run breaks.
func Check(ctx context.Context, run *Run, earlier History, rules Rules) ([]string, error) {
	types := map[string]int64{}
	maps.Copy(types, run.Items)
	if earlier.Baseline != nil {
		maps.Copy(types, earlier.Baseline.Items)
	}
	pages := &comparison{run: run, baseline: earlier.Baseline}
	var problems []string
	for _, itemType := range slices.Sorted(maps.Keys(types)) {
		found, err := rules.checkType(ctx, pages, earlier, itemType)
		if err != nil {
			return nil, err
		}
		problems = append(problems, found...)
	}
	if len(problems) > 0 || earlier.Closest == nil || len(rules.SkipCount) > 0 {
		return problems, nil
	}
	if earlier.Baseline == nil {
		pages = &comparison{run: run, baseline: earlier.Closest}
	}
	cut, err := pages.checkCutList(ctx, setting.Or(rules.MaxDrop, maxDropIfHidden), earlier.Baseline != nil)
	return nonBlank(cut), err
}

func (r Rules) checkType(ctx context.Context, pages *comparison, earlier History, itemType string) ([]string, error) {
	run := pages.run
	if empty := r.checkEmpty(run, itemType); empty != "" {
		return []string{empty}, nil
	}
	problems := r.checkFill(run, earlier, itemType)
	if earlier.Closest == nil || slices.Contains(r.SkipCount, itemType) {
		return problems, nil
	}
	drop, err := r.checkCount(ctx, pages, itemType)
	if drop == "" && err == nil {
		search := lookalikes{run: run, earlier: earlier.Closest, itemType: itemType, ignored: r.NotFromPage, seed: maphash.MakeSeed()}
		drop, err = search.check(ctx, setting.Or(r.MaxDrop, maxDropIfHidden))
	}
	return append(nonBlank(drop), problems...), err
}

func nonBlank(message string) []string {
	if message == "" {
		return nil
	}
	return []string{message}
}

// renamed reports whether a changed spider gives a new type in place of one that is gone.
func renamed(baseline, run *Run, itemType string) bool {
	if run.Revision == baseline.Revision || run.Items[itemType] > 0 {
		return false
	}
	for other, count := range run.Items {
		if baseline.Items[other] == 0 && 2*count >= baseline.Items[itemType] {
			return true
		}
	}
	return false
}

func (r Rules) checkCount(ctx context.Context, pages *comparison, itemType string) (string, error) {
	run, baseline := pages.run, pages.baseline
	if baseline == nil || renamed(baseline, run, itemType) {
		return "", nil
	}
	before, now := counts(baseline, run, itemType)
	if before < minItems {
		return "", nil
	}
	limit, limitIfHidden := maxDrop, maxDropIfHidden
	if r.MaxDrop != nil {
		limit, limitIfHidden = *r.MaxDrop, *r.MaxDrop
	}
	drop := float64(before-now) / float64(before)
	if drop <= limitIfHidden+epsilon {
		return "", nil
	}
	cause, err := pages.hidingCause(ctx, itemType)
	if err != nil {
		return "", err
	}
	if cause == "" && drop <= limit+epsilon {
		return "", nil
	}
	if cause == "" {
		cause = pages.otherCause(itemType)
	}
	message := fmt.Sprintf("the items of type %s fell by %s, from %d in run %d to %d", itemType, coverage.Percent(drop), before, baseline.Number, now)
	if empty := run.Items[itemType] - now; empty > 0 {
		message += fmt.Sprintf(" (and %d empty ones)", empty)
	}
	return message + "; likely cause: " + cause, nil
}

// counts returns how many items of a type two runs have. Empty items are left out, since
// a block page may give one in place of each real item.
func counts(baseline, run *Run, itemType string) (before, now int64) {
	if coverage.ForItems(itemType).In(baseline.Counters).Tries == 0 {
		return baseline.Items[itemType], run.Items[itemType] // its empty items are not known
	}
	return nonEmpty(baseline, itemType), nonEmpty(run, itemType)
}

// nonEmpty works by shares, since the counters include the repeats that the store drops.
func nonEmpty(run *Run, itemType string) int64 {
	total := run.Items[itemType]
	rate := coverage.ForItems(itemType).In(run.Counters)
	emptyShare := float64(rate.Tries-rate.Hits) / float64(max(rate.Tries, total, 1))
	return total - int64(math.Round(float64(total)*emptyShare))
}
