package redis

import (
	"cmp"
	"context"
	"strings"
	"sync"

	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/lib/cache"
)

// parentCacheSize is the bytes that a node spends on the URLs of parents.
const parentCacheSize = 4 << 20

// parentCache has the Parent that a page gives to the leases of its children. A record
// holds only its parent's key, and siblings are mostly leased together, so a node seldom
// has to ask Redis.
type parentCache struct {
	mu   sync.Mutex
	urls *cache.Map[string]
}

func (c *parentCache) get(key string) (string, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.urls == nil {
		return "", false
	}
	return c.urls.Get(key)
}

func (c *parentCache) put(key, url string, aux bool) string {
	if aux {
		url = ""
	}
	url = strings.Clone(url) // it is a part of a record
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.urls == nil {
		c.urls = cache.New[string](parentCacheSize)
	}
	c.urls.Put(strings.Clone(key), url, len(url))
	return url
}

// addParents fills in the Parent of each lease. One that cannot be read stays empty: the
// leases are out, and the next call reports the trouble.
func (q *queue) addParents(ctx context.Context, leases []frontier.Lease) {
	parents := make([]ref, len(leases))
	q.mu.Lock()
	for i := range leases {
		if t := q.out[leases[i].Token]; t != nil {
			parents[i] = t.parent
		}
	}
	q.mu.Unlock()

	missing := map[int][]string{} // keys by partition
	waiting := map[string][]*frontier.Lease{}
	for i, parent := range parents {
		if parent.key == "" || parent.partition >= len(q.parts) {
			continue
		}
		if url, ok := q.parents.get(parent.key); ok {
			leases[i].Parent = url
			continue
		}
		if waiting[parent.key] == nil {
			missing[parent.partition] = append(missing[parent.partition], parent.key)
		}
		waiting[parent.key] = append(waiting[parent.key], &leases[i])
	}
	for partition, keys := range missing {
		records, _ := withRetryValue(ctx, q.store, func(ctx context.Context) ([]any, error) {
			return q.store.client.HMGet(ctx, q.partKey(partition, "pages"), keys...).Result()
		})
		for i, raw := range records {
			rec, err := readRecord(text(raw))
			if err != nil {
				continue
			}
			url := q.parents.put(keys[i], cmp.Or(rec.Final, rec.URL), rec.aux)
			for _, lease := range waiting[keys[i]] {
				lease.Parent = url
			}
		}
	}
}
