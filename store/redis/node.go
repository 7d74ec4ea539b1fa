package redis

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/trawl/trawl/internal/frontier"
)

// idlePoll is how often a node polls a partition from which it gets no event.
const idlePoll = 5 * time.Second

// A token is the ID of the call that leased it, followed by two bytes: these bits and
// its index in the reply.
const (
	callIDSize  = 6
	backlogBit  = 0x8000 // many more pages were queued at its host
	prefetchBit = 0x4000 // it came without a slot
)

// node runs scripts on a run's partitions for one queue. From their reports it knows
// each partition's counters, and when to ask it for leases again.
type node struct {
	run      *run
	policy   frontier.Policy
	id       string // unique among the run's nodes
	claim    *claim // nil unless the node is the job's owner
	values   *values
	parts    []*partition
	lastCall atomic.Uint64

	changed frontier.Signal // wakes a Lease call that is waiting

	// mu also guards the partitions, the lease table and the leaser, because one reply
	// changes them together.
	mu            sync.Mutex
	needsEndCheck bool // a report has arrived since the last leaser.checkEnd
}

// partition is what a node knows about one partition.
type partition struct {
	index      int
	keys       []string
	commitKeys []string
	exchanging sync.Mutex // keeps operations in order
	reports    atomic.Int64

	// Guarded by node.mu.
	counters             // as last reported
	due        time.Time // when to ask for leases
	crossLane  string    // a cross-partition lane that is due, or ""
	needsQuota bool      // it has no quota left, and no rebalance has begun
	slots      int       // how many the node holds
	pending    []pendingOp
	flushAt    time.Time // when to send pending
	freedHosts []string  // hosts where another run has released a slot
}

func newNode(r *run, policy frontier.Policy, values *values) *node {
	n := &node{run: r, policy: policy, id: randomID(), values: values}
	if !policy.Joined {
		n.claim = r.store.claimOn(r.job)
	}
	n.lastCall.Store(rand.Uint64())
	for p := range r.tags {
		n.parts = append(n.parts, &partition{index: p, keys: r.partKeys(p), commitKeys: r.partKeys(p, commitKeys()...)})
	}
	return n
}

func (n *node) partitionOf(host string) *partition { return n.parts[n.run.partitionOf(host)] }

func (n *node) newCallID() uint64 { return n.lastCall.Add(1<<(8*(8-callIDSize))) &^ 0xffff }

// dropClaim lets later calls go ahead even if another process has taken the job.
func (n *node) dropClaim() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.claim = nil
}

// call runs a script on a partition once, and records its report.
func (n *node) call(ctx context.Context, p *partition, script string, args ...any) (report, error) {
	if err := n.claim.check(); err != nil {
		return report{}, err
	}
	store := n.run.store
	eval, keys := store.eval, p.keys
	switch script {
	case "commit":
		eval, keys = store.evalDurably, p.commitKeys
	case "quota", "skip":
		eval = store.evalDurably
	}
	reportsBefore := p.reports.Load()
	reply, err := eval(ctx, script, keys, n.scriptArgs(p, args...)...)
	if errors.Is(err, errGone) { // the run was deleted, or the partition has lost it
		err = n.run.abandon(ctx)
	}
	if err != nil {
		return report{}, err
	}
	r := readReport(reply)
	n.values.noteVersion(r.values)

	n.mu.Lock()
	defer n.mu.Unlock()
	// An older epoch means that a later reply arrived first. But if no other reply has
	// arrived during the call, it means that the server has lost writes.
	onlyReply := p.reports.Add(1) == reportsBefore+1
	if onlyReply || r.epoch >= p.epoch {
		p.counters = r.counters
	}
	p.crossLane = r.crossLane
	p.needsQuota = r.parked > 0 && quotas{n}.left(p.index, r.counters) <= 0
	n.needsEndCheck = true
	n.wakeLocked(p, r.wait)
	n.changed.Raise()
	return r, nil
}

func (n *node) callWithRetry(ctx context.Context, p *partition, script string, args ...any) (report, error) {
	return withRetryValue(ctx, n.run.store, func(ctx context.Context) (report, error) { return n.call(ctx, p, script, args...) })
}

// scriptArgs puts the arguments of partition.lua before a script's own.
func (n *node) scriptArgs(p *partition, own ...any) []any {
	header := pack(n.policy.Lease.Microseconds(), n.values.latest.Load())
	args := make([]any, 0, 5+len(own))
	args = append(args, n.run.store.channel(), n.run.id, p.index, n.id, header)
	return append(args, own...)
}

// wake makes a partition due after a wait, unless it is due sooner.
func (n *node) wake(p *partition, wait time.Duration) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.wakeLocked(p, wait)
}

func (n *node) wakeLocked(p *partition, wait time.Duration) {
	at := time.Now().Add(wait)
	if at.Before(p.due) {
		p.due = at
		n.changed.Raise()
	}
}

func (n *node) wakeAll() {
	for _, p := range n.parts {
		n.wake(p, 0)
	}
}

// hostFreed has a host rescheduled with the next request for leases. If the run makes
// no such request, Redis concludes that it does not want the slot.
func (n *node) hostFreed(host string) {
	p := n.partitionOf(host)
	n.mu.Lock()
	defer n.mu.Unlock()
	if len(p.freedHosts) < maxBatch && !slices.Contains(p.freedHosts, host) {
		p.freedHosts = append(p.freedHosts, host)
	}
	n.wakeLocked(p, 0)
}
