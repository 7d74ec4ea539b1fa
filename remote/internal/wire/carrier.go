package wire

import (
	"context"
	"fmt"
	"time"

	"github.com/trawl/trawl/internal/lib/lazy"
)

// A Carrier takes tasks to workers. It may lose, repeat or delay them.
type Carrier interface {
	// Send returns the last reply to a task, whole but unchecked. The error is an
	// [*Error] unless ctx has ended.
	Send(ctx context.Context, call *Call) (*Reply, error)
	// Trouble says what tasks are waiting for, if that is not just their turn.
	Trouble() []string
	Close() error
}

// Call is a task on its way.
type Call struct {
	Task *Task
	// Needs has a Need for each stage that the task has left, in order.
	Needs []Need
	// Secret says that the request has secrets filled in, which an error may quote.
	Secret bool
	// Wait is how long workers may have the task before it counts as lost.
	Wait time.Duration
	// Started is called, perhaps more than once, if it becomes known that the
	// request has begun.
	Started func()
}

// The stages, which are also JSON-RPC methods.
const (
	Fetching = "fetch"
	Parsing  = "parse"
)

// Need is a kind of worker: any of a stage, a fetcher with a label, or a parser
// by its name.
type Need struct{ Stage, Name string }

var validName = lazy.Regexp(`^[A-Za-z0-9_-]{1,64}$`)

// Check refuses a name that could not be part of a queue's on every broker.
func (n Need) Check() error {
	if validName().MatchString(n.Name) {
		return nil
	}
	what := "label"
	if n.Stage == Parsing {
		what = "name for a worker's parser"
	}
	return fmt.Errorf("%.80q is no %s; use up to 64 letters, digits, _ and -", n.Name, what)
}

// Missing says that there is no such worker.
func (n Need) Missing() string {
	switch {
	case n.Name == "":
		return fmt.Sprintf("no worker runs the %s stage", n.Stage)
	case n.Stage == Fetching:
		return fmt.Sprintf("no worker runs the fetch stage with the label %q", n.Name)
	}
	return fmt.Sprintf("no worker runs the parse stage with the parser %q", n.Name)
}

// ReasonUnknownLabel is the reason of a request for a label that no worker has.
const ReasonUnknownLabel = "unknown worker label"

// Unknown is the error of a named need that no worker is expected to meet.
func (n Need) Unknown() *Error {
	if n.Stage == Fetching {
		return &Error{Kind: Failed, Reason: ReasonUnknownLabel, Detail: n.Missing()}
	}
	return &Error{Kind: Failed, Reason: "unknown parser", Detail: n.Missing()}
}
