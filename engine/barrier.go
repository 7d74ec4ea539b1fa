package engine

import (
	"context"
	"sync"

	"github.com/trawl/trawl/internal/frontier"
)

// barrier holds back leasing while the run is paused or a sink is far behind. The
// zero value is open.
type barrier struct {
	pausing sync.Mutex // orders readings of the run's state with their effects
	clock   countdown  // to Limits.MaxTime

	mu      sync.Mutex
	reasons map[string]bool
	opened  chan struct{} // closed when the last reason goes
	open    context.Context
	shut    context.CancelFunc
}

// set says whether the barrier must be shut for a reason.
func (b *barrier) set(reason string, shut bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case shut == b.reasons[reason]:
	case !shut:
		if delete(b.reasons, reason); len(b.reasons) == 0 {
			close(b.opened)
		}
	case len(b.reasons) == 0:
		b.reasons, b.opened = map[string]bool{reason: true}, make(chan struct{})
		b.interruptLocked()
	default:
		b.reasons[reason] = true
	}
}

// interrupt sends the leaser round to the barrier again.
func (b *barrier) interrupt() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.interruptLocked()
}

func (b *barrier) interruptLocked() {
	if b.open != nil {
		b.shut()
		b.open = nil
	}
}

// pass waits for the barrier to be open. The context that it returns ends with
// ctx, which is always the same, or when the barrier shuts.
func (b *barrier) pass(ctx context.Context) context.Context {
	b.mu.Lock()
	defer b.mu.Unlock()
	for len(b.reasons) > 0 && ctx.Err() == nil {
		opened := b.opened
		b.mu.Unlock()
		select {
		case <-opened:
		case <-ctx.Done():
		}
		b.mu.Lock()
	}
	if b.open == nil {
		b.open, b.shut = context.WithCancel(ctx)
	}
	return b.open
}

// obey follows the run's state, which any process may change, until ctx ends.
func (c *crawl) obey(ctx context.Context) {
	var state frontier.State
	var err error
	for err == nil {
		if state, err = c.run.Await(ctx, state); err == nil {
			err = c.syncPause(ctx)
		}
		if state == frontier.Stopped {
			err = ErrStopped
		}
	}
	c.halt(err)
}

// syncPause shuts or opens the barrier as the run's state has it.
func (c *crawl) syncPause(ctx context.Context) error {
	c.barrier.pausing.Lock()
	defer c.barrier.pausing.Unlock()
	state, err := c.run.Await(ctx, "")
	if err == nil {
		c.barrier.set("paused", state == frontier.Paused)
		c.barrier.clock.hold(state == frontier.Paused)
	}
	return err
}
