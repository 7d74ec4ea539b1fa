package redis

import (
	"context"
	"slices"
	"time"

	"github.com/trawl/trawl/internal/frontier"
)

// counters are a partition's running totals for a run: S in partition.lua.
type counters struct {
	epoch      int64 // grows with every change to the pages
	open       int64 // pages with no outcome
	busy       int64 // of those, the leased and the ones between hops or tries
	tried      int64 // pages counted toward MaxPages
	stale      int64 // pages whose links must be offered again, at a lower depth
	active     int64 // leased pages, except auxiliary ones
	seq        int64 // the last number given to a place in a queue
	values     int64 // the latest version of the run's values that a caller had
	timerAt    int64 // no retry, lease expiry or cross-partition hop is due before this time
	wakeBy     int64 // every node wakes by this time
	parked     int64 // hosts that wait for quota
	outOfScope int64 // out-of-scope pages recorded
	quota      int64 // quota received from other partitions, minus quota given
	closed     int64 // not zero once SkipRest has begun
}

const countersSize = 14 * 8

func readCounters(raw string) (c counters) {
	in := reader{rest: raw}
	for _, n := range []*int64{
		&c.epoch, &c.open, &c.busy, &c.tried, &c.stale, &c.active, &c.seq, &c.values, &c.timerAt, &c.wakeBy, &c.parked, &c.outOfScope, &c.quota, &c.closed,
	} {
		*n = int64(in.fixed(8))
	}
	return c
}

// report is what every script on a partition returns; see finish in partition.lua.
type report struct {
	counters
	wait      time.Duration
	crossLane string
	result    any
	leases    []any
}

func readReport(reply any) report {
	parts := list(reply)
	wait := time.Duration(min(number(parts[1]), idlePoll.Microseconds())) * time.Microsecond
	return report{readCounters(text(parts[0])), wait, text(parts[2]), parts[3], parts[4:]}
}

// state is the whole of a partition's hash "state". Besides the counters it has
// the tally, under names that start with a letter for their kind.
type state struct {
	counters
	fields map[string]string
}

// The names in a tally that Go passes to the scripts. The scripts build the others.
const (
	counterField  = "#"
	rejectedField = "rejected"
	trimmedField  = "trimmed"
)

// states reads every partition's state, though not atomically. If one has no state,
// it abandons the run, and returns the other states with that error.
func (a *auditor) states(ctx context.Context) ([]state, error) {
	all := make([]state, len(a.tags))
	err := a.eachPartition(func(p int) error {
		fields, err := a.store.client.HGetAll(ctx, a.partKey(p, "state")).Result()
		all[p] = state{readCounters(fields["n"]), fields}
		return err
	})
	if err == nil && slices.ContainsFunc(all, func(s state) bool { return s.fields["n"] == "" }) {
		err = a.abandon(ctx)
	}
	return all, err
}

func (s state) addTo(info *frontier.Info) {
	for name, value := range s.fields {
		switch n := atoi(value); {
		case name == "policy":
		case name == "depth":
			info.Depth = max(info.Depth, int(n))
		case name == "starts":
			info.StartsDone += n
		case name == "unlisted":
			info.Unlisted += n
		case name == "collisions":
			info.Collisions += n
		case name == rejectedField:
			info.Rejected += n
		case name == trimmedField:
			info.Trimmed += n
		case name[0] == 'p':
			info.Count(stateOf(name[1]), name[2:], false, n)
		case name[0] == 'i':
			info.Items[name[1:]] += n
		case name[:1] == counterField:
			info.Counters[name[1:]] += n
		}
	}
	if info.Live {
		info.Pages[frontier.PageActive] += s.active
		info.Pages[frontier.PageQueued] -= s.active
	}
}
