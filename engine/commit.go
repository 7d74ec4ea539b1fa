package engine

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/trawl/trawl/engine/internal/flow"
	"github.com/trawl/trawl/internal/frontier"
)

// Results are committed in groups, which spreads a transaction's cost. A group is committed
// before it is full, so that the crawl can go on meanwhile.
const (
	commitGroup = 128
	commitFrom  = commitGroup * 3 / 4
	commitBytes = 32 << 20 // for all results that wait
	// relaxedCommitDelay is how long results that nothing waits for may wait for their group.
	// The coordinator has the delay for the others.
	relaxedCommitDelay = 250 * time.Millisecond
)

// results carries results to the committer, bounded in number and in bytes.
type results struct {
	ch    chan frontier.Result
	bytes *semaphore.Weighted
	spare sync.Pool // of *[]frontier.Entry, from results that have been committed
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

// done frees the memory of a result that has been committed.
func (rs *results) done(r *frontier.Result) {
	rs.bytes.Release(weight(r))
	if entries := r.Children; entries != nil && cap(entries) <= maxKeptOutput {
		clear(entries)
		rs.spare.Put(&entries)
	}
}

// spareEntries returns an empty list.
func (rs *results) spareEntries() []frontier.Entry {
	if entries, ok := rs.spare.Get().(*[]frontier.Entry); ok {
		return (*entries)[:0]
	}
	return nil
}

func (rs *results) close() { close(rs.ch) }

// commitStage stores results in groups.
type commitStage struct {
	queue     frontier.Queue
	cluster   coordinator
	slots     *flow.Slots
	results   *results
	committed func(items int) // called after each group that has items
	halt      func(error)
}

// run stores results until there are no more. After an error it halts the run and drops the
// rest, whose pages stay queued in the store.
func (c *commitStage) run(ctx context.Context) {
	var group []frontier.Result
	var err error
	for first := range c.results.ch {
		group = c.gather(append(group, first), c.results.ch)
		if err == nil {
			err = c.queue.Commit(ctx, group)
			if err != nil {
				c.halt(err)
			}
		}
		var items int
		for i := range group {
			items += len(group[i].Items)
			c.results.done(&group[i])
		}
		if items > 0 {
			c.committed(items)
		}
		c.slots.Settled(len(group))
		clear(group)
		group = group[:0]
	}
}

// gather adds to a group until it is large enough, it has waited long enough, or no other
// page is in progress.
func (c *commitStage) gather(group []frontier.Result, ch <-chan frontier.Result) []frontier.Result {
	delay := c.cluster.commitDelay()
	deadline := time.NewTimer(delay)
	defer deadline.Stop()
	urgent := c.isUrgent(&group[0])
	if !urgent {
		deadline.Reset(relaxedCommitDelay)
	}
	for len(group) < commitGroup {
		if len(ch) == 0 && (len(group) >= commitFrom || urgent && int64(len(group)) >= c.slots.Uncommitted()) {
			break
		}
		r, ok := receive(ch, deadline)
		if !ok {
			break
		}
		group = append(group, r)
		if !urgent && c.isUrgent(&r) {
			urgent = true
			deadline.Reset(delay)
		}
	}
	return group
}

// receive returns the next result, unless the deadline comes first or there are no more.
func receive(ch <-chan frontier.Result, deadline *time.Timer) (r frontier.Result, ok bool) {
	if len(ch) == 0 {
		runtime.Gosched() // a busy crawl adds several meanwhile, with no need to wake this goroutine
	}
	if len(ch) > 0 {
		return <-ch, true
	}
	select {
	case r, ok = <-ch:
	case <-deadline.C:
	}
	return r, ok
}

// isUrgent reports whether the crawl may be waiting for a result: for its next hop, for its
// memory, or for its links, if its host has few other pages or the links have priority.
func (c *commitStage) isUrgent(r *frontier.Result) bool {
	return !c.cluster.hasBacklog(r.Token) || r.State == frontier.PageQueued || weight(r) > commitBytes/commitGroup ||
		slices.ContainsFunc(r.Children, func(e frontier.Entry) bool { return e.Priority > 0 })
}
