package redis

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/trawl/trawl/internal/frontier"
)

func (q *queue) Waits(ctx context.Context, limit int) (waits []frontier.Wait, total int, err error) {
	if q.closed.Load() {
		return nil, 0, nil
	}
	n, store := q.node, q.node.run.store
	replies := make([][]any, len(n.parts))
	err = store.withRetry(ctx, func(ctx context.Context) error {
		return n.run.eachPartition(func(p int) error {
			reply, err := store.eval(ctx, "waits", n.parts[p].keys, n.scriptArgs(n.parts[p], limit)...)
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
