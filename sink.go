package trawl

import (
	"context"
	"encoding/json"
	"fmt"
	"time"
)

// Item is one extracted record.
type Item struct {
	Type string `json:"type"` // as given to [Output.Emit]
	// ID is the same on every run and node: a hash of the job's name, the type
	// and the key, or, without a key, of the final request and the item's
	// position on the page. Within a run the first item with an ID wins.
	ID        string          `json:"id"`
	URL       string          `json:"url"` // of its page, where redirects ended
	Job       string          `json:"job"`
	FetchedAt time.Time       `json:"fetched_at"`
	Data      json.RawMessage `json:"data"` // a compact JSON object

	// Change is empty unless only the differences from the last published run are
	// delivered. It is then "added", "changed" or "removed".
	Change string `json:"change,omitempty"`
	// ChangedFields names the fields that differ in a changed item.
	ChangedFields []string `json:"changed_fields,omitempty"`

	// Key stands for the values of the key fields, in a parser's [Output] only.
	Key string `json:"key,omitempty"`
	// KeepFirst is set by [Output.EmitFirst], in a parser's Output only.
	KeepFirst bool `json:"keep_first,omitempty"`
}

// Removed reports whether the item is gone since the last published run. Its
// Data is then the last that it had.
func (i Item) Removed() bool { return i.Change == "removed" }

// A Sink takes a run's items in batches, one call at a time. After a crash it
// may get its last batch again, so it should write by ID.
//
// To refuse single items and take the rest, Write returns [Rejections]. To be
// called again with the same batch after a back-off, it returns an [Error] with
// Retry. Any other error halts the run, which can be continued later.
//
// The store keeps each sink's place under the sink's name: its String, if it is
// a [fmt.Stringer], else its position among the run's sinks. A sink may also be
// a [Resumer], a [Publisher], a [Sharer] and a [Database]. If it has a method
// "Files() []string", the run's status lists those paths as the files that it published.
type Sink interface {
	Write(ctx context.Context, items []Item) error
}

// SinkFunc makes a function a [Sink].
type SinkFunc func(ctx context.Context, items []Item) error

// Write calls f.
func (f SinkFunc) Write(ctx context.Context, items []Item) error { return f(ctx, items) }

// Rejections maps the index of each item that a sink refused to the reason.
type Rejections map[int]error

// Error says how many there are.
func (r Rejections) Error() string { return fmt.Sprintf("%d items were rejected", len(r)) }

// Delivery tells a sink which run's items it is about to get.
type Delivery struct {
	Job     string    // the job's name
	Run     int       // the run's number, from 1
	Started time.Time // when the run began, however often it was continued since
	// Checkpoint is the last one stored for this sink in this run, or nil.
	Checkpoint []byte
}

// A Resumer is a sink with a state of its own that must match its place in the
// item log, as a file's length must.
type Resumer interface {
	// Begin is called before the crawl starts. It reports whether the sink is
	// back at d.Checkpoint; if not, the sink gets the items from the start.
	Begin(ctx context.Context, d Delivery) (resumed bool, err error)
	// Checkpoint is called after each Write, and is stored with the sink's place.
	Checkpoint() []byte
}

// A Publisher is a sink that wants to know how the run ended.
type Publisher interface {
	// Publish is called when the run has ended. If it was published, the sink has
	// had every item. Resumers are called before other sinks. Those others are
	// also called when the run is halted; no sink is when it is interrupted.
	Publish(ctx context.Context, outcome Outcome) error
}

// A Sharer is a sink whose destination several nodes of a cluster may write to at
// once, each through a sink of its own, with batches in any order. If it is a
// [Resumer], Begin may get the checkpoint of any of them.
type Sharer interface {
	// String names the destination. Sinks with the same name write to the same one.
	String() string
	// Shared reports whether all that holds for this sink.
	Shared() bool
}

// A Database is a sink that keeps items by ID from one run to the next. If it has
// items of the job already, it gets no more until the run has passed the quality
// gate. The engine then deletes the items that the run replaces.
//
// If it is a [Resumer], these methods are called after Begin. Like Write, they may
// return an [Error] with Retry.
type Database interface {
	// Has reports whether the destination has any item of a job and a type, or of any
	// type if itemType is "". A sink that turns out not to write to a database returns
	// [errors.ErrUnsupported].
	Has(ctx context.Context, job, itemType string) (bool, error)
	// List returns a batch of those items of one type, with only Type, ID and URL set.
	// after is "" for the first batch, and next is "" for the last. Items that were
	// returned may be deleted between two calls, and after an error may be returned again.
	// A sink that may write but not read returns [errors.ErrUnsupported], and true from Has.
	List(ctx context.Context, job, itemType, after string) (items []Item, next string, err error)
	// Delete removes items that List returned.
	Delete(ctx context.Context, items []Item) error
	// DeletesRemoved reports whether items that have left the site are to be deleted.
	DeletesRemoved() bool
}

// Outcome is how a run ended.
type Outcome struct {
	Job     string    // the job's name
	Run     int       // the run's number, from 1
	Started time.Time // when the run began, however often it was continued since
	// Published says that the items are a result to be kept.
	Published bool
	// State is finished, failed (not good), stopped, or halted (by its store or a
	// sink; it can be continued). When a run's items are only being exported, all
	// fields but Published are empty.
	State  string
	Reason string // why it failed or was halted

	Done, Missing, Failed, Skipped int64 // pages
	Items, Rejected                int64
}
