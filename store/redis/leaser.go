package redis

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/trawl/trawl/internal/frontier"
)

// maxLeases is the most leases that one script call returns.
const maxLeases = 500

// crossPartitionMark starts the lane of pages whose next hop goes to a host in another
// partition. A page stays in the partition of its first host, where its record is.
const crossPartitionMark = "\x01"

// leaser gets leases and slots from the partitions, and detects the end of the run.
type leaser struct {
	node      *node
	table     *leaseTable
	exchanger *exchanger
	committer *committer
	parents   *parentCache

	// Guarded by node.mu.
	nextPart int  // where the round robin continues
	paused   bool // some node applies backpressure
}

// lease implements frontier.Queue.Lease.
func (l *leaser) lease(ctx context.Context, limit int) (leases []frontier.Lease, err error) {
	for err == nil && len(leases) == 0 {
		changed := l.node.changed.Next()
		var wakeAt time.Time
		err = l.node.run.store.withRetry(ctx, func(ctx context.Context) (err error) {
			leases, wakeAt, err = l.step(ctx, min(limit, maxLeases))
			return err
		})
		if !wakeAt.IsZero() {
			frontier.Sleep(ctx, changed, wakeAt)
		}
	}
	l.parents.fill(ctx, leases, l.table.parentsOf(leases))
	return leases, err
}

// step does the most urgent thing that can lead to a lease or to the end of the run. If
// there is nothing to do, it returns when to try again.
func (l *leaser) step(ctx context.Context, limit int) (leases []frontier.Lease, wakeAt time.Time, err error) {
	n := l.node
	find := func(match func(*partition) bool) *partition {
		if i := slices.IndexFunc(n.parts, match); i >= 0 {
			return n.parts[i]
		}
		return nil
	}
	n.mu.Lock()
	closed := find(func(p *partition) bool { return p.closed != 0 }) != nil
	stale := find(func(p *partition) bool { return p.stale > 0 })
	crossPartition := find(func(p *partition) bool { return p.crossLane != "" })
	needsQuota := find(func(p *partition) bool { return p.needsQuota }) != nil
	mayBeDrained := n.needsEndCheck && find(func(p *partition) bool { return p.busy > 0 || p.open > 0 && n.policy.MaxPages == 0 }) == nil
	paused := l.paused
	if !closed && !paused {
		leases = l.table.takePrefetchedLocked(limit)
	}
	if len(leases) > 0 {
		n.mu.Unlock()
		return leases, time.Time{}, nil
	}
	due, wakeAt := l.nextDueLocked()
	limit -= len(l.table.prefetched) // fetchers are reserved for them
	n.mu.Unlock()

	switch {
	case closed:
		return nil, time.Time{}, frontier.ErrDrained
	case paused || limit <= 0:
		return nil, time.Now().Add(heartbeatInterval), nil
	case stale != nil:
		err = l.committer.reofferLinks(ctx, stale)
	case crossPartition != nil:
		leases, err = l.leaseCrossPartition(ctx, crossPartition)
	case needsQuota || mayBeDrained && due == nil:
		err = l.checkEnd(ctx)
	case due != nil:
		leases, err = l.exchanger.exchange(ctx, due, limit)
	default:
		return nil, wakeAt, nil
	}
	return leases, time.Time{}, err
}

// nextDueLocked returns the next partition that is due, in round-robin order, or else
// when one will be.
func (l *leaser) nextDueLocked() (_ *partition, wakeAt time.Time) {
	now, parts, prefetched := time.Now(), l.node.parts, l.table.prefetched
	for i := range parts {
		p := parts[(l.nextPart+i)%len(parts)]
		at := p.due
		if len(p.pending) > 0 {
			at = p.flushAt
		} else {
			first := slices.IndexFunc(prefetched, func(lease prefetchedLease) bool { return lease.leasePart == p })
			if first >= 0 && at.Before(prefetched[first].expires) {
				at = prefetched[first].expires // the node asks again once they are used
			}
		}
		if !at.After(now) {
			l.nextPart = p.index + 1
			return p, time.Time{}
		}
		if wakeAt.IsZero() || at.Before(wakeAt) {
			wakeAt = at
		}
	}
	return nil, wakeAt
}

func (l *leaser) setPaused(paused bool) {
	l.node.mu.Lock()
	defer l.node.mu.Unlock()
	if paused != l.paused {
		l.paused = paused
		l.node.changed.Raise()
	}
}

// leaseCrossPartition gets a slot at a host in another partition, and uses it to lease
// a page of p that waits for that host.
func (l *leaser) leaseCrossPartition(ctx context.Context, p *partition) ([]frontier.Lease, error) {
	n, t := l.node, l.table
	n.mu.Lock()
	lane := p.crossLane
	n.mu.Unlock()
	if lane == "" {
		return nil, nil
	}
	began := time.Now()
	slot, wait, err := l.trySlot(ctx, lane[len(crossPartitionMark):])
	if err != nil {
		return nil, err
	}
	r, err := n.call(ctx, p, "hop", lane, be.AppendUint64(nil, slot.Token), wait.Microseconds())
	if wait > 0 {
		return nil, err
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if len(r.leases) > 0 {
		return t.acceptLocked(p, r, began)
	}
	if err != nil {
		t.queueLocked(p, pendingOp{kind: opUndo, token: slot.Token})
	}
	if h := t.held[slot.Token]; h != nil {
		t.releaseLocked(slot.Token, h, pendingOp{flags: flagUnused})
	}
	return nil, err
}

// acquireSlot implements frontier.Queue.AcquireSlot.
func (l *leaser) acquireSlot(ctx context.Context, host string) (frontier.Slot, error) {
	for {
		var slot frontier.Slot
		var wait time.Duration
		err := l.node.run.store.withRetry(ctx, func(ctx context.Context) (err error) {
			slot, wait, err = l.trySlot(ctx, host)
			return err
		})
		if err != nil {
			return frontier.Slot{}, err
		}
		if wait == 0 {
			return slot, nil
		}
		frontier.Sleep(ctx, nil, time.Now().Add(wait))
	}
}

// trySlot takes a slot at a host, or returns how long to wait before the next try.
func (l *leaser) trySlot(ctx context.Context, host string) (frontier.Slot, time.Duration, error) {
	n := l.node
	p := n.partitionOf(host)
	slot := frontier.Slot{Host: host, Token: n.newCallID()}
	if err := l.exchanger.flush(ctx, p); err != nil {
		return slot, 0, err
	}
	r, err := n.call(ctx, p, "slot", host, be.AppendUint64(nil, slot.Token))
	wait := time.Duration(number(r.result)) * time.Microsecond
	n.mu.Lock()
	defer n.mu.Unlock()
	if err != nil { // Redis may have granted it anyway
		l.table.queueLocked(p, pendingOp{flags: flagUnused, token: slot.Token, host: host})
	} else if wait == 0 {
		l.table.addSlotLocked(p, slot)
	}
	return slot, wait, err
}

// checkEnd reads all partitions. It returns frontier.ErrDrained if there is no more
// work, and otherwise rebalances their quotas.
//
// Partitions cannot be read atomically. But if two rounds of reads find the same epochs,
// all partitions were in that state at some moment between the rounds. And once no page
// is leased and none can be, nothing can add one.
func (l *leaser) checkEnd(ctx context.Context) error {
	n := l.node
	n.mu.Lock()
	n.needsEndCheck = false
	for _, p := range n.parts {
		p.needsQuota = false
	}
	n.mu.Unlock()
	var previous []state
	for {
		states, err := n.run.states(ctx)
		if err != nil {
			n.wakeAll() // their reports cause the next check
			return err
		}
		if !drained(states, n.policy.MaxPages) {
			return quotas{n}.rebalance(ctx, states)
		}
		if slices.EqualFunc(states, previous, func(a, b state) bool { return a.epoch == b.epoch }) {
			break
		}
		previous = states
	}
	_, err := n.run.audit(ctx)
	n.mu.Lock()
	defer n.mu.Unlock()
	n.needsEndCheck = true // so that the next Lease call reports the end too
	return cmp.Or(err, frontier.ErrDrained)
}

func drained(states []state, maxPages int64) bool {
	var open, tried int64
	for _, s := range states {
		if s.busy > 0 || s.stale > 0 {
			return false
		}
		open += s.open
		tried += s.tried
	}
	return open == 0 || maxPages > 0 && tried >= maxPages
}
