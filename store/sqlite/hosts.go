package sqlite

import (
	"sync"
	"time"

	"github.com/trawl/trawl/internal/frontier"
)

// minStoredHold is the shortest wait that is written down. A restart takes
// about as long as the shorter ones.
const minStoredHold = 500 * time.Millisecond

// hosts is the politeness state that all queues of a store share.
type hosts struct {
	// mu guards the hosts and the in-memory state of every queue. Whoever needs
	// the writer's lock as well takes that one first.
	mu        sync.Mutex
	byName    map[string]*host
	sweepAt   int
	lastToken uint64
	newHolds  map[string]hold // not yet stored
	// unpublished names the hosts whose changes other processes have yet to hear
	// of. It is nil while there are no others.
	unpublished map[string]bool
	failure     error // why the limits cannot be shared with them
}

type hold struct {
	until time.Time
	why   string
}

type host struct {
	name        string
	lanes       []*lane // one for each run that has work here
	active      int     // slots in use
	visitors    int     // goroutines waiting in AcquireSlot or Reserve
	hold        hold
	share       hostShare
	reservers   int    // those of the visitors that are in Reserve
	reservation uint64 // the token of the slot that is one, or 0
	// keepUntil is when the delay after the last request ends. Until then lastStart matters.
	keepUntil time.Time
	// The last slot and the start before it, to undo a slot that goes unused.
	lastToken            uint64
	lastStart, prevStart time.Time
}

func newHosts() *hosts {
	return &hosts{byName: map[string]*host{}, newHolds: map[string]hold{}}
}

func (hs *hosts) get(name string, now time.Time) *host {
	h := hs.byName[name]
	if h == nil {
		if len(hs.byName) >= hs.sweepAt {
			hs.sweep(now)
		}
		h = &host{name: name, share: hostShare{blocked: hs.unpublished != nil}}
		hs.byName[name] = h
	}
	return h
}

// sweep forgets the hosts that nobody uses and that may be asked again.
func (hs *hosts) sweep(now time.Time) {
	for name, h := range hs.byName {
		if len(h.lanes) == 0 && h.active == 0 && !h.hold.until.After(now) && !h.keepUntil.After(now) {
			delete(hs.byName, name)
		}
	}
	hs.sweepAt = 2*len(hs.byName) + 1024
}

// limits returns the strictest of the limits of the runs on the host, in any process.
func (h *host) limits() (perHost int, delay time.Duration) {
	perHost, delay = h.ownLimits()
	if h.share.perHost > 0 {
		perHost = min(perHost, h.share.perHost)
	}
	return perHost, max(delay, h.share.delay)
}

// ownLimits is limits for this process alone.
func (h *host) ownLimits() (perHost int, delay time.Duration) {
	for i, l := range h.lanes {
		most := l.queue.policy.PerHost
		if l.pace.PerHost > 0 {
			most = min(most, l.pace.PerHost)
		}
		if i == 0 || most < perHost {
			perHost = most
		}
		delay = max(delay, l.queue.policy.Delay, l.pace.Delay)
	}
	return perHost, delay
}

// opens returns when the next slot may start. It is not ok while the host has
// all the requests in flight that it may have, or another process owns it.
func (h *host) opens() (at time.Time, ok bool) {
	at, ok = h.nextStart()
	return at, ok && !h.share.blocked
}

// nextStart is opens for the host's owner.
func (h *host) nextStart() (at time.Time, ok bool) {
	perHost, delay := h.limits()
	if at = h.lastStart.Add(delay); h.hold.until.After(at) {
		at = h.hold.until
	}
	return at, h.active+h.share.active < perHost && !h.reserved()
}

// opensForReservation is opens for a request that needs no free slot.
func (h *host) opensForReservation() (at time.Time, ok bool) {
	at, _ = h.nextStart()
	return at, !h.reserved() && !h.share.blocked
}

func (h *host) reserved() bool { return h.reservation != 0 || h.share.reserved }

func (hs *hosts) startSlot(h *host, now time.Time) frontier.Slot {
	hs.lastToken++
	h.active++
	h.lastToken, h.lastStart, h.prevStart = hs.lastToken, now, h.lastStart
	return frontier.Slot{Host: h.name, Token: hs.lastToken}
}

func (h *host) endSlot(token uint64, feedback frontier.Feedback) {
	h.active--
	if token == h.reservation {
		h.reservation, h.lastStart = 0, time.Now()
	} else if feedback.Unused && h.lastToken == token {
		h.lastStart = h.prevStart
	} else if feedback.Late(h.lastStart) {
		h.lastStart = feedback.Sent
	}
}

// holdUntil keeps everyone away from h, unless a longer hold does already.
func (hs *hosts) holdUntil(h *host, until time.Time, why string, now time.Time) {
	if until.After(h.hold.until) && until.After(now) {
		h.hold = hold{until, why}
		hs.publish(h)
		if until.Sub(now) >= minStoredHold {
			hs.newHolds[h.name] = h.hold
		}
	}
}

// keepDelay remembers a host's last request until a run's delay after it has ended. It is
// no hold: the next request waits for the delay of its own time, which may be lower.
func (hs *hosts) keepDelay(h *host, delay time.Duration, now time.Time) {
	until := h.lastStart.Add(delay)
	if until.After(h.keepUntil) {
		h.keepUntil = until
	}
	if until.Sub(now) >= minStoredHold && !h.hold.until.After(now) { // a host has one row
		hs.newHolds[h.name] = hold{until, frontier.WaitDelay}
	}
}

// restore applies a stored hold. A delay that keepDelay stored gives way to a lower one.
func (hs *hosts) restore(h *host, stored hold, delay time.Duration, now time.Time) {
	switch {
	case stored.why != frontier.WaitDelay:
		hs.holdUntil(h, stored.until, stored.why, now)
	case h.lastStart.IsZero():
		h.lastStart = now.Add(min(0, stored.until.Sub(now)-delay))
		h.keepUntil = stored.until
	}
}

// reschedule tells each run on the host that its state has changed.
func (h *host) reschedule() {
	for _, l := range h.lanes {
		l.schedule()
	}
}
