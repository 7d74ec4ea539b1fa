package redis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	goredis "github.com/redis/go-redis/v9"

	"github.com/trawl/trawl/internal/frontier"
)

// The most that one script call may read or write.
const (
	maxBatch      = 1000
	maxBatchBytes = 4 << 20
)

// An item lives in the partition of its id, so that one script can detect a duplicate.
func (r *run) partitionOfItem(id frontier.Key) int { return r.partitionOf(string(id[:])) }

// carried starts the names of the carried items' keys. Those of the log have no prefix.
const carried = "carried-"

func (r *run) Items(ctx context.Context, after string, limit int) ([]frontier.Item, string, error) {
	return r.readLog(ctx, "", after, limit, nil)
}

func (r *run) Carried(ctx context.Context, after string, limit int) ([]frontier.Item, string, error) {
	return r.readLog(ctx, carried, after, limit, nil)
}

// offset is how far a reader has read one partition's log. The time of the last line
// shows whether the log has lost its end and grown again.
type offset struct{ lines, logged uint64 }

// A position has each partition's offset, as LINES-LOGGED, with "_" between them.
func (r *run) readPosition(position string) ([]offset, error) {
	offsets, parts := make([]offset, len(r.tags)), strings.Split(position, "_")
	if position == "" {
		return offsets, nil
	}
	for p := range offsets {
		lines, logged, _ := strings.Cut(parts[min(p, len(parts)-1)], "-")
		var errLines, errLogged error
		offsets[p].lines, errLines = strconv.ParseUint(lines, 10, 48)
		offsets[p].logged, errLogged = strconv.ParseUint(logged, 36, 64)
		if errLines != nil || errLogged != nil || len(parts) != len(offsets) {
			return nil, fmt.Errorf("%w: %q", frontier.ErrPosition, position)
		}
	}
	return offsets, nil
}

func formatPosition(offsets []offset) string {
	parts := make([]string, len(offsets))
	for p, at := range offsets {
		parts[p] = fmt.Sprintf("%d-%s", at.lines, strconv.FormatUint(at.logged, 36))
	}
	return strings.Join(parts, "_")
}

// readLog takes an equal share from each partition, or from only some, as far as
// the limit allows.
func (r *run) readLog(ctx context.Context, kind, after string, limit int, only []int) (items []frontier.Item, next string, err error) {
	offsets, err := r.readPosition(after)
	if err != nil {
		return nil, "", err
	}
	read, times := make([][]frontier.Item, len(offsets)), make([][]uint64, len(offsets))
	among := cmp.Or(len(only), len(offsets))
	share := min((limit+among-1)/among, maxBatch)
	err = r.eachPartition(func(p int) error {
		if only != nil && !slices.Contains(only, p) {
			return nil
		}
		return r.store.withRetry(ctx, func(ctx context.Context) (err error) {
			read[p], times[p], err = r.readShare(ctx, kind, p, offsets[p], share)
			return err
		})
	})
	if err != nil {
		return nil, "", err
	}
	for p, at := range offsets {
		if n := min(len(read[p]), limit-len(items)); n > 0 {
			items = append(items, read[p][:n]...)
			offsets[p] = offset{at.lines + uint64(n), times[p][n-1]}
		}
	}
	return items, formatPosition(offsets), nil
}

// readShare returns the next items of a partition, and when each was logged.
func (r *run) readShare(ctx context.Context, kind string, p int, at offset, most int) (items []frontier.Item, times []uint64, err error) {
	// Durably, so that no sink gets an item that a failover could lose.
	reply, err := r.store.evalDurably(ctx, "log", r.ownKeys(p, "state", kind+"log"), at.lines, max(most, 1), kind+trimmedField)
	if errors.Is(err, errGone) {
		err = r.abandon(ctx)
	}
	if errors.Is(err, frontier.ErrLostWrites) && at.lines == 0 { // the other partitions can still be read
		return nil, nil, nil
	}
	if err != nil {
		return nil, nil, err
	}
	in := reader{rest: text(reply)}
	line := func() (id string, size, logged uint64) { return in.take(len(frontier.Key{})), in.fixed(4), in.fixed(8) }
	if at.lines > 0 {
		_, _, logged := line()
		if in.short || logged != at.logged {
			return nil, nil, frontier.ErrRewound
		}
	}
	var ids []string
	for bytes := uint64(0); in.rest != "" && bytes < uint64(maxBatchBytes/len(r.tags)); {
		id, size, logged := line()
		ids = append(ids, id)
		times = append(times, logged)
		bytes += size
	}
	items, err = r.entries(ctx, kind, p, ids)
	if err == nil && len(items) < len(ids) {
		err = frontier.ErrRewound
	}
	return items, times, err
}

// entries returns the items with these IDs that a partition has, in the same order.
func (r *run) entries(ctx context.Context, kind string, p int, ids []string) (items []frontier.Item, err error) {
	if len(ids) == 0 {
		return nil, nil
	}
	found, err := r.store.client.HMGet(ctx, r.partKey(p, kind+"items"), ids...).Result()
	for i, entry := range found {
		if entry != nil && err == nil {
			var item frontier.Item
			item, err = readEntry(ids[i], text(entry))
			items = append(items, item)
		}
	}
	return items, err
}

func (r *run) Find(ctx context.Context, ids []frontier.Key) ([]frontier.Item, error) {
	missing, found := make([]map[string]bool, len(r.tags)), make([][]frontier.Item, len(r.tags))
	for _, id := range ids {
		p := r.partitionOfItem(id)
		if missing[p] == nil {
			missing[p] = map[string]bool{}
		}
		missing[p][string(id[:])] = true
	}
	err := r.eachPartition(func(p int) error {
		for _, kind := range []string{"", carried} {
			for chunk := range slices.Chunk(slices.Collect(maps.Keys(missing[p])), maxBatch/10) {
				items, err := withRetryValue(ctx, r.store, func(ctx context.Context) ([]frontier.Item, error) { return r.entries(ctx, kind, p, chunk) })
				if err != nil {
					return err
				}
				for _, item := range items {
					delete(missing[p], string(item.ID[:]))
				}
				found[p] = append(found[p], items...)
			}
		}
		return nil
	})
	return slices.Concat(found...), err
}

func (r *run) Has(ctx context.Context, ids []frontier.Key) (map[frontier.Key]bool, error) {
	exists, err := withRetryValue(ctx, r.store, func(ctx context.Context) ([]goredis.Cmder, error) {
		return r.store.client.Pipelined(ctx, func(pipe goredis.Pipeliner) error {
			for _, id := range ids {
				pipe.HExists(ctx, r.partKey(r.partitionOfItem(id), "items"), string(id[:]))
			}
			return nil
		})
	})
	if err != nil {
		return nil, err
	}
	found := map[frontier.Key]bool{}
	for i, reply := range exists {
		if reply.(*goredis.BoolCmd).Val() {
			found[ids[i]] = true
		}
	}
	return found, nil
}

func (r *run) Carry(ctx context.Context, items []frontier.Item) error {
	entries := make([][]any, len(r.tags))
	for i := range items {
		p := r.partitionOfItem(items[i].ID)
		entries[p] = append(entries[p], items[i].ID[:], newEntry(&items[i], frontier.Key{}))
	}
	return r.eachPartition(func(p int) error {
		for chunk := range slices.Chunk(entries[p], maxBatch/10) {
			_, err := withRetryValue(ctx, r.store, func(ctx context.Context) (any, error) {
				return r.store.evalDurably(ctx, "carry", r.ownKeys(p, "state", carried+"log", carried+"items"), chunk...)
			})
			if err != nil {
				return err
			}
		}
		return nil
	})
}
