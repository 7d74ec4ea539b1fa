package jobs

import (
	"errors"

	"github.com/trawl/trawl/cmd/trawl/internal/schedule"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/sink/file"
)

// ConflictError reports a request that the job's current state forbids.
type ConflictError struct {
	State frontier.State
	Text  string
	// Existing is the job that has the name which a new job asked for, or "". Replaceable
	// says that the new one may become its next run.
	Existing    string
	Replaceable bool
}

func (e *ConflictError) Error() string { return e.Text }

// Unwrap makes the error match a frontier.StateError.
func (e *ConflictError) Unwrap() error { return &frontier.StateError{Is: e.State} }

// IsConflict reports whether a request failed because of the state of its job.
func IsConflict(err error) bool {
	_, forbidden := errors.AsType[*ConflictError](err)
	return forbidden || IsLostRace(err) || errors.Is(err, engine.ErrUnfinished) || errors.Is(err, engine.ErrChanged) ||
		errors.Is(err, schedule.ErrFromFile) || errors.Is(err, file.ErrBusy) || errors.Is(err, frontier.ErrTrimmed)
}

// IsLostRace reports whether another process has just taken a job, or ended its run.
func IsLostRace(err error) bool {
	_, busy := errors.AsType[*frontier.BusyError](err)
	_, moved := errors.AsType[*frontier.StateError](err)
	_, ours := errors.AsType[*ConflictError](err)
	return busy || moved && !ours
}
