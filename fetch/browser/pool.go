package browser

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/trawl/trawl"
)

// maxUses is how many pages a tab renders before it is replaced, since its memory only grows.
const maxUses = 100

var errClosed = errors.New("the browser is closed")

// pool keeps one Chromium running and lends its tabs.
type pool struct {
	cfg   Config
	slots *semaphore.Weighted // one for each tab that is in use

	mu       sync.Mutex
	chromium *chromium
	idle     []*tab // the longest idle first
	busy     int
	closed   bool
	tidying  sync.WaitGroup
}

func newPool(cfg Config) *pool {
	return &pool{cfg: cfg, slots: semaphore.NewWeighted(int64(cfg.Tabs))}
}

// running returns Chromium, which it starts if it has not run yet or has died.
func (p *pool) running(ctx context.Context) (*chromium, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return nil, errClosed
	}
	if p.chromium != nil && p.chromium.ctx.Err() == nil {
		return p.chromium, nil
	}
	restart := p.chromium != nil
	if restart {
		_ = p.chromium.stop() // a later start sweeps up what it leaves
		p.idle = nil
	}
	started, err := launch(ctx, p.cfg)
	switch {
	case err == nil:
		p.chromium = started
	case restart && ctx.Err() == nil:
		err = fmt.Errorf("%w, and then: %w", errCrashed, err)
	}
	return started, err
}

// acquire waits for a tab, or with alone until no other is in use. A tab is used
// again only for the same origin, and only if it is released as sound.
func (p *pool) acquire(ctx context.Context, origin string, alone bool) (t *tab, release func(sound bool), err error) {
	weight := int64(1)
	if alone {
		weight = int64(p.cfg.Tabs)
	}
	if err := p.slots.Acquire(ctx, weight); err != nil {
		return nil, nil, err
	}
	chromium, err := p.running(ctx)
	if err != nil {
		p.slots.Release(weight)
		if ctx.Err() == nil && !errors.Is(err, errCrashed) {
			err = &trawl.Error{Reason: "no browser", Err: err}
		}
		return nil, nil, err
	}
	t, surplus := p.take(origin)
	if surplus != nil {
		surplus.close()
	}
	if t == nil {
		if t, err = openTab(ctx, chromium, origin); err != nil {
			p.put(nil, weight)
			return nil, nil, err
		}
	}
	return t, func(sound bool) { p.release(t, sound, weight) }, nil
}

// take returns an idle tab for the origin, or else one that must make room for a new one.
func (p *pool) take(origin string) (match, surplus *tab) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.busy++
	if i := slices.IndexFunc(p.idle, func(t *tab) bool { return t.origin == origin }); i >= 0 {
		match = p.idle[i]
		p.idle = slices.Delete(p.idle, i, i+1)
	} else if p.busy+len(p.idle) > p.cfg.Tabs {
		surplus, p.idle = p.idle[0], p.idle[1:]
	}
	return match, surplus
}

// release tidies the tab in the background, so that its page need not wait for that.
func (p *pool) release(t *tab, sound bool, weight int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		p.slots.Release(weight)
		return
	}
	p.tidying.Go(func() {
		if t.uses++; !sound || t.uses >= maxUses || t.reset() != nil {
			t.close()
			t = nil
		}
		p.put(t, weight)
	})
}

func (p *pool) put(t *tab, weight int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.busy--; t != nil && t.chromium == p.chromium {
		p.idle = append(p.idle, t)
	}
	p.slots.Release(weight)
}

func (p *pool) close() (err error) {
	p.mu.Lock()
	if p.closed = true; p.chromium != nil {
		err = p.chromium.stop()
	}
	p.mu.Unlock()
	p.tidying.Wait()
	return err
}
