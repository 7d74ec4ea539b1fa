package sqlite

import (
	"cmp"
	"context"
	"time"

	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/limits/hostdelay"
)

// Reserve keeps a reservation as a slot, which ends like any other if the queue is closed.
func (q *queue) Reserve(ctx context.Context, name string) (hostdelay.Reservation, error) {
	q.hosts.mu.Lock()
	defer q.hosts.mu.Unlock()
	l := q.lane(name, time.Now())
	l.host.reservers++
	err := q.awaitStart(ctx, l, l.host.opensForReservation)
	l.host.reservers--
	defer q.settle(l, time.Now())

	_, delay := l.host.limits()
	if err != nil || delay == 0 {
		return hostdelay.Unreserved(), err
	}
	token := q.startStandalone(l).Token
	l.host.reservation = token
	return hostdelay.Reservation{Delay: delay, Release: func() { q.endReservation(token) }}, nil
}

func (q *queue) endReservation(token uint64) {
	q.hosts.mu.Lock()
	defer q.hosts.mu.Unlock()
	held, ok := q.slots[token]
	if !ok {
		return
	}
	delete(q.slots, token)
	held.lane.host.endSlot(token, frontier.Feedback{})
	held.lane.users--
	q.settle(held.lane, time.Now())
}

// awaitStart waits, ahead of any lease, for the time that opens returns. The caller holds
// q.hosts.mu, and must settle the lane afterwards.
func (q *queue) awaitStart(ctx context.Context, l *lane, opens func() (time.Time, bool)) error {
	l.users++
	l.host.visitors++
	l.host.reschedule()
	defer func() {
		l.users--
		l.host.visitors--
	}()
	for ctx.Err() == nil && q.hosts.failure == nil {
		at, open := opens()
		if !open {
			at = time.Time{}
		} else if !at.After(time.Now()) {
			return nil
		}
		changed := q.changed.Next()
		q.hosts.mu.Unlock()
		frontier.Sleep(ctx, changed, at)
		q.hosts.mu.Lock()
	}
	return cmp.Or(ctx.Err(), q.hosts.failure)
}

// startStandalone starts a slot that has no lease. The caller holds q.hosts.mu.
func (q *queue) startStandalone(l *lane) frontier.Slot {
	started := q.hosts.startSlot(l.host, time.Now())
	q.slots[started.Token] = slot{lane: l, standalone: true}
	l.users++
	return started
}

func (q *queue) AcquireSlot(ctx context.Context, name string) (frontier.Slot, error) {
	q.hosts.mu.Lock()
	defer q.hosts.mu.Unlock()
	l := q.lane(name, time.Now())
	err := q.awaitStart(ctx, l, l.host.opens)
	defer q.settle(l, time.Now())
	if err != nil {
		return frontier.Slot{}, err
	}
	return q.startStandalone(l), nil
}
