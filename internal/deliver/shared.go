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
	// handOver is how long a node tries a batch before it lets others, whose way to
	// the sink may be better. If it were short, nodes that are all asked to slow down
	// would take each other's batches for ever.
	handOver = time.Minute
	// loanPoll is how often a feed at the end of the log looks at what others owe.
	loanPoll = 50 * time.Millisecond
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
	f.loans = run.CursorLeaser(f.cursor.Sink, lease)
}

// Shared reports whether other nodes may take part in the feed. The cursor that
// State returns is then only as recent as the last Step.
func (f *Feed) Shared() bool { return f.loans != nil }

// Join readies a sink to take part in a feed that the run's owner has shared. The
// feeds that have one sink take turns by holding turn, which may be nil.
func Join(ctx context.Context, run frontier.SharedRun, name string, sink trawl.Sink, lease time.Duration, turn *semaphore.Weighted) (*Feed, error) {
	info, stored, err := storedPlace(ctx, run, name)
	if err != nil {
		return nil, err
	}
	f := &Feed{run: run, sink: sink, cursor: stored, turn: turn}
	leave, err := f.enter(ctx)
	if err != nil {
		return nil, err
	}
	err = f.begin(ctx, info)
	if leave(); f.cursor.Delivered < stored.Delivered {
		return nil, ErrElsewhere
	}
	f.Share(run, lease)
	return f, err
}

// enter waits for the feed's turn at its sink. leave ends that, and any loan.
func (f *Feed) enter(ctx context.Context) (leave func(), err error) {
	if f.turn != nil {
		err = f.turn.Acquire(ctx, 1)
	}
	return func() {
		if f.loans != nil {
			f.loans.Return(ctx)
		}
		if f.turn != nil {
			f.turn.Release(1)
		}
	}, err
}

// awaitOthers waits a moment and reports true if the sink is behind in parts of the
// log that the last Step did not get.
func (f *Feed) awaitOthers(ctx context.Context) (bool, error) {
	if f.loans == nil {
		return false, nil
	}
	// Others may have delivered and trimmed what follows. If they have not, a Step says so.
	if items, _, err := f.run.Items(ctx, f.cursor.Position, 1); len(items) == 0 && !errors.Is(err, frontier.ErrTrimmed) {
		return false, err
	}
	err := backoff.Sleep(ctx, loanPoll)
	return err == nil, err
}
