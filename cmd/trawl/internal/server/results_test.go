package server

import (
	"encoding/csv"
	"fmt"
	"strings"
	"testing"

	"github.com/trawl/trawl/cmd/trawl/internal/jobs"
	"github.com/trawl/trawl/cmd/trawl/internal/server/apitest"
	"github.com/trawl/trawl/internal/testing/testsite"
)

func TestPaging(t *testing.T) {
	t.Parallel()
	s := serve(t, open)
	s.finished(apitest.Job("a", tree(t, 6)))
	first := apitest.Get[jobs.ItemBatch](s.API, "/v1/jobs/a/items?limit=3")
	s.finished(apitest.Job("a", tree(t, 1), `"replace":true`))

	// The cursor keeps to its run, and the last part says that it is the last.
	second := apitest.Get[jobs.ItemBatch](s.API, "/v1/jobs/a/items?limit=3&cursor="+first.Next)
	if len(first.Items) != 3 || len(second.Items) != 3 || second.Next != "" || first.Items[2].ID == second.Items[0].ID {
		t.Errorf("%+v\n%+v", first, second)
	}
	if text := s.Do(200, "GET /v1/jobs/a/items?cursor="+second.After, "").Text; !strings.HasPrefix(text, `{"items":[],"next":""`) {
		t.Errorf("after the end: %s", text)
	}
	pages := apitest.Get[jobs.PageBatch](s.API, "/v1/jobs/a/pages?run=1&limit=4&state=done")
	if rest := apitest.Get[jobs.PageBatch](s.API, "/v1/jobs/a/pages?state=done&cursor="+pages.Next); len(pages.Pages) != 4 || len(rest.Pages) != 2 || rest.Next != "" {
		t.Errorf("%+v\n%+v", pages, rest)
	}
	s.Do(404, "GET /v1/jobs/a/items?run=3", "").Problem()
}

func TestFailuresWhyAndDownloads(t *testing.T) {
	t.Parallel()
	s := serve(t, open)
	site := testsite.Serve(t, testsite.Routes{"/": testsite.Page("=1+1", "/b"), "/b": testsite.Page("青竹, \"b\"", "/c"), "/c": testsite.Status(403)})
	if got := s.finished(apitest.Job("a", site.URL)); got.Failures["HTTP 403"] != 1 || got.Depth != 2 {
		t.Errorf("%+v", got)
	}
	if failed := apitest.Get[jobs.PageBatch](s.API, "/v1/jobs/a/pages?state=failed").Pages; len(failed) != 1 || failed[0].URL != site.URL+"/c" {
		t.Errorf("%+v", failed)
	}
	why := apitest.Get[struct{ Pages []jobs.Explanation }](s.API, "/v1/jobs/a/why?url="+site.URL+"/c").Pages
	if got := fmt.Sprint(why[0].Reason, why[0].Trail); got != "HTTP 403["+site.URL+"/ "+site.URL+"/b]" {
		t.Errorf("why: %s", got)
	}
	s.Do(404, "GET /v1/jobs/a/why?url="+site.URL+"/d", "").Problem()

	lines := s.Do(200, "GET /v1/jobs/a/items?format=jsonl", "")
	if strings.Count(lines.Text, "\n") != 2 || !strings.Contains(lines.Text, `"title":"=1+1"`) || lines.Header.Get("Content-Disposition") != "attachment; filename=a.jsonl" {
		t.Errorf("%v\n%s", lines.Header, lines.Text)
	}
	table := s.Do(200, "GET /v1/jobs/a/items?format=csv", "")
	rows, err := csv.NewReader(strings.NewReader(strings.TrimPrefix(table.Text, "\ufeff"))).ReadAll()
	if got := fmt.Sprint(rows); err != nil || len(rows) != 3 || !strings.Contains(got, " '=1+1 ") || !strings.Contains(got, ` 青竹, "b" `) {
		t.Errorf("%v: %s", err, got)
	}

	s.Create(apitest.Job("empty", site.URL, `"start":false`))
	s.Do(200, "GET /v1/jobs/empty/items?format=csv", "")
	if missing := s.Do(404, "GET /v1/jobs/b/items?format=csv", ""); missing.Problem().Status != 404 || missing.Header.Get("Content-Disposition") != "" {
		t.Errorf("%v", missing.Header)
	}
}

func TestMetricsHaveAFixedSetOfSeries(t *testing.T) {
	t.Parallel()
	s, start := serve(t, open), tree(t, 4)
	series := func(job string, want ...string) (n int) {
		s.finished(apitest.Job(job, start))
		s.Do(404, "GET /"+job, "")
		s.Do(404, "POST /trawl.v1.JobService/"+job, "")
		s.Do(404, "GET /v1/jobs/no-"+job, "")
		s.Do(405, strings.ToUpper(job)+" /v1/jobs", "")
		s.Do(200, "GET /metrics", "")
		var text string
		testsite.Eventually(t, want[0], func() bool {
			text = s.Do(200, "GET /metrics", "").Text
			return strings.Contains(text, "\n"+want[0]+"\n")
		})
		for _, line := range want {
			if !strings.Contains(text, "\n"+line+"\n") {
				t.Errorf("no %s in\n%s", line, text)
			}
		}
		if strings.Contains(strings.ToLower(text), job) {
			t.Errorf("a label holds %s:\n%s", job, text)
		}
		return strings.Count(text, "\ntrawl_")
	}
	first := series("aardvark", `trawl_runs_total{state="finished"} 1`, `trawl_api_requests_total{code="201",route="POST /v1/jobs"} 1`)
	second := series("zebra", `trawl_runs_total{state="finished"} 2`, `trawl_pages_total{outcome="done"} 8`, `trawl_items_total 8`, `trawl_jobs{state="finished"} 2`)
	if first != second {
		t.Errorf("%d series became %d", first, second)
	}
}
