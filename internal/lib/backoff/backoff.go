// Package backoff says how long to wait before trying again.
package backoff

import (
	"context"
	"math/rand/v2"
	"time"
)

// After returns the wait after the nth failure in a row: about a second,
// doubling up to about half a minute. It is jittered by a quarter either way,
// so that what failed together does not return together.
func After(failures int) time.Duration {
	wait := time.Second << min(max(failures-1, 0), 5)
	return wait*3/4 + rand.N(wait/2)
}

// Sleep waits for d, or until ctx ends, whose cause it then returns.
func Sleep(ctx context.Context, d time.Duration) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
