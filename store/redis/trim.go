package redis

import (
	"context"
	"slices"

	"github.com/trawl/trawl/internal/frontier"
)

// stubSize is what trim.lua leaves of an entry. A whole one is longer.
const stubSize = 20

func (s *itemStore) Trim(ctx context.Context, sinks []string) error {
	least, err := s.minOffsets(ctx, sinks)
	if err != nil || least == nil {
		return err
	}
	if s.store.replicas > 0 { // otherwise a failover could move a cursor back to before the trimmed items
		_, err := withRetryValue(ctx, s.store, func(ctx context.Context) (any, error) {
			return s.store.evalDurably(ctx, "mark", []string{s.store.key("mark")})
		})
		if err != nil {
			return err
		}
	}
	return s.eachPartition(func(p int) error {
		for more := least[p].lines > 0; more; {
			reply, err := withRetryValue(ctx, s.store, func(ctx context.Context) (any, error) {
				return s.store.eval(ctx, "trim", s.ownKeys(p, "state", "log", "items"), least[p].lines, least[p].logged)
			})
			if err != nil {
				return err
			}
			more = number(reply) == 1
		}
		return nil
	})
}

// minOffsets returns the lowest offset of the sinks in each partition, or nil if a
// sink has not started.
func (s *itemStore) minOffsets(ctx context.Context, sinks []string) (least []offset, err error) {
	cursors, err := s.cursors.Cursors(ctx)
	if err != nil {
		return nil, err
	}
	for _, sink := range sinks {
		i := slices.IndexFunc(cursors, func(c frontier.Cursor) bool { return c.Sink == sink })
		if i < 0 {
			return nil, nil
		}
		offsets, err := s.readPosition(cursors[i].Position)
		if err != nil { // the sink has received a diff, and nothing from the log yet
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
