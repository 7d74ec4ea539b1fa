package dispatch

import (
	"context"
	"sync"
	"time"

	"github.com/trawl/trawl/internal/lib/cache"
)

// starts keeps a host's delay between the moments at which workers begin its
// requests. The store spaces the turns, but a task may be begun at any time until
// its start-by, so two that waited in a queue could be begun together. A task is
// therefore held back until a delay after the latest that the one before it can
// have begun. All times are from this process's clock.
type starts struct {
	mu    sync.Mutex
	hosts *cache.Map[*host]
}

type host struct {
	last    time.Time // no request was begun later, but for open's
	open    *start    // sent, and not known to have begun
	recalls int
	changed chan struct{} // made by whoever waits for it
}

// start is leave to send one task.
type start struct {
	all  *starts
	host *host
	by   time.Time
}

func newStarts() *starts { return &starts{hosts: cache.New[*host](100_000)} }

// await returns leave to send a task that may be begun within window. It returns
// nil if the caller's turn has gone stale, and should go back to the store.
func (s *starts) await(ctx context.Context, hostPort string, delay, window time.Duration) *start {
	s.mu.Lock()
	defer s.mu.Unlock()
	h, ok := s.hosts.Get(hostPort)
	if !ok {
		h = &host{}
		s.hosts.Put(hostPort, h, 1)
	}
	if delay <= 0 {
		return &start{s, h, time.Now().Add(window)}
	}
	ctx, cancel := context.WithTimeout(ctx, window+delay)
	defer cancel()
	for recalls := h.recalls; ctx.Err() == nil && recalls == h.recalls; {
		if h.open != nil && !time.Now().Before(h.open.by) {
			h.last, h.open = later(h.last, h.open.by), nil
		}
		until := h.last.Add(delay)
		if h.open != nil {
			until = h.open.by
		} else if !time.Now().Before(until) {
			h.open = &start{s, h, time.Now().Add(window)}
			return h.open
		}
		if h.changed == nil {
			h.changed = make(chan struct{})
		}
		changed := h.changed
		s.mu.Unlock()
		select {
		case <-changed:
		case <-time.After(time.Until(until)):
		case <-ctx.Done():
		}
		s.mu.Lock()
	}
	return nil
}

// began says that the request was begun no later than at, or never if at is zero.
// Only the first word on a paced request counts, since it is the closest.
func (st *start) began(at time.Time) {
	st.all.mu.Lock()
	defer st.all.mu.Unlock()
	if st.by.IsZero() {
		return
	}
	h := st.host
	if at.After(st.by) {
		at = st.by
	}
	if h.last = later(h.last, at); h.open == st {
		h.open = nil
		h.wake()
	}
	st.by = time.Time{}
}

// recall sends those who wait back to the store, which is about to learn that the
// host wants a pause.
func (st *start) recall() {
	st.all.mu.Lock()
	defer st.all.mu.Unlock()
	st.host.recalls++
	st.host.wake()
}

func (h *host) wake() {
	if h.changed != nil {
		close(h.changed)
		h.changed = nil
	}
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
