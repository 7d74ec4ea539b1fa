package browser

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/trawl/trawl/internal/lib/backoff"
)

// pacer keeps a host's delay between the requests of repeated actions, and between those
// and the pages that the engine sends meanwhile. The store cannot do that, because the
// page with the actions may hold the host's only slot.
type pacer struct {
	active atomic.Int64 // the number of hosts, so that other crawls take no lock

	mu    sync.Mutex
	hosts map[string]*pacedHost
}

type pacedHost struct {
	users int           // guarded by the pacer's mutex
	turn  chan struct{} // held by the request that is next
	last  time.Time     // guarded by turn
}

// hold makes a host's requests wait for each other, until the delay has passed after release.
func (p *pacer) hold(host string, delay time.Duration) (release func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	h := p.hosts[host]
	if h == nil {
		h = &pacedHost{turn: make(chan struct{}, 1), last: time.Now()} // a page may just have been sent
		if p.hosts == nil {
			p.hosts = map[string]*pacedHost{}
		}
		p.hosts[host] = h
		p.active.Add(1)
	}
	h.users++
	return func() { time.AfterFunc(delay, func() { p.drop(host, h) }) }
}

func (p *pacer) drop(host string, h *pacedHost) {
	p.mu.Lock()
	defer p.mu.Unlock()
	h.users--
	if h.users == 0 {
		delete(p.hosts, host)
		p.active.Add(-1)
	}
}

// idle reports whether no host is held.
func (p *pacer) idle() bool { return p.active.Load() == 0 }

// wait returns when a request may be sent, which is at once if the host is not held.
func (p *pacer) wait(ctx context.Context, host string, delay time.Duration) error {
	p.mu.Lock()
	h := p.hosts[host]
	p.mu.Unlock()
	if h == nil {
		return nil
	}
	select {
	case h.turn <- struct{}{}:
		defer func() { <-h.turn }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if err := backoff.Sleep(ctx, time.Until(h.last.Add(delay))); err != nil {
		return err
	}
	h.last = time.Now()
	return nil
}
