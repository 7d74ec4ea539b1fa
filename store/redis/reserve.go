package redis

import (
	"context"
	"time"

	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/limits/hostdelay"
)

// reserve implements frontier.Queue.Reserve.
func (l *leaser) reserve(ctx context.Context, host string) (hostdelay.Reservation, error) {
	for {
		var reservation hostdelay.Reservation
		var wait time.Duration
		err := l.node.run.store.withRetry(ctx, func(ctx context.Context) (err error) {
			reservation, wait, err = l.tryReserve(ctx, host)
			return err
		})
		if err != nil || wait == 0 {
			return reservation, err
		}
		frontier.Sleep(ctx, nil, time.Now().Add(wait))
	}
}

// tryReserve makes a reservation, or returns how long to wait before the next try.
func (l *leaser) tryReserve(ctx context.Context, host string) (hostdelay.Reservation, time.Duration, error) {
	n := l.node
	p := n.partitionOf(host)
	token := n.newCallID()
	if err := l.exchanger.flush(ctx, p); err != nil {
		return hostdelay.Unreserved(), 0, err
	}
	r, err := n.call(ctx, p, "reserve", host, be.AppendUint64(nil, token))
	n.mu.Lock()
	defer n.mu.Unlock()
	if err != nil { // Redis may have granted it anyway
		l.table.queueLocked(p, pendingOp{token: token, host: host})
		return hostdelay.Unreserved(), 0, err
	}
	result := list(r.result)
	wait, delay := time.Duration(number(result[0]))*time.Microsecond, time.Duration(number(result[1]))*time.Microsecond
	if wait > 0 || delay == 0 {
		return hostdelay.Unreserved(), wait, nil
	}
	l.table.addSlotLocked(p, frontier.Slot{Host: host, Token: token})
	return hostdelay.Reservation{Delay: delay, Release: func() { l.table.endReservation(token) }}, 0, nil
}

// endReservation releases a reservation, and leaves its host's pace as it is.
func (t *leaseTable) endReservation(token uint64) {
	t.node.mu.Lock()
	defer t.node.mu.Unlock()
	if h := t.held[token]; h != nil {
		t.releaseLocked(token, h, pendingOp{})
	}
}
