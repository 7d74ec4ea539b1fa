package engine_test

import (
	"context"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/testing/testsite"
)

func TestASinkThatIsAwayHoldsTheCrawlAndLosesNothing(t *testing.T) {
	t.Parallel()
	const pages = 600
	filled, tried := make(chan struct{}), make(chan struct{}, 1)
	r := newRig(t, "http://site.test/0").inMemory(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.URL.Path != "/0" && req.URL.Path != "/robots.txt" {
			<-filled
		}
		testsite.Tree(pages)(w, req)
	}))
	var back atomic.Bool
	sink := r.cfg.Sinks[0]
	r.cfg.Sinks[0] = trawl.SinkFunc(func(ctx context.Context, items []trawl.Item) error {
		if back.Load() {
			return sink.Write(ctx, items)
		}
		select {
		case tried <- struct{}{}:
		default:
		}
		return &trawl.Error{Reason: "away", Retry: true}
	})
	job := r.start()
	<-tried
	job.FillBacklog(20)
	close(filled)

	var status engine.Status
	testsite.Eventually(t, "the crawl to wait", func() bool {
		status, _ = job.Status(t.Context())
		return len(status.Outputs) == 1 && status.Outputs[0].Holding && status.Outputs[0].Trouble == "away" && status.Counts.Active == 0
	})
	for range len(tried) + 1 { // until a try that comes after this
		<-tried
	}
	if status, _ = job.Status(t.Context()); status.Counts.Done > pages/2 || status.Counts.Queued == 0 {
		t.Errorf("the crawl went on: %+v", status.Counts)
	}
	back.Store(true)
	if _, err := job.Wait(); err != nil {
		t.Fatal(err)
	}
	r.delivered(numbers(pages)...)
}
