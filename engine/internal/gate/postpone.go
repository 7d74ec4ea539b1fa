package gate

import (
	"context"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/coverage/fill"
	"github.com/trawl/trawl/internal/deliver/changes"
)

// maxPostponed bounds the pages and the items that are listed as postponed.
const maxPostponed = 100_000

// Postpone returns the changes of a run that has passed the gate, but that it does not prove.
func Postpone(ctx context.Context, run *Run, earlier History, rules trawl.Gate) (changes.Postponed, error) {
	postponed := changes.Postponed{Pages: map[string]bool{}, Emptied: map[string]bool{}}
	before := earlier.Closest
	if before == nil {
		return postponed, nil
	}
	postponed.NewRemovals = earlier.Baseline == nil && lostMost(run, before)
	if run.Trimmed+before.Trimmed > 0 || !fill.Counted(before.Counters) {
		return postponed, nil
	}
	last, err := changes.PostponedBy(ctx, before.Stored)
	if err != nil {
		return postponed, err
	}
	pages := &comparison{run: run, baseline: before}
	if err := pages.addLostPages(ctx, last, &postponed); err != nil {
		return postponed, err
	}
	err = pages.addNotices(ctx, rules.NotFromPage, last, &postponed)
	return postponed, err
}

// lostMost reports whether a count fell further than it could have against a baseline.
func lostMost(run, earlier *Run) bool {
	for itemType, before := range earlier.Items {
		if before >= minItems && float64(before-run.Items[itemType]) > maxDrop*float64(before) {
			return true
		}
	}
	return false
}
