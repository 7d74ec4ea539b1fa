package redis

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/klauspost/compress/zstd"
	goredis "github.com/redis/go-redis/v9"

	"github.com/trawl/trawl/internal/frontier"
)

// A rowPack, or pack, is the compressed, read-only form of a list of keys and a hash of their values,
// which is how a partition keeps both its pages and its items. It has two Redis keys:
//
//	NAME-blocks  zset  blocks, by the number of their last row
//	NAME-index   hash  "rows", "buckets" and "complete"; and bucket number -> entries
//
// A block is the number of its first row (4) and a Zstandard frame of rows. A row is its key
// (16) and its value after a varint length. Bytes 0 to 3 of a key choose its bucket. Its
// entry there is bytes 4 to 7, and the row's number (4).
type rowPack struct {
	run       *runKeys
	partition int
	packNames
}

// packNames names a pack, and the keys that it replaces.
type packNames struct{ list, hash string }

func (n packNames) blocks() string { return n.hash + "-blocks" }
func (n packNames) index() string  { return n.hash + "-index" }

const (
	keySize = len(frontier.Key{})
	// blockBytes is the size at which a block ends, before compression. To find one row
	// is to read its whole block.
	blockBytes = 64 << 10
)

// errPacked reports that a list has been replaced by its pack.
var errPacked = errors.New("the list is packed")

type packedRow struct{ key, value string }

// blockCodec compresses the blocks of a store. It takes no memory until it is used.
type blockCodec struct {
	encoder func() *zstd.Encoder
	decoder func() *zstd.Decoder
}

func newBlockCodec() blockCodec {
	return blockCodec{
		encoder: sync.OnceValue(func() *zstd.Encoder {
			encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<20)) // the options are valid
			return encoder
		}),
		decoder: sync.OnceValue(func() *zstd.Decoder {
			decoder, _ := zstd.NewReader(nil) // there are no options
			return decoder
		}),
	}
}

func (k rowPack) key(name string) string { return k.run.partKey(k.partition, name) }

// build fills the pack, and then removes the list and the hash. read returns some rows of
// the list, starting at a number. Redis says which row is next, so build continues after a
// kill, and goes back after a failover.
func (k rowPack) build(ctx context.Context, read func(from int64) ([]packedRow, error)) error {
	next, err := k.call(ctx)
	var rows []packedRow // they start at next
	for err == nil && next >= 0 {
		if len(rows) == 0 {
			rows, err = read(next)
			if err != nil {
				return err
			}
		}
		if len(rows) == 0 {
			return frontier.ErrLostWrites
		}
		block, keys := k.encode(next, rows)
		count := len(keys) / keySize
		expected := next + int64(count)
		rows = rows[count:]
		next, err = k.call(ctx, next, block, keys)
		if next != expected {
			rows = nil
		}
	}
	return err
}

func (k rowPack) call(ctx context.Context, args ...any) (next int64, err error) {
	keys := k.run.ownKeys(k.partition, "state", k.list, k.hash, k.blocks(), k.index())
	reply, err := withRetryValue(ctx, k.run.store, func(ctx context.Context) (any, error) {
		return k.run.store.eval(ctx, "pack", keys, args...)
	})
	return number(reply), err
}

// encode makes a block of as many rows as fit, and returns their keys too.
func (k rowPack) encode(first int64, rows []packedRow) (block, keys []byte) {
	var plain []byte
	for _, row := range rows {
		if len(plain) >= blockBytes {
			break
		}
		plain = appendText(append(plain, row.key...), row.value)
		keys = append(keys, row.key...)
	}
	return k.run.store.blocks.encoder().EncodeAll(plain, be.AppendUint32(nil, uint32(first))), keys
}

// The methods that follow belong inside withRetry.

// rowsFrom returns the rows from a number to the end of its block, or none past the last.
func (k rowPack) rowsFrom(ctx context.Context, from int64) (rows []packedRow, err error) {
	found, err := k.run.store.client.ZRangeArgs(ctx, goredis.ZRangeArgs{
		Key: k.key(k.blocks()), ByScore: true, Start: from, Stop: "+inf", Count: 1,
	}).Result()
	if err != nil || len(found) == 0 {
		return nil, err
	}
	block := reader{rest: found[0]}
	first := int64(block.fixed(4))
	plain, err := k.run.store.blocks.decoder().DecodeAll([]byte(block.rest), nil)
	in := reader{rest: string(plain)}
	for in.rest != "" {
		rows = append(rows, packedRow{key: in.take(keySize), value: in.text()})
	}
	if err != nil || in.short || from < first || from >= first+int64(len(rows)) {
		return nil, errDamaged
	}
	return rows[from-first:], nil
}

// read returns the rows from a number on. It stops at limit rows, or after maxBytes.
func (k rowPack) read(ctx context.Context, from int64, limit, maxBytes int) (rows []packedRow, err error) {
	for bytes := 0; len(rows) < limit && bytes < maxBytes; {
		more, err := k.rowsFrom(ctx, from+int64(len(rows)))
		if err != nil || len(more) == 0 {
			return rows, err
		}
		for _, row := range more[:min(len(more), limit-len(rows))] {
			rows = append(rows, row)
			bytes += len(row.value)
		}
	}
	return rows, nil
}

// get returns the value of each key, or "". It reads the hash, and the pack if that has
// replaced the hash.
func (k rowPack) get(ctx context.Context, keys []string) ([]string, error) {
	found, err := k.run.store.client.HMGet(ctx, k.key(k.hash), keys...).Result()
	if err != nil {
		return nil, err
	}
	values := make([]string, len(keys))
	for i := range found {
		values[i] = text(found[i])
	}
	if !slices.Contains(values, "") {
		return values, nil
	}
	packed, err := k.find(ctx, keys)
	for i, key := range keys {
		values[i] = cmp.Or(packed[key], values[i])
	}
	return values, err
}

// find returns the values of those keys that the pack has. An incomplete pack has none.
func (k rowPack) find(ctx context.Context, keys []string) (map[string]string, error) {
	candidates, err := k.candidates(ctx, keys)
	if err != nil {
		return nil, err
	}
	values := map[string]string{}
	var rows []packedRow
	var first int64 // the number of rows[0]
	for _, c := range candidates {
		if c.row >= first+int64(len(rows)) {
			first = c.row
			rows, err = k.rowsFrom(ctx, first)
			if err != nil {
				return nil, err
			}
		}
		if len(rows) == 0 { // the run has just been deleted
			return nil, errGone
		}
		if row := rows[c.row-first]; row.key == c.key {
			values[c.key] = strings.Clone(row.value) // so that it does not retain the block
		}
	}
	return values, nil
}

// candidate is a row whose key starts like a wanted one.
type candidate struct {
	key string
	row int64
}

// candidates looks up keys in the index, and sorts the result by row.
func (k rowPack) candidates(ctx context.Context, keys []string) (found []candidate, err error) {
	client, index := k.run.store.client, k.key(k.index())
	header, err := client.HMGet(ctx, index, "complete", "buckets").Result()
	if err != nil || header[0] == nil {
		return nil, err
	}
	bucketCount := uint64(atoi(text(header[1])))
	if bucketCount == 0 {
		return nil, errDamaged
	}
	names := make([]string, len(keys))
	for i, key := range keys {
		in := reader{rest: key}
		names[i] = strconv.FormatUint(in.fixed(4)%bucketCount, 10)
	}
	buckets, err := client.HMGet(ctx, index, names...).Result()
	for i, bucket := range buckets {
		for in := (reader{rest: text(bucket)}); in.rest != ""; {
			check, row := in.take(4), int64(in.fixed(4))
			if len(keys[i]) == keySize && check == keys[i][4:8] {
				found = append(found, candidate{keys[i], row})
			}
		}
	}
	slices.SortFunc(found, func(a, b candidate) int { return cmp.Compare(a.row, b.row) })
	return found, err
}
