package server

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/trawl/trawl/cmd/trawl/internal/server/apitest"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/testing/testserver"
	"github.com/trawl/trawl/internal/testing/testsite"
)

func onEachStore(t *testing.T, test func(*testing.T, running)) {
	t.Run("sqlite", func(t *testing.T) {
		t.Parallel()
		test(t, serve(t, open))
	})
	t.Run("redis", func(t *testing.T) {
		t.Parallel()
		test(t, serveOn(t, testserver.Redis(t).URL(), open))
	})
}

func TestAuthoringCallsKeepAJobsLimitOnAHost(t *testing.T) {
	t.Parallel()
	onEachStore(t, func(t *testing.T, s running) {
		// The job is never without a request, so any other one would be a second.
		pages := testsite.Tree(1_000_000)
		site := testsite.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			time.Sleep(20 * time.Millisecond) // a slow site
			pages(w, r)
		}))
		spider := titleSpider("a", site.URL+"/0", "")
		s.Create(spiderJob(strings.Replace(spider, "delay: 0s", "delay: 0s, per_host: 1", 1)))
		s.Until("a", "some pages", func(job engine.Status) bool { return job.Counts.Done > 1 })

		address := fmt.Sprintf(`{"url":"%s/999999"}`, site.URL)
		s.Do(200, "POST /v1/try", spiderJob(spider))
		s.Do(200, "POST /v1/read", address)
		s.Do(200, "POST /v1/preview", address)
		for _, hit := range site.Hits() {
			if hit.InFlight > 1 {
				t.Errorf("%s was one of %d requests in flight", hit.Target, hit.InFlight)
			}
		}
		if jobs := s.jobs(); len(jobs) != 1 {
			t.Errorf("the jobs are %+v", jobs)
		}
	})
}

func TestJobsObeyARetryAfterThatAnAuthoringCallGot(t *testing.T) {
	t.Parallel()
	onEachStore(t, func(t *testing.T, s running) {
		site := testsite.Serve(t, testsite.Routes{"/busy": testsite.Status(429, "Retry-After", "600"), "/": page("Tea")})
		s.Do(422, "POST /v1/read", fmt.Sprintf(`{"url":"%s/busy"}`, site.URL))
		s.Create(apitest.Job("a", site.URL))
		s.Until("a", "a wait", func(job engine.Status) bool { return len(job.Waits) == 1 && job.Waits[0].Why == "Retry-After" })
		if site.Count("/") > 0 {
			t.Errorf("requests: %v", site.Targets())
		}
	})
}
