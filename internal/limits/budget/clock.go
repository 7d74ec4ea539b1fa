package budget

import (
	"sync"
	"time"
)

const (
	// tickEvery is how often the clock checks that the process is running.
	tickEvery = 50 * time.Millisecond
	// minStall is the shortest gap between two checks that counts as a stall.
	minStall = 200 * time.Millisecond
	// minFreeze is the shortest stall for which a server may have closed a connection.
	minFreeze = 2 * time.Second
	// wakeUp is how long a machine that has slept gets to find its network again.
	wakeUp = 10 * time.Second
)

// clock measures the time in which the process could run. It leaves out stalls, as
// from SIGSTOP, a paused virtual machine or swapping, which it finds by a timer that
// fires late. The timer runs only during fetches.
type clock struct {
	onTick func(reading)

	mu      sync.Mutex
	users   int
	timer   *time.Timer
	ticking bool
	checked time.Time
	awakeAt time.Time // the end of wakeUp
	now     reading
}

// reading is a clock's state at one moment.
type reading struct {
	running         time.Duration
	stalls, freezes int
	wakingUp        bool
}

// start reads the clock, and keeps it going until stop.
func (c *clock) start() reading {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.advance(time.Now())
	c.users++
	if c.timer == nil {
		c.timer = time.AfterFunc(tickEvery, c.tick)
	} else if !c.ticking {
		c.timer.Reset(tickEvery)
	}
	c.ticking = true
	return c.now
}

func (c *clock) stop() reading {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.advance(time.Now())
	c.users--
	return c.now
}

// read checks for a stall too, since after one a fetch may run before the timer does.
func (c *clock) read() reading {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.advance(time.Now())
	return c.now
}

func (c *clock) tick() { c.onTick(c.nextTick()) }

func (c *clock) nextTick() reading {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.advance(time.Now())
	c.ticking = c.users > 0
	if c.ticking {
		c.timer.Reset(tickEvery)
	}
	return c.now
}

func (c *clock) advance(now time.Time) {
	if c.checked.IsZero() {
		c.checked = now
	}
	gap := now.Sub(c.checked)
	// On most systems the monotonic clock stands still while the machine sleeps.
	slept := now.Round(0).Sub(c.checked.Round(0)) - gap
	c.checked = now
	switch {
	case slept >= minFreeze:
		c.awakeAt = now.Add(wakeUp)
		c.now.stalls++
		c.now.freezes++
	case !c.ticking:
	case gap >= minFreeze:
		c.now.running += tickEvery
		c.now.stalls++
		c.now.freezes++
	case gap >= minStall:
		c.now.stalls++
		c.now.running += tickEvery // so that time passes however busy the machine is
	default:
		c.now.running += gap
	}
	c.now.wakingUp = now.Before(c.awakeAt)
}
