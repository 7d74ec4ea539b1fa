package redis

import (
	"cmp"
	"context"
	"strings"
	"sync"

	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/lib/cache"
)

// parentCacheSize is the size of a node's cache of parent URLs, in bytes.
const parentCacheSize = 4 << 20

// parentCache maps the key of a page to the Parent of its children. A record
// holds only its parent's key, and siblings are mostly leased together, so a node rarely
// has to read it from Redis.
type parentCache struct {
	run *run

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
	url = strings.Clone(url) // so that the cache does not retain the whole record
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.urls == nil {
		c.urls = cache.New[string](parentCacheSize)
	}
	c.urls.Put(strings.Clone(key), url, len(url))
	return url
}

// fill sets the Parent of each lease. One that cannot be read stays empty: the leases
// are already held, and the next call reports the error.
func (c *parentCache) fill(ctx context.Context, leases []frontier.Lease, parents []ref) {
	missing := map[int][]string{} // keys by partition
	waiting := map[string][]*frontier.Lease{}
	for i, parent := range parents {
		if parent.key == "" || parent.partition >= len(c.run.tags) {
			continue
		}
		if url, ok := c.get(parent.key); ok {
			leases[i].Parent = url
			continue
		}
		if waiting[parent.key] == nil {
			missing[parent.partition] = append(missing[parent.partition], parent.key)
		}
		waiting[parent.key] = append(waiting[parent.key], &leases[i])
	}
	for partition, keys := range missing {
		records, _ := withRetryValue(ctx, c.run.store, func(ctx context.Context) ([]any, error) {
			return c.run.store.client.HMGet(ctx, c.run.partKey(partition, "pages"), keys...).Result()
		})
		for i, raw := range records {
			rec, err := readRecord(text(raw))
			if err != nil {
				continue
			}
			url := c.put(keys[i], cmp.Or(rec.Final, rec.URL), rec.aux)
			for _, lease := range waiting[keys[i]] {
				lease.Parent = url
			}
		}
	}
}
