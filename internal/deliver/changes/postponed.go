package changes

import (
	"context"

	"github.com/trawl/trawl/internal/frontier"
)

const postponedKey = "postponed"

// Postponed is the changes of a run that count only if the next run finds them too. They
// may be due to a block page, or to a test with a narrower scope.
type Postponed struct {
	// AllRemovals covers every absent item, and NewRemovals those that are absent for the
	// first time. Neither covers an item whose own page is missing.
	AllRemovals bool `json:"all_removals,omitempty"`
	NewRemovals bool `json:"new_removals,omitempty"`
	// Pages covers the new removals of the items from these URLs.
	Pages map[string]bool `json:"pages,omitempty"`
	// Emptied has the IDs of the items that had data, and are now empty.
	Emptied map[string]bool `json:"emptied,omitempty"`
}

// hasRemovals reports whether it covers any removal.
func (p Postponed) hasRemovals() bool { return p.AllRemovals || p.NewRemovals || len(p.Pages) > 0 }

// Store stores p with a run, before any output reads that run's changes.
func (p Postponed) Store(ctx context.Context, run frontier.Run) error {
	return frontier.PutJSON(ctx, run, postponedKey, p)
}

// PostponedBy returns what was stored with a run.
func PostponedBy(ctx context.Context, run frontier.Run) (p Postponed, err error) {
	err = frontier.GetJSON(ctx, run, postponedKey, &p)
	return p, err
}
