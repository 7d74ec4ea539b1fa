package frontiertest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/trawl/trawl/internal/frontier"
)

// join opens the run as another node would.
func (c *crawl) join() *crawl {
	run, err := frontier.Latest(c.ctx, c.open(), c.job)
	c.ok(err)
	node := &crawl{fixture: c.fixture, job: c.job, policy: c.policy, run: run}
	node.policy.Joined = true
	node.openQueue()
	return node
}

func (c *crawl) shared() frontier.SharedQueue { return c.queue.(frontier.SharedQueue) }

// drainTogether crawls the rest of a site on three nodes, and returns the pages
// that were leased, sorted.
func (c *crawl) drainTogether(links func(url string) []frontier.Entry) (leased []string) {
	var mu sync.Mutex
	var working sync.WaitGroup
	for _, node := range []*crawl{c, c.join(), c.join()} {
		working.Go(func() {
			leases, err := node.queue.Lease(c.ctx, 7)
			for ; err == nil; leases, err = node.queue.Lease(c.ctx, 50) {
				results := make([]frontier.Result, len(leases))
				mu.Lock()
				for i, l := range leases {
					leased = append(leased, l.URL)
					node.queue.Release(l.Slot, frontier.Feedback{})
					results[i] = frontier.Result{Key: l.Key, Token: l.Token, State: frontier.PageDone, Children: links(l.URL)}
				}
				mu.Unlock()
				err = node.queue.Commit(c.ctx, results)
				if err != nil {
					break
				}
			}
			if !errors.Is(err, frontier.ErrDrained) {
				c.Error(err)
			}
		})
	}
	working.Wait()
	slices.Sort(leased)
	return leased
}

func onHosts(hosts, pages int) []string {
	urls := make([]string, pages)
	for i := range urls {
		urls[i] = fmt.Sprintf("host%d/%d", i%hosts, i)
	}
	return urls
}

var sharedTests = map[string]func(*fixture){
	"1,000 pages that each link to the same 1,000 make 1,000 entries": func(f *fixture) {
		urls := onHosts(10, 1000)
		c, all := f.start("job", unlimited, urls[0]), entries(urls...)
		f.equal("leased", c.drainTogether(func(string) []frontier.Entry { return all }), slices.Sorted(slices.Values(urls)))
		c.counts(counts{frontier.PageDone: 1000})
	},

	"nodes try exactly MaxPages together, whatever it was before": func(f *fixture) {
		c := f.start("job", unlimited, onHosts(20, 400)...)
		for range 10 {
			c.done(c.lease(""))
		}
		for _, step := range []struct{ limit, more int64 }{{1000, 0}, {37, 27}, {20, 0}, {100, 63}} {
			c.policy.MaxPages = step.limit
			c.restart()
			if step.limit == 1000 { // it leaves quota in every partition
				for range 20 {
					c.queue.Release(c.lease("").Slot, frontier.Feedback{PutBack: true})
				}
				continue
			}
			f.equal(fmt.Sprint("pages under a limit of ", step.limit), int64(len(c.drainTogether(func(string) []frontier.Entry { return nil }))), step.more)
		}
	},

	"no node sees the end while another has a page": func(f *fixture) {
		c := f.start("job", unlimited, "a/1")
		l, other := c.lease("a/1"), c.join()
		other.waits()
		f.eventually("both nodes to be listed", func() bool {
			nodes := c.info().Nodes
			return len(nodes) == 2 && nodes[0].Active+nodes[1].Active == 1 && nodes[0].Owner != nodes[1].Owner
		})
		c.done(l, "b/2")
		f.ok(c.queue.Close())
		c.releaseClaim()
		f.eventually("the run to be live, with one node that is not its owner", func() bool {
			info := other.info()
			return info.Live && !info.Owned && len(info.Nodes) == 1 && !info.Nodes[0].Owner
		})
		f.equal("rest", other.drain(noLinks), []string{"b/2"})
	},

	"a living node keeps its lease and its slot": func(f *fixture) {
		c := f.start("job", frontier.Policy{PerHost: 1, MaxDepth: -1, Lease: 10 * time.Second}, "h/1", "h/2")
		l, other := c.lease("h/1"), c.join()
		time.Sleep(c.policy.Lease + quiet)
		other.waits()
		c.done(l)
		other.done(other.lease("h/2"))
		c.counts(counts{frontier.PageDone: 2})
	},

	"a request that is cut off gives back its page at once, and its slot later": func(f *fixture) {
		c := f.start("job", frontier.Policy{PerHost: 1, MaxDepth: -1, Lease: time.Hour}, "h/1")
		l, other, began := c.lease("h/1"), c.join(), time.Now()
		c.queue.Release(l.Slot, frontier.Feedback{PutBack: true, CutOff: true})
		f.ok(c.queue.Close())
		f.equal("active pages", other.info().Pages[frontier.PageActive], int64(0))
		other.lease("h/1")
		f.notBefore(began, 2*time.Second)
	},

	"the next slot comes with a hold, and with what was kept": func(f *fixture) {
		c := f.start("job", frontier.Policy{PerHost: 1, MaxDepth: -1}, numbered("h/%d", 10)...)
		nodes := []*crawl{c, c.join()}
		var kept []byte
		for i := range 10 {
			node, began := nodes[i%2], time.Now()
			l := node.lease("")
			value, err := node.queue.Load(f.ctx, "robots")
			f.ok(err)
			f.equal("value", value, kept)
			kept = []byte(l.URL)
			node.queue.Save("robots", kept)
			if i > 0 {
				node.done(l)
				continue
			}
			node.queue.Release(l.Slot, frontier.Feedback{PutBack: true, Hold: pause})
			nodes[1].queue.Release(nodes[1].lease("h/0").Slot, frontier.Feedback{PutBack: true})
			f.notBefore(began, pause)
		}
	},

	"a hop waits for its host's slot, wherever its page began": func(f *fixture) {
		c := f.start("job", frontier.Policy{PerHost: 5, Delay: quiet, MaxDepth: -1}, onHosts(5, 5)...)
		var leases []frontier.Lease
		for range 5 {
			leases = append(leases, c.lease(""))
		}
		began := time.Now()
		for _, l := range leases {
			c.commit(l, frontier.Result{State: frontier.PageQueued, Host: "sso"})
		}
		f.equal("pages", c.drainTogether(func(string) []frontier.Entry { return nil }), onHosts(5, 5))
		f.notBefore(began, 4*quiet)
	},

	"one node has a lock at a time, and the next sees what it kept": func(f *fixture) {
		c := f.start("job", unlimited)
		other := c.join()
		_, err := other.queue.Load(f.ctx, "login")
		f.ok(err)
		unlock, err := c.shared().Lock(f.ctx, "login")
		f.ok(err)
		brief, cancel := context.WithTimeout(f.ctx, quiet)
		defer cancel()
		if _, err := other.shared().Lock(brief, "login"); !errors.Is(err, context.DeadlineExceeded) {
			f.Fatalf("a second lock: %v", err)
		}
		c.queue.Save("login", []byte("1"))
		unlock()
		unlock, err = other.shared().Lock(f.ctx, "login")
		f.ok(err)
		defer unlock()
		value, err := other.queue.Load(f.ctx, "login")
		f.ok(err)
		f.equal("value", string(value), "1")
	},

	"a node holds the others back for as long as it is there": func(f *fixture) {
		c := f.start("job", unlimited, "h/1")
		other := c.join()
		c.shared().SetBackpressure(true)
		f.eventually("the other node to wait", func() bool {
			ctx, cancel := context.WithTimeout(f.ctx, 5*quiet)
			defer cancel()
			leases, _ := other.queue.Lease(ctx, 1)
			for _, l := range leases {
				other.queue.Release(l.Slot, frontier.Feedback{PutBack: true})
			}
			return len(leases) == 0
		})
		f.ok(c.queue.Close())
		other.lease("h/1")
	},

	"SkipRest takes what other nodes have not committed": func(f *fixture) {
		c := f.start("job", unlimited, "a/1", "a/2")
		other := c.join()
		late := other.lease("a/1")
		f.ok(c.queue.SkipRest(f.ctx, "max time"))
		other.commit(late, frontier.Result{State: frontier.PageDone, Children: entries(onHosts(9, 9)...), Items: []frontier.Item{item("x", "a/1", "1")}})
		other.drained()
		c.counts(counts{frontier.PageFailed: 1, frontier.PageSkipped: 1})
		f.equal("items", c.info().Items, map[string]int64{})
	},
}
