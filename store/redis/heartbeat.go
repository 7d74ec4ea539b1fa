package redis

import (
	"context"
	"math"
	"sync/atomic"
	"time"

	"github.com/trawl/trawl/internal/frontier"
)

const (
	heartbeatInterval = time.Second
	rateWindow        = 5 // heartbeats
)

// heartbeat renews a node's leases, and keeps it in the run's list of nodes. That list
// also carries backpressure from one node to all.
type heartbeat struct {
	node      *node
	table     *leaseTable
	exchanger *exchanger
	leaser    *leaser

	backpressure atomic.Bool // this node asks all nodes to stop leasing
}

// loop runs until ctx ends. It ignores errors, because the next Lease or Commit reports them.
func (h *heartbeat) loop(ctx context.Context) {
	type sample struct {
		at    time.Time
		pages int64
	}
	samples := []sample{{at: time.Now()}}
	renewInterval := h.node.policy.Lease / 4
	renewed := time.Now()
	for {
		frontier.Sleep(ctx, nil, time.Now().Add(min(heartbeatInterval, renewInterval)))
		if ctx.Err() != nil {
			return
		}
		_, completed := h.table.counts()
		first, now := samples[0], sample{time.Now(), completed}
		samples = append(samples[max(0, len(samples)-rateWindow+1):], now)
		if time.Since(renewed) >= renewInterval {
			err := h.exchanger.renew(ctx, 0, pendingOp{kind: opKeepAlive})
			if err == nil {
				renewed = now.at
			}
		}
		rate := float64(now.pages-first.pages) / now.at.Sub(first.at).Seconds()
		_ = h.register(ctx, math.Round(rate*10)/10)
	}
}

// register lists the node, with its rate in pages per second.
func (h *heartbeat) register(ctx context.Context, rate float64) error {
	_, err := h.send(ctx, rate, min(h.node.policy.Lease, claimTTL))
	return err
}

// unregister takes the node off the list, and returns how many nodes are left.
func (h *heartbeat) unregister(ctx context.Context) (others int64, err error) {
	return h.send(ctx, 0, 0)
}

func (h *heartbeat) send(ctx context.Context, rate float64, ttl time.Duration) (nodes int64, err error) {
	r := h.node.run
	status := frontier.Node{Name: r.store.name, Owner: !h.node.policy.Joined, Rate: rate, Trouble: r.store.outages.current()}
	status.Active, status.Pages = h.table.counts()
	keys := []string{r.key("run"), r.key("nodes")}
	reply, err := r.store.eval(ctx, "heartbeat", keys, h.node.id, ttl.Microseconds(), h.backpressure.Load(), mustJSON(status))
	if err != nil {
		return 0, err
	}
	h.leaser.setPaused(number(list(reply)[0]) == 1)
	return number(list(reply)[1]), nil
}
