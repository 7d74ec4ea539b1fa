package politeness

import (
	"context"
	"net/http/httptrace"
	"sync/atomic"
	"time"

	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/lib/backoff"
)

// sendClock records when requests are really written to a site. The store spaces slots, but
// connecting, or a busy machine, may delay one request and not the next.
type sendClock struct{ last atomic.Pointer[time.Time] }

// traceSend returns the context for a fetch, and a function that tells when its
// request was written. That is zero if the fetcher does not use net/http.
func (s *sendClock) traceSend(ctx context.Context) (context.Context, func() time.Time) {
	var sent atomic.Pointer[time.Time]
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{WroteHeaders: func() {
		now := new(time.Now())
		first := sent.CompareAndSwap(nil, now)
		if first {
			s.last.Store(now)
		}
	}})
	return ctx, func() time.Time {
		if at := sent.Load(); at != nil {
			return *at
		}
		return time.Time{}
	}
}

// waitForDelay waits if a slot has come before the store could be told that the last
// request was late. So the wait is never longer than that lateness.
func (s *sendClock) waitForDelay(ctx context.Context, delay time.Duration) {
	if last := s.last.Load(); last != nil {
		if rest := time.Until(last.Add(delay)); rest > frontier.LateTolerance {
			_ = backoff.Sleep(ctx, rest) // the fetch reports a context that has ended
		}
	}
}
