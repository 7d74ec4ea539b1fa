package engine_test

import (
	"context"
	"net/http/httptrace"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/testing/testsite"
)

func TestTheDelayHoldsAfterARequestThatLeftLate(t *testing.T) {
	const connecting = 200 * time.Millisecond
	// The answer comes before the next turn, or after it.
	for _, answering := range []time.Duration{0, 100 * time.Millisecond} {
		synctest.Test(t, func(t *testing.T) {
			site := newTimeline(testsite.Tree(6))
			r := newRig(t, "http://site.test/0").inMemory(site)
			direct := r.cfg.Fetcher
			r.cfg.Fetcher = trawl.FetcherFunc(func(ctx context.Context, req *trawl.Request) (*trawl.Response, error) {
				if strings.HasSuffix(req.URL, "/robots.txt") || strings.HasSuffix(req.URL, "/1") {
					time.Sleep(connecting)
				}
				httptrace.ContextClientTrace(ctx).WroteHeaders()
				defer time.Sleep(answering)
				return direct.Fetch(ctx, req)
			})
			r.spider.Limits.Delay = nil
			r.run(nil)
			r.equal("requests and least gap", []any{len(site.at), site.leastGap()}, []any{7, 250 * time.Millisecond})
		})
	}
}
