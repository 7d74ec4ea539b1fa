package redis

import (
	"context"
	"time"

	"github.com/trawl/trawl/internal/frontier"
)

func (q *queue) SkipRest(ctx context.Context, reason string) error {
	n := q.node
	deadline := time.Now().Add(skipGrace)
	// Without a reason the script only stops leasing, so that other nodes can commit.
	err := n.run.eachPartition(func(p int) error {
		for {
			r, err := n.callWithRetry(ctx, n.parts[p], "skip", "")
			if err != nil || r.open == 0 || r.active == 0 || time.Now().After(deadline) {
				return err
			}
			frontier.Sleep(ctx, nil, time.Now().Add(claimPoll))
		}
	})
	if err != nil {
		return err
	}
	err = n.run.eachPartition(func(p int) error {
		for {
			r, err := n.callWithRetry(ctx, n.parts[p], "skip", reason)
			if err != nil || r.open == 0 {
				return err
			}
		}
	})
	if err != nil {
		return err
	}
	return n.run.CheckWrites(ctx)
}
