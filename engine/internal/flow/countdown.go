package flow

import (
	"sync"
	"time"
)

// Countdown is a timer that does not count while the run is paused, so that a pause
// never ends a run.
type Countdown struct {
	mu    sync.Mutex
	timer *time.Timer // nil unless it has been started
	left  time.Duration
	since time.Time // zero while it is paused
}

// Start calls f after d. It returns a function that cancels the call.
func (c *Countdown) Start(d time.Duration, f func()) (stop func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.timer, c.left, c.since = time.AfterFunc(d, f), d, time.Now()
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.timer.Stop()
		c.timer = nil
	}
}

// SetPaused stops or continues the timer.
func (c *Countdown) SetPaused(paused bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.timer == nil || paused == c.since.IsZero():
	case paused:
		c.timer.Stop()
		c.left, c.since = c.left-time.Since(c.since), time.Time{}
	default:
		c.timer.Reset(c.left)
		c.since = time.Now()
	}
}
