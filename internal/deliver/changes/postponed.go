package changes

import (
	"context"

	"github.com/trawl/trawl/internal/frontier"
)

const postponedKey = "postponed"

// Postponed is the changes of a run that count only if the next run finds them too. They
// may be due to a block page, or to a test with a narrower scope.
type Postponed struct {
	// NewRemovals covers the items that are absent for the first time, unless their page is missing.
	NewRemovals bool `json:"new_removals,omitempty"`
	// CutRuns counts the runs in a row, up to this one, in which some list newly ended early.
	CutRuns int `json:"cut_runs,omitempty"`
	// Pages covers the new removals of the items from these URLs.
	Pages map[string]bool `json:"pages,omitempty"`
	// Emptied has the IDs of the items that had data, and are now empty or a notice.
	Emptied map[string]bool `json:"emptied,omitempty"`
	// Lost has the URLs that are likely to be block pages. It is not stored.
	Lost []string `json:"-"`
}

// hasRemovals reports whether it covers any removal.
func (p Postponed) hasRemovals() bool { return p.NewRemovals || len(p.Pages) > 0 }

// coversOlder reports whether it also covers the items that were absent before. A site on
// which another list ends early in every run must not keep them for ever.
func (p Postponed) coversOlder() bool { return p.CutRuns == 1 || p.CutRuns == 2 }

// Store stores p with a run, before any output reads that run's changes.
func (p Postponed) Store(ctx context.Context, run frontier.Run) error {
	return frontier.PutJSON(ctx, run, postponedKey, p)
}

// PostponedBy returns what was stored with a run.
func PostponedBy(ctx context.Context, run frontier.Run) (p Postponed, err error) {
	err = frontier.GetJSON(ctx, run, postponedKey, &p)
	return p, err
}
