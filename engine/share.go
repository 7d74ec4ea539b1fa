package engine

import (
	"context"
	"slices"
	"time"

	"github.com/trawl/trawl/engine/internal/fairshare"
	"github.com/trawl/trawl/internal/frontier"
)

// A job that has waited for a slot keeps it this long while it leases its page again.
// The time doubles while that is too short, as it may be for a distant store.
const (
	minReservation = 50 * time.Millisecond
	maxReservation = 2 * time.Second
)

// share is a job's use of a Pool. A nil share has no bound.
//
// A job leases first and takes a slot afterwards, so it holds none while it waits for
// a host. If no slot comes at once it puts the page back, so it holds no turn at a host
// while it waits for a slot: by then the turn could break the host's delay.
type share struct {
	user    *fairshare.User
	putBack func(context.Context, frontier.Lease)

	// These are for the leasing goroutine only.
	reservation time.Duration
	reserved    *time.Timer // releases the slot that was waited for, or is nil
}

// lease calls start for up to limit pages, each with a slot that must be released.
func (s *share) lease(ctx context.Context, queue frontier.Queue, limit int, start func(frontier.Lease)) error {
	if s == nil {
		leases, err := queue.Lease(ctx, limit)
		for _, lease := range leases {
			start(lease)
		}
		return err
	}
	leases, err := queue.Lease(ctx, min(limit, s.user.Expected()))
	if len(leases) > 0 && s.takeReserved() {
		start(leases[0])
		leases = leases[1:]
	}
	waiting := s.startAll(ctx, leases, start)
	if waiting == nil {
		return err
	}
	if err := awaitSlot(ctx, waiting); err != nil {
		return err
	}
	s.reservation = min(max(2*s.reservation, minReservation), maxReservation)
	s.reserved = time.AfterFunc(s.reservation, s.release)
	return err
}

// takeReserved reports whether the job still has the slot that it waited for.
func (s *share) takeReserved() bool {
	kept := s.reserved != nil && s.reserved.Stop()
	s.reserved = nil
	if kept {
		s.reservation = 0
	}
	return kept
}

// startAll starts the pages that get a slot within frontier.LateTolerance. If any are left,
// it puts them back and returns the job's place in the queue for a slot.
func (s *share) startAll(ctx context.Context, leases []frontier.Lease, start func(frontier.Lease)) *fairshare.Request {
	var late <-chan time.Time
	for i, lease := range leases {
		if request := s.user.Acquire(); request != nil {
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

// acquire waits for a slot, for a request that is no page.
func (s *share) acquire(ctx context.Context) error {
	if s == nil {
		return nil
	}
	request := s.user.Acquire()
	if request == nil {
		return nil
	}
	return awaitSlot(ctx, request)
}

func (s *share) release() {
	if s != nil {
		s.user.Release()
	}
}

func awaitSlot(ctx context.Context, request *fairshare.Request) error {
	select {
	case <-request.Granted:
		return nil
	case <-ctx.Done():
		request.Cancel()
		return ctx.Err()
	}
}

// putBack returns a page for which no request was made, and leaves its host's pace as it is.
func (c *crawl) putBack(ctx context.Context, lease frontier.Lease) {
	feedback := frontier.Feedback{Unused: true, PutBack: true}
	if t, err := c.newTask(lease); err == nil { // otherwise it fails when it is fetched
		s := c.sites.get(t.url)
		if err := c.loadSite(ctx, s); err != nil {
			c.halt(err)
		}
		feedback.Pace = s.currentPace()
	}
	c.queue.Release(lease.Slot, feedback)
}
