package jobs

import (
	"context"
	"fmt"
	"slices"

	"github.com/trawl/trawl/cmd/trawl/internal/jobspec"
	"github.com/trawl/trawl/internal/frontier"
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

// transition is a row of the state machine. If the run is already in the target
// state, the action succeeds and does nothing.
type transition struct {
	action     Action
	from       states
	to         frontier.State // "" if the action is more than a change of state
	participle string         // for error messages
}

// idle are the states in which no process works on a run, or is expected to.
var idle = states{frontier.Created, frontier.Interrupted, frontier.Stopped, frontier.Finished, frontier.Failed}

// transitions is the state machine.
var transitions = []transition{
	{Start, idle, frontier.Running, "started"},
	setState(Pause, frontier.Paused, "paused"),
	setState(Resume, frontier.Running, "resumed"),
	setState(Stop, frontier.Stopped, "stopped"),
	{Retry, states{frontier.Stopped, frontier.Finished, frontier.Failed}, "", "retried"},
	{Publish, states{frontier.Failed}, frontier.Finished, "published"},
	{Delete, idle, "", "deleted"},
}

// setState derives a row from the rule of frontier.SetState. Interrupted is added
// because it is never stored: it is how an unfinished run without a process is shown.
func setState(action Action, to frontier.State, participle string) transition {
	return transition{action, append(frontier.SettableFrom(to), frontier.Interrupted), to, participle}
}

func transitionFor(action Action) transition {
	i := slices.IndexFunc(transitions, func(t transition) bool { return t.action == action })
	return transitions[i]
}

// Snapshot is a job's latest run as it was just read.
type Snapshot struct {
	frontier.Info
	Run    frontier.Run
	Served *jobspec.Served // nil if a command or a program started the run
}

// commandState is the state as a command shows it. A served run needs no process to be
// created or paused.
func (snap Snapshot) commandState() frontier.State {
	if snap.Served != nil && snap.State != frontier.Running {
		return snap.State
	}
	return snap.Shown()
}

// ServerState is the state as a server shows it. A run that is between two
// servers, or between its old limits and its new ones, is running.
func (snap Snapshot) ServerState() frontier.State {
	if snap.Served != nil && snap.Reason == "" {
		return snap.State
	}
	return snap.commandState()
}

// Check reports whether an action would change anything. It returns a ConflictError
// if the state machine forbids the action.
func (snap Snapshot) Check(action Action) (needed bool, err error) {
	t := transitionFor(action)
	state := snap.ServerState()
	refuse := func(format string, args ...any) (bool, error) {
		return false, &ConflictError{State: state, Text: fmt.Sprintf(format, args...)}
	}
	switch {
	case state == t.to:
		return false, nil
	case action == Delete && !slices.Contains(t.from, state):
		return refuse("the run is %s; stop it before you delete it", state)
	case !slices.Contains(t.from, state),
		snap.Served == nil && state == frontier.Interrupted && (action == Pause || action == Resume):
		return refuse("the run is %s, so it cannot be %s", state, t.participle)
	case snap.Served == nil && (action == Start || action == Retry || action == Publish):
		return false, snap.NotServedError()
	case action == Publish && snap.StartsDone == 0:
		return refuse("no start URL gave a page, so there is nothing to publish")
	case action == Retry && state == frontier.Stopped && !snap.hasPages():
		return refuse("the run was stopped before it had a page, so there is nothing to retry; start the job instead")
	}
	return true, nil
}

func (snap Snapshot) hasPages() bool {
	for _, n := range snap.Pages {
		if n > 0 {
			return true
		}
	}
	return false
}

// NotServedError is the error for running a job that a command started. Only that
// command has its outputs and secrets.
func (snap Snapshot) NotServedError() error {
	return &ConflictError{State: snap.commandState(), Text: snap.Job + " was started by a command, so only a command can run it"}
}

// Actions returns the actions that would change the run now.
func (snap Snapshot) Actions() []Action {
	all := []Action{}
	for _, t := range transitions {
		if needed, _ := snap.Check(t.action); needed {
			all = append(all, t.action)
		}
	}
	return all
}

// Apply performs an action that only changes the state.
func (snap Snapshot) Apply(ctx context.Context, action Action) error {
	needed, err := snap.Check(action)
	if !needed {
		return err
	}
	return frontier.SetState(ctx, snap.Run, transitionFor(action).to)
}
