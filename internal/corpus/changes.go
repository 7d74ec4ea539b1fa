package corpus

import (
	"context"

	"github.com/trawl/trawl/internal/deliver"
	"github.com/trawl/trawl/internal/deliver/changes"
	"github.com/trawl/trawl/internal/frontier"
)

// Changes compares the result of a run with that of an earlier published one, whether or not
// the job delivers changes. Without a base, every item is added. It fails with
// frontier.ErrTrimmed if either run has lost items.
func Changes(ctx context.Context, store frontier.Store, job string, run, base frontier.Run) (deliver.Diff, error) {
	result, err := View(ctx, run)
	if err != nil {
		return nil, err
	}
	if base == nil {
		return changes.New(result, nil), nil
	}
	if all, ok := result.(*Accumulated); ok {
		return all.ChangesSince(ctx, base)
	}
	base, err = OwnItems(ctx, base)
	if err != nil {
		return nil, err
	}
	base, err = changes.RecoverCarried(ctx, store, job, base, OwnItems)
	if err != nil {
		return nil, err
	}
	diff := changes.New(result, base)
	return diff, diff.Check(ctx)
}

// RecordChanges stores the counts of Changes with the run. base must not be nil.
func RecordChanges(ctx context.Context, store frontier.Store, job string, run, base frontier.Run) error {
	diff, err := Changes(ctx, store, job, run, base)
	if err != nil {
		return err
	}
	if compared, ok := diff.(*changes.Diff); ok {
		return compared.Record(ctx)
	}
	// The run is in the job's corpus, and its changes were counted as it was merged.
	summary, err := Stored(ctx, run)
	if err != nil || summary == nil {
		return err
	}
	info, err := base.Info(ctx)
	if err != nil {
		return err
	}
	return changes.Counts{Since: info.Number, Added: summary.Added, Changed: summary.Changed, Removed: summary.Removed}.Record(ctx, run)
}
