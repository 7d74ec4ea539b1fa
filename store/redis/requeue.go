package redis

import (
	"context"
	"sync/atomic"

	"github.com/trawl/trawl/internal/frontier"
)

func (q *queue) Requeue(ctx context.Context, match func(frontier.Page) bool) (int64, error) {
	var requeued atomic.Int64
	err := q.node.run.eachPartition(func(p int) error {
		for from, more := int64(0), true; more; from += scanStep {
			var found []scanned
			var err error
			found, more, err = q.node.run.scan(ctx, p, from, frontier.PageFailed, "")
			if err != nil {
				return err
			}
			var keys []any
			for _, page := range found {
				if match(page.Page) {
					keys = append(keys, page.key)
				}
			}
			if len(keys) == 0 {
				continue
			}
			_, err = q.node.callWithRetry(ctx, q.node.parts[p], "reopen", keys...)
			if err != nil {
				return err
			}
			requeued.Add(int64(len(keys)))
		}
		return nil
	})
	return requeued.Load(), err
}
