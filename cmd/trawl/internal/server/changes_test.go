package server

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/trawl/trawl/cmd/trawl/internal/jobs"
	"github.com/trawl/trawl/cmd/trawl/internal/server/apitest"
	trawlv1 "github.com/trawl/trawl/cmd/trawl/internal/server/rpc/gen/trawl/v1"
	"github.com/trawl/trawl/internal/testing/testsite"
)

// Every third of 2,500 rows changes, so the changes come from several of the store's batches.
func TestChangesArePagedWithTheirOldValues(t *testing.T) {
	t.Parallel()
	const rows = 2500
	var night atomic.Int64
	site := testsite.Serve(t, testsite.Routes{"/": func(w http.ResponseWriter, r *http.Request) {
		var html strings.Builder
		tonight := int(night.Load())
		for n := tonight; n < rows+tonight; n++ {
			fmt.Fprintf(&html, "<p><b>%d</b><i>%d</i></p>", n, map[bool]int{true: tonight}[n%3 == 1])
		}
		page(html.String())(w, r)
	}})
	s := serve(t, open)
	spider := "name: a\nstart: [" + site.URL + "]\nlimits: {delay: 0s}\nparsers: {p: {items: [{type: row, each: p, key: [n], fields: {n: b, v: i}}]}}"
	if first := s.finished(spiderJob(spider)); first.Changes != nil {
		t.Errorf("the first run has %+v", first.Changes)
	}
	night.Add(1)
	s.Move("a", "start")
	if c := s.awaitRun("a", 2).Changes; c == nil || c.Since != 1 || c.Added != 1 || c.Changed != 833 || c.Removed != 1 {
		t.Fatalf("the counts are %+v", c)
	}

	seen := map[string]bool{}
	for cursor := ""; ; {
		batch := apitest.Get[jobs.ChangeBatch](s.API, "/v1/jobs/a/changes?kind=changed&limit=119&cursor="+url.QueryEscape(cursor))
		if len(batch.Changes) != 119 { // 833 is 7 times that
			t.Fatalf("%d changes after %q", len(batch.Changes), cursor)
		}
		for _, c := range batch.Changes {
			if seen[c.ID] || string(c.Before) != strings.Replace(string(c.Data), `"v":"1"`, `"v":"0"`, 1) || fmt.Sprint(c.ChangedFields) != "[v]" {
				t.Fatalf("%s became %s; seen before: %v", c.Before, c.Data, seen[c.ID])
			}
			seen[c.ID] = true
		}
		if cursor = batch.Next; cursor == "" {
			break
		}
	}
	if len(seen) != 833 {
		t.Errorf("%d changes were listed", len(seen))
	}
	removed, err := s.RPC().ListChanges(t.Context(), &trawlv1.ListChangesRequest{Name: "a", Kind: "removed"})
	if err != nil || len(removed.Changes) != 1 || removed.Changes[0].Item.Data != `{"n":"0","v":"0"}` {
		t.Errorf("%v: %v", err, removed)
	}
	s.Do(400, "GET /v1/jobs/a/changes?kind=new", "").Problem()
	s.Do(400, "GET /v1/jobs/a/changes?cursor=2.x", "").Problem()
}

func TestTheTrendOutlastsItsRuns(t *testing.T) {
	t.Parallel()
	cfg := open
	cfg.Supervisor.Options.KeepRuns = 1
	s := serve(t, cfg)
	s.finished(spiderJob(titleSpider("a", tree(t, 3), "")))
	for run := 2; run <= 3; run++ {
		s.Move("a", "start")
		s.awaitRun("a", run)
	}
	testsite.Eventually(t, "old runs to be removed", func() bool { return !strings.Contains(s.Do(200, "GET /v1/jobs/a/runs", "").Text, `"run":2`) })
	trend, err := s.RPC().GetTrend(t.Context(), &trawlv1.JobName{Name: "a"})
	must(t, err)
	var got []string
	for _, point := range trend.Runs {
		got = append(got, fmt.Sprint(point.Run, point.Items, len(point.Fields), point.Changes.GetSinceRun()))
	}
	if want := "1 3 2 0; 2 3 2 1; 3 3 2 2"; strings.Join(got, "; ") != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if p := s.Do(404, "GET /v1/jobs/a/changes", "").Problem(); !strings.Contains(p.Detail, "--keep-runs") {
		t.Errorf("%+v", p)
	}
}
