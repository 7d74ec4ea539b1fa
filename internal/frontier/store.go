// Package frontier is the contract between the engine and a store. A store is
// the only scheduler and the source of truth: it holds the queue of each host, the
// set of pages seen, their outcomes and the item log. It deals in keys and
// bytes, and knows nothing of HTTP.
//
// Package frontiertest tests every store against this contract. All methods may be
// called concurrently.
package frontier

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// ErrNoJob reports that the store has no such job or run.
var ErrNoJob = errors.New("no such job")

// ErrPosition reports a position that the store did not return.
var ErrPosition = errors.New("not a valid position")

// ErrRewound reports a position beyond the item log, which happens if the store
// lost its last writes in a failover.
var ErrRewound = errors.New("the store has lost items that were already delivered")

// ErrTrimmed reports a read of items that SharedRun.Trim has removed.
var ErrTrimmed = errors.New("items were trimmed from the store once the run's outputs had them")

// BusyError reports that another process holds a job.
type BusyError struct{ Job, Owner string }

func (e *BusyError) Error() string {
	return fmt.Sprintf("job %q is already being run by %s", e.Job, e.Owner)
}

// Store holds jobs and their runs.
type Store interface {
	// Jobs returns the names of the jobs, sorted.
	Jobs(ctx context.Context) ([]string, error)
	// Runs returns a job's runs, the latest first, or ErrNoJob.
	Runs(ctx context.Context, job string) ([]Run, error)
	// Claim makes the caller the job's owner, who alone creates, seeds, reopens,
	// publishes and deletes its runs. The claim ends with release or with the
	// caller's death. If there is an owner, the error is a *BusyError.
	Claim(ctx context.Context, job string) (release func(), err error)
	// Create adds the job's next run, in the state Created.
	Create(ctx context.Context, job string, spec []byte) (Run, error)
	// Reclaim removes what is left of a deleted job, also after a kill, and gives its
	// space back to the system. The caller does not hold the job's claim.
	Reclaim(ctx context.Context, job string) error

	// Value returns a value that belongs to no job, such as a schedule, or nil.
	Value(ctx context.Context, key string) ([]byte, error)
	// Swap sets a key to next if its value is old, in one step, and reports
	// whether it did. An empty value is an absent one, so Swap also adds and
	// removes keys. Of the callers that race to change a value, one succeeds.
	Swap(ctx context.Context, key string, old, next []byte) (bool, error)
	// Keys returns the keys that have a value and start with prefix, sorted.
	Keys(ctx context.Context, prefix string) ([]string, error)

	Close() error
}

// Run is the record of one crawl of a job. Anyone may read it and change its
// state; only an open Queue changes its pages.
type Run interface {
	Info(ctx context.Context) (Info, error)
	// Move sets the state and reason if the state is one of from, in one step.
	// Either way it returns the state that it found.
	Move(ctx context.Context, from []State, to State, reason string) (State, error)
	// Await waits until the state differs from known, and returns it.
	Await(ctx context.Context, known State) (State, error)

	// Get returns a value stored with the run, or nil.
	Get(ctx context.Context, key string) ([]byte, error)
	// Put stores a value with the run, durably.
	Put(ctx context.Context, key string, value []byte) error

	// Table returns the run's own table.
	Table() Table
	// JobTable returns the table that the job's runs share. It is deleted with the last of them.
	JobTable() Table

	// Pages returns up to limit pages after a position, which is "" at the
	// start, and the next position, which is "" at the end. An empty state means
	// all. Auxiliary pages are left out unless they failed.
	Pages(ctx context.Context, state PageState, after string, limit int) ([]Page, string, error)
	// PathsTo returns, for each page that has url as its own or its final URL,
	// the path to it from a start page, through first parents.
	PathsTo(ctx context.Context, url string) ([][]Page, error)
	// Items returns up to limit items after a position, which is "" at the
	// start, and the position after them. No items means that the reader has
	// caught up. A batch may be cut short to bound its bytes.
	Items(ctx context.Context, after string, limit int) ([]Item, string, error)
	// Dropped reads the items that Tally.Collisions counts as Items reads the log;
	// see MaxDropped.
	Dropped(ctx context.Context, after string, limit int) ([]Dropped, string, error)
	// Find returns the items with these ids, in any order: from the log, or
	// failing that from those carried. Unknown ids are ignored.
	Find(ctx context.Context, ids []Key) ([]Item, error)
	// Has returns those of the ids that are in the log, even if they were trimmed.
	Has(ctx context.Context, ids []Key) (map[Key]bool, error)
	// Carry keeps items of an earlier run whose pages this run could not read.
	// They are not part of the log or the tally. The first with an id stays, so
	// the call can be repeated.
	Carry(ctx context.Context, items []Item) error
	// Carried reads the carried items as Items reads the log, once all are in.
	Carried(ctx context.Context, after string, limit int) ([]Item, string, error)
	// Memo returns the Result.Memo that came with a page's outcome, or nil. The
	// host is that of the page's Entry. It is cheap enough to call once a page.
	Memo(ctx context.Context, key Key, host string) ([]byte, error)
	// Notes returns the first notes of a kind.
	Notes(ctx context.Context, kind NoteKind, limit int) ([]Note, error)
	// Cursors returns the cursor of each sink, sorted by name.
	Cursors(ctx context.Context) ([]Cursor, error)
	// SaveCursor stores a sink's cursor together with notes on what it rejected.
	SaveCursor(ctx context.Context, cursor Cursor, rejected []Note) error

	// Reopen queues the failed pages again, as if never tried, sets the state to
	// Running and returns how many there were. No Queue may be open.
	Reopen(ctx context.Context) (int64, error)
	// Queue opens the run for crawling.
	Queue(ctx context.Context, policy Policy) (Queue, error)
	// Compact lets the store keep the run in less space. It is for the job's owner, and
	// for a run that will never change again. Every read gives the same result during and
	// after it, except that only auxiliary pages keep their memos. It may be repeated.
	Compact(ctx context.Context) error
	// Delete removes the run and all that is stored with it. Deleting the last run
	// of a job deletes the job.
	Delete(ctx context.Context) error
}

// Info describes a run.
type Info struct {
	Job    string
	Number int
	State  State  // as stored; see Shown
	Reason string // why it ended or halted
	Live   bool   // some process is working on the job
	Owned  bool   // one of them has its claim
	Nodes  []Node // on a Shared store, by name
	Spec   []byte
	// Trimmed counts the items that are in the tally but can no longer be read.
	Trimmed int64
	// Ended is zero until the run reaches a final state.
	Started, Ended time.Time
	Tally
}

// Cursor is a sink's position in the item log.
type Cursor struct {
	Sink       string
	Position   string
	Checkpoint []byte // the sink's own
	Delivered  int64  // items before Position, rejected ones included
	Rejected   int64
}

// NoteKind says what a Note is about.
type NoteKind string

// The kinds of notes.
const (
	// Rejection is an item that a sink refused or that could not be emitted.
	Rejection NoteKind = "rejection"
	// Collision is an item dropped because a different one had its ID; Text is
	// the URL of that one. A store keeps the first MaxCollisionNotes.
	Collision NoteKind = "collision"
)

// MaxCollisionNotes is the size of the sample of collisions.
const MaxCollisionNotes = 10

// Note records something that happened to an item. Notes with the same kind,
// sink and ID are stored once.
type Note struct {
	Sink string `json:"sink,omitempty"`
	ID   string `json:"id"`
	URL  string `json:"url"`
	Text string `json:"text"`
}

// Handle is the underlying type of trawl.Store, so that it exposes nothing to users.
type Handle = struct{ store Store }

// Wrap hides a store from users. Its result converts to a *trawl.Store.
func Wrap(s Store) *Handle { return &Handle{s} }

// Unwrap returns the store in a *trawl.Store.
func Unwrap[H ~Handle](h *H) Store { return Handle(*h).store }
