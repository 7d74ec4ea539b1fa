package engine

import (
	"log/slog"

	"github.com/trawl/trawl/engine/internal/flow"
	"github.com/trawl/trawl/engine/internal/plan"
	"github.com/trawl/trawl/internal/limits/budget"
	"github.com/trawl/trawl/internal/limits/openfiles"
)

const (
	defaultConcurrency = 64
	// bodyBudget is what the bodies over 1 MiB that are in flight share.
	bodyBudget = 64 << 20
)

// Pool is one bound on requests and on body memory for several jobs. Give the same
// one to each as [Config.Pool]. When it is full, the waiting job with the fewest requests
// goes next. A job's own concurrency still applies. Make one with [NewPool].
type Pool struct {
	requests *flow.Semaphore
	bodies   *budget.Pool
}

// NewPool returns a pool for so many requests in flight: 64 if that is not positive,
// and no more than the limit on open files allows. It needs no closing.
func NewPool(concurrency int) *Pool {
	if concurrency <= 0 {
		concurrency = defaultConcurrency
	}
	concurrency = min(concurrency, plan.MaxConcurrency, openfiles.MaxRequests())
	return &Pool{requests: flow.NewSemaphore(concurrency), bodies: budget.NewPool(bodyBudget)}
}

// Concurrency returns the most requests that the pool's jobs have in flight together.
func (p *Pool) Concurrency() int { return p.requests.Size() }

// fitOpenFiles lowers a concurrency to what the limit on open files allows.
func fitOpenFiles(concurrency int, log *slog.Logger) int {
	allowed := openfiles.MaxRequests()
	if concurrency <= allowed {
		return concurrency
	}
	openfiles.WarnLowered(log, concurrency, allowed)
	return allowed
}
