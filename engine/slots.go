package engine

import (
	"context"
	"sync/atomic"
)

// slots bounds the pages between lease and commit. One goroutine takes them and
// any may give them back.
type slots struct {
	limit    int64 // the concurrency
	fetching atomic.Int64
	// uncommitted is at most limit + commitGroup, which is therefore all that a
	// kill can cause to be fetched again.
	uncommitted atomic.Int64
	freed       chan struct{}
}

func newSlots(concurrency int) *slots {
	return &slots{limit: int64(concurrency), freed: make(chan struct{}, 1)}
}

// await returns how many pages may be leased, once any may, or zero if ctx ends
// first.
func (s *slots) await(ctx context.Context) int {
	for ; ctx.Err() == nil; s.sleep(ctx) {
		free := min(s.limit-s.fetching.Load(), s.limit+commitGroup-s.uncommitted.Load())
		if free > 0 {
			return int(free)
		}
	}
	return 0
}

// awaitIdle waits until no request is in flight.
func (s *slots) awaitIdle(ctx context.Context) error {
	for ctx.Err() == nil && s.fetching.Load() > 0 {
		s.sleep(ctx)
	}
	return ctx.Err()
}

func (s *slots) sleep(ctx context.Context) {
	select {
	case <-s.freed:
	case <-ctx.Done():
	}
}

func (s *slots) take(n int) {
	s.fetching.Add(int64(n))
	s.uncommitted.Add(int64(n))
}

// fetched frees a fetcher.
func (s *slots) fetched() {
	s.fetching.Add(-1)
	nudge(s.freed)
}

// settled says that n pages were committed or put back.
func (s *slots) settled(n int) {
	s.uncommitted.Add(-int64(n))
	nudge(s.freed)
}

// nudge wakes the reader of a channel with room for one, and never blocks.
func nudge(ch chan<- struct{}) {
	select {
	case ch <- struct{}{}:
	default:
	}
}
