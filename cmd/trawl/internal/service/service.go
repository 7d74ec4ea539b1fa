// Package service is what can be done with jobs, whoever asks. The commands and
// the server's protocols are thin adapters over it.
package service

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/cmd/trawl/internal/connect"
	"github.com/trawl/trawl/cmd/trawl/internal/schedule"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/frontier"
)

// Service acts on the jobs of one store. Its methods take a job's latest run.
type Service struct {
	handle *trawl.Store
	store  frontier.Store
}

// Open returns the service for the store at an address, which it makes only
// with create.
func Open(address string, create bool) (*Service, error) {
	handle, err := connect.Store(address, create)
	if err != nil {
		return nil, err
	}
	return &Service{handle: handle, store: frontier.Unwrap(handle)}, nil
}

// Close closes the store.
func (s *Service) Close() error { return s.handle.Close() }

// InputError is a mistake in what was asked for. Nothing has been changed.
type InputError struct{ Err error }

func (e InputError) Error() string { return e.Err.Error() }

// Unwrap makes it an engine.ErrInvalid too.
func (e InputError) Unwrap() []error { return []error{e.Err, engine.ErrInvalid} }

// Invalid returns an InputError.
func Invalid(format string, args ...any) error { return InputError{fmt.Errorf(format, args...)} }

// FieldError is an InputError in one field of a request.
type FieldError struct {
	Field string // such as "limits.delay" or "urls[2]"
	Err   error
}

func (e FieldError) Error() string {
	if text := e.Err.Error(); strings.HasPrefix(text, e.Field+":") { // as a spider's mistakes do
		return text
	}
	return e.Field + ": " + e.Err.Error()
}

func (e FieldError) Unwrap() error { return InputError{e.Err} }

// InvalidField returns a FieldError.
func InvalidField(field, format string, args ...any) error {
	return FieldError{field, fmt.Errorf(format, args...)}
}

// Jobs returns the status of each job.
func (s *Service) Jobs(ctx context.Context) ([]engine.Status, error) {
	return s.eachJob(ctx, s.Status)
}

func (s *Service) eachJob(ctx context.Context, statusOf func(context.Context, string) (engine.Status, error)) ([]engine.Status, error) {
	names, err := s.store.Jobs(ctx)
	if err != nil {
		return nil, err
	}
	all := make([]engine.Status, 0, len(names))
	for _, name := range names {
		status, err := statusOf(ctx, name)
		if errors.Is(err, frontier.ErrNoJob) {
			continue // deleted meanwhile
		} else if err != nil {
			return nil, err
		}
		all = append(all, status)
	}
	return all, nil
}

// Status returns where a job stands.
func (s *Service) Status(ctx context.Context, job string) (engine.Status, error) {
	return s.status(ctx, job, standing.state)
}

// status lets shown decide the state of a run that no process works on.
func (s *Service) status(ctx context.Context, job string, shown func(standing) frontier.State) (engine.Status, error) {
	for {
		status, err := engine.Lookup(ctx, s.handle, job)
		if err != nil || status.State != string(frontier.Interrupted) {
			return status, err
		}
		at, err := s.standing(ctx, job)
		if err != nil {
			return status, err
		}
		if at.Number == status.Run && !at.State.Final() { // or else the counts are stale
			status.State = string(shown(at))
			return status, nil
		}
	}
}

// Steer pauses, resumes or stops a job, in whichever process it runs.
func (s *Service) Steer(ctx context.Context, job string, action Action) (engine.Status, error) {
	at, err := s.standing(ctx, job)
	if err == nil {
		err = at.steer(ctx, action)
	}
	if err != nil {
		return engine.Status{}, err
	}
	return s.Status(ctx, job)
}

// Delete removes a job with its schedule and all its runs. A job that is being run is refused.
func (s *Service) Delete(ctx context.Context, job string) error {
	if _, err := s.store.Runs(ctx, job); errors.Is(err, frontier.ErrNoJob) {
		// A schedule may be all that is left of the job.
		if found, deleteErr := schedule.Delete(ctx, s.store, job); found || deleteErr != nil {
			return deleteErr
		}
		return err
	} else if err != nil {
		return err
	}
	release, err := s.store.Claim(ctx, job)
	if err != nil {
		return err
	}
	defer release()
	// The schedule goes first, so that a kill cannot leave one that fires unseen.
	if _, err := schedule.Delete(ctx, s.store, job); err != nil {
		return err
	}
	runs, err := s.store.Runs(ctx, job)
	// Oldest first, so that a kill cannot make an old run the latest.
	for i := len(runs) - 1; i >= 0 && err == nil; i-- {
		err = runs[i].Delete(ctx)
	}
	return err
}

func (s *Service) latest(ctx context.Context, job string) (frontier.Run, frontier.Info, error) {
	run, err := frontier.Latest(ctx, s.store, job)
	if err != nil {
		return nil, frontier.Info{}, err
	}
	info, err := run.Info(ctx)
	return run, info, err
}
