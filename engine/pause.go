package engine

import (
	"context"
	"sync"

	"github.com/trawl/trawl/engine/internal/flow"
	"github.com/trawl/trawl/internal/frontier"
)

// pauser applies the run's state, which any process may change, to this process.
type pauser struct {
	run     frontier.Run
	barrier *flow.Barrier
	clock   flow.Countdown // to Limits.MaxTime

	mu sync.Mutex // orders the readings of the state with their effects
}

// watchState follows the run's state until the run is stopped or ctx ends, and returns why.
func (p *pauser) watchState(ctx context.Context) error {
	var state frontier.State
	var err error
	for err == nil {
		state, err = p.run.Await(ctx, state)
		if err == nil {
			err = p.sync(ctx)
		}
		if state == frontier.Stopped {
			return ErrStopped
		}
	}
	return err
}

// sync closes the barrier and stops the clock if the run is paused, and otherwise undoes that.
func (p *pauser) sync(ctx context.Context) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	state, err := p.run.Await(ctx, "")
	if err != nil {
		return err
	}
	p.barrier.Set("paused", state == frontier.Paused)
	p.clock.SetPaused(state == frontier.Paused)
	return nil
}
