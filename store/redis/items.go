package redis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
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

// itemStore reads and trims a run's item log, and keeps its carried items.
type itemStore struct {
	*runKeys
	auditor *auditor
	cursors *cursorStore
}

// An item lives in the partition of its id, so that one script can detect a duplicate.
func (r *runKeys) partitionOfItem(id frontier.Key) int { return r.partitionOf(string(id[:])) }

// carried starts the names of the carried items' keys. Those of the log have no prefix.
const carried = "carried-"

func (s *itemStore) Items(ctx context.Context, after string, limit int) ([]frontier.Item, string, error) {
	return s.readLog(ctx, "", after, limit, nil)
}

func (s *itemStore) Carried(ctx context.Context, after string, limit int) ([]frontier.Item, string, error) {
	return s.readLog(ctx, carried, after, limit, nil)
}

// offset is how far a reader has read one partition's log. The time of the last line
// shows whether the log has lost its end and grown again.
type offset struct{ lines, logged uint64 }

// A position has each partition's offset, as LINES-LOGGED, with "_" between them.
func (s *itemStore) readPosition(position string) ([]offset, error) {
	offsets, parts := make([]offset, len(s.tags)), strings.Split(position, "_")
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
func (s *itemStore) readLog(ctx context.Context, kind, after string, limit int, only []int) (items []frontier.Item, next string, err error) {
	offsets, err := s.readPosition(after)
	if err != nil {
		return nil, "", err
	}
	read, times := make([][]frontier.Item, len(offsets)), make([][]uint64, len(offsets))
	among := cmp.Or(len(only), len(offsets))
	share := min((limit+among-1)/among, maxBatch)
	err = s.eachPartition(func(p int) error {
		if only != nil && !slices.Contains(only, p) {
			return nil
		}
		return s.store.withRetry(ctx, func(ctx context.Context) (err error) {
			read[p], times[p], err = s.readShare(ctx, kind, p, offsets[p], share)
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

// logLine is a line of a partition's log; see log.lua.
type logLine struct {
	id           string
	size, logged uint64
}

func idsOf(lines []logLine) []string {
	ids := make([]string, len(lines))
	for i, line := range lines {
		ids[i] = line.id
	}
	return ids
}

// firstLines cuts lines short once their entries have maxBytes.
func firstLines(lines []logLine, maxBytes int) []logLine {
	for i, line := range lines {
		maxBytes -= int(line.size)
		if maxBytes <= 0 {
			return lines[:i+1]
		}
	}
	return lines
}

// logLines returns the last of the lines that a reader has had, if any, and up to most more.
func (s *itemStore) logLines(ctx context.Context, kind string, p int, had uint64, most int) (lines []logLine, err error) {
	items := s.itemPack(p, kind)
	// Durably, so that no sink gets an item that a failover could lose.
	reply, err := s.store.evalDurably(ctx, "log", s.ownKeys(p, "state", items.list, items.index()), had, most, kind+trimmedField)
	for in := (reader{rest: text(reply)}); in.rest != ""; {
		lines = append(lines, logLine{id: in.take(keySize), size: in.fixed(4), logged: in.fixed(8)})
	}
	return lines, err
}

// readShare returns the next items of a partition, and when each was logged.
func (s *itemStore) readShare(ctx context.Context, kind string, p int, at offset, most int) (items []frontier.Item, times []uint64, err error) {
	most = max(most, 1)
	maxBytes := maxBatchBytes / len(s.tags)
	lines, err := s.logLines(ctx, kind, p, at.lines, most)
	if errors.Is(err, errPacked) {
		return readPackedShare(ctx, s.itemPack(p, kind), at, most, maxBytes)
	}
	if errors.Is(err, errGone) {
		err = s.auditor.abandon(ctx)
	}
	if errors.Is(err, frontier.ErrLostWrites) && at.lines == 0 { // the other partitions can still be read
		return nil, nil, nil
	}
	if err != nil {
		return nil, nil, err
	}
	if at.lines > 0 {
		if len(lines) == 0 || lines[0].logged != at.logged {
			return nil, nil, frontier.ErrRewound
		}
		lines = lines[1:]
	}
	lines = firstLines(lines, maxBytes)
	for _, line := range lines {
		times = append(times, line.logged)
	}
	items, err = s.entries(ctx, kind, p, idsOf(lines))
	if err == nil && len(items) < len(lines) {
		err = frontier.ErrRewound
	}
	return items, times, err
}

// readPackedShare is readShare for a log that is packed.
func readPackedShare(ctx context.Context, log rowPack, at offset, most, maxBytes int) (items []frontier.Item, times []uint64, err error) {
	if at.lines > 0 {
		last, err := log.rowsFrom(ctx, int64(at.lines)-1)
		if err != nil {
			return nil, nil, err
		}
		if len(last) == 0 || loggedAt(last[0].value) != at.logged {
			return nil, nil, frontier.ErrRewound
		}
	}
	rows, err := log.read(ctx, int64(at.lines), most, maxBytes)
	for _, row := range rows {
		item, err := readEntry(row.key, row.value)
		if err != nil {
			return nil, nil, err
		}
		items = append(items, item)
		times = append(times, loggedAt(row.value))
	}
	return items, times, err
}

// entries returns the items with these IDs that a partition has, in the same order.
func (s *itemStore) entries(ctx context.Context, kind string, p int, ids []string) (items []frontier.Item, err error) {
	if len(ids) == 0 {
		return nil, nil
	}
	found, err := s.itemPack(p, kind).get(ctx, ids)
	for i, entry := range found {
		if entry != "" && err == nil {
			var item frontier.Item
			item, err = readEntry(ids[i], entry)
			items = append(items, item)
		}
	}
	return items, err
}

// idsByPartition returns the distinct IDs that belong to each partition, in their order.
func (s *itemStore) idsByPartition(ids []frontier.Key) [][]string {
	parts, seen := make([][]string, len(s.tags)), map[frontier.Key]bool{}
	for _, id := range ids {
		if p := s.partitionOfItem(id); !seen[id] {
			seen[id] = true
			parts[p] = append(parts[p], string(id[:]))
		}
	}
	return parts
}

func (s *itemStore) Find(ctx context.Context, ids []frontier.Key) ([]frontier.Item, error) {
	wanted, found := s.idsByPartition(ids), make([][]frontier.Item, len(s.tags))
	err := s.eachPartition(func(p int) error {
		have := map[string]bool{}
		for _, kind := range []string{"", carried} {
			missing := slices.DeleteFunc(slices.Clone(wanted[p]), func(id string) bool { return have[id] })
			for chunk := range slices.Chunk(missing, maxBatch/10) {
				items, err := withRetryValue(ctx, s.store, func(ctx context.Context) ([]frontier.Item, error) { return s.entries(ctx, kind, p, chunk) })
				if err != nil {
					return err
				}
				for _, item := range items {
					have[string(item.ID[:])] = true
				}
				found[p] = append(found[p], items...)
			}
		}
		return nil
	})
	return slices.Concat(found...), err
}

func (s *itemStore) Has(ctx context.Context, ids []frontier.Key) (map[frontier.Key]bool, error) {
	exists, err := withRetryValue(ctx, s.store, func(ctx context.Context) ([]goredis.Cmder, error) {
		return s.store.client.Pipelined(ctx, func(pipe goredis.Pipeliner) error {
			for _, id := range ids {
				pipe.HExists(ctx, s.partKey(s.partitionOfItem(id), "items"), string(id[:]))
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
	missing := slices.DeleteFunc(slices.Clone(ids), func(id frontier.Key) bool { return found[id] })
	for p, ids := range s.idsByPartition(missing) {
		for chunk := range slices.Chunk(ids, maxBatch/10) {
			packed, err := withRetryValue(ctx, s.store, func(ctx context.Context) (map[string]string, error) { return s.itemPack(p, "").find(ctx, chunk) })
			if err != nil {
				return nil, err
			}
			for id := range packed {
				found[frontier.Key([]byte(id))] = true
			}
		}
	}
	return found, nil
}

func (s *itemStore) Carry(ctx context.Context, items []frontier.Item) error {
	entries := make([][]any, len(s.tags))
	for i := range items {
		p := s.partitionOfItem(items[i].ID)
		entries[p] = append(entries[p], items[i].ID[:], newEntry(&items[i], frontier.Key{}))
	}
	return s.eachPartition(func(p int) error {
		for chunk := range slices.Chunk(entries[p], maxBatch/10) {
			_, err := withRetryValue(ctx, s.store, func(ctx context.Context) (any, error) {
				return s.store.evalDurably(ctx, "carry", s.ownKeys(p, "state", carried+"log", carried+"items"), chunk...)
			})
			if err != nil {
				return err
			}
		}
		return nil
	})
}
