package redis

import (
	"context"
	"slices"
	"time"

	"github.com/trawl/trawl/internal/frontier"
)

// exchanger keeps the lease table and Redis in step, by running exchange.lua.
type exchanger struct {
	node  *node
	table *leaseTable
}

// exchange sends a partition its pending operations and the extra ones, and asks for up
// to want leases. If it fails, the pending operations stay queued and the extra ones do not.
func (e *exchanger) exchange(ctx context.Context, p *partition, want int, extra ...pendingOp) ([]frontier.Lease, error) {
	n, t := e.node, e.table
	p.exchanging.Lock()
	defer p.exchanging.Unlock()
	n.mu.Lock()
	ops := p.pending
	p.pending = nil
	if want > 0 {
		for _, host := range p.freedHosts {
			ops = append(ops, pendingOp{kind: opReschedule, host: host})
		}
		p.freedHosts = nil
		p.due = time.Now().Add(idlePoll)
	}
	n.mu.Unlock()
	if want == 0 && len(ops)+len(extra) == 0 {
		return nil, nil
	}

	id, began := n.newCallID(), time.Now()
	request := be.AppendUint64(be.AppendUint32(nil, uint32(want)), id)
	args := []any{request[:4+callIDSize]}
	for _, op := range slices.Concat(ops, extra) {
		args = append(args, op.pack())
	}
	var r report
	err := n.values.flush(ctx) // first, so that the slot's next holder sees them
	if err == nil {
		r, err = n.call(ctx, p, "exchange", args...)
	}

	n.mu.Lock()
	defer n.mu.Unlock()
	if err != nil {
		p.pending = append(ops, p.pending...)
		p.due = began
		if want > 0 {
			t.queueLocked(p, pendingOp{kind: opUndo, token: id})
		}
		return nil, err
	}
	for _, op := range extra {
		if h := t.held[op.token]; h != nil && op.kind == opExtend && op.place != "" {
			h.confirmed = began
		}
	}
	for _, lost := range list(r.result) {
		token := be.Uint64([]byte(text(lost)))
		if h := t.held[token]; h != nil && h.slotPart != nil {
			h.leasePart = nil // its request is still in flight
		} else {
			delete(t.held, token)
		}
	}
	return t.acceptLocked(p, r, began)
}

// flush is exchange with no request for leases.
func (e *exchanger) flush(ctx context.Context, p *partition, extra ...pendingOp) error {
	_, err := e.exchange(ctx, p, 0, extra...)
	return err
}

// flushLoop sends the operations that no request for leases has carried, until ctx ends.
func (e *exchanger) flushLoop(ctx context.Context) {
	for ctx.Err() == nil {
		overdue, wakeAt, queued := e.overdue()
		failed := false
		for _, p := range overdue {
			if err := e.flush(ctx, p); err != nil {
				failed = true
			}
		}
		switch {
		case failed: // the next Lease or Commit reports the error
			frontier.Sleep(ctx, nil, time.Now().Add(maxRetryGap))
		case len(overdue) > 0:
		case wakeAt.IsZero():
			frontier.Sleep(ctx, queued, wakeAt)
		default:
			frontier.Sleep(ctx, nil, wakeAt)
		}
	}
}

// overdue returns the partitions to flush now, the time of the next flush if any, and a
// channel that is closed when another operation is queued.
func (e *exchanger) overdue() (parts []*partition, wakeAt time.Time, queued <-chan struct{}) {
	e.node.mu.Lock()
	defer e.node.mu.Unlock()
	queued = e.table.queued.Next()
	now := time.Now()
	for _, p := range e.node.parts {
		at := p.flushAt.Add(leaseWait)
		switch {
		case len(p.pending) == 0:
		case !at.After(now):
			parts = append(parts, p)
		case wakeAt.IsZero() || at.Before(wakeAt):
			wakeAt = at
		}
	}
	return parts, wakeAt, queued
}

// renew extends the leases and slots that were last confirmed at least minAge ago, and
// drops those that are lost. It also sends the extra operations to every partition.
func (e *exchanger) renew(ctx context.Context, minAge time.Duration, extra ...pendingOp) error {
	n := e.node
	ops := make([][]pendingOp, len(n.parts))
	n.mu.Lock()
	for token, h := range e.table.held {
		if time.Since(h.confirmed) < minAge {
			continue
		}
		if p := h.leasePart; p != nil {
			ops[p.index] = append(ops[p.index], pendingOp{kind: opExtend, token: token, place: h.place})
		}
		if p := h.slotPart; p != nil {
			ops[p.index] = append(ops[p.index], pendingOp{kind: opExtend, token: h.slotToken, host: h.host})
		}
	}
	n.mu.Unlock()
	return n.run.eachPartition(func(p int) error {
		all := append(ops[p], extra...)
		if len(all) == 0 {
			return nil
		}
		return e.flush(ctx, n.parts[p], all...)
	})
}
