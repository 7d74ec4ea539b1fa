package browser

import (
	"sync"
	"time"
)

// maxPauses is how many requests of one step may stop the clock. Without a limit, a page
// that never stops loading would never run out of time.
const maxPauses = 30

// clock counts down a visit's time. It stands still while a request waits for its host's
// delay, which depends on other pages and jobs.
type clock struct {
	timer *time.Timer

	mu      sync.Mutex
	left    time.Duration // at since
	since   time.Time
	pauses  int // since the last reset
	waiting int
}

func newClock(allowed time.Duration, expire func()) *clock {
	return &clock{timer: time.AfterFunc(allowed, expire), left: allowed, since: time.Now()}
}

// reset replaces the time that is left.
func (c *clock) reset(allowed time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.left, c.since, c.pauses = allowed, time.Now(), 0
	if c.waiting == 0 {
		c.timer.Reset(allowed)
	}
}

func (c *clock) pause() (resume func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pauses == maxPauses {
		return func() {}
	}
	if c.waiting == 0 {
		c.timer.Stop()
		c.left -= time.Since(c.since)
	}
	c.pauses++
	c.waiting++
	return c.resume
}

func (c *clock) resume() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.waiting--
	if c.waiting == 0 {
		c.since = time.Now()
		c.timer.Reset(c.left)
	}
}

func (c *clock) stop() { c.timer.Stop() }
