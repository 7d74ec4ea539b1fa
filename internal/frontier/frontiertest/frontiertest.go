// Package frontiertest is the conformance suite that every store must pass.
//
// It runs on the real clock, since a store may use a server's. It asserts only
// that nothing comes too early, so a slow machine cannot fail it.
package frontiertest

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/trawl/trawl/internal/frontier"
)

// Backend makes an empty place for a store, and returns a function that opens
// the store there, as another process would. The suite closes what it opens.
type Backend func(t *testing.T) (open func() frontier.Store)

// Run runs the suite.
func Run(t *testing.T, backend Backend) {
	run(t, backend, jobTests, queueTests, politenessTests, itemTests, tableTests, compactTests)
}

// RunShared runs the suite, and the tests for a [frontier.Shared] store.
func RunShared(t *testing.T, backend Backend) {
	run(t, backend, jobTests, queueTests, politenessTests, itemTests, tableTests, compactTests, sharedTests, deliveryTests)
}

func run(t *testing.T, backend Backend, groups ...map[string]func(*fixture)) {
	for _, tests := range groups {
		for name, test := range tests {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				f := &fixture{T: t, opener: backend(t)}
				var cancel func()
				f.ctx, cancel = context.WithTimeout(context.Background(), 3*time.Minute)
				t.Cleanup(cancel)
				f.store = f.open()
				test(f)
			})
		}
	}
}

// quiet is how long the suite watches for something that must not happen.
const quiet = 60 * time.Millisecond

var unlimited = frontier.Policy{PerHost: 1000, MaxDepth: -1}

type fixture struct {
	*testing.T
	ctx    context.Context
	opener func() frontier.Store
	store  frontier.Store
}

func (f *fixture) open() frontier.Store {
	store := f.opener()
	f.Cleanup(func() { f.ok(store.Close()) })
	return store
}

func (f *fixture) ok(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) equal(what string, got, want any) {
	f.Helper()
	if !reflect.DeepEqual(got, want) {
		f.Fatalf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

// crawl is a claimed run with an open queue. Its pages are named "host/path".
type crawl struct {
	*fixture
	job     string
	policy  frontier.Policy
	run     frontier.Run
	queue   frontier.Queue
	release func()
}

func (f *fixture) start(job string, policy frontier.Policy, starts ...string) *crawl {
	c := &crawl{fixture: f, job: job, policy: policy}
	var err error
	c.release, err = f.store.Claim(f.ctx, job)
	f.ok(err)
	c.run, err = f.store.Create(f.ctx, job, []byte("spec"))
	f.ok(err)
	c.openQueue()
	f.ok(c.queue.Add(f.ctx, entries(starts...)))
	_, err = c.run.Move(f.ctx, frontier.Unfinished(), frontier.Running, "")
	f.ok(err)
	return c
}

func (c *crawl) openQueue() {
	queue, err := c.run.Queue(c.ctx, c.policy)
	c.ok(err)
	c.queue = queue
	c.Cleanup(func() { c.ok(queue.Close()); c.releaseClaim() })
}

func (c *crawl) releaseClaim() {
	if c.release != nil {
		c.release()
		c.release = nil
	}
}

// restart goes on with the run as a new process would.
func (c *crawl) restart() {
	c.ok(c.queue.Close())
	c.releaseClaim()
	c.store = c.open()
	var err error
	c.release, err = c.store.Claim(c.ctx, c.job)
	c.ok(err)
	c.run, err = frontier.Latest(c.ctx, c.store, c.job)
	c.ok(err)
	c.openQueue()
}

func entry(url string) frontier.Entry {
	host, _, _ := strings.Cut(url, "/")
	return frontier.Entry{Key: frontier.NewKey(url), Host: host, URL: url, Request: []byte("get " + url)}
}

func entries(urls ...string) []frontier.Entry {
	all := make([]frontier.Entry, len(urls))
	for i, url := range urls {
		all[i] = entry(url)
	}
	return all
}

// lease takes one lease, which must be for url unless that is "".
func (c *crawl) lease(url string) frontier.Lease {
	c.Helper()
	leases, err := c.queue.Lease(c.ctx, 1)
	c.ok(err)
	if len(leases) != 1 || url != "" && leases[0].URL != url {
		c.Fatalf("leased %+v, want %s", leases, url)
	}
	return leases[0]
}

// waits checks that there is no lease to be had now, and that the run is not over.
func (c *crawl) waits() {
	c.Helper()
	ctx, cancel := context.WithTimeout(c.ctx, quiet)
	defer cancel()
	if leases, err := c.queue.Lease(ctx, 1); len(leases) > 0 || !errors.Is(err, context.DeadlineExceeded) {
		c.Fatalf("got %+v, %v; want to wait", leases, err)
	}
}

// waitsFor is waits, and returns the hosts that are waited for and their number. It
// goes on until there are some, since a Lease may be out of time before it has looked.
func (c *crawl) waitsFor() (waits []frontier.Wait, n int) {
	c.Helper()
	c.eventually("a host to be waited for", func() bool {
		c.waits()
		var err error
		waits, n, err = c.queue.Waits(c.ctx, 5)
		c.ok(err)
		return n > 0
	})
	return waits, n
}

func (c *crawl) drained() {
	c.Helper()
	if leases, err := c.queue.Lease(c.ctx, 1); !errors.Is(err, frontier.ErrDrained) {
		c.Fatalf("got %+v, %v; want ErrDrained", leases, err)
	}
}

func (c *crawl) commit(l frontier.Lease, r frontier.Result) {
	c.Helper()
	c.queue.Release(l.Slot, frontier.Feedback{})
	r.Key, r.Token = l.Key, l.Token
	c.ok(c.queue.Commit(c.ctx, []frontier.Result{r}))
}

func (c *crawl) done(l frontier.Lease, children ...string) {
	c.Helper()
	c.commit(l, frontier.Result{State: frontier.PageDone, Status: 200, Children: entries(children...)})
}

// drain crawls the rest of a site, and returns the pages in the order leased.
func (c *crawl) drain(links func(url string) []string) (order []string) {
	c.Helper()
	for {
		leases, err := c.queue.Lease(c.ctx, 200)
		if errors.Is(err, frontier.ErrDrained) {
			return order
		}
		c.ok(err)
		results := make([]frontier.Result, len(leases))
		for i, l := range leases {
			c.queue.Release(l.Slot, frontier.Feedback{})
			order = append(order, l.URL)
			results[i] = frontier.Result{Key: l.Key, Token: l.Token, State: frontier.PageDone, Children: entries(links(l.URL)...)}
		}
		c.ok(c.queue.Commit(c.ctx, results))
	}
}

func noLinks(string) []string { return nil }

func (c *crawl) info() frontier.Info {
	c.Helper()
	info, err := c.run.Info(c.ctx)
	c.ok(err)
	return info
}

type counts = map[frontier.PageState]int64

// counts checks the tally, and that the listed pages agree with it.
func (c *crawl) counts(want counts) {
	c.Helper()
	tallied, listed := c.info().Pages, counts{}
	for _, page := range c.pages("") {
		listed[page.State]++
	}
	for what, got := range map[string]counts{"tallied pages": tallied, "listed pages": listed} {
		got[frontier.PageQueued] += got[frontier.PageActive] // a store may show leases late
		got[frontier.PageActive] = 0
		maps.DeleteFunc(got, func(_ frontier.PageState, n int64) bool { return n == 0 })
		c.equal(what, got, want)
	}
}

func (c *crawl) pages(state frontier.PageState) map[string]frontier.Page {
	c.Helper()
	all := map[string]frontier.Page{}
	for after, limit := "", 2; ; limit = min(4*limit, 5000) {
		pages, next, err := c.run.Pages(c.ctx, state, after, limit)
		c.ok(err)
		for _, page := range pages {
			if _, twice := all[page.URL]; twice || len(pages) > limit {
				c.Fatalf("%s is listed twice, or %d pages are over the limit of %d", page.URL, len(pages), limit)
			}
			all[page.URL] = page
		}
		if next == "" {
			return all
		}
		after = next
	}
}

// notBefore checks that at least d has passed since a time, to a store's precision.
func (f *fixture) notBefore(since time.Time, d time.Duration) {
	f.Helper()
	if took := time.Since(since); took < d-2*time.Millisecond {
		f.Fatalf("it came after %v, want at least %v", took, d)
	}
}

func (f *fixture) eventually(what string, condition func() bool) {
	f.Helper()
	for !condition() {
		time.Sleep(5 * time.Millisecond)
		if f.ctx.Err() != nil {
			f.Fatalf("gave up waiting for %s", what)
		}
	}
}
