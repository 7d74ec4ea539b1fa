package jobs

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/trawl/trawl/cmd/trawl/internal/jobspec"
	"github.com/trawl/trawl/internal/frontier"
)

func TestTheStateMachine(t *testing.T) {
	const (
		ok = "allowed"
		no = "refused"
		nc = "no change"
	)
	actions := []Action{Start, Pause, Resume, Stop, Retry, Publish, Delete}
	// command is a run with one page that a command started.
	command := func(state frontier.State, live bool) Snapshot {
		pages := map[frontier.PageState]int64{frontier.PageDone: 1}
		return Snapshot{Info: frontier.Info{State: state, Live: live, Tally: frontier.Tally{StartsDone: 1, Pages: pages}}}
	}
	served := func(state frontier.State, live bool) Snapshot {
		snap := command(state, live)
		snap.Served = &jobspec.Served{}
		return snap
	}
	halted := served(frontier.Running, false)
	halted.Reason = "the disk is full"
	empty := func(state frontier.State) Snapshot {
		return Snapshot{Info: frontier.Info{State: state}, Served: &jobspec.Served{}}
	}

	for _, c := range []struct {
		name  string
		snap  Snapshot
		shown frontier.State
		want  []string // for each of actions
	}{
		{"served, created", served(frontier.Created, false), frontier.Created, []string{ok, no, no, ok, no, no, ok}},
		{"served, running", served(frontier.Running, true), frontier.Running, []string{nc, ok, nc, ok, no, no, no}},
		{"served, between servers", served(frontier.Running, false), frontier.Running, []string{nc, ok, nc, ok, no, no, no}},
		{"served, halted", halted, frontier.Interrupted, []string{ok, ok, ok, ok, no, no, ok}},
		{"served, paused", served(frontier.Paused, false), frontier.Paused, []string{no, nc, ok, ok, no, no, no}},
		{"served, stopped", served(frontier.Stopped, false), frontier.Stopped, []string{ok, no, no, nc, ok, no, ok}},
		{"served, stopped without a page", empty(frontier.Stopped), frontier.Stopped, []string{ok, no, no, nc, no, no, ok}},
		{"served, finished", served(frontier.Finished, false), frontier.Finished, []string{ok, no, no, no, ok, nc, ok}},
		{"served, failed", served(frontier.Failed, false), frontier.Failed, []string{ok, no, no, no, ok, ok, ok}},
		{"served, failed without a page", empty(frontier.Failed), frontier.Failed, []string{ok, no, no, no, ok, no, ok}},
		{"command, running", command(frontier.Running, true), frontier.Running, []string{nc, ok, nc, ok, no, no, no}},
		{"command, paused", command(frontier.Paused, true), frontier.Paused, []string{no, nc, ok, ok, no, no, no}},
		{"command, killed", command(frontier.Running, false), frontier.Interrupted, []string{no, no, no, ok, no, no, ok}},
		{"command, killed while paused", command(frontier.Paused, false), frontier.Interrupted, []string{no, no, no, ok, no, no, ok}},
		{"command, failed", command(frontier.Failed, false), frontier.Failed, []string{no, no, no, no, no, no, ok}},
	} {
		t.Run(c.name, func(t *testing.T) {
			var got []string
			var allowed []Action
			for _, action := range actions {
				needed, err := c.snap.Check(action)
				conflict, refused := errors.AsType[*ConflictError](err)
				switch {
				case refused && conflict.State == c.shown:
					got = append(got, no)
				case err != nil:
					t.Fatalf("%s: %#v", action, err)
				case needed:
					got = append(got, ok)
					allowed = append(allowed, action)
				default:
					got = append(got, nc)
				}
			}
			if !slices.Equal(got, c.want) {
				t.Errorf("%v:\n got %s\nwant %s", actions, strings.Join(got, ", "), strings.Join(c.want, ", "))
			}
			if state := c.snap.ServerState(); state != c.shown {
				t.Errorf("the state is %s, want %s", state, c.shown)
			}
			if offered := c.snap.Actions(); !slices.Equal(offered, allowed) {
				t.Errorf("the actions are %v, want %v", offered, allowed)
			}
		})
	}
}
