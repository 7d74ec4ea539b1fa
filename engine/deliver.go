package engine

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/trawl/trawl/internal/deliver"
)

const (
	// maxBacklog is how many items a sink may fall behind before the crawl waits.
	maxBacklog = 100_000
	// linger lets a batch gather, so that a fast crawl does not write item by item.
	linger = 100 * time.Millisecond
	// logPoll is how often a sink looks for items that other nodes have committed.
	logPoll = time.Second
)

// feed is a sink and how far behind it is.
type feed struct {
	*deliver.Feed
	name string
	// streaming says that it gets items as they are committed, and held that it gets none
	// unless the run passes the quality gate.
	streaming, held bool
	database        *deliver.Database // nil if it is none

	news chan struct{}
	// backlog counts items committed since the sink was last level. It is an
	// estimate, since the store drops repeats; being level corrects it.
	backlog atomic.Int64
}

// announce tells the sinks of newly committed items.
func (c *crawl) announce(items int) {
	if items == 0 {
		return
	}
	for _, f := range c.outputs.streaming() {
		if f.backlog.Add(int64(items)) > maxBacklog {
			c.barrier.set("output "+f.name, true)
		}
		nudge(f.news)
	}
}

// deliver feeds a sink until the crawl is over and there is no more for this node
// to give it.
func (c *crawl) deliver(ctx context.Context, f *feed, crawled <-chan struct{}) {
	ctx, stop := outlast(ctx)
	defer stop()
	poll := time.NewTicker(logPoll)
	defer poll.Stop()
	for last := false; ; {
		if err := c.catchUp(ctx, f); err != nil {
			c.halt(err)
			return
		}
		if last {
			return
		}
		select {
		case <-f.news:
		case <-poll.C:
		case <-crawled:
		}
		select {
		case <-time.After(linger):
		case <-crawled:
			last = true
		}
	}
}

func (c *crawl) catchUp(ctx context.Context, f *feed) error {
	for {
		before, _ := f.State()
		counted := f.backlog.Load()
		more, err := f.Step(ctx)
		if err != nil {
			return err
		}
		if after, _ := f.State(); more {
			counted = min(counted, after.Delivered-before.Delivered)
		}
		c.barrier.set("output "+f.name, f.backlog.Add(-counted) > maxBacklog)
		if !more {
			return nil
		}
	}
}
