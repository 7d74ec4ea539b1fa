package frontier

import (
	"context"
	"errors"
)

// Latest returns a job's latest run.
func Latest(ctx context.Context, store Store, job string) (Run, error) {
	runs, err := store.Runs(ctx, job)
	if err != nil {
		return nil, err
	}
	return runs[0], nil
}

// FindRun returns the first of a job's runs that matches, or nil. The runs are those of Store.Runs.
// It skips an earlier run that has been removed since they were listed, as each new run may remove one.
func FindRun(runs []Run, matches func(Run) (bool, error)) (Run, error) {
	for i, run := range runs {
		found, err := matches(run)
		switch {
		case i > 0 && errors.Is(err, ErrNoJob):
		case err != nil:
			return nil, err
		case found:
			return run, nil
		}
	}
	return nil, nil
}

// ReadRuns returns what read gives for each of a job's runs. It skips the same runs as FindRun.
func ReadRuns[T any](ctx context.Context, runs []Run, read func(context.Context, Run) (T, error)) ([]T, error) {
	all := make([]T, 0, len(runs))
	_, err := FindRun(runs, func(run Run) (bool, error) {
		value, err := read(ctx, run)
		if err == nil {
			all = append(all, value)
		}
		return false, err
	})
	if err != nil {
		return nil, err
	}
	return all, nil
}
