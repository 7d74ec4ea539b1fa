package redis

import (
	"context"
	"slices"

	"github.com/trawl/trawl/internal/frontier"
)

// stubSize is what trim.lua leaves of an entry. A whole one is longer.
const stubSize = 20

func (r *run) Trim(ctx context.Context, sinks []string) error {
	least, err := r.minOffsets(ctx, sinks)
	if err != nil || least == nil {
		return err
	}
	if r.store.replicas > 0 { // or a failover could put a cursor back before what is trimmed
		_, err := withRetryValue(ctx, r.store, func(ctx context.Context) (any, error) {
			return r.store.evalDurably(ctx, "mark", []string{r.store.key("mark")})
		})
		if err != nil {
			return err
		}
	}
	return r.eachPartition(func(p int) error {
		for more := least[p].lines > 0; more; {
			reply, err := withRetryValue(ctx, r.store, func(ctx context.Context) (any, error) {
				return r.store.eval(ctx, "trim", r.ownKeys(p, "state", "log", "items"), least[p].lines, least[p].logged)
			})
			if more = number(reply) == 1; err != nil {
				return err
			}
		}
		return nil
	})
}

// leastPlaces returns how far all of the sinks have come in each partition, or nil
// if one has not begun.
func (r *run) minOffsets(ctx context.Context, sinks []string) (least []offset, err error) {
	cursors, err := r.Cursors(ctx)
	if err != nil {
		return nil, err
	}
	for _, sink := range sinks {
		i := slices.IndexFunc(cursors, func(c frontier.Cursor) bool { return c.Sink == sink })
		if i < 0 {
			return nil, nil
		}
		offsets, err := r.readPosition(cursors[i].Position)
		if err != nil { // it was given changes before, and none of the log yet
			return nil, nil
		}
		for p := range least {
			if least[p].lines < offsets[p].lines {
				offsets[p] = least[p]
			}
		}
		least = offsets
	}
	return least, nil
}
