// Package engine runs a spider: it leases pages from the store, fetches and
// parses them, commits the results, and delivers the items to sinks.
//
// A page's outcome, its new requests and its items are committed together, so a
// run on a store of your own can be killed at any moment and continued by
// running the same program again. A run ends when the store has no more work and
// every sink has caught up. On a store that is shared, other processes can help
// by calling [Work]. docs/architecture.md says how each guarantee is kept.
package engine

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/trawl/trawl"
)

// Config says where a spider runs. The zero value is ready.
type Config struct {
	// Store holds the job. If it is nil, the job lives in a temporary SQLite
	// store that is removed at the end, and cannot be continued.
	Store *trawl.Store
	// Sinks each get every item. The engine does not close them.
	Sinks []trawl.Sink
	// Fetcher makes the requests. If it is nil, package fetch does. What its
	// method "Trouble() []string" returns, if it has one, is in each Status.
	Fetcher trawl.Fetcher
	// Logger gets each fetch at the level Debug, and what slows or
	// endangers a crawl at Info and Warn. If it is nil, nothing is logged.
	Logger *slog.Logger
	// Pool, if set, bounds the requests and body memory of all jobs that have it.
	Pool *Pool

	// Restart abandons the job's unfinished run, which is otherwise continued.
	Restart bool
	// Retry reopens the job's latest run for its failed pages. The run keeps its
	// starts, scope and depth; the parsers and other limits are the spider's.
	Retry bool
	// Continue only goes on with the job's unfinished run, and leaves it paused if
	// it is. If that run has ended meanwhile, no new one begins and Start fails.
	Continue bool
	// KeepRuns is how many of the job's runs stay in the store when one ends: 3
	// if zero. Those that the quality gate or a sink is compared with stay as well.
	KeepRuns int

	// Hold makes all sinks wait until the run has passed the quality gate. Without it,
	// only a [trawl.Database] that has items of the job waits.
	Hold bool
	// Stream gives such a database the items as they are found, so a run that fails the
	// gate may change it.
	Stream bool
	// Changes gives each sink only what differs from the last run that it received;
	// see [trawl.Item.Change]. It implies Hold, unless there is a History.
	Changes bool
	// After is a command that the caller runs once the run is published. The engine only
	// records it, as a [Status.After] that has not ended, in the step that publishes.
	After string
	// History, if set, is where the job's last published run is looked for. With a
	// temporary Store, that makes a trial run, which no later one is compared with.
	History *trawl.Store
	// BeforePublish, if set, is called when a good run is about to be published. An
	// error halts the run, which can then be continued.
	BeforePublish func() error

	// Lease is how long, on a shared store, the work of a node that has died waits
	// before others take it: 30s if zero, and at least a second.
	Lease time.Duration
	// Trim removes each item from a shared store once all Sinks have it. The run's items
	// can then not be read again, by a new sink or for the next run's Changes. A
	// [trawl.Resumer] among the Sinks must be a [trawl.Sharer].
	Trim bool
	// Recipe is kept with a run on a shared store, for [Worker.Load] to make the
	// spider from. It must hold no secrets.
	Recipe []byte
}

// A run that is not published ends with one of these, with the cause of its
// context if it was interrupted, or with the error of the store, sink or login
// that halted it. Only an interrupted or halted run can be continued.
var (
	// ErrInvalid is a bad spider or Config. Nothing was crawled.
	ErrInvalid = errors.New("invalid crawl")
	// ErrChanged is the ErrInvalid of a spider that differs from the one that
	// began the job's unfinished run. Config.Restart overrides it.
	ErrChanged = errors.New("the job's unfinished run was started with other settings")
	// ErrStopped is a run that was told to stop.
	ErrStopped = errors.New("the run was stopped")
	// ErrNotGood is a run that reached its end, but failed the quality gate or the
	// spider's Check. [Publish] accepts it all the same.
	ErrNotGood = errors.New("the run failed the quality gate")
)

// Run crawls until the run ends. The error is nil if and only if the run was
// published; the status says whether some pages or items failed all the same.
func Run(ctx context.Context, spider *trawl.Spider, cfg Config) (Status, error) {
	job, err := Start(ctx, spider, cfg)
	if err != nil {
		return Status{}, err
	}
	return job.Wait()
}

// invalidError is an ErrInvalid whose text is that of its cause.
type invalidError struct{ error }

func (e invalidError) Unwrap() []error { return []error{e.error, ErrInvalid} }
