// Package jobs reads and controls the jobs in a store: status, list, pause, resume,
// stop, delete and export. It holds the state machine, and starts no runs.
package jobs

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/cmd/trawl/internal/connect"
	"github.com/trawl/trawl/cmd/trawl/internal/invalid"
	"github.com/trawl/trawl/cmd/trawl/internal/jobspec"
	"github.com/trawl/trawl/cmd/trawl/internal/schedule"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/frontier"
)

// ErrNotFound reports that a job has no such run or page.
var ErrNotFound = errors.New("not found")

type notFound struct{ error }

func (notFound) Unwrap() error { return ErrNotFound }

// Store is the jobs of one store. Unless it says otherwise, a method acts on a
// job's latest run.
type Store struct {
	handle   *trawl.Store
	frontier frontier.Store
}

// Open opens the store at an address. With create, it creates one that does not exist.
func Open(address string, create bool) (*Store, error) {
	handle, err := connect.Store(address, create)
	if err != nil {
		return nil, err
	}
	return New(handle), nil
}

// New returns the jobs of an open store.
func New(handle *trawl.Store) *Store {
	return &Store{handle: handle, frontier: frontier.Unwrap(handle)}
}

// Close closes the store.
func (s *Store) Close() error { return s.handle.Close() }

// Handle returns the store as the engine takes it.
func (s *Store) Handle() *trawl.Store { return s.handle }

// Frontier returns the store's low-level interface.
func (s *Store) Frontier() frontier.Store { return s.frontier }

// List returns the status of each job.
func (s *Store) List(ctx context.Context) ([]engine.Status, error) {
	return s.ListWith(ctx, s.Status)
}

// ListWith is List with another source for each job's status.
func (s *Store) ListWith(ctx context.Context, statusOf func(context.Context, string) (engine.Status, error)) ([]engine.Status, error) {
	names, err := s.frontier.Jobs(ctx)
	if err != nil {
		return nil, err
	}
	all := make([]engine.Status, 0, len(names))
	for _, name := range names {
		if frontier.CheckName(name) != nil {
			continue // it is no job; see tempstore.Limits
		}
		status, err := statusOf(ctx, name)
		if errors.Is(err, frontier.ErrNoJob) {
			continue // deleted meanwhile
		}
		if err != nil {
			return nil, err
		}
		all = append(all, status)
	}
	return all, nil
}

// Status returns a job's status as a command shows it.
func (s *Store) Status(ctx context.Context, job string) (engine.Status, error) {
	return s.status(ctx, job, Snapshot.commandState)
}

// ServerStatus returns a job's status as a server shows it. See [Snapshot.ServerState].
func (s *Store) ServerStatus(ctx context.Context, job string) (engine.Status, error) {
	return s.status(ctx, job, Snapshot.ServerState)
}

// status uses stateOf for a run that no process is working on.
func (s *Store) status(ctx context.Context, job string, stateOf func(Snapshot) frontier.State) (engine.Status, error) {
	for {
		status, err := engine.Lookup(ctx, s.handle, job)
		if err != nil || status.State != string(frontier.Interrupted) {
			return status, err
		}
		snap, err := s.Snapshot(ctx, job)
		if err != nil {
			return status, err
		}
		if snap.Number == status.Run && !snap.State.Final() { // otherwise the counts are stale
			status.State = string(stateOf(snap))
			return status, nil
		}
	}
}

// Apply pauses, resumes or stops a job, in whichever process it runs.
func (s *Store) Apply(ctx context.Context, job string, action Action) (engine.Status, error) {
	snap, err := s.Snapshot(ctx, job)
	if err != nil {
		return engine.Status{}, err
	}
	if err := snap.Apply(ctx, action); err != nil {
		return engine.Status{}, err
	}
	return s.Status(ctx, job)
}

// Delete removes a job with its schedule and all its runs, and gives its space back. It
// refuses a running job. If the job is gone, it completes what an earlier Delete left undone.
func (s *Store) Delete(ctx context.Context, job string) error {
	result := s.deleteRuns(ctx, job)
	if result != nil && !errors.Is(result, frontier.ErrNoJob) {
		return result
	}
	if err := s.frontier.Reclaim(ctx, job); err != nil {
		return fmt.Errorf("%s is deleted, but its space is not free yet; delete it again to retry: %w", job, err)
	}
	return result
}

func (s *Store) deleteRuns(ctx context.Context, job string) error {
	_, err := s.frontier.Runs(ctx, job)
	if errors.Is(err, frontier.ErrNoJob) {
		// A schedule may be all that is left of the job.
		found, deleteErr := schedule.Delete(ctx, s.frontier, job)
		if found || deleteErr != nil {
			return deleteErr
		}
	}
	if err != nil {
		return err
	}
	release, err := s.frontier.Claim(ctx, job)
	if err != nil {
		return err
	}
	defer release()
	// The schedule goes first, so that a kill cannot leave a schedule without a job.
	if _, err := schedule.Delete(ctx, s.frontier, job); err != nil {
		return err
	}
	runs, err := s.frontier.Runs(ctx, job)
	if err != nil {
		return err
	}
	// Oldest first, so that a kill cannot make an old run the latest.
	for _, run := range slices.Backward(runs) {
		if err := run.Delete(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Run returns a job's run by its number, or the latest run for 0.
func (s *Store) Run(ctx context.Context, job string, number int) (frontier.Run, frontier.Info, error) {
	if number < 0 {
		return nil, frontier.Info{}, invalid.Fieldf("run", "give a whole number, 1 or more")
	}
	runs, err := s.frontier.Runs(ctx, job)
	if err != nil {
		return nil, frontier.Info{}, err
	}
	var info frontier.Info
	run, err := frontier.FindRun(runs, func(run frontier.Run) (found bool, err error) {
		info, err = run.Info(ctx)
		return number == 0 || info.Number == number, err
	})
	if err == nil && run == nil {
		return nil, frontier.Info{}, notFound{fmt.Errorf("run %d of %s is not in the store", number, job)}
	}
	return run, info, err
}

// Snapshot reads a job's latest run.
func (s *Store) Snapshot(ctx context.Context, job string) (snap Snapshot, err error) {
	snap.Run, snap.Info, err = s.Run(ctx, job, 0)
	if err != nil {
		return snap, err
	}
	snap.Served, err = jobspec.LoadServed(ctx, snap.Run)
	return snap, err
}
