package redis

import (
	"slices"
	"strings"
	"time"

	"github.com/trawl/trawl/internal/frontier"
)

// leaseTable records the leases and slots that a node holds. It never calls Redis: it
// queues operations on the partitions, and the exchanger sends them.
//
// It is guarded by node.mu. A method whose name ends in Locked needs the caller to hold that.
type leaseTable struct {
	node   *node
	queued frontier.Signal // wakes exchanger.flushLoop

	held      map[uint64]*holding // by token
	completed int64               // pages that the node has given an outcome

	prefetched   []prefetchedLease
	prefetchTTL  time.Duration // how long a prefetched lease may wait for a slot
	lastSlowdown time.Time     // when a host last asked for a lower rate
}

// holding is a slot, a lease, or both.
type holding struct {
	host      string
	slotPart  *partition // nil after the slot is released, or while a prefetched lease has none
	slotToken uint64     // the lease's token, unless the slot came from another lease
	began     time.Time

	leasePart *partition // nil if there is only a slot
	place     string     // see partition.lua
	fixed     string     // see record.go
	url       string
	parent    ref
	key       frontier.Key
	depth     int
	aux       bool
	confirmed time.Time // when the lease was last known to be valid
}

// A stored lease is its token followed by its page's place, which ends in the page's key.
func keyOfLease(lease string) string { return lease[max(0, len(lease)-len(frontier.Key{})):] }

func newLeaseTable(n *node) *leaseTable {
	return &leaseTable{node: n, held: map[uint64]*holding{}, prefetchTTL: min(maxPrefetchTTL, n.policy.Lease/4)}
}

// acceptLocked records the leases in the report of a call that began at a time, and
// returns those that have a slot.
func (t *leaseTable) acceptLocked(p *partition, r report, began time.Time) ([]frontier.Lease, error) {
	var leases, prefetched []frontier.Lease
	for pair := range slices.Chunk(r.leases, 2) {
		stored := text(pair[0])
		rec, err := readRecord(text(pair[1]))
		if err != nil {
			return nil, err
		}
		token, place := be.Uint64([]byte(stored[:8])), stored[8:]
		hasSlot := token&prefetchBit == 0
		h := t.held[token] // a cross-partition hop already has its slot
		if h == nil {
			lane, _, _ := strings.Cut(place, "\x00")
			h = &holding{host: lane}
			t.held[token] = h
			if hasSlot {
				h.slotPart, h.slotToken, h.began = p, token, began
				p.slots++
			}
		}
		h.leasePart, h.place, h.confirmed = p, place, began
		h.fixed, h.url, h.parent, h.depth, h.aux = rec.fixed, rec.URL, rec.parent, rec.Depth, rec.aux
		copy(h.key[:], keyOfLease(stored))
		if time.Since(began) > t.node.policy.Lease/2 { // the process was suspended, so another node may have the slot
			t.releaseLocked(token, h, pendingOp{flags: flagPutBack})
			continue
		}
		lease := frontier.Lease{
			Slot: frontier.Slot{Host: h.host, Token: token}, Key: h.key, URL: rec.URL, Request: bytesOrNil(rec.request), Hop: bytesOrNil(rec.hop),
			Priority: rec.priority, Depth: rec.Depth, Attempts: rec.Attempts, Aux: rec.aux,
		}
		if hasSlot {
			leases = append(leases, lease)
		} else {
			prefetched = append(prefetched, lease)
		}
	}
	t.addPrefetchedLocked(p, prefetched, began)
	return leases, nil
}

// addSlotLocked records a slot that has no lease.
func (t *leaseTable) addSlotLocked(p *partition, slot frontier.Slot) {
	t.held[slot.Token] = &holding{host: slot.Host, slotPart: p, slotToken: slot.Token, began: time.Now(), confirmed: time.Now()}
	p.slots++
}

// withLateDelay adds what is left of the delay after a late request, as a hold. One for the
// run's own delay only moves the host's last start, so it must not replace a real hold.
func withLateDelay(feedback frontier.Feedback, delay time.Duration) frontier.Feedback {
	left, why := time.Until(feedback.Sent.Add(delay)), frontier.WaitDelay
	if feedback.Pace.Delay > delay {
		left, why = time.Until(feedback.Sent.Add(feedback.Pace.Delay)), feedback.Pace.Why
	} else if feedback.Hold > 0 {
		return feedback
	}
	if left > feedback.Hold {
		feedback.Hold, feedback.HoldWhy = left, why
	}
	return feedback
}

// release implements frontier.Queue.Release.
func (t *leaseTable) release(slot frontier.Slot, feedback frontier.Feedback) {
	op := pendingOp{flags: releaseFlags(feedback), feedback: feedback}
	t.node.mu.Lock()
	defer t.node.mu.Unlock()
	if !keepsRate(feedback) {
		defer t.slowDownLocked(slot.Host) // deferred, so that the feedback reaches Redis first
	}
	h := t.held[slot.Token]
	if h == nil { // the slot has expired, but the feedback still applies
		op.host = slot.Host
		t.queueLocked(t.node.partitionOf(slot.Host), op)
		return
	}
	if feedback.Late(h.began) {
		op.feedback = withLateDelay(feedback, t.node.policy.Delay)
	}
	if !feedback.Unused && time.Since(h.began) < t.prefetchTTL/quickRequests {
		op.flags |= flagQuick
	}
	if keepsRate(feedback) {
		reused := t.reuseSlotLocked(slot.Token, h)
		if reused {
			return
		}
	}
	t.releaseLocked(slot.Token, h, op)
}

// releaseLocked ends a holding's slot, and also its lease if op has flagPutBack.
func (t *leaseTable) releaseLocked(token uint64, h *holding, op pendingOp) {
	op.token = h.slotToken
	op.linger = time.Since(h.began) / lingerDivisor
	if h.slotToken != token {
		op.linger = maxLinger // reusing the slot has saved at least that much time
	}
	putBack := h.leasePart != nil && op.flags&flagPutBack != 0
	if putBack && (h.leasePart != h.slotPart || h.slotToken != token) {
		t.queueLocked(h.leasePart, pendingOp{flags: flagPutBack, token: token, place: h.place})
	} else if putBack {
		op.place = h.place
	}
	if h.slotPart != nil {
		op.host = h.host
		h.slotPart.slots--
		t.queueLocked(h.slotPart, op)
	}
	h.slotPart = nil
	if putBack || h.leasePart == nil {
		delete(t.held, token)
	}
}

// putBackAll returns every lease and slot.
func (t *leaseTable) putBackAll() {
	t.node.mu.Lock()
	defer t.node.mu.Unlock()
	for token, h := range t.held {
		t.releaseLocked(token, h, pendingOp{flags: flagPutBack})
	}
}

// queueLocked adds an operation to those that wait for a partition.
func (t *leaseTable) queueLocked(p *partition, op pendingOp) {
	p.pending = append(p.pending, op)
	switch {
	case p.slots <= len(p.pending)/3 || op.feedback.Hold > 0: // few more can follow, or other nodes must know
		p.flushAt = time.Now()
	case len(p.pending) == 1:
		p.flushAt = time.Now().Add(min(max(op.linger, minLinger), maxLinger))
	default:
		return
	}
	t.node.changed.Raise()
	t.queued.Raise()
}

// leasedResult is a result with a copy of the lease that it ends.
type leasedResult struct {
	*frontier.Result
	holding
}

// match returns the results whose leases the node holds, as far as it knows.
func (t *leaseTable) match(results []frontier.Result) (matched []leasedResult) {
	taken := make(map[uint64]bool, len(results))
	t.node.mu.Lock()
	defer t.node.mu.Unlock()
	for i := range results {
		r := &results[i]
		h := t.held[r.Token]
		if h != nil && h.leasePart != nil && h.key == r.Key && !taken[r.Token] {
			matched = append(matched, leasedResult{r, *h})
			taken[r.Token] = true
		}
	}
	return matched
}

// endLeases removes the leases at the indexes in lost. If there are none, the commit
// has succeeded, and it removes them all.
func (t *leaseTable) endLeases(results []leasedResult, lost []any) {
	committed := len(lost) == 0
	t.node.mu.Lock()
	defer t.node.mu.Unlock()
	for i, r := range results {
		if !committed && !slices.Contains(lost, any(int64(i))) {
			continue
		}
		if h := t.held[r.Token]; h != nil {
			h.leasePart = nil
			t.releaseLocked(r.Token, h, pendingOp{})
		}
		if committed && r.State != frontier.PageQueued && !r.aux {
			t.completed++
		}
	}
}

// parentsOf returns the parent of each lease's page.
func (t *leaseTable) parentsOf(leases []frontier.Lease) []ref {
	parents := make([]ref, len(leases))
	t.node.mu.Lock()
	defer t.node.mu.Unlock()
	for i := range leases {
		if h := t.held[leases[i].Token]; h != nil {
			parents[i] = h.parent
		}
	}
	return parents
}

// counts returns how many pages the node has leased now, and how many it has completed.
func (t *leaseTable) counts() (active, completed int64) {
	t.node.mu.Lock()
	defer t.node.mu.Unlock()
	for _, h := range t.held {
		if h.leasePart != nil && !h.aux {
			active++
		}
	}
	return active, t.completed
}
