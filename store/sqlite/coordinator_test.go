package sqlite

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/trawl/trawl/internal/frontier"
)

// process stands for another process: it has the store open by itself, with
// locks and memory of its own.
type process struct {
	*queue
	name string
}

func newProcess(t *testing.T, path, name string, policy frontier.Policy) process {
	s, err := open(path)
	ok(t, err)
	run, err := s.Create(t.Context(), name, nil)
	ok(t, err)
	policy.MaxDepth = -1
	q, err := run.Queue(t.Context(), policy)
	ok(t, err)
	t.Cleanup(func() { ok(t, errors.Join(q.Close(), s.Close())) })
	ok(t, q.Add(t.Context(), pagesOn(1, 200, "")))
	return process{q.(*queue), name}
}

func (p process) lease(t *testing.T) frontier.Lease {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	leases, err := p.Lease(ctx, 1)
	ok(t, err)
	return leases[0]
}

// suspend stops the process's heartbeat and syncs, as Ctrl-Z does.
func (p process) suspend() {
	c := p.store.coordinator
	c.stop()
	c.stop = func() {}
}

// traffic is what a host sees.
type traffic struct {
	mu           sync.Mutex
	active, peak int
	starts       []time.Time
	by           map[string]int
}

// crawl has each process make requests that take a time, until ctx ends.
func (tr *traffic) crawl(ctx context.Context, took time.Duration, processes ...process) {
	var all sync.WaitGroup
	for _, p := range processes {
		all.Go(func() {
			for {
				leases, err := p.Lease(ctx, 1)
				if err != nil {
					return
				}
				all.Go(func() {
					tr.request(p.name, took)
					p.Release(leases[0].Slot, frontier.Feedback{PutBack: true})
				})
			}
		})
	}
	all.Wait()
}

func (tr *traffic) request(by string, took time.Duration) {
	tr.mu.Lock()
	tr.active++
	tr.peak = max(tr.peak, tr.active)
	tr.starts = append(tr.starts, time.Now())
	tr.by[by]++
	tr.mu.Unlock()
	time.Sleep(took)
	tr.mu.Lock()
	tr.active--
	tr.mu.Unlock()
}

func TestProcessesShareTheStrictestLimitsFairly(t *testing.T) {
	for name, c := range map[string]struct {
		delay, took, length time.Duration
		least               int // requests in all
	}{
		"a fast host": {250 * time.Millisecond, 10 * time.Millisecond, 5 * time.Second, 19},
		"a slow host": {250 * time.Millisecond, 700 * time.Millisecond, 7 * time.Second, 18},
		"no delay":    {0, 5 * time.Millisecond, 2 * time.Second, 500},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				path := filepath.Join(t.TempDir(), "trawl.db")
				processes := []process{
					newProcess(t, path, "few", frontier.Policy{PerHost: 2}),
					newProcess(t, path, "slow", frontier.Policy{PerHost: 8, Delay: c.delay}),
				}
				for i := range 3 {
					processes = append(processes, newProcess(t, path, fmt.Sprint("eager", i), frontier.Policy{PerHost: 8}))
				}
				time.Sleep(2 * aloneInterval)
				ctx, cancel := context.WithTimeout(t.Context(), c.length)
				defer cancel()
				tr := traffic{by: map[string]int{}}
				tr.crawl(ctx, c.took, processes...)

				if tr.peak > 2 || len(tr.starts) < c.least {
					t.Errorf("%d requests, %d at once", len(tr.starts), tr.peak)
				}
				for i := 1; i < len(tr.starts); i++ {
					if gap := tr.starts[i].Sub(tr.starts[i-1]); gap < c.delay {
						t.Errorf("request %d came after %v", i, gap)
					}
				}
				if slices.ContainsFunc(processes, func(p process) bool { return tr.by[p.name] < len(tr.starts)/8 }) {
					t.Errorf("the shares are %v", tr.by)
				}
			})
		})
	}
}

func TestANewcomerWaitsForWhatALoneProcessHasStarted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "trawl.db")
		first := newProcess(t, path, "first", frontier.Policy{PerHost: 1})
		out, began := first.lease(t), time.Now()
		time.AfterFunc(time.Second, func() { first.Release(out.Slot, frontier.Feedback{Hold: 2 * time.Second}) })
		newProcess(t, path, "second", frontier.Policy{PerHost: 8}).lease(t)
		if waited := time.Since(began); waited < 3*time.Second || waited > 3*time.Second+aloneInterval {
			t.Errorf("it waited %v for a request of 1s and a hold of 2s", waited)
		}
	})
}

func TestAProcessThatEndsFreesItsSlotsAndLimits(t *testing.T) {
	for name, c := range map[string]struct {
		end    func(process)
		within time.Duration
	}{
		"closed":    {func(p process) { _ = p.Close() }, aloneInterval},
		"killed":    {func(p process) { p.suspend(); _ = p.store.coordinator.member.lock.Close() }, aloneInterval},
		"suspended": {process.suspend, memberTimeout + aloneInterval},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				path := filepath.Join(t.TempDir(), "trawl.db")
				first := newProcess(t, path, "first", frontier.Policy{PerHost: 1})
				first.lease(t)
				second := newProcess(t, path, "second", frontier.Policy{PerHost: 2})
				time.Sleep(2 * aloneInterval)
				c.end(first)
				began := time.Now()
				second.lease(t)
				second.lease(t)
				if waited := time.Since(began); waited > c.within {
					t.Errorf("it waited %v", waited)
				}
				time.Sleep(2 * aloneInterval)
				second.hosts.mu.Lock()
				defer second.hosts.mu.Unlock()
				if second.hosts.unpublished != nil {
					t.Error("it is alone, and still syncs")
				}
			})
		})
	}
}

// BenchmarkLeaseAndRelease measures the scheduler of a process that is alone.
func BenchmarkLeaseAndRelease(b *testing.B) {
	_, q := newQueue(b, filepath.Join(b.TempDir(), "trawl.db"))
	ok(b, q.Add(b.Context(), pagesOn(10, 100, "")))
	for b.Loop() {
		leases, err := q.Lease(b.Context(), 1)
		if err != nil {
			b.Fatal(err)
		}
		q.Release(leases[0].Slot, frontier.Feedback{PutBack: true})
	}
}
