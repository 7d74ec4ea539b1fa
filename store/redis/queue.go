package redis

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/trawl/trawl/internal/frontier"
)

const (
	// idlePoll is how often a node asks a partition although it has heard nothing.
	idlePoll = 5 * time.Second
	// minLapses is how many lapsed leases a page is always allowed.
	minExpiries = 3
	// skipGrace is how long SkipRest lets other nodes commit what they have.
	skipGrace = 3 * time.Second
)

// queue is one node's work on a run. Redis does the scheduling; the queue knows
// only what it has out, and when each partition is worth asking.
type queue struct {
	*run
	policy  frontier.Policy
	node    string // among the run's nodes
	owner   *claim // nil unless it is the owner's
	values  *values
	parts   []*part
	parents parentCache
	// spareLife is how long a spare lease may wait for a turn.
	spareLife time.Duration
	// background has the patience of whoever opened the queue.
	background context.Context
	stop       func()
	lastCall   atomic.Uint64

	committing sync.Mutex
	seen       frontier.Seen
	seenSince  int64 // see store.connections
	writer     *writer
	behind     atomic.Bool // a partition has refused the writer

	changed  frontier.Signal // there is news for Lease
	released frontier.Signal // there are errands

	mu         sync.Mutex
	out        map[uint64]*ticket // by token
	spares     []spare
	lastSlowed time.Time // when a host was last found to want a slower pace
	nextPart   int
	unsure     bool // a report has come since the last survey
	holding    bool // this node holds the run back
	held       bool // some node does
	settled    int64
	closed     bool
}

// part is a queue's side of a partition.
type part struct {
	index      int
	keys       []string
	commitKeys []string
	calling    sync.Mutex // keeps errands in order
	reports    atomic.Int64

	// Guarded by queue.committing.
	news  []byte // keys of pages that others have added, on their way to queue.seen
	heard int64  // how many of the partition's pages the node has been told of

	// Guarded by queue.mu.
	counters  // as last reported
	due       time.Time
	crossLane string
	hungry    bool // for allowance, and nothing has been done about it yet
	turns     int  // that are out
	errands   []errand
	ripe      time.Time // when the errands should go
	looks     []string  // hosts that another run has freed
}

// ticket is a turn, a lease, or both, that the node has.
type ticket struct {
	host  string
	at    *part  // where the turn is; nil once it is released, or while a spare has none
	turn  uint64 // its token, which is the lease's unless it was passed on
	began time.Time

	home      *part // where the lease is; nil for a visit
	place     string
	fixed     string // see record.go
	url       string
	parent    ref
	key       frontier.Key
	depth     int
	aux       bool
	confirmed time.Time // when the lease was last known to be current
}

func (r *run) Queue(ctx context.Context, policy frontier.Policy) (frontier.Queue, error) {
	policy.Lease = cmp.Or(policy.Lease, frontier.DefaultLease)
	q := &queue{run: r, policy: policy, node: randomID(), values: newValues(r), out: map[uint64]*ticket{}, background: context.WithoutCancel(ctx), stop: func() {}}
	if !policy.Joined {
		q.owner = r.store.claimOn(r.job)
	}
	q.spareLife = min(maxSpareLife, policy.Lease/4)
	q.writer = newWriter(len(r.tags))
	q.lastCall.Store(rand.Uint64())
	for p := range r.tags {
		q.parts = append(q.parts, &part{index: p, keys: r.partKeys(p), commitKeys: r.partKeys(p, commitKeys()...)})
	}
	if err := r.store.listen(ctx); err != nil {
		return nil, err
	}
	r.store.events.follow(q, true)
	if err := r.store.withRetry(ctx, q.enter); err != nil {
		r.store.events.follow(q, false)
		return nil, err
	}
	running, stop := context.WithCancel(q.background)
	var working sync.WaitGroup
	working.Go(func() { q.runErrands(running) })
	working.Go(func() { q.beat(running) })
	q.stop = func() { stop(); working.Wait() }
	return q, nil
}

// enter makes the node known, and learns where each partition stands.
func (q *queue) enter(ctx context.Context) error {
	if err := q.values.sync(ctx, true); err != nil {
		return err
	}
	p := q.policy
	policy := pack(int64(p.PerHost), p.Delay.Microseconds(), int64(flag(p.SlowStart)), p.MaxPages, int64(max(p.Retries, minExpiries)))
	err := q.eachPartition(func(i int) (err error) {
		if p.Joined {
			return q.send(ctx, q.parts[i], errand{kind: stayAlive})
		}
		_, err = q.call(ctx, q.parts[i], "open", policy)
		return err
	})
	if err == nil && !p.Joined {
		err = q.gatherAllowance(ctx)
	}
	if err == nil {
		_, err = q.attend(ctx, 0, q.presence())
	}
	return err
}

// call runs a script on a partition, and takes note of its report.
func (q *queue) call(ctx context.Context, p *part, script string, args ...any) (report, error) {
	if err := q.owner.check(); err != nil {
		return report{}, err
	}
	eval, keys := q.store.eval, p.keys
	switch script {
	case "commit":
		eval, keys = q.store.evalDurably, p.commitKeys
	case "quota", "skip":
		eval = q.store.evalDurably
	}
	reports := p.reports.Load()
	reply, err := eval(ctx, script, keys, q.arguments(p, args)...)
	if errors.Is(err, errGone) { // a deleted run, or a partition that has lost it
		err = q.abandon(ctx)
	}
	if err != nil {
		return report{}, err
	}
	r := readReport(reply)
	q.values.hear(r.values)
	q.mu.Lock()
	defer q.mu.Unlock()
	// An older epoch is a reply that was overtaken, unless no other has come
	// meanwhile: then the server has lost writes.
	if alone := p.reports.Add(1) == reports+1; alone || r.epoch >= p.epoch {
		p.counters = r.counters
	}
	p.crossLane, p.hungry, q.unsure = r.crossLane, r.parked > 0 && q.allowance(p.index, r.counters) <= 0, true
	q.wakeLocked(p, r.wait)
	q.changed.Raise()
	return r, nil
}

// arguments puts those of partition.lua before a script's own.
func (q *queue) arguments(p *part, own []any) []any {
	terms := pack(q.policy.Lease.Microseconds(), q.values.latest.Load())
	return append(append(make([]any, 0, 5+len(own)), q.store.channel(), q.id, p.index, q.node, terms), own...)
}

// wake says that a partition is worth asking after a wait.
func (q *queue) wake(p *part, wait time.Duration) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.wakeLocked(p, wait)
}

func (q *queue) wakeLocked(p *part, wait time.Duration) {
	if at := time.Now().Add(wait); at.Before(p.due) {
		p.due = at
		q.changed.Raise()
	}
}

func (q *queue) wakeAll() {
	for _, p := range q.parts {
		q.wake(p, 0)
	}
}

// lookAt has a host scheduled anew, with the next request for leases. A run that
// asks for none is thereby seen to have no use for its turn.
func (q *queue) lookAt(host string) {
	p := q.parts[q.partitionOf(host)]
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(p.looks) < maxBatch && !slices.Contains(p.looks, host) {
		p.looks = append(p.looks, host)
	}
	q.wakeLocked(p, 0)
}

func (q *queue) SkipRest(ctx context.Context, reason string) error {
	patience := time.Now().Add(skipGrace)
	for _, reason := range []string{"", reason} {
		err := q.eachPartition(func(p int) error {
			for {
				r, err := withRetryValue(ctx, q.store, func(ctx context.Context) (report, error) { return q.call(ctx, q.parts[p], "skip", reason) })
				switch {
				case err != nil || r.open == 0 || reason == "" && (r.active == 0 || time.Now().After(patience)):
					return err
				case reason == "":
					frontier.Sleep(ctx, nil, time.Now().Add(claimPoll))
				}
			}
		})
		if err != nil {
			return err
		}
	}
	return q.CheckWrites(ctx)
}

func (q *queue) Waits(ctx context.Context, limit int) (waits []frontier.Wait, total int, err error) {
	q.mu.Lock()
	closed := q.closed
	q.mu.Unlock()
	if closed {
		return nil, 0, nil
	}
	replies := make([][]any, len(q.parts))
	err = q.store.withRetry(ctx, func(ctx context.Context) error {
		return q.eachPartition(func(p int) error {
			reply, err := q.store.eval(ctx, "waits", q.parts[p].keys, q.arguments(q.parts[p], []any{limit})...)
			replies[p] = list(reply)
			return err
		})
	})
	if err != nil {
		return nil, 0, err
	}
	for _, reply := range replies {
		total += int(number(reply[0]))
		for wait := range slices.Chunk(reply[1:], 3) {
			waits = append(waits, frontier.Wait{Host: text(wait[0]), Why: text(wait[1]), Pace: time.Duration(number(wait[2])) * time.Microsecond})
		}
	}
	slices.SortFunc(waits, func(a, b frontier.Wait) int { return cmp.Or(cmp.Compare(b.Pace, a.Pace), cmp.Compare(a.Host, b.Host)) })
	return waits[:min(limit, len(waits))], total, nil
}

func (q *queue) Close() error {
	q.mu.Lock()
	closed := q.closed
	q.closed = true
	q.mu.Unlock()
	if closed {
		return nil
	}
	q.stop()
	q.store.events.follow(q, false)
	q.mu.Lock()
	q.owner = nil // even an ousted owner hands back what it has
	for token, t := range q.out {
		q.releaseLocked(token, t, errand{flags: putBack})
	}
	q.mu.Unlock()
	err := q.store.withRetry(q.background, func(ctx context.Context) error {
		if err := q.values.save(ctx); err != nil {
			return err
		}
		others, err := q.attend(ctx, 0, 0)
		if err != nil {
			return err
		}
		return q.eachPartition(func(p int) error { return q.send(ctx, q.parts[p], errand{kind: leave, flags: flag(others == 0)}) })
	})
	if errors.Is(err, frontier.ErrNoJob) || errors.Is(err, frontier.ErrLostWrites) {
		return nil
	}
	return err
}
