package server

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/trawl/trawl/cmd/trawl/internal/jobs"
	"github.com/trawl/trawl/cmd/trawl/internal/jobspec"
	"github.com/trawl/trawl/cmd/trawl/internal/runner"
	"github.com/trawl/trawl/cmd/trawl/internal/server/apitest"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/testing/testsite"
)

// waitingJob runs for an hour without a request in flight.
func waitingJob(name, start string, more ...string) string {
	return strings.Replace(apitest.Job(name, start, more...), `"0s"`, `"1h"`, 1)
}

// slowPages at a second each outlast a test's patience.
const slowPages = 150

func slowJob(name, start string, more ...string) string {
	return strings.Replace(apitest.Job(name, start, more...), `"0s"`, `"1s"`, 1)
}

func TestEveryMoveFromEveryState(t *testing.T) {
	t.Parallel()
	const refused = "409"
	actions := []string{"start", "pause", "resume", "stop", "retry", "delete"}
	// With "again" it runs, and comes to the same end.
	for state, after := range map[string][]string{
		"created":  {"running", refused, refused, "stopped", refused, "gone"},
		"running":  {"running", "paused", "running", "stopped", refused, refused},
		"paused":   {refused, "paused", "running", "stopped", refused, refused},
		"stopped":  {"running", refused, refused, "stopped", "running", "gone"},
		"finished": {"again", refused, refused, refused, "again", "gone"},
		"failed":   {"again", refused, refused, refused, "again", "gone"},
	} {
		t.Run(state, func(t *testing.T) {
			t.Parallel()
			s, start := serve(t, open), tree(t, 3)
			for i, job := range actions {
				switch state {
				case "created":
					s.Create(waitingJob(job, start, `"start":false`))
				case "finished":
					s.Create(apitest.Job(job, start))
				case "failed":
					s.Create(apitest.Job(job, start+"/nowhere"))
				default:
					s.Create(waitingJob(job, start))
					s.Move(job, map[string]string{"running": "resume", "paused": "pause", "stopped": "stop"}[state])
				}
				s.Await(job, state)
				if offered := slices.Contains(s.details(job).Actions, jobs.Action(job)); offered != (after[i] != refused && after[i] != state) {
					t.Errorf("%s is offered: %v", job, offered)
				}
				request := "POST /v1/jobs/" + job + "/" + job
				if job == "delete" {
					request = "DELETE /v1/jobs/" + job
				}
				switch want := after[i]; want {
				case refused:
					if p := s.Do(409, request, "").Problem(); p.State != state || s.Status(job).State != state {
						t.Errorf("%s: %+v", job, p)
					}
				case "gone":
					s.Do(204, request, "")
					s.Do(404, "GET /v1/jobs/"+job, "").Problem()
				case "again":
					s.Do(200, request, "")
					if run := s.Await(job, state).Run; run != map[string]int{"start": 2, "retry": 1}[job] {
						t.Errorf("after %s it is run %d", job, run)
					}
				default:
					if got := s.Move(job, job); got != want {
						t.Errorf("after %s it is %s, want %s", job, got, want)
					}
				}
			}
		})
	}
}

func TestAPausedJobMakesNoRequest(t *testing.T) {
	t.Parallel()
	s, site := serve(t, open), apitest.HeldSite(t, 40)
	s.Create(apitest.Job("a", site.Start))
	s.Until("a", "a page", func(s engine.Status) bool { return s.Counts.Done > 0 })
	s.Move("a", "pause")
	before := len(site.Targets())
	site.Release()
	s.finished(apitest.Job("clock", tree(t, 100)))
	// The two that the host had in flight may yet arrive.
	if asked := len(site.Targets()) - before; asked > 2 {
		t.Errorf("%d more pages were asked for", asked)
	}
	s.Move("a", "resume")
	s.Await("a", "finished")
	site.HasEachOnce(t, apitest.URLs(s.Items("a", 7)))
}

func TestANameIsTakenOnce(t *testing.T) {
	t.Parallel()
	s, start := serve(t, open), tree(t, 3)
	var created atomic.Int32
	var racing sync.WaitGroup
	for range 8 {
		racing.Go(func() {
			resp, err := http.Post(s.URL+"/v1/jobs", "application/json", strings.NewReader(apitest.Job("a", start)))
			if err != nil || resp.Body.Close() != nil || resp.StatusCode != 201 && resp.StatusCode != 409 {
				t.Errorf("%v, %v", resp, err)
			} else if resp.StatusCode == 201 {
				created.Add(1)
			}
		})
	}
	if racing.Wait(); created.Load() != 1 || s.Await("a", "finished").Run != 1 {
		t.Fatalf("created %d times", created.Load())
	}
	s.Do(409, "POST /v1/jobs", apitest.Job("a", start)).Problem()
	if got := s.finished(apitest.Job("a", tree(t, 5), `"replace":true`)); got.Run != 2 || got.Counts.Items != 5 {
		t.Errorf("%+v", got)
	}
	if runs := apitest.Get[struct{ Runs []engine.Status }](s.API, "/v1/jobs/a/runs").Runs; len(runs) != 2 || runs[1].Counts.Items != 3 {
		t.Errorf("%+v", runs)
	}
}

func TestLimitsChangeWithoutABreak(t *testing.T) {
	t.Parallel()
	s, site := serve(t, open), apitest.HeldSite(t, slowPages)
	site.Release()
	s.Create(slowJob("a", site.Start))
	s.Until("a", "the delay", func(s engine.Status) bool { return len(s.Waits) > 0 && s.Waits[0].Why == "delay" })
	events := s.Open("GET /v1/jobs/a/events", "")
	defer events.Body.Close()
	for n := range 3 {
		if got := apitest.As[engine.Status](s.Do(200, "PATCH /v1/jobs/a/limits", fmt.Sprintf(`{"retries":%d}`, n))); got.State != "running" {
			t.Fatalf("%+v", got)
		}
	}
	s.Move("a", "pause")
	if p := s.Do(400, "PATCH /v1/jobs/a/limits", `{"concurrency":500}`).Problem(); p.Field != "limits.concurrency" || !strings.Contains(p.Detail, "at most 64") {
		t.Errorf("%+v", p)
	}
	if got := apitest.As[engine.Status](s.Do(200, "PATCH /v1/jobs/a/limits", `{"delay":0,"retries":null,"concurrency":64}`)); got.State != "paused" {
		t.Fatalf("%+v", got)
	}
	if got := fmt.Sprintf("%s", s.details("a").Limits); got != `map[concurrency:64 delay:"0s"]` {
		t.Errorf("the limits are %s", got)
	}
	s.Move("a", "resume")
	s.Await("a", "finished")
	stream, err := io.ReadAll(events.Body)
	if text := string(stream); err != nil || strings.Contains(text, "interrupted") || !strings.Contains(text, `"state":"finished","run":1`) {
		t.Errorf("%v: %s", err, text)
	}
	site.HasEachOnce(t, apitest.URLs(s.Items("a", 100)))
}

func TestAStatusReadDuringAChangeOfLimitsIsRunning(t *testing.T) {
	t.Parallel()
	s := serve(t, open)
	s.Create(waitingJob("a", tree(t, 3)))
	changed := make(chan struct{})
	go func() {
		defer close(changed)
		for n := range 20 {
			s.Do(200, "PATCH /v1/jobs/a/limits", fmt.Sprintf(`{"retries":%d}`, n))
		}
	}()
	for going := true; going; {
		if state := s.Status("a").State; state != "running" {
			t.Errorf("it was seen as %s", state)
		}
		select {
		case <-changed:
			going = false
		default:
		}
	}
}

func TestRetryWithAMendedSpider(t *testing.T) {
	t.Parallel()
	s := serve(t, open)
	site := testsite.Serve(t, testsite.Routes{"/": page("<h1>one</h1><a href=/b></a>"), "/b": page("<h2>two</h2>")})
	spider := strings.Replace(titleSpider("a", site.URL, ""), "heading: h1", "heading: {css: h1, required: true}", 1)
	if got := s.finished(spiderJob(spider)); got.Counts.Failed != 1 {
		t.Fatalf("%+v", got)
	}
	if p := s.Do(400, "POST /v1/jobs/a/retry", spiderJob("parsers: 3")).Problem(); p.Field != "spider" || s.Status("a").State != "finished" {
		t.Errorf("%+v", p)
	}
	renamed := spiderJob(strings.Replace(spider, "  page:", "  other:", 1))
	if p := s.Do(400, "POST /v1/jobs/a/retry", renamed).Problem(); p.Field != "spider" || !strings.Contains(p.Detail, `no parser "page"`) || s.Status("a").State != "finished" {
		t.Errorf("%+v", p)
	}
	s.Do(200, "POST /v1/jobs/a/retry", spiderJob(strings.Replace(spider, "css: h1", `css: "h1, h2"`, 1)))
	if got := s.Await("a", "finished"); got.Counts.Failed != 0 || got.Counts.Items != 2 || site.Count("/") != 1 {
		t.Errorf("%+v", got)
	}
	if got := fmt.Sprint(s.details("a").Fields); !strings.Contains(got, "{page.heading 2 ") || !strings.Contains(got, "{page.title 0 ") {
		t.Errorf("the fill rates are %s", got)
	}
}

func TestAJobThatNeverStartedHasNothingToRetry(t *testing.T) {
	t.Parallel()
	s := serve(t, open)
	s.Create(apitest.Job("a", tree(t, 1), `"start":false`))
	s.Move("a", "stop")
	if p := s.Do(409, "POST /v1/jobs/a/retry", "").Problem(); p.State != "stopped" || slices.Contains(s.details("a").Actions, jobs.Retry) {
		t.Errorf("%+v, or retry is offered", p)
	}
}

func TestShutdownEndsStreamsAndTheNextServerGoesOn(t *testing.T) {
	t.Parallel()
	s, site := serve(t, open), apitest.HeldSite(t, 30)
	s.Create(apitest.Job("a", site.Start))
	s.Create(apitest.Job("later", site.Start, `"start":false`))
	events := s.Open("GET /v1/jobs/a/events", "")
	defer events.Body.Close()
	lines := bufio.NewReader(events.Body)
	if first, _ := lines.ReadString('\n'); first != "event: status\n" || events.Header.Get("Content-Type") != "text/event-stream" {
		t.Fatalf("%q %v", first, events.Header)
	}
	s.stop()
	if rest, err := io.ReadAll(lines); err != nil || !strings.Contains(string(rest), "event: problem\n") || !strings.Contains(string(rest), "shutting down") {
		t.Errorf("%v: %s", err, rest)
	}

	site.Release()
	s = serveOn(t, s.store, open)
	s.Await("a", "finished")
	site.HasEachOnce(t, apitest.URLs(s.Items("a", 100)))
	if state := s.Status("later").State; state != "created" {
		t.Errorf("the job that was not started is %s", state)
	}
	testsite.Eventually(t, "the log of both servers", func() bool {
		log := s.Do(200, "GET /v1/jobs/a/log?run=1", "").Text
		return strings.Contains(log, `"started"`) && strings.Contains(log, "shutting down") && strings.Contains(log, "finished  done=30")
	})
	if progress := s.details("a").Progress; progress[0].Pages != 0 || progress[len(progress)-1].Pages != 30 {
		t.Errorf("%+v", progress)
	}
}

func TestAJobThatCannotGoOnSaysWhy(t *testing.T) {
	t.Parallel()
	cfg, dir := open, t.TempDir()
	cfg.Supervisor.Outputs = map[string]string{"files": filepath.Join(dir, "out", "{job}.jsonl")}
	s, start := serve(t, cfg), tree(t, slowPages)
	s.Create(slowJob("a", start, `"outputs":["files"]`))
	s.stop()
	must(t, os.RemoveAll(filepath.Join(dir, "out")))
	must(t, os.WriteFile(filepath.Join(dir, "out"), nil, 0o600))

	s = serveOn(t, s.store, cfg)
	// It is interrupted from the start, and has a reason once the server has tried it.
	tried := func(s engine.Status) bool { return s.State == "interrupted" && s.Reason != "" }
	if got := s.Until("a", "a reason", tried); !strings.Contains(got.Reason, "a.jsonl") {
		t.Errorf("%+v", got)
	}
	s.Do(500, "POST /v1/jobs", apitest.Job("b", start, `"outputs":["files"]`)).Problem()
	if jobs := s.jobs(); len(jobs) != 1 {
		t.Errorf("a job that did not start was left: %+v", jobs)
	}
	must(t, os.Remove(filepath.Join(dir, "out")))
	s.Do(200, "PATCH /v1/jobs/a/limits", `{"delay":"0s"}`)
	s.Await("a", "finished")
	if lines, err := os.ReadFile(filepath.Join(dir, "out", "a.jsonl")); strings.Count(string(lines), "\n") != slowPages {
		t.Errorf("%v: %s", err, lines)
	}
}

func TestACommandsJobCanBeSteeredButNotRun(t *testing.T) {
	t.Parallel()
	s, site := serve(t, open), apitest.HeldSite(t, 2)
	crawl, err := runner.New(s.svc).Start(t.Context(), jobspec.Spec{Name: "own", Starts: jobspec.Starts{URLs: []string{site.Start}}}, jobspec.Options{})
	must(t, err)
	s.Move("own", "pause")
	site.Release()
	s.Move("own", "resume")
	_, err = crawl.Wait()
	must(t, err)
	for request, body := range map[string]string{
		"POST /v1/jobs/own/start": "", "POST /v1/jobs/own/retry": "", "PATCH /v1/jobs/own/limits": "{}", "PUT /v1/schedules/own": `{"cron":"@daily"}`,
	} {
		if p := s.Do(409, request, body).Problem(); !strings.Contains(p.Detail, "started by a command") {
			t.Errorf("%s: %+v", request, p)
		}
	}
}

func TestTheNextServerGoesOnWithAMendedRetry(t *testing.T) {
	t.Parallel()
	s, released := serve(t, open), make(chan struct{})
	var asked atomic.Int32
	site := testsite.Serve(t, testsite.Routes{"/": page("<h1>one</h1><a href=/b></a>"), "/b": func(w http.ResponseWriter, r *http.Request) {
		if asked.Add(1) > 1 {
			select {
			case <-released:
			case <-r.Context().Done():
			}
		}
		page("<h2>two</h2>")(w, r)
	}})
	spider := strings.Replace(titleSpider("a", site.URL, ""), "heading: h1", "heading: {css: h1, required: true}", 1)
	s.finished(spiderJob(spider))
	s.Do(200, "POST /v1/jobs/a/retry", spiderJob(strings.Replace(spider, "css: h1", "css: h2", 1)))
	s.stop()
	close(released)
	if got := serveOn(t, s.store, open).Await("a", "finished"); got.Run != 1 || got.Counts != (engine.Counts{Done: 2, Items: 2}) {
		t.Errorf("%+v", got)
	}
}

func TestAnOutputThatAnotherJobWritesIsAConflict(t *testing.T) {
	t.Parallel()
	cfg := open
	cfg.Supervisor.Outputs = map[string]string{"one": filepath.Join(t.TempDir(), "all.jsonl")}
	s := serve(t, cfg)
	s.Create(waitingJob("a", tree(t, 3), `"outputs":["one"]`))
	if p := s.Do(409, "POST /v1/jobs", apitest.Job("b", tree(t, 1), `"outputs":["one"]`)).Problem(); !strings.Contains(p.Detail, "another crawl") || len(s.jobs()) != 1 {
		t.Errorf("%+v, leaving %+v", p, s.jobs())
	}
}
