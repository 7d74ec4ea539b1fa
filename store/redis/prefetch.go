package redis

import (
	"slices"
	"time"

	"github.com/trawl/trawl/internal/frontier"
)

// Nodes that share a host have few slots each, and one call for every few pages would
// be most of the server's work. So a node also prefetches leases if the host answers
// quickly, has many pages queued, and is limited only by its number of slots. A
// prefetched lease has no slot until one of the node's own requests ends normally and
// its slot is reused, so the host never has more requests than slots.
//
// Prefetched leases are returned when any node learns that the host wants a lower rate.
// That event may be lost, because they also expire soon.
const (
	maxPrefetchTTL = 250 * time.Millisecond
	// A request is quick if this many of them fit in the TTL.
	quickRequests = 5
)

type prefetchedLease struct {
	frontier.Lease
	*holding
	expires time.Time
}

// keepsRate reports whether a request has ended with no reason to slow down.
func keepsRate(f frontier.Feedback) bool {
	return !f.PutBack && f.Hold == 0 && f.Pace == frontier.Pace{}
}

// addPrefetchedLocked records the prefetched leases of a call that began at a time.
func (t *leaseTable) addPrefetchedLocked(p *partition, leases []frontier.Lease, began time.Time) {
	if len(leases) == 0 {
		return
	}
	expires := began.Add(t.prefetchTTL)
	if t.lastSlowdown.After(began) { // the event arrived before the reply
		expires = began
	}
	for _, lease := range leases {
		t.prefetched = append(t.prefetched, prefetchedLease{lease, t.held[lease.Token], expires})
	}
	// Slots that were released during the call have not been sent yet, so they can be reused.
	p.pending = slices.DeleteFunc(p.pending, func(op pendingOp) bool {
		if op.flags&flagQuick == 0 || !keepsRate(op.feedback) {
			return false
		}
		reused := t.assignSlotLocked(p, op.host, op.token)
		if reused {
			p.slots++
		}
		return reused
	})
	time.AfterFunc(time.Until(expires), func() {
		t.node.mu.Lock()
		defer t.node.mu.Unlock()
		t.returnPrefetchedLocked(func(l prefetchedLease) bool { return !l.expires.After(expires) })
	})
}

// reuseSlotLocked moves a holding's slot to a prefetched lease, and reports whether one was waiting.
func (t *leaseTable) reuseSlotLocked(token uint64, h *holding) bool {
	if h.slotPart == nil {
		return false
	}
	assigned := t.assignSlotLocked(h.slotPart, h.host, h.slotToken)
	if !assigned {
		return false
	}
	h.slotPart = nil
	if h.leasePart == nil {
		delete(t.held, token)
	}
	return true
}

func (t *leaseTable) assignSlotLocked(p *partition, host string, slotToken uint64) bool {
	i := slices.IndexFunc(t.prefetched, func(l prefetchedLease) bool { return l.host == host && l.slotPart == nil && t.usableLocked(l) })
	if i < 0 {
		return false
	}
	h := t.prefetched[i].holding
	h.slotPart, h.slotToken, h.began = p, slotToken, time.Now()
	t.node.changed.Raise()
	return true
}

func (t *leaseTable) usableLocked(l prefetchedLease) bool {
	return t.held[l.Token] != nil && l.leasePart != nil && time.Now().Before(l.expires)
}

// takePrefetchedLocked returns up to limit of the prefetched leases that have a slot.
func (t *leaseTable) takePrefetchedLocked(limit int) (leases []frontier.Lease) {
	t.prefetched = slices.DeleteFunc(t.prefetched, func(l prefetchedLease) bool {
		take := len(leases) < limit && l.slotPart != nil && t.usableLocked(l)
		if take {
			leases = append(leases, l.Lease)
		}
		return take
	})
	return leases
}

// returnPrefetchedLocked puts the matching leases back in the queue. That does not count as an attempt.
func (t *leaseTable) returnPrefetchedLocked(match func(prefetchedLease) bool) {
	t.prefetched = slices.DeleteFunc(t.prefetched, func(l prefetchedLease) bool {
		if !match(l) {
			return false
		}
		if t.held[l.Token] != nil {
			t.releaseLocked(l.Token, l.holding, pendingOp{flags: flagPutBack})
		}
		t.node.changed.Raise()
		return true
	})
}

// slowDown returns the prefetched leases of a host, or of all hosts if host is "".
func (t *leaseTable) slowDown(host string) {
	t.node.mu.Lock()
	defer t.node.mu.Unlock()
	t.slowDownLocked(host)
}

func (t *leaseTable) slowDownLocked(host string) {
	t.lastSlowdown = time.Now()
	t.returnPrefetchedLocked(func(l prefetchedLease) bool { return host == "" || l.host == host })
}
