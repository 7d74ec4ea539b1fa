package flow

import (
	"context"
	"slices"
	"time"

	"github.com/trawl/trawl/internal/frontier"
)

// A job that has waited for a slot keeps it this long while it leases its page again.
// The time doubles while that is too short, as it may be for a distant store.
const (
	minReservation = 50 * time.Millisecond
	maxReservation = 2 * time.Second
)

// Share is one job's use of a Semaphore that several jobs have. A nil Share has no limit.
//
// A job leases a page first and takes a slot afterwards, so it holds no slot while it waits
// for a host. If no slot is free soon, it puts the page back: a lease that is used late
// could break the host's delay.
type Share struct {
	user    *user
	putBack func(context.Context, frontier.Lease)

	// These are for the leasing goroutine only.
	reservation time.Duration
	reserved    *time.Timer // releases the slot that was waited for, or is nil
}

// NewShare returns a job's share. putBack returns a leased page to the queue.
func (s *Semaphore) NewShare(putBack func(context.Context, frontier.Lease)) *Share {
	return &Share{user: s.newUser(), putBack: putBack}
}

// Lease calls start for up to limit pages, each with a slot that must be released.
func (s *Share) Lease(ctx context.Context, queue frontier.Queue, limit int, start func(frontier.Lease)) error {
	if s == nil {
		leases, err := queue.Lease(ctx, limit)
		for _, lease := range leases {
			start(lease)
		}
		return err
	}
	leases, err := queue.Lease(ctx, min(limit, s.user.Expected()))
	if len(leases) > 0 {
		reserved := s.takeReserved()
		if reserved {
			start(leases[0])
			leases = leases[1:]
		}
	}
	waiting := s.startAll(ctx, leases, start)
	if waiting == nil {
		return err
	}
	if err := awaitSlot(ctx, waiting); err != nil {
		return err
	}
	s.reservation = min(max(2*s.reservation, minReservation), maxReservation)
	s.reserved = time.AfterFunc(s.reservation, s.Release)
	return err
}

// takeReserved reports whether the job still has the slot that it waited for.
func (s *Share) takeReserved() bool {
	kept := s.reserved != nil && s.reserved.Stop()
	s.reserved = nil
	if kept {
		s.reservation = 0
	}
	return kept
}

// startAll starts the pages that get a slot within frontier.LateTolerance. If any are left,
// it puts them back and returns the job's place in the queue for a slot.
func (s *Share) startAll(ctx context.Context, leases []frontier.Lease, start func(frontier.Lease)) *waiter {
	var late <-chan time.Time
	for i, lease := range leases {
		request := s.user.Acquire()
		if request != nil {
			if late == nil {
				late = time.After(frontier.LateTolerance)
			}
			select {
			case <-request.Granted:
			case <-late:
				for _, unused := range slices.Backward(leases[i:]) {
					s.putBack(ctx, unused)
				}
				return request
			}
		}
		start(lease)
	}
	return nil
}

// Acquire waits for a slot, for a request that is not for a page.
func (s *Share) Acquire(ctx context.Context) error {
	if s == nil {
		return nil
	}
	request := s.user.Acquire()
	if request == nil {
		return nil
	}
	return awaitSlot(ctx, request)
}

// Release frees one slot.
func (s *Share) Release() {
	if s != nil {
		s.user.Release()
	}
}

func awaitSlot(ctx context.Context, request *waiter) error {
	select {
	case <-request.Granted:
		return nil
	case <-ctx.Done():
		request.Cancel()
		return ctx.Err()
	}
}
