package flow

import (
	"context"
	"sync"
)

// Barrier stops leasing while there is any reason to, such as a pause or a sink that is far
// behind. The zero value is open.
type Barrier struct {
	mu      sync.Mutex
	reasons map[string]bool
	opened  chan struct{} // closed when the last reason is removed
	open    context.Context
	cancel  context.CancelFunc
}

// Set says whether the barrier must be closed for a reason.
func (b *Barrier) Set(reason string, closed bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case closed == b.reasons[reason]:
	case !closed:
		delete(b.reasons, reason)
		if len(b.reasons) == 0 {
			close(b.opened)
		}
	case len(b.reasons) == 0:
		b.reasons, b.opened = map[string]bool{reason: true}, make(chan struct{})
		b.interruptLocked()
	default:
		b.reasons[reason] = true
	}
}

// Interrupt ends the context that Wait returned, so that its caller waits again.
func (b *Barrier) Interrupt() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.interruptLocked()
}

func (b *Barrier) interruptLocked() {
	if b.open != nil {
		b.cancel()
		b.open = nil
	}
}

// Wait waits for the barrier to be open. The context that it returns ends with
// ctx, which is always the same, or when the barrier closes.
func (b *Barrier) Wait(ctx context.Context) context.Context {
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
		b.open, b.cancel = context.WithCancel(ctx)
	}
	return b.open
}
