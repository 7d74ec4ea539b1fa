package budget

import (
	"context"
	"time"
)

// Stall says whether the process stood still during a fetch.
type Stall struct {
	// Any is true for a stall of any length. The fetch's time is then no measure of the server.
	Any bool
	// Freeze numbers the last stall that was long enough to break the fetch, or is zero.
	Freeze int
}

// Pause stops the clock for a wait that is not the server's doing.
func (a *Account) Pause() (resume func()) {
	if a == nil {
		return func() {}
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.used = a.usedLocked()
	a.pauses++
	return func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.pauses--
		if a.pauses == 0 && !a.fetched {
			a.resumed = a.pool.clock.read()
		}
	}
}

// Used returns the time that the fetch has taken, without pauses and stalls.
func (a *Account) Used() time.Duration {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.usedLocked()
}

func (a *Account) usedLocked() time.Duration {
	if a.pauses > 0 || a.fetched {
		return a.used
	}
	return a.used + a.pool.clock.read().running - a.resumed.running
}

// check ends the fetch if its time is up or its caller's context has ended.
func (a *Account) check(now reading) {
	a.ctx.Poll()
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.pauses == 0 && !a.fetched && a.used+now.running-a.resumed.running >= a.timeout {
		a.ctx.Cancel(ErrTimeout)
	}
}

// Fetched stops the clock and ends the fetch's context. Bodies stay valid.
func (a *Account) Fetched() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.fetched {
		return
	}
	a.fetched = true
	a.pool.open.remove(a)
	a.ctx.Cancel(context.Canceled)
	now := a.pool.clock.stop()
	if a.pauses == 0 {
		a.used += now.running - a.resumed.running
	}
	a.stall.Any = now.stalls != a.opened.stalls
	if now.freezes != a.opened.freezes || a.opened.wakingUp {
		a.stall.Freeze = now.freezes
	}
}

// Stall is valid after Fetched.
func (a *Account) Stall() Stall {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.stall
}
