package frontier

import (
	"context"
	"fmt"
	"slices"

	"github.com/trawl/trawl/internal/lib/lazy"
)

// State is the state of a run.
type State string

// The states of a run.
const (
	Created  State = "created" // its start requests are not all added yet
	Running  State = "running"
	Paused   State = "paused"
	Stopped  State = "stopped"
	Finished State = "finished" // published
	Failed   State = "failed"   // it reached its end, but was not published

	// Interrupted is never stored, since a killed process stores nothing: it is
	// how an unfinished run is shown when no process works on it.
	Interrupted State = "interrupted"
)

// Unfinished returns the stored states from which a run can be continued.
func Unfinished() []State { return []State{Created, Running, Paused} }

// Final reports whether a run in this state has ended.
func (s State) Final() bool { return s == Stopped || s == Finished || s == Failed }

// Shown returns the state as users see it.
func (i Info) Shown() State {
	if !i.Live && !i.State.Final() {
		return Interrupted
	}
	return i.State
}

// StateError reports a move that a run's state forbids.
type StateError struct{ Is, Wanted State }

func (e *StateError) Error() string {
	verb := map[State]string{Paused: "paused", Running: "resumed", Stopped: "stopped", Finished: "published"}[e.Wanted]
	return fmt.Sprintf("the run is %s, so it cannot be %s", e.Is, verb)
}

// SettableFrom returns the states from which SetState can move a run to a state.
func SettableFrom(to State) []State {
	if to == Stopped {
		return Unfinished()
	}
	return []State{Running, Paused}
}

// SetState makes one of the moves that users ask for: to Paused, Running or
// Stopped. Asking for the current state is harmless.
func SetState(ctx context.Context, run Run, to State) error {
	from := SettableFrom(to)
	found, err := run.Move(ctx, from, to, "")
	if err == nil && found != to && !slices.Contains(from, found) {
		return &StateError{Is: found, Wanted: to}
	}
	return err
}

var jobName = lazy.Regexp(`^[A-Za-z0-9][A-Za-z0-9._-]{0,199}$`)

// CheckName refuses a job name that a store, a path or a URL could misread.
func CheckName(job string) error {
	if !jobName().MatchString(job) {
		return fmt.Errorf("%q is not a job name: use up to 200 of A-Z a-z 0-9 . _ -, starting with a letter or digit", job)
	}
	return nil
}
