package carriertest

import (
	"bytes"
	"net/http"
	"os"
	"os/exec"
	"sync"
	"sync/atomic"
	"time"

	"github.com/trawl/trawl/fetch"
	"github.com/trawl/trawl/internal/testing/testsite"
	"github.com/trawl/trawl/remote"
)

// With these, a task counts as lost after 8 s.
const (
	shortPatience = time.Second
	shortTimeout  = 6 * time.Second
)

// isReply tells the messages that go to the crawl from those that go to workers.
func isReply(message []byte) bool { return !bytes.Contains(message, []byte(`"request":`)) }

func lostRepeatedLate(r *rig) {
	site := testsite.Serve(r, testsite.Tree(60))
	// Each kind of message meets each fate. The counts pass over the first pages, so
	// that the losses come together.
	var fetches, parses, replies, late atomic.Int64
	var delivering sync.WaitGroup
	r.Cleanup(delivering.Wait)
	r.intercept = func(message []byte, deliver func([]byte)) {
		count := &fetches
		if bytes.Contains(message, []byte(`"output":`)) {
			count = &replies
		} else if bytes.Contains(message, []byte(`"response":`)) {
			count = &parses
		}
		switch n := count.Add(1); {
		case n == 16:
		case n == 18:
			delivering.Go(func() {
				select {
				case <-time.After(shortTimeout + 2*shortPatience + time.Second/2):
					late.Add(1)
					deliver(message)
				case <-r.Context().Done():
				}
			})
		case n%3 == 0:
			deliver(message)
			deliver(message)
		default:
			deliver(message)
		}
	}
	r.stages()
	spider := newSpider(site.URL + "/0")
	spider.Limits.Timeout = shortTimeout
	r.start(remote.Job{Spider: spider}, shortPatience).hasTree(site, 60)
	if hits := len(site.Targets()); hits <= 60 || late.Load() == 0 {
		r.Errorf("%d requests and %d late messages: no task was sent again", hits, late.Load())
	}
}

// holding serves a tree, but keeps back the answer for one page until release is called.
func holding(r *rig, pages int) (site *testsite.Site, release func()) {
	released := make(chan struct{})
	site = testsite.Serve(r, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.URL.Path == "/3" {
			select {
			case <-released:
			case <-req.Context().Done():
			}
		}
		testsite.Tree(pages)(w, req)
	}))
	return site, func() { close(released) }
}

func workerKilled(r *rig) {
	site, release := holding(r, 40)
	r.reserve(1)
	self, err := os.Executable()
	if err != nil {
		r.Fatal(err)
	}
	process := exec.CommandContext(r.Context(), self)
	process.Env, process.Stderr = append(os.Environ(), asWorker+"="+r.places[0]), os.Stderr
	if err := process.Start(); err != nil {
		r.Fatal(err)
	}
	r.Cleanup(func() { _ = process.Wait() })
	spider := newSpider(site.URL + "/0")
	spider.Limits.Timeout = 3 * time.Minute // the broker, not the clock, is to give the task back
	c := r.start(remote.Job{Spider: spider}, 0)
	testsite.Eventually(r, "the worker to be in mid-fetch", func() bool { return site.Count("/3") > 0 })
	if err := process.Process.Kill(); err != nil {
		r.Fatal(err)
	}
	_ = process.Wait()
	release()
	r.worker(0, remote.Worker{Fetcher: r.fetcher(fetch.Config{}), Load: load})
	if c.hasTree(site, 40); site.Count("/3") < 2 {
		r.Error("the page that the worker had was not fetched again")
	}
}

func serverRestarted(r *rig) {
	site, release := holding(r, 40)
	r.stages()
	spider := newSpider(site.URL + "/0")
	spider.Limits.Timeout, spider.Limits.Retries = 30*time.Second, new(20) // a task that the broker loses is sent again after this
	c := r.start(remote.Job{Spider: spider}, 4*time.Second)
	testsite.Eventually(r, "the crawl to be under way", func() bool { return site.Count("/3") > 0 })
	r.Restart(r.T)
	release()
	c.hasTree(site, 40)
}

func badMessages(r *rig) {
	site := testsite.Serve(r, testsite.Routes{
		"/":  testsite.Page("home", "/a", "/b", "/c", "/d", "/e", "/always"),
		"/a": testsite.Page("a"), "/b": testsite.Page("b"), "/c": testsite.Page("c"), "/d": testsite.Page("d"), "/e": testsite.Page("e"),
		"/always": testsite.Page("always"),
	})
	type damage struct{ where, old, new string }
	var done sync.Map
	r.intercept = func(message []byte, deliver func([]byte)) {
		for _, d := range []damage{
			{`/a"`, `"version":1`, `"version":2`},
			{`/b"`, `"method":"GET"`, `"method":7`},
			{`"title":"c"`, `"version":1`, `"version":2`},
			{`"title":"d"`, `"items":[`, `"items":"none","other":[`},
			{`"title":"e"`, `"output":`, `"outcome":`},
		} {
			if bytes.Contains(message, []byte(d.where)) && isReply(message) == (d.where[0] == '"') {
				if _, twice := done.LoadOrStore(d, true); !twice {
					message = bytes.Replace(message, []byte(d.old), []byte(d.new), 1)
				}
			}
		}
		if !isReply(message) && bytes.Contains(message, []byte(`/always"`)) {
			message = bytes.Replace(message, []byte(`"version":1`), []byte(`"version":2`), 1)
		}
		deliver(message)
	}
	r.stages()
	c := r.start(remote.Job{Spider: newSpider(site.URL)}, 0)
	c.says("the message has version 2")
	status, err := c.Wait()
	if err != nil || status.Counts.Done != 6 || status.Counts.Failed != 1 || len(c.items) != 6 || site.Count("/always") > 0 {
		r.Errorf("the run ended with %v and %+v", err, status)
	}
	for _, page := range []string{"/c", "/d", "/e"} {
		if site.Count(page) < 2 {
			r.Errorf("the damaged reply for %s was taken", page)
		}
	}
}
