package redis

import (
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/testing/testserver"
	"github.com/trawl/trawl/internal/testing/testsite"
)

// twoNodes returns two nodes on a busy host, which is known to be quick and has no
// slot in use. Their prefetched leases last, however slow the machine.
func twoNodes(t *testing.T, pages int, policy frontier.Policy) (a, b *queue) {
	t.Helper()
	policy.MaxDepth, policy.Lease = -1, time.Hour
	address := testserver.Redis(t).URL()
	a = newRun(t, openAt(t, address), pagesOn(1, pages, ""), policy)
	r, err := frontier.Latest(t.Context(), openAt(t, address), "job")
	ok(t, err)
	policy.Joined = true
	b = queueOf(t, r, policy)
	for _, q := range []*queue{a, b} {
		q.table.prefetchTTL = time.Hour
		complete(t, q, leaseSome(t, q, 1)[0])
		ok(t, q.exchanger.flush(t.Context(), q.node.parts[0]))
	}
	return a, b
}

func leaseSome(t *testing.T, q *queue, limit int) []frontier.Lease {
	t.Helper()
	q.node.wakeAll()
	leases, err := q.Lease(t.Context(), limit)
	ok(t, err)
	return leases
}

func complete(t *testing.T, q *queue, l frontier.Lease, children ...frontier.Entry) {
	q.Release(l.Slot, frontier.Feedback{})
	if err := q.Commit(t.Context(), []frontier.Result{{Key: l.Key, Token: l.Token, State: frontier.PageDone, Children: children}}); err != nil {
		t.Error(err)
	}
}

func pagesIn(t *testing.T, q *queue, state frontier.PageState) int64 {
	t.Helper()
	info, err := q.node.run.Info(t.Context())
	ok(t, err)
	return info.Pages[state]
}

func TestPrefetchedLeasesKeepAHostsLimitAndMaxPages(t *testing.T) {
	t.Parallel()
	const perHost, maxPages = 3, 400
	a, b := twoNodes(t, 500, frontier.Policy{PerHost: perHost, MaxPages: maxPages})
	var inFlight, prefetched, fetched atomic.Int64
	var working sync.WaitGroup
	for _, q := range []*queue{a, b} {
		working.Go(func() {
			for {
				leases, err := q.Lease(t.Context(), 16)
				if err != nil {
					if !errors.Is(err, frontier.ErrDrained) {
						t.Error(err)
					}
					return
				}
				if n := inFlight.Add(int64(len(leases))); n > perHost {
					t.Errorf("%d requests in flight", n)
				}
				for _, l := range leases {
					fetched.Add(1)
					prefetched.Add(int64(flag(l.Token&prefetchBit != 0)))
					working.Go(func() {
						time.Sleep(time.Millisecond)
						inFlight.Add(-1)
						complete(t, q, l)
					})
				}
			}
		})
	}
	working.Wait()
	if done := pagesIn(t, a, frontier.PageDone); done != maxPages || fetched.Load() != maxPages-2 || prefetched.Load() == 0 {
		t.Errorf("%d pages are done; %d more were fetched, %d of them prefetched", done, fetched.Load(), prefetched.Load())
	}
}

func TestPrefetchedLeasesAreReturnedWithoutAnAttempt(t *testing.T) {
	t.Parallel()
	const host = "host0"
	for name, c := range map[string]struct {
		act    func(a, b *queue, l frontier.Lease)
		active int64
	}{
		"on a hold": {func(a, _ *queue, l frontier.Lease) { a.Release(l.Slot, frontier.Feedback{Hold: time.Hour}) }, 1},
		"on another node's hold": {func(_, b *queue, _ frontier.Lease) {
			b.Release(frontier.Slot{Host: host}, frontier.Feedback{Hold: time.Hour})
		}, 1},
		"on another node's pace": {func(_, b *queue, _ frontier.Lease) {
			b.Release(frontier.Slot{Host: host}, frontier.Feedback{Pace: frontier.Pace{Delay: time.Hour}})
		}, 1},
		"with a slot, when the node leaves": {func(a, _ *queue, l frontier.Lease) { a.Release(l.Slot, frontier.Feedback{}); _ = a.Close() }, 0},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a, b := twoNodes(t, 300, frontier.Policy{PerHost: 1})
			leases := leaseSome(t, a, 10)
			if active := pagesIn(t, a, frontier.PageActive); len(leases) != 1 || active != 5 || !a.HasBacklog(leases[0].Token) {
				t.Fatalf("%d slots and %d leases, or the host is not busy", len(leases), active)
			}
			c.act(a, b, leases[0])
			testsite.Eventually(t, "the prefetched leases to be returned", func() bool { return pagesIn(t, b, frontier.PageActive) == c.active })
			if c.active == 0 && leaseSome(t, b, 1)[0].Attempts != 0 { // the slot is free too
				t.Error("a page was charged")
			}
		})
	}
}

func TestPrefetchedLeasesExpire(t *testing.T) {
	t.Parallel()
	a, _ := twoNodes(t, 300, frontier.Policy{PerHost: 1})
	epoch := func() int64 {
		states, err := a.node.run.states(t.Context())
		ok(t, err)
		return states[0].epoch
	}
	before := epoch()
	a.table.prefetchTTL = time.Millisecond
	leaseSome(t, a, 10)
	testsite.Eventually(t, "five pages to be leased, and four put back", func() bool { return epoch() == before+5+4 })
}

func TestOnlyABusyHostThatNothingElseLimitsIsPrefetched(t *testing.T) {
	t.Parallel()
	for name, prepare := range map[string]func(t *testing.T) *queue{
		"few pages": func(t *testing.T) *queue {
			a, _ := twoNodes(t, 100, frontier.Policy{PerHost: 1})
			return a
		},
		"a delay": func(t *testing.T) *queue {
			a, _ := twoNodes(t, 300, frontier.Policy{PerHost: 1, Delay: time.Millisecond})
			return a
		},
		"one node": func(t *testing.T) *queue {
			a, b := twoNodes(t, 300, frontier.Policy{PerHost: 1})
			ok(t, b.Close())
			return a
		},
		"slow answers": func(t *testing.T) *queue {
			a, b := twoNodes(t, 300, frontier.Policy{PerHost: 1})
			b.table.prefetchTTL = 0
			complete(t, b, leaseSome(t, b, 1)[0])
			return a
		},
		"another job": func(t *testing.T) *queue {
			a, _ := twoNodes(t, 300, frontier.Policy{PerHost: 1})
			newRun(t, a.node.run.store, pagesOn(1, 1, ""), anyDepth)
			return a
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			q := prepare(t)
			leaseSome(t, q, 10)
			if active := pagesIn(t, q, frontier.PageActive); active != 1 {
				t.Errorf("%d pages are leased", active)
			}
		})
	}
}

func TestANodeIsToldOfThePagesThatOthersHaveAdded(t *testing.T) {
	t.Parallel()
	a, b := twoNodes(t, 10, frontier.Policy{PerHost: 1})
	links := pagesOn(1, 20, "")
	complete(t, a, leaseSome(t, a, 1)[0], links...)
	complete(t, b, leaseSome(t, b, 1)[0], links[:5]...)
	b.committer.mu.Lock()
	defer b.committer.mu.Unlock()
	b.committer.seenSince = b.node.run.store.connections.Load() // a new connection would make it forget
	s, err := b.committer.newBatchLocked(t.Context())
	ok(t, err)
	s.addPages(ref{}, 1, pagesOn(1, 21, ""))
	if len(s.pages) != 1 {
		t.Errorf("it would send %d links, of which one is new", len(s.pages))
	}
}
