package service

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/trawl/trawl/cmd/trawl/internal/schedule"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/sink/file"
)

// Action is something that a user asks of a job.
type Action string

// The actions.
const (
	Start   Action = "start"
	Pause   Action = "pause"
	Resume  Action = "resume"
	Stop    Action = "stop"
	Retry   Action = "retry"
	Publish Action = "publish"
	Delete  Action = "delete"
)

type states = []frontier.State

// move is a row of the state machine. Asking for it in the state that it leads to
// is harmless, unless it has more to do than to get there.
type move struct {
	action Action
	from   states
	to     frontier.State
	past   string
}

// moves is the state machine.
var moves = []move{
	{Start, states{frontier.Created, frontier.Interrupted, frontier.Stopped, frontier.Finished, frontier.Failed}, frontier.Running, "started"},
	{Pause, states{frontier.Running, frontier.Interrupted}, frontier.Paused, "paused"},
	{Resume, states{frontier.Paused, frontier.Interrupted}, frontier.Running, "resumed"},
	{Stop, states{frontier.Created, frontier.Running, frontier.Paused, frontier.Interrupted}, frontier.Stopped, "stopped"},
	{Retry, states{frontier.Stopped, frontier.Finished, frontier.Failed}, "", "retried"},
	{Publish, states{frontier.Failed}, frontier.Finished, "published"},
	{Delete, states{frontier.Created, frontier.Interrupted, frontier.Stopped, frontier.Finished, frontier.Failed}, "", "deleted"},
}

func moveFor(action Action) move {
	return moves[slices.IndexFunc(moves, func(m move) bool { return m.action == action })]
}

// ConflictError reports a request that the job's present state forbids.
type ConflictError struct {
	State frontier.State
	Text  string
}

func (e *ConflictError) Error() string { return e.Text }

// Unwrap makes it one with the store's refusal of a move.
func (e *ConflictError) Unwrap() error { return &frontier.StateError{Is: e.State} }

// IsConflict reports whether a request failed because of the state of its job.
func IsConflict(err error) bool {
	_, forbidden := errors.AsType[*ConflictError](err)
	return forbidden || overtaken(err) || errors.Is(err, engine.ErrUnfinished) || errors.Is(err, engine.ErrChanged) ||
		errors.Is(err, schedule.ErrFromFile) || errors.Is(err, file.ErrBusy) || errors.Is(err, frontier.ErrTrimmed)
}

// overtaken reports whether another process has just taken a job, or ended its run.
func overtaken(err error) bool {
	_, busy := errors.AsType[*frontier.BusyError](err)
	_, moved := errors.AsType[*frontier.StateError](err)
	_, ours := errors.AsType[*ConflictError](err)
	return busy || moved && !ours
}

const (
	termsKey = "served"
	// limitsKey has the terms' limits again, apart from their perhaps many start
	// URLs, since whoever runs the job reads them every second.
	limitsKey = "served limits"
)

// terms is all that a server needs to take up a run. A run that has them belongs
// to the store's servers, and outlives each of them.
type terms struct {
	Recipe Recipe `json:"recipe"`
	// Outputs are names that the operator gave to destinations.
	Outputs []string `json:"outputs,omitempty"`
	// Mended says that a retry gave the run other parsers than it began with.
	Mended bool `json:"mended,omitempty"`
}

// keep stores the terms of a run. With nil, the run is no longer served.
func (t *terms) keep(ctx context.Context, run frontier.Run) error {
	if err := frontier.PutJSON(ctx, run, termsKey, t); err != nil || t == nil {
		return err
	}
	return frontier.PutJSON(ctx, run, limitsKey, t.Recipe.Limits)
}

// standing is a job's latest run as it was just read.
type standing struct {
	frontier.Info
	run   frontier.Run
	terms *terms // nil if a command or a program began it
}

func (s *Service) standing(ctx context.Context, job string) (at standing, err error) {
	if at.run, at.Info, err = s.latest(ctx, job); err == nil {
		err = frontier.GetJSON(ctx, at.run, termsKey, &at.terms)
	}
	return at, err
}

// state is the state as users see it. A served run needs no process to be
// created or paused.
func (at standing) state() frontier.State {
	if at.terms != nil && at.State != frontier.Running {
		return at.State
	}
	return at.Shown()
}

// servedState is the state as a server shows it. A run that is between two
// servers, or between its old limits and its new ones, is running.
func (at standing) servedState() frontier.State {
	if at.terms != nil && at.Reason == "" {
		return at.State
	}
	return at.state()
}

// check returns a ConflictError if the state machine forbids an action, and
// whether there is anything to do.
func (at standing) check(action Action) (needed bool, err error) {
	m, state := moveFor(action), at.servedState()
	refuse := func(format string, args ...any) (bool, error) {
		return false, &ConflictError{State: state, Text: fmt.Sprintf(format, args...)}
	}
	switch {
	case state == m.to:
		return false, nil
	case action == Delete && !slices.Contains(m.from, state):
		return refuse("the run is %s; stop it before you delete it", state)
	case !slices.Contains(m.from, state),
		at.terms == nil && state == frontier.Interrupted && (action == Pause || action == Resume):
		return refuse("the run is %s, so it cannot be %s", state, m.past)
	case at.terms == nil && (action == Start || action == Retry || action == Publish):
		return false, at.notServed()
	case action == Publish && at.StartsDone == 0:
		return refuse("no start URL gave a page, so there is nothing to publish")
	case action == Retry && state == frontier.Stopped && !at.hasPages():
		return refuse("the run was stopped before it had a page, so there is nothing to retry; start the job instead")
	}
	return true, nil
}

func (at standing) hasPages() bool {
	for _, n := range at.Pages {
		if n > 0 {
			return true
		}
	}
	return false
}

// notServed is the refusal to run what a command began: its outputs and secrets
// are that command's.
func (at standing) notServed() error {
	return &ConflictError{State: at.state(), Text: at.Job + " was begun by a command, so only a command can run it"}
}

// actions returns what would change the run now.
func (at standing) actions() []Action {
	all := []Action{}
	for _, m := range moves {
		if needed, _ := at.check(m.action); needed {
			all = append(all, m.action)
		}
	}
	return all
}

// steer makes a move that is no more than a change of state.
func (at standing) steer(ctx context.Context, action Action) error {
	if needed, err := at.check(action); !needed {
		return err
	}
	return frontier.SetState(ctx, at.run, moveFor(action).to)
}
