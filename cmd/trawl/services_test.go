package main

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/testing/testserver"
	"github.com/trawl/trawl/internal/testing/testsite"
)

func TestServiceThatCannotBeUsedIsReportedBeforeTheCrawl(t *testing.T) {
	t.Parallel()
	site, sh := testsite.Serve(t, testsite.Tree(3)), newShell(t)
	server := "://ann:s3cr3t@" + testserver.FreeAddr(t)
	for destination, exit := range map[string]int{
		"mongodb" + server: 2, "mongodb" + server + "/db?serverSelectionTimeoutMS=100": 1,
		"elastic+http" + server + "/Index": 2, "elastic+http" + server + "/index": 1,
		"kafka" + server: 2, "kafka" + server + "/topic": 1,
		"amqp" + server: 2, "amqps" + server + "?queue=q": 1,
		"https" + server: 2, "webhook+http" + server + "/s3cr3t": 1,
	} {
		p := sh.run(exit, "crawl", site.URL, "-o", destination).says("output")
		if strings.Contains(p.stderr.String(), "s3cr3t") {
			t.Errorf("a secret shows in %s", &p.stderr)
		}
	}
	if hits := site.Targets(); len(hits) > 0 {
		t.Errorf("%q were fetched", hits)
	}
}

func TestWebhookThatIsAwayAndThenRefusesAnItem(t *testing.T) {
	t.Parallel()
	site, sh := testsite.Serve(t, testsite.Tree(20)), newShell(t)
	var taken sync.Map
	var count atomic.Int32
	var back atomic.Bool
	hook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var batch struct{ Items []trawl.Item }
		if err := json.NewDecoder(r.Body).Decode(&batch); err != nil || len(batch.Items) > 0 && !back.Swap(true) {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		for _, item := range batch.Items {
			if item.URL == site.URL+"/0" {
				http.Error(w, "no home pages at "+r.URL.Path, http.StatusUnprocessableEntity)
				return
			}
		}
		for _, item := range batch.Items {
			if _, twice := taken.LoadOrStore(item.ID, true); twice {
				t.Errorf("%s came twice", item.URL)
			}
			count.Add(1)
		}
	}))
	defer hook.Close()
	p := sh.run(3, "crawl", site.URL+"/0", "--job", "j", "--delay", "0", "-o", "webhook+"+hook.URL+"/s3cr3t#secret=s3cr3t").says("no home pages")
	if count.Load() != 19 {
		t.Errorf("%d items arrived, want 19", count.Load())
	}
	status := sh.run(0, "status", "j", "--json")
	if shown := p.stderr.String() + status.stdout.String() + sh.read(".trawl/trawl.db"); strings.Contains(shown, "s3cr3t") {
		t.Errorf("a secret is in the store, or shows in %s%s", &p.stderr, &status.stdout)
	}
}

// runNotice is a request that tells of a run's end.
type runNotice struct {
	Type string
	Data struct {
		Job, State, Reason string
		Run                int
		Counts             map[string]int
	}
	path      string
	fileThere bool
}

func TestWebhookIsToldHowEachRunEnded(t *testing.T) {
	t.Parallel()
	site, sh := testsite.Serve(t, testsite.Tree(5)), newShell(t)
	notices := make(chan runNotice, 100)
	hook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		n := runNotice{path: r.URL.Path, fileThere: sh.exists("out.jsonl")}
		switch _ = json.Unmarshal(body, &n); {
		case r.URL.Path == "/picky" && strings.Contains(string(body), `"id"`):
			w.WriteHeader(http.StatusForbidden)
		case r.URL.Path != "/picky" && r.URL.Path != "/":
			notices <- n
		}
	}))
	defer hook.Close()
	base := "webhook+" + hook.URL
	crawl := func(exit int, start string, more ...string) (told []runNotice) {
		p := sh.run(exit, append([]string{
			"crawl", site.URL + start, "--job", "j", "--delay", "0",
			"-o", base + "/both#events=success,failure", "-o", base + "/alarm#events=failure", "-o", "out.jsonl",
		}, more...)...)
		if said := p.stderr.String() + sh.run(0, "status", "j").stdout.String(); strings.Contains(said, "(notices)") {
			t.Errorf("an endpoint that gets no items is listed with the outputs:\n%s", said)
		}
		for len(notices) > 0 {
			told = append(told, <-notices)
		}
		return told
	}

	told := crawl(0, "/0")
	if len(told) != 1 {
		t.Fatalf("a good run was told as %+v", told)
	}
	if n := told[0]; n.path != "/both" || n.Type != "run.succeeded" || !n.fileThere || n.Data.Job != "j" || n.Data.Run != 1 ||
		n.Data.State != "finished" || n.Data.Counts["done"] != 5 || n.Data.Counts["items"] != 5 {
		t.Errorf("a good run was told as %+v", n)
	}
	failed := func(told []runNotice, run int, state, reason string) {
		t.Helper()
		if len(told) != 2 {
			t.Errorf("a %s run was told as %+v", state, told)
		}
		for _, n := range told {
			if n.Type != "run.failed" || n.Data.Run != run || n.Data.State != state || !strings.Contains(n.Data.Reason, reason) {
				t.Errorf("a %s run was told as %+v", state, n)
			}
		}
	}
	failed(crawl(1, "/no-such-page"), 2, "failed", "no start URL gave a page")
	failed(crawl(1, "/0", "-o", base+"/picky"), 3, "halted", "HTTP 403")

	// An export is no run's end.
	sh.run(1, "items", "j", "-o", base+"/both#events=success").says("nothing was sent")
	if len(notices) > 0 {
		t.Errorf("an export was told as %+v", <-notices)
	}
}
