package frontier

import (
	"context"
	"log/slog"
	"time"
)

// DefaultLease is the Policy.Lease of a run that sets none.
const DefaultLease = 30 * time.Second

// Shared is a store on a server, whose runs many nodes may crawl at once. A
// job's owner is one of them; the others open their queues with Policy.Joined.
// Its runs are SharedRuns, and their queues SharedQueues.
type Shared interface {
	Store
	// Check refuses a server that could drop what is stored, and warns about
	// settings that lose data in a crash.
	Check(ctx context.Context) (warnings []string, err error)
	// Watch returns a channel that is closed when a run may have been moved,
	// deleted or given a value by Put.
	Watch(ctx context.Context) (<-chan struct{}, error)
}

// SharedRun is a run of a Shared store. Its item log is in parts.
type SharedRun interface {
	Run
	// CursorLeaser lets one node deliver to a sink that other nodes also write to.
	// A dead node's lease lasts for the given time, or DefaultLease if zero.
	CursorLeaser(sink string, lease time.Duration) CursorLeaser
	// Trim removes the items that are before the cursors of all these sinks, though
	// it still knows their IDs. To read or find one is then an ErrTrimmed.
	Trim(ctx context.Context, sinks []string) error
	// CheckWrites returns ErrLostWrites if the run has lost writes that it depends on.
	// The store checks by itself when the job is claimed, when the run is reopened,
	// and before a queue reports the end.
	CheckWrites(ctx context.Context) error
	// CheckComplete is CheckWrites for a run that has reached its end and is about to
	// be published. It returns ErrUnfinished if the run is no longer at its end.
	CheckComplete(ctx context.Context) error
}

// A CursorLeaser leases a sink's cursor in some parts of the item log, for one batch at
// a time. It is for one goroutine. Run.SaveCursor ends all of that sink's leases.
type CursorLeaser interface {
	// LeaseBatch takes this node's share of the parts that no other has, and returns the
	// whole cursor and about limit of the items after it in those parts. An empty batch
	// does not mean that the sink has caught up. Return must follow.
	LeaseBatch(ctx context.Context, limit int) (Cursor, []Item, error)
	// Settle moves the cursor past the items, unless the lease has gone to another
	// node, and returns it.
	Settle(ctx context.Context, checkpoint []byte, rejected []Note) (Cursor, error)
	// StopRenewing stops renewing the lease, so that another node may take it when it expires.
	StopRenewing()
	// Return ends the lease, if Settle has not.
	Return(ctx context.Context)
}

// SharedQueue is one node's queue on a run of a Shared store.
type SharedQueue interface {
	Queue
	// Lock waits until the caller is the only node to hold a name. Load then sees
	// all that the last holder saved. The lock ends with unlock, or when the node dies.
	Lock(ctx context.Context, name string) (unlock func(), err error)
	// HasBacklog reports whether a lease's host had so many more pages queued that
	// no fetcher has to wait for this page's links.
	HasBacklog(token uint64) bool
	// SetBackpressure stops every node from leasing, until it is turned off or this node dies.
	SetBackpressure(on bool)
}

// Node is a process that has a run's queue open on a Shared store.
type Node struct {
	Name    string  `json:"name"`
	Owner   bool    `json:"owner,omitempty"`
	Active  int64   `json:"active"` // pages leased
	Pages   int64   `json:"pages"`  // given an outcome since it joined
	Rate    float64 `json:"pages_per_second"`
	Trouble string  `json:"trouble,omitempty"`
}

// RetryPolicy is how long a caller waits for a store that is down or full. Without
// it, a call fails after a few seconds.
type RetryPolicy struct {
	Until <-chan struct{} // once it is closed, a call is tried only once
	Log   *slog.Logger    // logs when the waiting begins and ends
}

type retryPolicyKey struct{}

// WithRetryPolicy returns a context whose calls to a store wait as p says. Unlike a
// deadline, the policy survives context.WithoutCancel, so a call that must not be
// cancelled halfway still does not wait forever.
func WithRetryPolicy(ctx context.Context, p RetryPolicy) context.Context {
	return context.WithValue(ctx, retryPolicyKey{}, p)
}

// RetryPolicyOf returns the policy that WithRetryPolicy set, if any.
func RetryPolicyOf(ctx context.Context) (RetryPolicy, bool) {
	p, ok := ctx.Value(retryPolicyKey{}).(RetryPolicy)
	return p, ok
}
