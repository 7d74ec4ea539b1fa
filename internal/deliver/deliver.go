// Package deliver feeds a sink from a run's item log. The sink's cursor is stored
// after each batch, so after a crash it gets at most that batch again. Where several
// nodes feed one destination, each leases a part of that cursor for each batch.
package deliver

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/deliver/changes"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/lib/backoff"
)

const (
	batchSize = 1000
	// retryLimit is how long a sink may be down before the run is halted, so that
	// an unattended crawl ends and someone notices the problem.
	retryLimit = 30 * time.Minute
)

// Log is the part of a run that a feed reads.
type Log interface {
	Info(ctx context.Context) (frontier.Info, error)
	Items(ctx context.Context, after string, limit int) ([]frontier.Item, string, error)
}

// Diff is what a feed can read in place of a log; see changes.Diff.Read.
type Diff interface {
	Read(ctx context.Context, after string, limit int) ([]changes.Change, string, error)
}

// Feed delivers an item log to one sink. State may be called at any time,
// the other methods one at a time.
type Feed struct {
	// Retrying, if set, is called before each retry of the sink.
	Retrying func(err error, wait time.Duration)

	run     Log
	job     string
	sink    trawl.Sink
	diff    Diff            // read in place of the log, if set
	omitted map[string]bool // the IDs of the log's items that the sink does not get
	// save stores the sink's cursor. An export has none to store.
	save func(context.Context, frontier.Cursor, []frontier.Note) error
	// leaser replaces the log and save, if other nodes may feed the sink too.
	leaser frontier.CursorLeaser
	// sinkLock, if set, is held while using a sink that other feeds also use.
	sinkLock *semaphore.Weighted

	rejected rejectionStreak

	mu       sync.Mutex
	cursor   frontier.Cursor
	retryErr error
	files    []string
}

// Name returns the name under which the sink at an index is known.
func Name(sink trawl.Sink, index int) string {
	if named, ok := sink.(fmt.Stringer); ok {
		return named.String()
	}
	return fmt.Sprintf("sink %d", index+1)
}

// Resume prepares a sink to continue from its stored cursor in the log, or in the diff that
// UseDiff then gives it. If fits refuses the cursor's position, the sink starts again.
func Resume(ctx context.Context, run frontier.Run, name string, sink trawl.Sink, fits func(position string) bool) (*Feed, error) {
	f := &Feed{run: run, sink: sink, save: run.SaveCursor, cursor: frontier.Cursor{Sink: name}}
	info, stored, err := storedCursor(ctx, run, name)
	if err != nil {
		return nil, err
	}
	if fits(stored.Position) {
		f.cursor = stored
	}
	err = f.begin(ctx, info)
	if err != nil || f.cursor.Position == stored.Position || !Shareable(sink) {
		return f, err
	}
	// The sink starts from the beginning, and other nodes use the stored cursor.
	return f, run.SaveCursor(ctx, f.cursor, nil)
}

// TakesItems is false for a sink that is only told how a run ended.
func (f *Feed) TakesItems() bool {
	sink, ok := f.sink.(interface{ TakesItems() bool })
	return !ok || sink.TakesItems()
}

// UseDiff makes the feed read a diff in place of the log.
func (f *Feed) UseDiff(diff Diff) { f.diff = diff }

// Omit leaves the items with some IDs out of the log.
func (f *Feed) Omit(ids map[string]bool) { f.omitted = ids }

// Restart moves the sink's cursor back to the start.
func (f *Feed) Restart(ctx context.Context) error {
	info, err := f.run.Info(ctx)
	if err != nil {
		return err
	}
	f.setCursor(frontier.Cursor{Sink: f.cursor.Sink})
	if err := f.begin(ctx, info); err != nil {
		return err
	}
	return f.save(ctx, f.cursor, nil)
}

// storedCursor reads the run's Info first. Then Info.Trimmed cannot be ahead of the
// cursor of a sink that has kept up.
func storedCursor(ctx context.Context, run frontier.Run, name string) (frontier.Info, frontier.Cursor, error) {
	info, err := run.Info(ctx)
	if err != nil {
		return info, frontier.Cursor{}, err
	}
	cursors, err := run.Cursors(ctx)
	if i := slices.IndexFunc(cursors, func(c frontier.Cursor) bool { return c.Sink == name }); i >= 0 {
		return info, cursors[i], nil
	}
	return info, frontier.Cursor{Sink: name}, err
}

// Export prepares a sink to get all items, or all of diff. It writes nothing to the store.
// rejected is called for each item that the sink refuses.
func Export(ctx context.Context, run Log, name string, sink trawl.Sink, diff Diff, rejected func(frontier.Note)) (*Feed, error) {
	f := &Feed{run: run, sink: sink, diff: diff, cursor: frontier.Cursor{Sink: name}}
	f.save = func(_ context.Context, _ frontier.Cursor, notes []frontier.Note) error {
		for _, note := range notes {
			rejected(note)
		}
		return nil
	}
	info, err := run.Info(ctx)
	if err != nil {
		return nil, err
	}
	return f, f.begin(ctx, info)
}

func (f *Feed) begin(ctx context.Context, info frontier.Info) error {
	f.job = info.Job
	if resumer, ok := f.sink.(trawl.Resumer); ok && f.cursor.Delivered >= info.Trimmed {
		resumed, err := resumer.Begin(ctx, trawl.Delivery{Job: info.Job, Run: info.Number, Started: info.Started, Checkpoint: f.cursor.Checkpoint})
		if err != nil {
			return f.wrapError(err)
		}
		if !resumed {
			f.cursor = frontier.Cursor{Sink: f.cursor.Sink}
		}
	}
	if f.cursor.Delivered < info.Trimmed {
		return fmt.Errorf("the output %s cannot be given all of run %d of %s: %d %w", f.cursor.Sink, info.Number, info.Job, info.Trimmed, frontier.ErrTrimmed)
	}
	return nil
}

func (f *Feed) wrapError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("output %s: %w", f.cursor.Sink, err)
}

// State returns the sink's cursor, and the error that it is being retried for.
func (f *Feed) State() (frontier.Cursor, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.cursor, f.retryErr
}

// Step delivers one batch, and reports whether there was one.
func (f *Feed) Step(ctx context.Context) (bool, error) {
	unlock, err := f.lockSink(ctx)
	if err != nil {
		return false, err
	}
	defer unlock()
	b, err := f.read(ctx)
	if err != nil || len(b.items) == 0 {
		return false, err
	}
	var rejections trawl.Rejections
	err = f.withRetry(ctx, func() error { return f.sink.Write(ctx, b.items) })
	if err != nil && !errors.As(err, &rejections) {
		return false, f.wrapError(err)
	}
	// The sink has the batch, so its place is stored even if we are stopping.
	storing := context.WithoutCancel(ctx)
	notes, err := f.notesFor(b.items, rejections)
	if err == nil {
		err = f.checkRejections(storing, b, rejections)
	}
	if err != nil {
		return false, f.wrapError(err)
	}
	err = f.advance(storing, b.next, len(b.items), notes)
	return err == nil, err
}

// batch is what a sink gets in one call.
type batch struct {
	items          []trawl.Item
	next           string       // the position after it, unless it is leased
	rejectedBefore map[int]bool // the items that the sink has rejected in an earlier run
}

func (f *Feed) read(ctx context.Context) (batch, error) {
	switch {
	case f.leaser != nil:
		cursor, stored, err := f.leaser.LeaseBatch(ctx, batchSize)
		if err == nil {
			f.setCursor(cursor)
		}
		return batch{items: Items(f.job, stored)}, err
	case f.diff == nil:
		return f.readLog(ctx)
	}
	changed, next, err := f.diff.Read(ctx, f.cursor.Position, batchSize)
	b := batch{items: make([]trawl.Item, len(changed)), next: next, rejectedBefore: map[int]bool{}}
	for i, change := range changed {
		b.items[i] = item(f.job, change.Item)
		b.items[i].Change, b.items[i].ChangedFields = change.Kind, change.Fields
		b.rejectedBefore[i] = change.Again
	}
	return b, err
}

func (f *Feed) readLog(ctx context.Context) (batch, error) {
	for after := f.cursor.Position; ; {
		stored, next, err := f.run.Items(ctx, after, batchSize)
		items := slices.DeleteFunc(Items(f.job, stored), func(item trawl.Item) bool { return f.omitted[item.ID] })
		if err != nil || len(items) > 0 || len(stored) == 0 {
			return batch{items: items, next: next}, err
		}
		after = next
	}
}

// advance stores the sink's cursor after a batch.
func (f *Feed) advance(ctx context.Context, next string, items int, rejected []frontier.Note) (err error) {
	cursor := f.cursor
	if resumer, ok := f.sink.(trawl.Resumer); ok {
		cursor.Checkpoint = resumer.Checkpoint()
	}
	if f.leaser != nil {
		cursor, err = f.leaser.Settle(ctx, cursor.Checkpoint, rejected)
	} else {
		cursor.Position = next
		cursor.Delivered += int64(items)
		cursor.Rejected += int64(len(rejected))
		err = f.save(ctx, cursor, rejected)
	}
	if err == nil {
		f.setCursor(cursor)
	}
	return err
}

func (f *Feed) setCursor(cursor frontier.Cursor) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.cursor = cursor
}

// CatchUp delivers until the sink has the whole log, from this node or another.
func (f *Feed) CatchUp(ctx context.Context) error {
	for {
		more, err := f.Step(ctx)
		if !more && err == nil {
			more, err = f.awaitOthers(ctx)
		}
		if !more {
			return err
		}
	}
}

// Resumes reports whether the sink is a [trawl.Resumer].
func (f *Feed) Resumes() bool {
	_, ok := f.sink.(trawl.Resumer)
	return ok
}

// WritesFiles reports whether the sink publishes files.
func (f *Feed) WritesFiles() bool {
	_, ok := f.sink.(interface{ Files() []string })
	return ok
}

// Files returns the paths that the sink has published, if it writes files.
func (f *Feed) Files() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.files
}

// Publish tells the sink how the run ended.
func (f *Feed) Publish(ctx context.Context, outcome trawl.Outcome) error {
	publisher, ok := f.sink.(trawl.Publisher)
	if !ok {
		return nil
	}
	err := f.withRetry(ctx, func() error { return publisher.Publish(ctx, outcome) })
	if written, ok := f.sink.(interface{ Files() []string }); ok {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.files = written.Files()
	}
	return f.wrapError(err)
}

// withRetry calls the sink until it does not ask for a retry.
func (f *Feed) withRetry(ctx context.Context, call func() error) error {
	defer f.setRetryErr(nil)
	for failures, since := 1, time.Now(); ; failures++ {
		err := recoverPanic(call)
		if e, ok := errors.AsType[*trawl.Error](err); !ok || !e.Retry {
			return err
		}
		if time.Since(since) > retryLimit {
			return fmt.Errorf("gave up after %v: %w", retryLimit, err)
		}
		f.setRetryErr(err)
		if f.leaser != nil && time.Since(since) > handOverAfter {
			f.leaser.StopRenewing()
		}
		wait := backoff.After(failures)
		if f.Retrying != nil {
			f.Retrying(err, wait)
		}
		if err := backoff.Sleep(ctx, wait); err != nil {
			return err
		}
	}
}

func recoverPanic(call func() error) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic: %v", p)
		}
	}()
	return call()
}

func (f *Feed) setRetryErr(err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.retryErr = err
}

// Items returns entries of a job's item log as users see them.
func Items(job string, stored []frontier.Item) []trawl.Item {
	items := make([]trawl.Item, len(stored))
	for i, s := range stored {
		items[i] = item(job, s)
	}
	return items
}

func item(job string, s frontier.Item) trawl.Item {
	return trawl.Item{Type: s.Type, ID: s.ID.String(), URL: s.URL, Job: job, FetchedAt: s.FetchedAt, Data: s.Data}
}
