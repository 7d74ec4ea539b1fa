package redis

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/trawl/trawl/internal/frontier"
)

// commitKeys names the keys that commit.lua has beyond those of partition.lua.
func commitKeys() []string {
	return []string{"order", "links", "stale", "collisions", "samples", "log", "items", "writes", "dropped"}
}

// committer stores a node's pages, items and results, one commit at a time.
type committer struct {
	node      *node
	table     *leaseTable
	exchanger *exchanger
	parents   *parentCache
	behind    atomic.Bool // a partition has refused the writer

	mu        sync.Mutex // held for a whole commit, and by the callers of the methods that end in Locked
	seen      frontier.Seen
	seenSince int64        // store.connections when seen was last cleared
	remote    []remoteKeys // by partition
	writer    *writer
}

// remoteKeys is what a partition has reported of the pages that other nodes added.
type remoteKeys struct {
	keys   []byte // not yet in committer.seen
	offset int64  // how far the node has read the partition's list of pages
}

func newCommitter(n *node, table *leaseTable, exchanger *exchanger, parents *parentCache) *committer {
	return &committer{
		node: n, table: table, exchanger: exchanger, parents: parents,
		remote: make([]remoteKeys, len(n.parts)), writer: newWriter(len(n.parts)),
	}
}

// add implements frontier.Queue.Add.
func (c *committer) add(ctx context.Context, entries []frontier.Entry) error {
	run := c.node.run
	return run.store.withRetry(ctx, func(ctx context.Context) error {
		c.mu.Lock()
		defer c.mu.Unlock()
		batch, err := c.newBatchLocked(ctx)
		if err != nil {
			return err
		}
		batch.addPages(ref{}, 0, entries)
		if err := c.sendBatchLocked(ctx, batch); err != nil {
			return err
		}
		batch.markStored()
		run.starts.add(c.writer.dependency())
		return nil
	})
}

// commit implements frontier.Queue.Commit.
func (c *committer) commit(ctx context.Context, results []frontier.Result) error {
	n := c.node
	return n.run.store.withRetry(ctx, func(ctx context.Context) error {
		if err := n.values.flush(ctx); err != nil {
			return err
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		for chunk := range slices.Chunk(results, maxLeases) {
			for again := true; again; {
				// A node that was suspended or disconnected must not add the links of pages whose leases it has lost.
				err := c.exchanger.renew(ctx, n.policy.Lease/2)
				if err != nil {
					return err
				}
				again, err = c.tryCommitLocked(ctx, c.table.match(chunk))
				if err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// tryCommitLocked stores results. It reports whether some must be sent again, because
// they were in the same call as one whose lease was lost.
//
// Links and items are stored first. If the node dies before the results follow, their
// pages are fetched again and the duplicates are ignored. If all results belong to one
// partition, that partition's links and items go in the same call as the results.
func (c *committer) tryCommitLocked(ctx context.Context, results []leasedResult) (again bool, err error) {
	if len(results) == 0 {
		return false, nil
	}
	n := c.node
	batch, err := c.newBatchLocked(ctx)
	if err != nil {
		return false, err
	}
	byPartition := make([][]leasedResult, len(n.parts))
	only := results[0].leasePart
	var rejected []frontier.Note
	for _, r := range results {
		p := r.leasePart.index
		byPartition[p] = append(byPartition[p], r)
		if r.leasePart != only {
			only = nil
		}
		batch.addPages(ref{p, string(r.key[:])}, childDepth(r.depth, r.aux), r.Children)
		if len(r.Children) > 0 {
			c.parents.put(string(r.key[:]), cmp.Or(r.Final, r.url), r.aux)
		}
		batch.addItems(r.key, r.Items)
		rejected = append(rejected, r.Rejected...)
	}
	if len(rejected) > 0 {
		if err := n.run.saveCursor(ctx, frontier.Cursor{}, nil, rejected); err != nil {
			return false, err
		}
	}
	last := batch.takeLast(only)
	if err := c.sendBatchLocked(ctx, batch); err != nil {
		return false, err
	}
	last.dependency = c.writer.dependency().pack()
	refused := make([]bool, len(n.parts))
	err = n.run.eachPartition(func(p int) error {
		if len(byPartition[p]) == 0 {
			return nil
		}
		call := *last
		batch.addResults(&call, byPartition[p])
		lost, err := c.sendLocked(ctx, n.parts[p], &call)
		if err != nil {
			return err
		}
		refused[p] = len(lost) > 0
		c.table.endLeases(byPartition[p], lost)
		return nil
	})
	again = slices.Contains(refused, true)
	if err == nil && !again {
		batch.markStored()
	}
	return again, err
}

func childDepth(depth int, aux bool) int { return depth + int(flag(!aux)) }

// reofferLinks adds the links of some pages again, after a shorter path to those pages was found.
func (c *committer) reofferLinks(ctx context.Context, p *partition) error {
	run := c.node.run
	reply, err := run.store.eval(ctx, "stale", run.ownKeys(p.index, "stale", "pages", "links"))
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	batch, err := c.newBatchLocked(ctx)
	if err != nil {
		return err
	}
	done := &commitCall{}
	for page := range slices.Chunk(list(reply), 3) {
		rec, err := readRecord(text(page[1]))
		if err != nil {
			return err
		}
		children, err := frontier.DecodeEntries([]byte(text(page[2])))
		if err != nil {
			return err
		}
		batch.addPages(ref{p.index, text(page[0])}, childDepth(rec.Depth, rec.aux), children)
		done.offered = append(done.offered, page[0], rec.Depth)
	}
	if err := c.sendBatchLocked(ctx, batch); err != nil {
		return err
	}
	batch.markStored()
	done.dependency = c.writer.dependency().pack()
	_, err = c.sendLocked(ctx, p, done)
	return err
}

func (c *committer) newBatchLocked(ctx context.Context) (*commitBatch, error) {
	if err := c.revalidateLocked(ctx); err != nil {
		return nil, err
	}
	for p := range c.remote {
		for key := range slices.Chunk(c.remote[p].keys, len(frontier.Key{})) {
			c.seen.Note(frontier.Key(key), 0) // keys are reported only if there is no depth limit
		}
		c.remote[p].keys = nil
	}
	n := c.node
	return &commitBatch{
		run: n.run, maxDepth: n.policy.MaxDepth, seen: &c.seen,
		calls: make([][]*commitCall, len(n.parts)), pages: map[frontier.Key]batchedPage{},
	}, nil
}

// revalidateLocked clears the cache of stored pages if Redis may have lost some of them.
// It fails if the run cannot continue.
func (c *committer) revalidateLocked(ctx context.Context) error {
	run := c.node.run
	connections := run.store.connections.Load()
	if connections == c.seenSince && !c.behind.Load() {
		return nil
	}
	found, err := run.audit(ctx)
	if err != nil {
		return err
	}
	if !found.has(c.writer.dependency()) {
		// The old writer's numbers must never grow again, or they would hide the loss.
		c.writer = newWriter(len(c.node.parts))
	}
	c.seen, c.seenSince = frontier.Seen{}, connections
	c.behind.Store(false)
	clear(c.remote)
	return nil
}

func (c *committer) sendBatchLocked(ctx context.Context, batch *commitBatch) error {
	return c.node.run.eachPartition(func(p int) error {
		for _, call := range batch.calls[p] {
			if _, err := c.sendLocked(ctx, c.node.parts[p], call); err != nil {
				return err
			}
		}
		return nil
	})
}

// sendLocked runs commit.lua, and returns the indexes of the results whose leases are
// lost. If there are any, nothing was written.
func (c *committer) sendLocked(ctx context.Context, p *partition, call *commitCall) (lost []any, err error) {
	n, remote := c.node, &c.remote[p.index]
	maxOutOfScope := int64(frontier.MaxOutOfScope)
	n.mu.Lock()
	for _, other := range n.parts {
		if other != p {
			maxOutOfScope -= other.outOfScope
		}
	}
	n.mu.Unlock()
	var counts []byte
	for _, count := range []int{
		len(call.results) / 4, len(call.pages) / 2, len(call.items) / 3, len(call.sums) / 2, len(call.offered) / 2,
		n.policy.MaxDepth, int(maxOutOfScope), frontier.MaxCollisionNotes, frontier.MaxDropped,
	} {
		counts = be.AppendUint32(counts, uint32(min(count, math.MaxInt32)))
	}
	counts = append(counts, pack(remote.offset)...)
	header := []any{counts, c.writer.next(p.index), call.dependency}
	args := slices.Concat(header, call.results, call.pages, call.items, call.sums, call.offered)
	// After one broken connection, only this call is repeated. After a longer wait the
	// whole commit must start again, because its leases may have expired.
	began := time.Now()
	r, err := n.call(ctx, p, "commit", args...)
	if isTransient(err) && !isOOM(err) && time.Since(began) < n.policy.Lease/4 {
		r, err = n.call(ctx, p, "commit", args...)
	}
	if errors.Is(err, errBehind) {
		c.behind.Store(true)
	}
	if err != nil {
		return nil, err
	}
	c.writer.confirm(p.index)
	result := list(r.result)
	if len(result) > 1 {
		remote.keys = append(remote.keys, text(result[1])...)
		remote.offset = number(result[2])
	}
	return list(result[0]), nil
}
