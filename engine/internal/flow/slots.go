package flow

import (
	"context"
	"runtime"
	"sync/atomic"
)

// Slots limits the pages between lease and commit. One goroutine takes slots, and any
// goroutine may free them.
type Slots struct {
	limit    int64
	extra    int64
	fetching atomic.Int64
	// uncommitted is at most limit + extra, so a kill repeats no more pages than that.
	uncommitted atomic.Int64
	freed       chan struct{}
}

// NewSlots allows concurrency requests in flight, and extra more pages that wait for a commit.
func NewSlots(concurrency, extra int) *Slots {
	return &Slots{limit: int64(concurrency), extra: int64(extra), freed: make(chan struct{}, 1)}
}

// Uncommitted returns the number of pages between lease and commit.
func (s *Slots) Uncommitted() int64 { return s.uncommitted.Load() }

// Await returns how many pages may be leased, once any may, or zero if ctx ends
// first.
func (s *Slots) Await(ctx context.Context) int {
	for ctx.Err() == nil {
		free := min(s.limit-s.fetching.Load(), s.limit+s.extra-s.uncommitted.Load())
		if free > 0 {
			return int(free)
		}
		s.sleep(ctx)
		runtime.Gosched() // a busy crawl frees more meanwhile, and their requests are sent together
	}
	return 0
}

// AwaitIdle waits until no request is in flight.
func (s *Slots) AwaitIdle(ctx context.Context) error {
	for ctx.Err() == nil && s.fetching.Load() > 0 {
		s.sleep(ctx)
	}
	return ctx.Err()
}

func (s *Slots) sleep(ctx context.Context) {
	select {
	case <-s.freed:
	case <-ctx.Done():
	}
}

// Take counts a page that has been leased.
func (s *Slots) Take() {
	s.fetching.Add(1)
	s.uncommitted.Add(1)
}

// Fetched frees a fetcher.
func (s *Slots) Fetched() {
	s.fetching.Add(-1)
	Notify(s.freed)
}

// Settled says that n pages were committed or put back.
func (s *Slots) Settled(n int) {
	s.uncommitted.Add(-int64(n))
	Notify(s.freed)
}
