package engine

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"
	"time"
)

// dealEvery is how soon a job gets the fetchers that another has no use for.
const dealEvery = 100 * time.Millisecond

// shares divides a node's concurrency among its jobs. A job gets what it has
// shown that it can use, up to an equal share of what the others leave.
type shares struct {
	total   int64
	changed chan struct{}

	mu     sync.Mutex
	crawls []*crawl
}

func newShares(concurrency int) *shares {
	return &shares{total: int64(concurrency), changed: make(chan struct{}, 1)}
}

// add gives a crawl a share until leave is called.
func (sh *shares) add(c *crawl) (leave func()) {
	c.slots.limit.Store(0)
	sh.change(func() { sh.crawls = append(sh.crawls, c) })
	return func() {
		sh.change(func() { sh.crawls = slices.DeleteFunc(sh.crawls, func(other *crawl) bool { return other == c }) })
	}
}

func (sh *shares) change(f func()) {
	sh.mu.Lock()
	defer sh.mu.Unlock()
	f()
	nudge(sh.changed)
}

// run deals until ctx ends. With one job or none, it sleeps.
func (sh *shares) run(ctx context.Context) {
	for ctx.Err() == nil {
		var again <-chan time.Time
		if sh.deal() > 1 {
			again = time.After(dealEvery)
		}
		select {
		case <-again:
		case <-sh.changed:
		case <-ctx.Done():
		}
	}
}

// deal moves each job's limit towards its share, and returns how many jobs there
// are. A limit grows only by what the others have really given up.
func (sh *shares) deal() int {
	sh.mu.Lock()
	defer sh.mu.Unlock()
	demands := make([]int64, len(sh.crawls))
	for i, c := range sh.crawls {
		demands[i] = math.MaxInt64
		if peak := c.slots.peak.Swap(c.slots.fetching.Load()); peak < c.slots.limit.Load() {
			demands[i] = peak + 1
		}
	}
	due, spare := fairShares(sh.total, demands), sh.total
	for i, c := range sh.crawls {
		s := c.slots
		limit := min(s.limit.Load(), due[i])
		s.limit.Store(limit)
		asked := s.asked.Load()
		held := s.fetching.Load() + asked
		if asked > 0 && held > limit {
			c.barrier.interrupt()
		}
		spare -= max(limit, held)
	}
	for i, c := range sh.crawls {
		limit := c.slots.limit.Load()
		more := max(0, min(due[i]-limit, spare))
		if limit == 0 && int64(len(sh.crawls)) > sh.total {
			more = 1 // no job starves
		}
		spare -= more
		c.slots.limit.Add(more)
		nudge(c.slots.freed)
	}
	return len(sh.crawls)
}

// fairShares is max-min fairness, with at least one for each and nothing left over.
func fairShares(total int64, demands []int64) []int64 {
	order := make([]int, len(demands))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(demands[a], demands[b]) })
	due := make([]int64, len(demands))
	for served, i := range order {
		due[i] = max(1, min(demands[i], total/int64(len(order)-served)))
		total -= due[i]
	}
	for served, i := range order {
		extra := max(0, total/int64(len(order)-served))
		due[i], total = due[i]+extra, total-extra
	}
	return due
}
