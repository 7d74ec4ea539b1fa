package redis

import (
	"context"

	"github.com/trawl/trawl/internal/frontier"
)

// Dropped reads one partition after another. A position is as in the item log, so
// that a reader misses nothing that is dropped meanwhile.
func (s *itemStore) Dropped(ctx context.Context, after string, limit int) ([]frontier.Dropped, string, error) {
	offsets, err := s.readPosition(after)
	if err != nil {
		return nil, "", err
	}
	var all []frontier.Dropped
	for p, bytes := 0, 0; p < len(offsets) && len(all) < limit && bytes < maxBatchBytes; p++ {
		reply, err := withRetryValue(ctx, s.store, func(ctx context.Context) (any, error) {
			return s.store.eval(ctx, "dropped", s.ownKeys(p, "dropped"), offsets[p].lines, min(limit-len(all), maxBatch), maxBatchBytes-bytes)
		})
		if err != nil {
			return nil, "", err
		}
		for _, raw := range list(reply) {
			dropped, err := readDropped(text(raw))
			if err != nil {
				return nil, "", err
			}
			all = append(all, dropped)
			bytes += len(text(raw))
			offsets[p].lines++
		}
	}
	return all, formatPosition(offsets), nil
}

func readDropped(raw string) (frontier.Dropped, error) {
	in := reader{rest: raw}
	id := in.take(len(frontier.Key{}))
	keptURL := in.take(int(in.fixed(4)))
	item, err := readEntry(id, in.rest)
	return frontier.Dropped{Item: item, KeptURL: keptURL}, err
}
