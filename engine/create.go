package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/frontier"
)

var (
	// ErrNoJob is the error of Lookup and History for a job that the store lacks.
	ErrNoJob = frontier.ErrNoJob
	// ErrUnfinished is the error of Create for a job whose latest run has not ended.
	ErrUnfinished = errors.New("the job has an unfinished run")
)

// Check returns the name of a spider's job, or the ErrInvalid that Start would.
// It touches no store and makes no request.
func Check(ctx context.Context, spider *trawl.Spider) (job string, err error) {
	p, err := newPlan(ctx, spider, Config{})
	if err != nil {
		return "", cmp.Or(context.Cause(ctx), error(invalidError{err}))
	}
	return p.Name, nil
}

// Create adds the next run of a spider's job to a store, and leaves it for Start.
func Create(ctx context.Context, spider *trawl.Spider, store *trawl.Store) error {
	p, err := newPlan(ctx, spider, Config{})
	if err != nil {
		return cmp.Or(context.Cause(ctx), error(invalidError{err}))
	}
	spec, err := json.Marshal(p.Identity)
	if err != nil {
		return err
	}
	jobs := frontier.Unwrap(store)
	release, err := jobs.Claim(ctx, p.Name)
	if err != nil {
		return err
	}
	defer release()
	last, err := Lookup(ctx, store, p.Name)
	switch {
	case errors.Is(err, ErrNoJob):
	case err != nil:
		return err
	case !frontier.State(last.State).Final():
		return fmt.Errorf("%s: %w", p.Name, ErrUnfinished)
	}
	_, err = jobs.Create(ctx, p.Name, spec)
	return err
}

// History returns the status of each run that a store has of a job, the latest first.
func History(ctx context.Context, store *trawl.Store, job string) ([]Status, error) {
	runs, err := frontier.Unwrap(store).Runs(ctx, job)
	if err != nil {
		return nil, err
	}
	return frontier.ReadRuns(ctx, runs, statusOf)
}
