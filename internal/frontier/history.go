package frontier

import (
	"context"
	"errors"
	"math"
	"time"
)

// The reasons for skipping the pages that a limit has left in the queue.
const (
	MaxPages = "max pages"
	MaxTime  = "max time"
)

// AfterKey is where a run stores the result of the command that followed it.
const AfterKey = "after"

const publishedKey = "published"

// LastPublished returns the last published run of a job, or nil. Unless before is
// nil, it looks only at the runs before that one.
func LastPublished(ctx context.Context, store Store, job string, before Run) (Run, error) {
	limit := math.MaxInt
	if before != nil {
		info, err := before.Info(ctx)
		if err != nil {
			return nil, err
		}
		limit = info.Number
	}
	runs, err := store.Runs(ctx, job)
	if errors.Is(err, ErrNoJob) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return FindRun(runs, func(run Run) (bool, error) {
		info, err := run.Info(ctx)
		if err != nil || info.Number >= limit {
			return false, err
		}
		return Published(ctx, run, info)
	})
}

// Published reports whether a run is published, or was before it was reopened.
func Published(ctx context.Context, run Run, info Info) (bool, error) {
	if info.State == Finished {
		return true, nil
	}
	when, err := Reopened(ctx, run)
	return !when.IsZero(), err
}

// Reopen is Run.Reopen. A published run still counts as such, whatever the result of
// the retry, because its items have been delivered.
func Reopen(ctx context.Context, run Run) (int64, error) {
	info, err := run.Info(ctx)
	if err == nil && info.State == Finished {
		err = run.Put(ctx, publishedKey, info.Ended.AppendFormat(nil, time.RFC3339))
	}
	if err != nil {
		return 0, err
	}
	return run.Reopen(ctx)
}

// Reopened returns when a run that has been reopened was last published before
// that, or the zero time.
func Reopened(ctx context.Context, run Run) (published time.Time, err error) {
	raw, err := run.Get(ctx, publishedKey)
	if err == nil && len(raw) > 0 {
		err = published.UnmarshalText(raw)
	}
	return published, err
}
