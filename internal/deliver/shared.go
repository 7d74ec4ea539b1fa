package deliver

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/lib/backoff"
)

const (
	// handOverAfter is how long a node retries a batch before it lets another node try,
	// whose connection to the sink may be better. If it were short, nodes that are all
	// rate-limited would take each other's batches forever.
	handOverAfter = time.Minute
	// leasePoll is how often a feed at the end of the log checks whether other nodes have finished.
	leasePoll = 50 * time.Millisecond
)

// ErrElsewhere reports a sink that lacks what has been delivered under its name.
var ErrElsewhere = errors.New("it lacks the items that were delivered under that name, so it may be another destination")

// Shareable reports whether several nodes may feed a sink's destination.
func Shareable(sink trawl.Sink) bool {
	sharer, ok := sink.(trawl.Sharer)
	return ok && sharer.Shared()
}

// Share lets other nodes take part in a feed of the item log.
func (f *Feed) Share(run frontier.SharedRun, lease time.Duration) {
	f.leaser = run.CursorLeaser(f.cursor.Sink, lease)
}

// Shared reports whether other nodes may take part in the feed. The cursor that
// State returns is then only as recent as the last Step.
func (f *Feed) Shared() bool { return f.leaser != nil }

// Join prepares a sink to take part in a feed that the run's owner has shared. Feeds
// that use the same sink hold sinkLock while they do. It may be nil.
func Join(ctx context.Context, run frontier.SharedRun, name string, sink trawl.Sink, lease time.Duration, sinkLock *semaphore.Weighted) (*Feed, error) {
	info, stored, err := storedCursor(ctx, run, name)
	if err != nil {
		return nil, err
	}
	f := &Feed{run: run, sink: sink, cursor: stored, sinkLock: sinkLock}
	unlock, err := f.lockSink(ctx)
	if err != nil {
		return nil, err
	}
	err = f.begin(ctx, info)
	unlock()
	if f.cursor.Delivered < stored.Delivered {
		return nil, ErrElsewhere
	}
	f.Share(run, lease)
	return f, err
}

// lockSink waits until no other feed uses the sink. unlock also returns any cursor lease.
func (f *Feed) lockSink(ctx context.Context) (unlock func(), err error) {
	if f.sinkLock != nil {
		err = f.sinkLock.Acquire(ctx, 1)
	}
	return func() {
		if f.leaser != nil {
			f.leaser.Return(ctx)
		}
		if f.sinkLock != nil {
			f.sinkLock.Release(1)
		}
	}, err
}

// awaitOthers waits a moment and reports true if the sink is behind in parts of the
// log that the last Step did not get.
func (f *Feed) awaitOthers(ctx context.Context) (bool, error) {
	if f.leaser == nil {
		return false, nil
	}
	// Others may have delivered and trimmed what follows. If they have not, a Step says so.
	items, _, err := f.run.Items(ctx, f.cursor.Position, 1)
	if len(items) == 0 && !errors.Is(err, frontier.ErrTrimmed) {
		return false, err
	}
	err = backoff.Sleep(ctx, leasePoll)
	return err == nil, err
}
