package engine_test

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/testing/testsite"
)

var seeds = flag.Uint64("seeds", 8, "how many random sites to crawl")

func TestRandomSitesGiveWhatTheModelPredicts(t *testing.T) {
	t.Parallel()
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { crawlRandomSite(t, seed) })
		})
	}
}

func crawlRandomSite(t *testing.T, seed uint64) {
	rng := rand.New(rand.NewPCG(seed, 1))
	site := testsite.NewRandom(seed, 20+rng.IntN(100), 1+rng.IntN(4), 2)
	r := newRig(t, "http://site.test/0").inMemory(site)
	r.spider.Limits.PerHost, r.spider.Limits.Retries, r.spider.Limits.MaxFailed = 1+rng.IntN(8), new(20), new(1.0)
	depth := -1
	if seed%2 == 1 {
		depth = 2 + rng.IntN(3)
		r.spider.Limits.Depth = &depth
	}

	web, status, err := r.cfg.Fetcher, engine.Status{}, context.Canceled
	for errors.Is(err, context.Canceled) {
		ctx, interrupt := context.WithCancel(t.Context())
		var left atomic.Int64
		left.Store(1 + rng.Int64N(80))
		r.cfg.Fetcher = trawl.FetcherFunc(func(ctx context.Context, req *trawl.Request) (_ *trawl.Response, err error) {
			if left.Add(-1) == 0 {
				interrupt()
			}
			defer func() {
				if recover() != nil { // the site has cut the connection
					err = io.ErrUnexpectedEOF
				}
			}()
			return web.Fetch(ctx, req)
		})
		status, err = engine.Run(ctx, r.spider, r.cfg)
		interrupt()
	}
	if err != nil {
		t.Fatal(err)
	}

	titles := map[string]string{} // by ID, since a stream may repeat an item
	for _, item := range r.items {
		var data struct{ Title string }
		_ = json.Unmarshal(item.Data, &data)
		titles[item.ID] = data.Title
	}
	counts := status.Counts
	r.equal("outcome", testsite.Outcome{Titles: slices.Sorted(maps.Values(titles)), Done: counts.Done, Missing: counts.Missing, Failed: counts.Failed}, site.Predict(depth))
	r.equal("trespasses", site.Trespasses(), []string(nil))
}
