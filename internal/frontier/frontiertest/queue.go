package frontiertest

import (
	"fmt"
	"slices"
	"time"

	"github.com/trawl/trawl/internal/frontier"
)

func numbered(format string, n int) []string {
	urls := make([]string, n)
	for i := range urls {
		urls[i] = fmt.Sprintf(format, i)
	}
	return urls
}

var queueTests = map[string]func(*fixture){
	"a page is queued once, and the first request wins": func(f *fixture) {
		c := f.start("job", unlimited, "a/1", "a/1")
		again := entry("b/2")
		again.Request = []byte("other args")
		c.commit(c.lease("a/1"), frontier.Result{State: frontier.PageDone, Children: append(entries("a/1", "b/2"), again)})
		c.restart()
		f.ok(c.queue.Add(f.ctx, []frontier.Entry{again}))
		l := c.lease("b/2")
		f.equal("lease", []any{l.Host, l.Key, string(l.Request), l.Depth}, []any{"b", again.Key, "get b/2", 1})
		c.done(l, "a/1", "b/2")
		c.drained()
		c.counts(counts{frontier.PageDone: 2})
		f.equal("starts done, and depth", []any{c.info().StartsDone, c.info().Depth}, []any{int64(1), 1})
	},

	"a lease has the URL where its first parent ended": func(f *fixture) {
		c := f.start("job", unlimited, "a/1")
		first := c.lease("a/1")
		f.equal("a start's parent", first.Parent, "")
		c.commit(first, frontier.Result{State: frontier.PageDone, Final: "a/moved", Children: entries("b/2", "b/3")})
		second := c.lease("b/2")
		f.equal("parent", second.Parent, "a/moved")
		sitemap := entry("c/map")
		sitemap.Aux, sitemap.Host = true, "b"
		c.commit(second, frontier.Result{State: frontier.PageDone, Children: []frontier.Entry{entry("b/3"), sitemap}})
		c.restart()
		aux := c.lease("c/map")
		f.equal("parent after a restart", aux.Parent, "b/2")
		c.done(aux, "b/4")
		f.equal("the first of two parents", c.lease("b/3").Parent, "a/moved")
		f.equal("a sitemap as a parent", c.lease("b/4").Parent, "")
	},

	"priority, then first in, first out": func(f *fixture) {
		c := f.start("job", frontier.Policy{PerHost: 1000, MaxDepth: -1}, "h/first")
		first := c.lease("h/first")
		want := numbered("h/%d", 2500) // more than a store is likely to hold in memory
		children := entries(slices.Concat([]string{"h/low"}, want, []string{"h/high"})...)
		children[0].Priority, children[len(children)-1].Priority = -1, 5
		c.commit(first, frontier.Result{State: frontier.PageDone, Children: children})
		urgent := entry("h/urgent")
		urgent.Priority = 1
		c.commit(c.lease("h/high"), frontier.Result{State: frontier.PageDone, Children: []frontier.Entry{entry("h/late"), urgent}})
		f.equal("order", c.drain(noLinks), slices.Concat([]string{"h/urgent"}, want, []string{"h/late", "h/low"}))
	},

	"the run is not over while a page is leased": func(f *fixture) {
		c := f.start("job", unlimited, "a/1")
		l := c.lease("a/1")
		c.queue.Release(l.Slot, frontier.Feedback{})
		c.waits()
		f.eventually("the page to show as active", func() bool {
			return c.info().Pages[frontier.PageActive] == 1 && len(c.pages(frontier.PageActive)) == 1
		})
		c.done(l, "b/2")
		f.equal("rest", c.drain(noLinks), []string{"b/2"})
	},

	"what was not committed comes back, uncharged": func(f *fixture) {
		c := f.start("job", unlimited, "h/1", "h/2")
		c.done(c.lease("h/1"))
		stale := c.lease("h/2")
		c.restart()
		l := c.lease("h/2")
		f.equal("attempts", l.Attempts, 0)
		stale.Token += 1 << 32 // tokens need be unique only within an open store
		c.done(stale, "h/from-stale")
		c.done(l)
		c.done(l, "h/from-repeat")
		c.drained()
		c.counts(counts{frontier.PageDone: 2})
	},

	"a hop moves to its host and goes first there": func(f *fixture) {
		c := f.start("job", unlimited, "a/old")
		l := c.lease("a/old")
		f.ok(c.queue.Add(f.ctx, entries("b/other")))
		c.commit(l, frontier.Result{State: frontier.PageQueued, Host: "b", Hop: []byte("to b/new"), Final: "b/new"})
		c.counts(counts{frontier.PageQueued: 2})
		time.Sleep(quiet)
		c.restart()
		l = c.lease("a/old")
		f.equal("hop", []any{l.Host, string(l.Hop), string(l.Request), l.Depth}, []any{"b", "to b/new", "get a/old", 0})
		c.commit(l, frontier.Result{State: frontier.PageDone, Status: 200, Final: "b/new", Children: entries("c/child")})
		c.drain(noLinks)
		c.counts(counts{frontier.PageDone: 3})

		old := frontier.Page{URL: "a/old", State: frontier.PageDone, Status: 200, Final: "b/new"}
		for url, want := range map[string][][]frontier.Page{
			"b/new":   {{old}},
			"c/child": {{old, {URL: "c/child", State: frontier.PageDone, Depth: 1, Parent: "a/old"}}},
			"c/never": nil,
		} {
			paths, err := c.run.PathsTo(f.ctx, url)
			f.ok(err)
			f.equal("paths to "+url, paths, want)
		}
	},

	"a retry waits, even over a restart, and a failure can be reopened": func(f *fixture) {
		c := f.start("job", unlimited, "h/1")
		l, began := c.lease("h/1"), time.Now()
		c.commit(l, frontier.Result{State: frontier.PageQueued, Host: "g", Hop: []byte("hop"), Attempts: 1, After: 300 * time.Millisecond})
		c.restart()
		l = c.lease("h/1")
		f.notBefore(began, 300*time.Millisecond)
		f.equal("attempts", l.Attempts, 1)
		c.commit(l, frontier.Result{State: frontier.PageFailed, Reason: "HTTP 500", Detail: "d", Status: 500, Attempts: 2})
		c.drained()
		f.equal("page", c.pages(frontier.PageFailed)["h/1"], frontier.Page{URL: "h/1", State: frontier.PageFailed, Reason: "HTTP 500", Detail: "d", Status: 500, Attempts: 2})
		f.equal("reasons", c.info().Reasons[frontier.PageFailed], map[string]int64{"HTTP 500": 1})

		f.ok(c.queue.Close())
		_, err := c.run.Move(f.ctx, frontier.Unfinished(), frontier.Failed, "not good")
		f.ok(err)
		n, err := c.run.Reopen(f.ctx)
		f.ok(err)
		info := c.info()
		f.equal("reopened", []any{n, info.State, info.Reason, len(info.Reasons[frontier.PageFailed])}, []any{int64(1), frontier.Running, "", 0})
		c.policy.MaxPages = 1
		c.openQueue()
		l = c.lease("h/1")
		f.equal("lease", []any{l.Host, len(l.Hop), l.Attempts}, []any{"h", 0, 0})
		c.done(l)
		c.counts(counts{frontier.PageDone: 1})
	},

	"failed pages can be queued again while the queue is open": func(f *fixture) {
		c := f.start("job", frontier.Policy{PerHost: 10, MaxDepth: -1, MaxPages: 3}, "a/1", "a/2", "b/1")
		for range 3 {
			c.commit(c.lease(""), frontier.Result{State: frontier.PageFailed, Reason: "down", Attempts: 4, Memo: []byte("old")})
		}
		c.drained()
		n, err := c.queue.Requeue(f.ctx, func(p frontier.Page) bool { return p.URL[0] == 'a' && p.Reason == "down" })
		f.ok(err)
		f.equal("requeued", n, int64(2))
		c.counts(counts{frontier.PageQueued: 2, frontier.PageFailed: 1})
		l := c.lease("a/1")
		f.equal("attempts", l.Attempts, 0)
		c.commit(l, frontier.Result{State: frontier.PageDone, Memo: []byte("new")})
		c.restart()
		c.done(c.lease("a/2"))
		c.drained()
		c.counts(counts{frontier.PageDone: 2, frontier.PageFailed: 1})
	},

	"SkipRest fails the pages that wait for a retry or for a failing host": func(f *fixture) {
		c := f.start("job", frontier.Policy{PerHost: 1, MaxDepth: -1}, "a/retry", "a/hop", "a/fresh")
		c.commit(c.lease("a/retry"), frontier.Result{State: frontier.PageQueued, Host: "a", Reason: "timeout", Detail: "d", Attempts: 1, After: time.Hour})
		c.commit(c.lease("a/hop"), frontier.Result{State: frontier.PageQueued, Host: "a", Hop: []byte("hop"), After: time.Hour})
		c.queue.Release(c.lease("a/fresh").Slot, frontier.Feedback{PutBack: true, Hold: time.Hour, HoldWhy: "Retry-After"})
		f.ok(c.queue.Add(f.ctx, entries("down/1", "down/2")))
		c.queue.Release(c.lease("down/1").Slot, frontier.Feedback{PutBack: true, Hold: time.Hour, HoldWhy: frontier.WaitOutage})
		c.waits()
		f.ok(c.queue.SkipRest(f.ctx, frontier.MaxTime))
		c.counts(counts{frontier.PageFailed: 3, frontier.PageSkipped: 2})
		f.equal("failures", c.info().Reasons[frontier.PageFailed], map[string]int64{"timeout": 1, frontier.WaitOutage: 2})
		f.equal("page", c.pages(frontier.PageFailed)["a/retry"], frontier.Page{URL: "a/retry", State: frontier.PageFailed, Reason: "timeout", Detail: "d", Attempts: 1})
	},

	"a child may be a failed part of its parent": func(f *fixture) {
		c := f.start("job", frontier.Policy{PerHost: 10, MaxDepth: 0}, "h/0")
		children := entries("h/part", "h/deeper")
		children[0].Failure = &frontier.Failure{Reason: "why", Detail: "d"}
		c.commit(c.lease("h/0"), frontier.Result{State: frontier.PageDone, Children: children})
		c.drained()
		c.counts(counts{frontier.PageDone: 1, frontier.PageFailed: 1, frontier.PageSkipped: 1})
		f.equal("page", c.pages(frontier.PageFailed)["h/part"], frontier.Page{URL: "h/part", State: frontier.PageFailed, Parent: "h/0", Reason: "why", Detail: "d"})
	},

	"a shorter path lowers a page and offers its links again": func(f *fixture) {
		c := f.start("job", frontier.Policy{PerHost: 10, MaxDepth: 3}, "slow/0")
		slow := c.lease("slow/0")
		f.ok(c.queue.Add(f.ctx, entries("quick/0")))
		c.done(c.lease("quick/0"), "quick/1")
		c.done(c.lease("quick/1"), "a/far")
		c.done(c.lease("a/far"), "b/3", "c/leased")
		leased := map[string]frontier.Lease{}
		for range 2 {
			l := c.lease("")
			leased[l.URL] = l
		}
		c.done(leased["b/3"], "d/4")
		f.equal("skips", c.info().Reasons[frontier.PageSkipped], map[string]int64{frontier.TooDeep: 1})

		c.done(slow, "a/far")
		c.done(leased["c/leased"], "e/4")
		rest := c.drain(func(url string) []string { return []string{url + "/5"} })
		f.equal("rest", slices.Sorted(slices.Values(rest)), []string{"d/4", "e/4"})
		c.counts(counts{frontier.PageDone: 8, frontier.PageSkipped: 2})
		far := c.pages("")["a/far"]
		f.equal("depth and first parent", []any{far.Depth, far.Parent}, []any{1, "quick/1"})
	},

	"exactly MaxPages are tried": func(f *fixture) {
		c := f.start("job", frontier.Policy{PerHost: 10, MaxDepth: -1, MaxPages: 3}, numbered("h/%d", 10)...)
		c.queue.Release(c.lease("h/0").Slot, frontier.Feedback{PutBack: true})
		c.commit(c.lease("h/0"), frontier.Result{State: frontier.PageFailed, Reason: "x"})
		c.restart()
		retried, disallowed := c.lease("h/1"), c.lease("h/2")
		c.waits()
		c.commit(disallowed, frontier.Result{State: frontier.PageSkipped, Reason: "robots.txt", Untried: true})
		c.done(c.lease("h/3"))
		c.commit(retried, frontier.Result{State: frontier.PageQueued, Host: "g", Attempts: 1})
		c.done(c.lease("h/1"), "g/new")
		c.drained()
		f.ok(c.queue.SkipRest(f.ctx, "max pages"))
		c.counts(counts{frontier.PageDone: 2, frontier.PageFailed: 1, frontier.PageSkipped: 8})
		f.equal("skips", c.info().Reasons[frontier.PageSkipped], map[string]int64{"robots.txt": 1, "max pages": 7})
	},

	"an auxiliary page counts only if it fails": func(f *fixture) {
		c := f.start("job", frontier.Policy{PerHost: 10, MaxDepth: 0, MaxPages: 1})
		sitemaps := entries("h/good.xml", "h/bad.xml")
		sitemaps[0].Aux, sitemaps[1].Aux = true, true
		f.ok(c.queue.Add(f.ctx, sitemaps))
		c.counts(counts{})
		good := c.lease("h/good.xml")
		f.equal("aux", good.Aux, true)
		c.done(good, "h/listed")
		c.commit(c.lease("h/bad.xml"), frontier.Result{State: frontier.PageFailed, Reason: "x"})
		f.equal("pages", c.drain(noLinks), []string{"h/listed"})
		c.counts(counts{frontier.PageDone: 1, frontier.PageFailed: 1})
		f.equal("starts done", c.info().StartsDone, int64(1))
	},

	"a skipped link is recorded and never leased": func(f *fixture) {
		c := f.start("job", unlimited, "h/1")
		away := entry("away/1")
		away.Skip = frontier.OutOfScope
		c.commit(c.lease("h/1"), frontier.Result{State: frontier.PageDone, Children: []frontier.Entry{away, away, {Key: frontier.NewKey("x"), URL: "x", Skip: "malformed"}}})
		c.drained()
		c.counts(counts{frontier.PageDone: 1, frontier.PageSkipped: 2})
		f.equal("page", c.pages(frontier.PageSkipped)["away/1"], frontier.Page{URL: "away/1", State: frontier.PageSkipped, Depth: 1, Parent: "h/1", Reason: frontier.OutOfScope})
	},

	"pages that all link to one another are queued once each": func(f *fixture) {
		all := numbered("host%[1]d/%[1]d", 200)
		c := f.start("job", unlimited, all[0])
		order := c.drain(func(string) []string { return all })
		f.equal("pages", slices.Sorted(slices.Values(order)), slices.Sorted(slices.Values(all)))
	},
}
