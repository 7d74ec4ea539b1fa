package tempstore

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/limits/hostdelay"
)

// maxWait is how long a request waits for a shared slot. Someone is waiting for its answer.
const maxWait = time.Minute

// ErrRateLimited reports that a host gave no slot in time.
var ErrRateLimited = errors.New("a job's delay, or a pause that the site asked for, allows no request now")

// limitedQueue grants a slot only together with one of the shared queue.
type limitedQueue struct {
	frontier.Queue
	shared frontier.Queue

	mu    sync.Mutex
	slots map[uint64]frontier.Slot // the shared one for each of its own tokens
}

// Lease returns one lease at a time, because a slot is for a request that starts now.
func (q *limitedQueue) Lease(ctx context.Context, _ int) ([]frontier.Lease, error) {
	leases, err := q.Queue.Lease(ctx, 1)
	if err != nil {
		return nil, err
	}
	if err := q.acquireShared(ctx, leases[0].Slot); err != nil {
		q.Queue.Release(leases[0].Slot, frontier.Feedback{Unused: true, PutBack: true})
		return nil, err
	}
	return leases, nil
}

func (q *limitedQueue) AcquireSlot(ctx context.Context, host string) (frontier.Slot, error) {
	slot, err := q.Queue.AcquireSlot(ctx, host)
	if err != nil {
		return frontier.Slot{}, err
	}
	if err := q.acquireShared(ctx, slot); err != nil {
		q.Queue.Release(slot, frontier.Feedback{Unused: true})
		return frontier.Slot{}, err
	}
	return slot, nil
}

func (q *limitedQueue) acquireShared(ctx context.Context, own frontier.Slot) error {
	waiting, cancel := context.WithTimeout(ctx, maxWait)
	defer cancel()
	shared, err := q.shared.AcquireSlot(waiting, own.Host)
	if err != nil && waiting.Err() != nil && ctx.Err() == nil {
		return fmt.Errorf("%s: %w", own.Host, ErrRateLimited)
	} else if err != nil {
		return err
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	q.slots[own.Token] = shared
	return nil
}

// Reserve needs only the shared queue, which has the same delay and gets the same feedback.
func (q *limitedQueue) Reserve(ctx context.Context, host string) (hostdelay.Reservation, error) {
	return q.shared.Reserve(ctx, host)
}

// Release passes the feedback on, so that jobs obey a Retry-After that this crawl got.
func (q *limitedQueue) Release(own frontier.Slot, feedback frontier.Feedback) {
	q.mu.Lock()
	shared := frontier.Slot{Host: own.Host, Token: q.slots[own.Token].Token}
	delete(q.slots, own.Token)
	q.mu.Unlock()
	forShared := feedback
	forShared.PutBack = false // it has no page
	q.shared.Release(shared, forShared)
	q.Queue.Release(own, feedback)
}

func (q *limitedQueue) Close() error { return errors.Join(q.Queue.Close(), q.shared.Close()) }
