// Package flow controls how much work is in progress. It has the limit on pages in flight,
// the barrier that pauses leasing, the run's time limit, the fair sharing of a pool between
// jobs, and the goroutines that fetch.
package flow

import (
	"context"
	"errors"
	"time"
)

// gracePeriod is how long requests in flight, and then sinks, get to finish when a run ends
// early. What they do not finish stays queued.
const gracePeriod = 2 * time.Second

// ErrMaxTime is the cause of a context that the run's time limit has ended.
var ErrMaxTime = errors.New("the time limit was reached")

// WithGrace returns a context that ends a grace period after ctx does, with the same cause.
func WithGrace(ctx context.Context) (context.Context, func()) {
	longer, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() {
		select {
		case <-time.After(gracePeriod):
			cancel(context.Cause(ctx))
		case <-longer.Done():
		}
	})
	return longer, func() { stop(); cancel(nil) }
}

// Notify signals a channel that has a buffer of one. It never blocks.
func Notify(ch chan<- struct{}) {
	select {
	case ch <- struct{}{}:
	default:
	}
}
