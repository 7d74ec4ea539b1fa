package redis

import (
	"context"
	"math"
	"time"

	"github.com/trawl/trawl/internal/frontier"
)

const (
	heartbeat  = time.Second
	rateWindow = 5 // heartbeats
)

// beat shows that the node lives, until ctx ends. Its errors are the next Lease's
// or Commit's to report.
func (q *queue) beat(ctx context.Context) {
	type reading struct {
		at    time.Time
		pages int64
	}
	readings := []reading{{at: time.Now()}}
	renewal := q.policy.Lease / 4
	for renewed := time.Now(); ; {
		if frontier.Sleep(ctx, nil, time.Now().Add(min(heartbeat, renewal))); ctx.Err() != nil {
			return
		}
		q.mu.Lock()
		first, now := readings[0], reading{time.Now(), q.settled}
		q.mu.Unlock()
		readings = append(readings[max(0, len(readings)-rateWindow+1):], now)
		if time.Since(renewed) >= renewal && q.renew(ctx, 0, errand{kind: stayAlive}) == nil {
			renewed = now.at
		}
		rate := float64(now.pages-first.pages) / now.at.Sub(first.at).Seconds()
		_, _ = q.attend(ctx, math.Round(rate*10)/10, q.presence())
	}
}

// renew extends the leases that have not been confirmed for a time, with their
// turns, and forgets those that are lost. Every partition also gets the errands.
func (q *queue) renew(ctx context.Context, after time.Duration, all ...errand) error {
	errands := make([][]errand, len(q.parts))
	q.mu.Lock()
	for token, t := range q.out {
		if time.Since(t.confirmed) < after {
			continue
		}
		if t.home != nil {
			errands[t.home.index] = append(errands[t.home.index], errand{kind: extend, token: token, place: t.place})
		}
		if t.at != nil {
			errands[t.at.index] = append(errands[t.at.index], errand{kind: extend, token: t.turn, host: t.host})
		}
	}
	q.mu.Unlock()
	return q.eachPartition(func(p int) error {
		if more := append(errands[p], all...); len(more) > 0 {
			return q.send(ctx, q.parts[p], more...)
		}
		return nil
	})
}

// presence is how long a node stays listed after its last heartbeat.
func (q *queue) presence() time.Duration { return min(q.policy.Lease, claimTTL) }

// attend lists the node for a while, or no longer, and returns how many are listed.
func (q *queue) attend(ctx context.Context, rate float64, presence time.Duration) (nodes int64, err error) {
	me := frontier.Node{Name: q.store.name, Owner: !q.policy.Joined, Rate: rate, Trouble: q.store.outages.current()}
	q.mu.Lock()
	for _, t := range q.out {
		me.Active += int64(flag(t.home != nil && !t.aux))
	}
	holding := q.holding
	me.Pages = q.settled
	q.mu.Unlock()
	reply, err := q.store.eval(ctx, "heartbeat", []string{q.key("run"), q.key("nodes")}, q.node, presence.Microseconds(), holding, mustJSON(me))
	if err != nil {
		return 0, err
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if held := number(list(reply)[0]) == 1; held != q.held {
		q.held = held
		q.changed.Raise()
	}
	return number(list(reply)[1]), nil
}

func (q *queue) SetBackpressure(hold bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.holding = hold
}
