//go:build unix

package main

import (
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"strings"
	"syscall"
	"testing"

	trawlv1 "github.com/trawl/trawl/cmd/trawl/internal/server/rpc/gen/trawl/v1"

	"github.com/trawl/trawl/cmd/trawl/internal/server/apitest"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/testing/testserver"
	"github.com/trawl/trawl/internal/testing/testsite"
)

// served is a process of trawl serve.
type served struct {
	*process
	apitest.API
}

var listeningAt = regexp.MustCompile(`listening.*(https?://[\d.:]+)`)

// serve starts a server on a free port, unless args name one.
func (sh *shell) serve(args ...string) served {
	sh.Helper()
	s := served{process: sh.start(append([]string{"serve", "--listen", "127.0.0.1:0"}, args...)...), API: apitest.API{T: sh.T, Token: sh.token()}}
	testsite.Eventually(sh.T, "the server", func() bool {
		log := s.stderr.String()
		if found := listeningAt.FindStringSubmatch(log); found != nil {
			s.URL = found[1]
		} else if strings.Contains(log, "trawl: ") {
			sh.Fatal(log)
		}
		return s.URL != ""
	})
	return s
}

func underWay(s engine.Status) bool { return s.Counts.Done > 0 }

func TestServedJobsOutliveAKillOverREST(t *testing.T) {
	t.Parallel()
	sh, site, other := newShell(t), apitest.HeldSite(t, 60), apitest.HeldSite(t, 60)
	args := []string{"--allow-private", "-o", "files=out/{job}.jsonl", "--log-format", "json"}
	s := sh.serve(args...)
	if got := s.Create(apitest.Job("a", site.Start, `"start":false`)); got.State != "created" || len(site.Hits()) > 0 {
		t.Fatalf("%+v", got)
	}
	s.Move("a", "start")
	s.Create(apitest.Job("going", other.Start, `"outputs":["files"]`))
	s.Until("a", "a page", underWay)
	s.Until("going", "a page", underWay)
	s.Move("a", "pause")
	s.kill()
	if paused, going := sh.status("a").State, sh.status("going").State; paused != "paused" || going != "interrupted" {
		t.Errorf("with no server they are %s and %s", paused, going)
	}

	site.Release()
	other.Release()
	asked := len(site.Hits())
	s = sh.serve(args...)
	s.Await("going", "finished")
	if got := titles(t, sh.read("out/going.jsonl")); len(got) != 60 {
		t.Errorf("the file has %d items", len(got))
	}
	if state := s.Status("a").State; state != "paused" || len(site.Hits()) != asked {
		t.Fatalf("the paused job is %s, after %d more requests", state, len(site.Hits())-asked)
	}
	s.Move("a", "resume")
	s.Await("a", "finished")
	site.HasEachOnce(t, apitest.URLs(s.Items("a", 25)))
	sh.run(0, "status", "a", "--json").prints(s.Do(200, "GET /v1/jobs/a", "").Text)

	s.signal(syscall.SIGTERM).exits(0).says(`"msg":"finished","job":"a","run":1,"done":60`)
	decodeLines[map[string]json.RawMessage](t, s.stderr.String())
}

func TestServedJobsOutliveAKillOverGRPC(t *testing.T) {
	t.Parallel()
	sh, site, ctx, job := newShell(t), apitest.HeldSite(t, 60), t.Context(), &trawlv1.JobName{Name: "a"}
	is := func(state string) func(*trawlv1.Job, error) {
		return func(got *trawlv1.Job, err error) {
			t.Helper()
			if err != nil || got.State != state {
				t.Fatalf("%v, %v; want %s", got, err, state)
			}
		}
	}
	s := sh.serve("--allow-private")
	rpc := s.RPC()
	// watch reads events until one has a page done, or to their end.
	watch := func(toTheEnd bool) (last *trawlv1.Job, _ error) {
		events, err := rpc.WatchJob(ctx, job)
		if err != nil {
			return nil, err
		}
		defer events.Close()
		for toTheEnd || last.GetCounts().GetDone() == 0 {
			next, err := events.Receive()
			if errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				return nil, err
			}
			last = next
		}
		return last, nil
	}
	is("created")(rpc.CreateJob(ctx, &trawlv1.Submission{Name: "a", Urls: []string{site.Start}, Limits: &trawlv1.Limits{Delay: new("0s")}, Start: new(false)}))
	is("running")(rpc.StartJob(ctx, job))
	is("running")(watch(false))
	is("paused")(rpc.PauseJob(ctx, job))
	s.kill()

	site.Release()
	rpc = sh.serve("--allow-private").RPC()
	is("paused")(rpc.GetJob(ctx, job))
	if _, err := rpc.ResumeJob(ctx, job); err != nil {
		t.Fatal(err)
	}
	is("finished")(watch(true))
	var urls []string
	for request := (&trawlv1.ListItemsRequest{Name: "a", Limit: 25}); len(urls) == 0 || request.Cursor != ""; {
		batch, err := rpc.ListItems(ctx, request)
		if err != nil || len(batch.Items) == 0 {
			t.Fatal(batch, err)
		}
		for _, item := range batch.Items {
			urls = append(urls, item.Url)
		}
		request.Cursor = batch.Next
	}
	site.HasEachOnce(t, urls)
}

func TestJobCommandsOnAServer(t *testing.T) {
	t.Parallel()
	home, sh, site := newShell(t), newShell(t), apitest.HeldSite(t, 12)
	home.env = []string{"TRAWL_TOKEN=sesame"}
	s := home.serve("--allow-private")
	s.Create(apitest.Job("a", site.Start))
	sh.run(1, "jobs", "--server", s.URL).says("TRAWL_TOKEN")

	sh.env = append(home.env, "TRAWL_SERVER="+strings.TrimPrefix(s.URL, "http://"))
	sh.run(0, "pause", "a").prints("a is paused")
	sh.run(1, "delete", "a").says("stop it before")
	site.Release()
	sh.run(0, "resume", "a")
	s.Await("a", "finished")
	for _, args := range [][]string{{"jobs"}, {"status", "a"}, {"items", "a"}, {"pages", "a", "--state", "done"}, {"why", "a", site.URL + "/7"}} {
		local := home.start(args...)
		if there, here := sh.run(0, args...).stdout.String(), local.exits(0).stdout.String(); there != here || there == "" {
			t.Errorf("trawl %q on the server:\n%s\non its store:\n%s", args, there, here)
		}
	}
	sh.run(0, "items", "a", "-o", "items.csv").says("12 items")
	sh.run(2, "retry", "a", "--user-agent", "x").says("--user-agent cannot be sent")
	sh.run(0, "retry", "a", "--timeout", "2m")
	if s.Await("a", "finished"); !strings.Contains(s.Do(200, "GET /v1/jobs/a/details", "").Text, `"timeout":"2m0s"`) {
		t.Error("the limit did not reach the server")
	}
	sh.run(0, "delete", "a")
	sh.run(2, "stop", "a").says("no such job", "trawl jobs --server")
	if sh.exists(".trawl") {
		t.Error("the client made a store")
	}
}

func TestServeRefusesABadStart(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	sh.write("bad.yaml", "nmae: a\n")
	sh.write("secret.yaml", "start: [http://localhost/]\nheaders: {A: \"${env:SECRET}\"}\nparsers: {p: {follow: [{css: a}]}}\n")
	sh.env = []string{"SECRET=x", "TRAWL_LISTEN=127.0.0.1:0"}
	sh.run(2, "serve", "bad.yaml", "secret.yaml").says("bad.yaml:1:1:", "--allow-env")
	sh.run(2, "serve", "-o", "out.jsonl").says("give it a name")
	sh.run(2, "serve", "-o", "files=out.txt").says("files", "out.txt")
}

func TestTwoServersOnOneRedis(t *testing.T) {
	t.Parallel()
	store := testserver.Redis(t).URL()
	sh, site, other := newShell(t), apitest.HeldSite(t, 60), apitest.HeldSite(t, 20)
	args := []string{"--store", store, "--allow-private", "--lease", "5s"}
	first, second := sh.serve(args...), sh.serve(args...)
	first.Create(apitest.Job("a", site.Start))
	first.Create(apitest.Job("paused", other.Start))
	second.Do(409, "POST /v1/jobs", apitest.Job("a", site.Start))
	second.Until("a", "a page, and its node", func(s engine.Status) bool { return underWay(s) && len(s.Nodes) == 1 })
	second.Move("paused", "pause")
	second.Do(200, "PATCH /v1/jobs/a/limits", `{"per_host":3}`)
	testsite.Eventually(t, "the new limit", func() bool { return strings.Contains(first.stderr.String(), "the limits have changed") })

	first.kill()
	site.Release()
	other.Release()
	if got := second.Await("a", "finished"); got.Run != 1 {
		t.Errorf("%+v", got)
	}
	site.HasEachOnce(t, apitest.URLs(second.Items("a", 25)))
	if state := second.Status("paused").State; state != "paused" {
		t.Fatalf("the paused job is %s", state)
	}
	second.Move("paused", "resume")
	second.Await("paused", "finished")
	other.HasEachOnce(t, apitest.URLs(second.Items("paused", 25)))
}

func TestWorkersKeepSubmittedJobsOffPrivateAddresses(t *testing.T) {
	t.Parallel()
	t.Run("a remote fetcher", func(t *testing.T) {
		t.Parallel()
		sh, site, worker := newShell(t), testsite.Serve(t, testsite.Tree(1)), testserver.FreeAddr(t)
		sh.start("worker", "--listen", worker)
		s := sh.serve("--workers", "http://"+worker)
		s.Create(apitest.Job("a", site.URL+"/0"))
		if got := s.Await("a", "failed"); !strings.Contains(got.Reason, "private address") || len(site.Hits()) > 0 {
			t.Errorf("%+v, after %d requests", got, len(site.Hits()))
		}
	})
	t.Run("a node", func(t *testing.T) {
		t.Parallel()
		store := testserver.Redis(t).URL()
		sh, site := newShell(t), testsite.Serve(t, testsite.Tree(1))
		// The server's own fetcher is never there, so the page is left to the node.
		s := sh.serve("--store", store, "--lease", "5s", "--workers", "http://"+testserver.FreeAddr(t))
		s.Create(apitest.Job("a", site.URL+"/0", `"ignore_robots":true`))
		s.signal(syscall.SIGTERM).exits(0)
		sh.start("worker", "--store", store)
		var got engine.Status
		testsite.Eventually(t, "the page's outcome", func() bool {
			got = sh.status("a", "--store", store)
			return got.Counts.Done+got.Counts.Failed > 0
		})
		if got.Failures["private address"] != 1 || len(site.Hits()) > 0 {
			t.Errorf("%+v, after %d requests", got, len(site.Hits()))
		}
	})
}
