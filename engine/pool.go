package engine

import (
	"log/slog"

	"github.com/trawl/trawl/engine/internal/fairshare"
	"github.com/trawl/trawl/internal/limits/budget"
	"github.com/trawl/trawl/internal/limits/openfiles"
)

// Pool is one bound on requests and on body memory for several jobs. Give the same
// one to each as [Config.Pool]. When it is full, the waiting job with the fewest requests
// goes next. A job's own concurrency still applies. Make one with [NewPool].
type Pool struct {
	requests *fairshare.Semaphore
	bodies   *budget.Pool
}

// NewPool returns a pool for so many requests in flight: 64 if that is not positive,
// and no more than the limit on open files has room for. It needs no closing.
func NewPool(concurrency int) *Pool {
	if concurrency <= 0 {
		concurrency = defaultConcurrency
	}
	concurrency = min(concurrency, maxConcurrency, openfiles.MaxRequests())
	return &Pool{requests: fairshare.New(concurrency), bodies: budget.NewPool(bodyBudget)}
}

// Concurrency returns the most requests that the pool's jobs have in flight together.
func (p *Pool) Concurrency() int { return p.requests.Size() }

// usePool gives a new crawl its bounds: those of pool, or its own if that is nil.
func (c *crawl) usePool(pool *Pool) {
	limits := &c.plan.limits
	if pool == nil {
		limits.concurrency = fitOpenFiles(limits.concurrency, c.log)
		c.bodies = budget.NewPool(bodyBudget)
	} else {
		limits.concurrency = min(limits.concurrency, pool.Concurrency())
		c.bodies = pool.bodies
		c.share = &share{user: pool.requests.NewUser(), putBack: c.putBack}
	}
	c.slots = newSlots(limits.concurrency)
}

// fitOpenFiles lowers a concurrency to what the limit on open files has room for.
func fitOpenFiles(concurrency int, log *slog.Logger) int {
	allowed := openfiles.MaxRequests()
	if concurrency <= allowed {
		return concurrency
	}
	openfiles.WarnLowered(log, concurrency, allowed)
	return allowed
}
