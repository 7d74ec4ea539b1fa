package engine

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/trawl/trawl/internal/frontier"
)

// Results are committed in groups, which spreads a transaction's cost. A group
// goes once it is half full, so that the next can gather meanwhile.
const (
	commitGroup = 128
	commitDelay = 20 * time.Millisecond
	// sharedDelay is longer, since a call costs a server as much as several pages do.
	sharedDelay = 50 * time.Millisecond
	// unhurriedDelay is for pages that nothing waits for, on such a server.
	unhurriedDelay = 250 * time.Millisecond
	commitBytes    = 32 << 20 // for all results that wait
)

// results carries results to the committer, bounded in number and in bytes.
type results struct {
	ch    chan frontier.Result
	bytes *semaphore.Weighted
}

func newResults() *results {
	return &results{ch: make(chan frontier.Result, commitGroup), bytes: semaphore.NewWeighted(commitBytes)}
}

// weight estimates a result's memory. One that is over the bound goes alone.
func weight(r *frontier.Result) int64 {
	n := 200 * len(r.Children)
	for i := range r.Items {
		n += len(r.Items[i].Data)
	}
	return int64(min(n, commitBytes))
}

func (rs *results) add(r frontier.Result) {
	_ = rs.bytes.Acquire(context.Background(), weight(&r)) // the committer drains until close
	rs.ch <- r
}

func (rs *results) close() { close(rs.ch) }

// commit stores results until there are no more. After an error it halts the
// run and drops the rest, whose pages stay queued in the store.
func (c *crawl) commit(ctx context.Context, rs *results) {
	var group []frontier.Result
	var failed error
	for first := range rs.ch {
		group = c.gather(append(group, first), rs.ch)
		if failed == nil {
			if failed = c.queue.Commit(ctx, group); failed != nil {
				c.halt(failed)
			}
		}
		var items int
		for i := range group {
			items += len(group[i].Items)
			rs.bytes.Release(weight(&group[i]))
		}
		c.announce(items)
		c.slots.settled(len(group))
		clear(group)
		group = group[:0]
	}
}

// gather adds to a group until it is worth committing, it has waited long
// enough, or no other page is on its way.
func (c *crawl) gather(group []frontier.Result, ch <-chan frontier.Result) []frontier.Result {
	delay := commitDelay
	if c.peers != nil {
		delay = sharedDelay
	}
	deadline := time.NewTimer(delay)
	defer deadline.Stop()
	hurried := c.hurried(&group[0])
	if !hurried {
		deadline.Reset(unhurriedDelay)
	}
	for len(group) < commitGroup {
		if len(ch) == 0 && (len(group) >= commitGroup/2 || hurried && int64(len(group)) >= c.slots.uncommitted.Load()) {
			break
		}
		select {
		case r, ok := <-ch:
			if !ok {
				return group
			}
			if group = append(group, r); !hurried && c.hurried(&r) {
				hurried = true
				deadline.Reset(delay)
			}
		case <-deadline.C:
			return group
		}
	}
	return group
}

// hurried reports whether the crawl may be waiting for a result: for its next hop,
// for its memory, or for its links, if its host had few other pages or they go first.
func (c *crawl) hurried(r *frontier.Result) bool {
	return c.peers == nil || !c.peers.HasBacklog(r.Token) || r.State == frontier.PageQueued || weight(r) > commitBytes/commitGroup ||
		slices.ContainsFunc(r.Children, func(e frontier.Entry) bool { return e.Priority > 0 })
}
