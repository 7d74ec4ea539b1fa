package multipage

import (
	"sync"
	"time"

	"github.com/trawl/trawl/internal/lib/cache"
	"github.com/trawl/trawl/internal/linked"
)

const (
	cacheBytes    = 16 << 20
	entryOverhead = 200
	// failureTTL is how long a page that has used up its retries is not asked for again.
	failureTTL = time.Minute
)

// resultCache has this process's recent answers, so that a page to which many link is fetched once.
type resultCache struct {
	mu      sync.Mutex
	results *cache.Map[cachedResult]
}

type cachedResult struct {
	linked.Result
	at time.Time
}

func newResultCache() *resultCache { return &resultCache{results: cache.New[cachedResult](cacheBytes)} }

func (c *resultCache) get(key string) (linked.Result, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	cached, ok := c.results.Get(key)
	return cached.Result, ok && (cached.State != linked.Failed || time.Since(cached.at) < failureTTL)
}

func (c *resultCache) put(key string, result linked.Result) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.results.Put(key, cachedResult{result, time.Now()}, entryOverhead+len(result.URL)+len(result.Data))
}
