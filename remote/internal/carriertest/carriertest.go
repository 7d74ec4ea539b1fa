// Package carriertest holds every carrier to the same promises, with whole crawls
// through its real server.
package carriertest

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/fetch"
	"github.com/trawl/trawl/internal/lib/backoff"
	"github.com/trawl/trawl/internal/testing/testsite"
	"github.com/trawl/trawl/remote"
)

// Carrier is how the suite reaches a carrier.
type Carrier struct {
	// Places returns an address for each of n workers that no other test uses.
	Places func(t *testing.T, n int) []string
	Dial   func(t *testing.T, places []string, cfg remote.Config, intercept Interceptor) (*remote.Client, error)
	Serve  func(ctx context.Context, place string, w remote.Worker, intercept Interceptor) error
	// Restart crashes the server that the carrier needs, if any, and starts it again.
	Restart func(t *testing.T)
	// More are the carrier's own tests, which run beside the suite's.
	More map[string]func(*testing.T)
}

// A Interceptor stands in the way of every task and reply. It may deliver a message
// changed, later, twice or never. A nil one delivers it.
type Interceptor func(message []byte, deliver func([]byte))

// asWorker holds the place at which the test binary is to be a worker.
const asWorker = "TEST_AS_WORKER"

// Main is for TestMain. It lets a test run a worker as a process, and kill it.
func Main(m *testing.M, c Carrier) {
	if place := os.Getenv(asWorker); place != "" {
		client, err := fetch.New(fetch.Config{})
		if err == nil {
			err = c.Serve(context.Background(), place, remote.Worker{Fetcher: client, Load: load}, nil)
		}
		log.Fatal(err)
	}
	os.Exit(m.Run())
}

// Run runs the suite.
func Run(t *testing.T, c Carrier) {
	var all sync.WaitGroup
	for name, test := range map[string]func(*rig){
		"same result as one process": sameResult, "lost, repeated and late": lostRepeatedLate, "worker killed": workerKilled,
		"large page": largePage, "tasks pile up": tasksPileUp, "labels and named parsers": routing, "crawls share": crawlsShare,
		"bad messages": badMessages, "public only": publicOnly,
	} {
		// They mostly wait, so they are not held to -parallel.
		all.Go(func() { t.Run(name, func(t *testing.T) { test(&rig{T: t, Carrier: c}) }) })
	}
	for name, test := range c.More {
		all.Go(func() { t.Run(name, test) })
	}
	all.Wait()
	if c.Restart != nil {
		t.Run("server restarted", func(t *testing.T) { serverRestarted(&rig{T: t, Carrier: c}) })
	}
}

// rig is one test's workers and crawls.
type rig struct {
	*testing.T
	Carrier
	places    []string
	intercept Interceptor
	broken    atomic.Bool // a worker has failed, so no crawl need wait for it
}

func (r *rig) reserve(workers int) { r.places = r.Places(r.T, workers) }

// worker runs the nth worker until the test ends.
func (r *rig) worker(n int, w remote.Worker) {
	var serving sync.WaitGroup
	serving.Go(func() {
		if err := r.Serve(r.Context(), r.places[n], w, r.intercept); err != nil && r.Context().Err() == nil {
			r.Errorf("worker %d: %v", n, err)
			r.broken.Store(true)
		}
	})
	r.Cleanup(serving.Wait)
}

func (r *rig) fetcher(cfg fetch.Config) trawl.Fetcher {
	client, err := fetch.New(cfg)
	if err != nil {
		r.Fatal(err)
	}
	r.Cleanup(func() { _ = client.Close() })
	return client
}

// stages runs a fetcher and a parser.
func (r *rig) stages() {
	r.reserve(2)
	r.worker(0, remote.Worker{Fetcher: r.fetcher(fetch.Config{})})
	r.worker(1, remote.Worker{Load: load})
}

// crawl is a running job and what it has delivered.
type crawl struct {
	*engine.Job
	t     *testing.T
	items []trawl.Item
}

func (r *rig) start(job remote.Job, patience time.Duration) *crawl {
	r.Helper()
	client, err := r.Dial(r.T, r.places, remote.Config{Patience: patience}, r.intercept)
	if err != nil {
		r.Fatal(err)
	}
	r.Cleanup(func() { _ = client.Close() })
	job.Source = []byte(`"pages"`)
	fetcher, err := client.Fetcher(job)
	if err != nil {
		r.Fatal(err)
	}
	return r.startWith(job.Spider, fetcher)
}

func (r *rig) startWith(spider *trawl.Spider, fetcher trawl.Fetcher) *crawl {
	r.Helper()
	c := &crawl{t: r.T}
	ctx, cancel := context.WithTimeout(r.Context(), 8*time.Minute)
	keep := trawl.SinkFunc(func(_ context.Context, items []trawl.Item) error { c.items = append(c.items, items...); return nil })
	var err error
	if c.Job, err = engine.Start(ctx, spider, engine.Config{Fetcher: fetcher, Sinks: []trawl.Sink{keep}}); err != nil {
		r.Fatal(err)
	}
	var watching sync.WaitGroup
	watching.Go(func() {
		for !r.broken.Load() && backoff.Sleep(ctx, time.Second) == nil {
			continue
		}
		cancel()
	})
	r.Cleanup(func() { cancel(); watching.Wait(); _, _ = c.Wait() })
	return c
}

// ends checks that the run is published with so many pages done, and so many failed by reason.
func (c *crawl) ends(done int64, failures map[string]int64) engine.Status {
	c.t.Helper()
	status, err := c.Wait()
	if err != nil || status.Counts.Done != done || fmt.Sprint(status.Failures) != fmt.Sprint(failures) {
		c.t.Fatalf("the run ended with %v and %+v; want %d done and the failures %v", err, status, done, failures)
	}
	return status
}

// lines returns the items in a form to compare.
func (c *crawl) lines() (lines []string) {
	for _, item := range c.items {
		lines = append(lines, fmt.Sprintf("%s %s %s %s", item.URL, item.Type, item.ID, item.Data))
	}
	slices.Sort(lines)
	return lines
}

// says waits until the status names a trouble.
func (c *crawl) says(trouble string) {
	c.t.Helper()
	testsite.Eventually(c.t, "the status to say "+trouble, func() bool {
		time.Sleep(20 * time.Millisecond)
		status, _ := c.Status(c.t.Context())
		return strings.Contains(strings.Join(status.Trouble, "\n"), trouble)
	})
}

// newSpider returns a spider whose pages have no retry to spare, and fail if they
// are parsed in the crawling process.
func newSpider(urls ...string) *trawl.Spider {
	s := trawl.NewSpider(trawl.ParserFunc(func(context.Context, *trawl.Response, *trawl.Output) error {
		return errors.New("it was parsed in the crawling process")
	}), urls...)
	s.Limits = trawl.Limits{Delay: new(time.Duration(0)), PerHost: 16, Retries: new(0)}
	return s
}

func load(source []byte) (*trawl.Spider, error) {
	if string(source) != `"pages"` {
		return nil, fmt.Errorf("no spider %s", source)
	}
	return trawl.NewSpider(trawl.ParserFunc(parsePage)), nil
}

// file is the item for a large page. Its Start makes the reply over 1 MB too.
type file struct {
	Sum   [sha256.Size]byte
	Start []byte
}

const echoed = 800_000

// parsePage does what a page's title tells it to.
func parsePage(_ context.Context, page *trawl.Response, out *trawl.Output) error {
	if !page.IsHTML() {
		out.Emit("file", file{Sum: sha256.Sum256(page.Body), Start: page.Body[:echoed]})
		return nil
	}
	switch page.Title() {
	case "error":
		return errors.New("as told")
	case "panic":
		panic("as told")
	case "form":
		out.Requests = append(out.Requests, trawl.Request{
			URL: "echo", Method: "POST", Body: []byte{0, 0xff}, Header: map[string][]string{"X-Note": {"é"}}, Args: json.RawMessage(`{"n":12345678901234567890}`),
		})
		out.Emit("keyed", map[string]string{"name": "<青竹>"}, "name")
		out.Emit("unfit", []int{1})
		out.Count("forms", 1)
	}
	out.Emit("page", map[string]any{"title": page.Title(), "depth": page.Request.Depth, "args": page.Request.Args})
	out.FollowAll(page.Links())
	return nil
}
