package frontier

import (
	"context"
	"errors"
)

// LostWritesReason is the reason of a run that a store has stopped with ErrLostWrites.
const LostWritesReason = "the store lost some of this run's pages or items"

// ErrLostWrites reports that one server of a Shared store rolled back to older data while
// others did not, so that pages are done whose links or items are gone. The store
// stops such a run, unless it is published, and never lets its state change again.
var ErrLostWrites = errors.New(LostWritesReason + " in a failover or restart, so the run cannot be continued or published. " +
	"Run the crawl command again to start a new run. To prevent this, use appendonly yes and ?replicas=N")

// ErrUnfinished reports that a run which had reached its end has open pages again.
var ErrUnfinished = errors.New("the store lost its last writes, so some pages must be fetched again")

// CheckWrites is SharedRun.CheckWrites. Other stores lose no writes.
func CheckWrites(ctx context.Context, run Run) error {
	if shared, ok := run.(SharedRun); ok {
		return shared.CheckWrites(ctx)
	}
	return nil
}

// CheckComplete is SharedRun.CheckComplete. Other stores lose no writes.
func CheckComplete(ctx context.Context, run Run) error {
	if shared, ok := run.(SharedRun); ok {
		return shared.CheckComplete(ctx)
	}
	return nil
}
