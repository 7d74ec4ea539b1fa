package redis

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/limits/hostdelay"
)

const (
	// minExpiries is how many expired leases a page is always allowed.
	minExpiries = 3
	// skipGrace is how long SkipRest waits for other nodes to commit their pages.
	skipGrace = 3 * time.Second
)

// queue is one node's frontier.SharedQueue. Redis does the scheduling, and the queue
// delegates to these parts:
//
//	leaser      gets leases and slots, and detects the end of the run
//	committer   stores pages, items and results
//	heartbeat   renews leases, and keeps the node in the run's list of nodes
//	values      caches the values that the nodes share
//
// They share the node, which calls the partitions; the table of the leases and slots
// that the node holds; and the exchanger, which sends that table's changes to Redis.
type queue struct {
	node      *node
	table     *leaseTable
	exchanger *exchanger
	leaser    *leaser
	committer *committer
	heartbeat *heartbeat
	values    *values

	background context.Context // has the retry policy of whoever opened the queue
	stop       func()          // ends the background goroutines
	closed     atomic.Bool
}

var _ frontier.SharedQueue = (*queue)(nil)

func (r *run) Queue(ctx context.Context, policy frontier.Policy) (frontier.Queue, error) {
	policy.Lease = cmp.Or(policy.Lease, frontier.DefaultLease)
	q := &queue{values: newValues(r.valueStore), background: context.WithoutCancel(ctx)}
	parents := &parentCache{run: r}
	q.node = newNode(r, policy, q.values)
	q.table = newLeaseTable(q.node)
	q.exchanger = &exchanger{node: q.node, table: q.table}
	q.committer = newCommitter(q.node, q.table, q.exchanger, parents)
	q.leaser = &leaser{node: q.node, table: q.table, exchanger: q.exchanger, committer: q.committer, parents: parents}
	q.heartbeat = &heartbeat{node: q.node, table: q.table, exchanger: q.exchanger, leaser: q.leaser}

	if err := r.store.listen(ctx); err != nil {
		return nil, err
	}
	r.store.events.add(q)
	if err := r.store.withRetry(ctx, q.join); err != nil {
		r.store.events.remove(q)
		return nil, err
	}
	running, cancel := context.WithCancel(q.background)
	var goroutines sync.WaitGroup
	goroutines.Go(func() { q.exchanger.flushLoop(running) })
	goroutines.Go(func() { q.heartbeat.loop(running) })
	q.stop = func() {
		cancel()
		goroutines.Wait()
	}
	return q, nil
}

// join registers the node, and reads the counters of each partition.
func (q *queue) join(ctx context.Context) error {
	if err := q.values.sync(ctx, true); err != nil {
		return err
	}
	n, policy := q.node, q.node.policy
	packed := pack(int64(policy.PerHost), policy.Delay.Microseconds(), int64(flag(policy.SlowStart)), policy.MaxPages, int64(max(policy.Retries, minExpiries)))
	err := n.run.eachPartition(func(p int) error {
		if policy.Joined {
			return q.exchanger.flush(ctx, n.parts[p], pendingOp{kind: opKeepAlive})
		}
		_, err := n.call(ctx, n.parts[p], "open", packed)
		return err
	})
	if err != nil {
		return err
	}
	if !policy.Joined {
		if err := (quotas{n}).collect(ctx); err != nil {
			return err
		}
	}
	return q.heartbeat.register(ctx, 0)
}

func (q *queue) Close() error {
	wasClosed := q.closed.Swap(true)
	if wasClosed {
		return nil
	}
	q.stop()
	store := q.node.run.store
	store.events.remove(q)
	q.node.dropClaim() // an owner that has lost its claim must still return its leases
	q.table.putBackAll()
	err := store.withRetry(q.background, q.leave)
	if errors.Is(err, frontier.ErrNoJob) || errors.Is(err, frontier.ErrLostWrites) {
		return nil
	}
	return err
}

// leave sends what is still pending, and unregisters the node.
func (q *queue) leave(ctx context.Context) error {
	if err := q.values.flush(ctx); err != nil {
		return err
	}
	others, err := q.heartbeat.unregister(ctx)
	if err != nil {
		return err
	}
	return q.node.run.eachPartition(func(p int) error {
		return q.exchanger.flush(ctx, q.node.parts[p], pendingOp{kind: opLeave, flags: flag(others == 0)})
	})
}

func (q *queue) Lease(ctx context.Context, limit int) ([]frontier.Lease, error) {
	return q.leaser.lease(ctx, limit)
}

func (q *queue) AcquireSlot(ctx context.Context, host string) (frontier.Slot, error) {
	return q.leaser.acquireSlot(ctx, host)
}

func (q *queue) Reserve(ctx context.Context, host string) (hostdelay.Reservation, error) {
	return q.leaser.reserve(ctx, host)
}

func (q *queue) Release(slot frontier.Slot, feedback frontier.Feedback) {
	q.table.release(slot, feedback)
}

func (q *queue) HasBacklog(token uint64) bool { return token&backlogBit != 0 }

func (q *queue) Add(ctx context.Context, entries []frontier.Entry) error {
	return q.committer.add(ctx, entries)
}

func (q *queue) Commit(ctx context.Context, results []frontier.Result) error {
	return q.committer.commit(ctx, results)
}

func (q *queue) SetBackpressure(on bool) { q.heartbeat.backpressure.Store(on) }

func (q *queue) Load(ctx context.Context, key string) ([]byte, error) { return q.values.load(ctx, key) }

func (q *queue) Save(key string, value []byte) { q.values.set(key, value) }

func (q *queue) Update(ctx context.Context, key string, change func([]byte) ([]byte, error)) error {
	return q.values.update(ctx, key, change)
}

func (q *queue) Lock(ctx context.Context, name string) (func(), error) {
	return q.values.lock(ctx, name)
}
