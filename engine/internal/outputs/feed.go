package outputs

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/trawl/trawl/engine/internal/flow"
	"github.com/trawl/trawl/internal/deliver"
)

const (
	// MaxBacklog is how many items a sink may fall behind before the crawl waits.
	MaxBacklog = 100_000
	// PollInterval is how often a sink looks for items that other nodes have committed.
	PollInterval = time.Second
	// batchDelay lets a batch fill, so that a fast crawl does not write item by item.
	batchDelay = 100 * time.Millisecond
)

// Feed is a sink and how far behind it is.
type Feed struct {
	*deliver.Feed
	name string
	// streaming says that it gets items as they are committed, and held that it gets none
	// unless the run passes the quality gate.
	streaming, held bool
	database        *deliver.Database // nil if the sink is no database

	wake chan struct{}
	// backlog counts the items committed since the sink last caught up. It is an estimate,
	// since the store drops duplicates.
	backlog atomic.Int64
}

// Name returns the sink's name.
func (f *Feed) Name() string { return f.name }

// Blocking reports whether the sink is so far behind that the crawl waits for it.
func (f *Feed) Blocking() bool { return f.backlog.Load() > MaxBacklog }

// Committed tells the feed of new items. It closes the barrier if the sink is too far behind.
func (f *Feed) Committed(items int, barrier *flow.Barrier) {
	backlog := f.backlog.Add(int64(items))
	if backlog > MaxBacklog {
		barrier.Set("output "+f.name, true)
	}
	flow.Notify(f.wake)
}

// Stream delivers items until crawled is closed and this node has no more for the sink.
func (f *Feed) Stream(ctx context.Context, barrier *flow.Barrier, crawled <-chan struct{}) error {
	poll := time.NewTicker(PollInterval)
	defer poll.Stop()
	var last bool
	for {
		err := f.drain(ctx, barrier)
		if err != nil || last {
			return err
		}
		select {
		case <-f.wake:
		case <-poll.C:
		case <-crawled:
		}
		select {
		case <-time.After(batchDelay):
		case <-crawled:
			last = true
		}
	}
}

// drain delivers all items that are in the log.
func (f *Feed) drain(ctx context.Context, barrier *flow.Barrier) error {
	for {
		before, _ := f.State()
		counted := f.backlog.Load()
		more, err := f.Step(ctx)
		if err != nil {
			return err
		}
		if more {
			after, _ := f.State()
			counted = min(counted, after.Delivered-before.Delivered)
		}
		backlog := f.backlog.Add(-counted)
		barrier.Set("output "+f.name, backlog > MaxBacklog)
		if !more {
			return nil
		}
	}
}
