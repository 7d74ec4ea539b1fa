package redis

import (
	"context"
	"slices"

	"github.com/trawl/trawl/internal/frontier"
)

// revisionField is the field of a table's hash that every write gives a new value.
const revisionField = ""

// hashTable is a frontier.Table in one hash, so that a write is one script. A failover
// can take it back to an earlier write. Its writer finds that out from the revision.
type hashTable struct {
	run      *run
	key      string
	revision *string // as first read or last written; nil before that
	written  bool
}

func (r *runKeys) tableKey() string    { return r.key("table") }
func (r *runKeys) jobTableKey() string { return r.store.key("table:" + r.job) }

func (r *run) Table() frontier.Table    { return &hashTable{run: r, key: r.tableKey()} }
func (r *run) JobTable() frontier.Table { return &hashTable{run: r, key: r.jobTableKey()} }

func (t *hashTable) Get(ctx context.Context, keys []string) ([][]byte, error) {
	values := make([][]byte, 0, len(keys))
	for chunk := range slices.Chunk(keys, maxBatch) {
		fields := append([]string{revisionField}, chunk...)
		found, err := withRetryValue(ctx, t.run.store, func(ctx context.Context) ([]any, error) {
			return t.run.store.client.HMGet(ctx, t.key, fields...).Result()
		})
		if err != nil {
			return nil, err
		}
		revision := text(found[0])
		if t.revision == nil {
			t.revision = &revision
		}
		if t.written && revision != *t.revision {
			return nil, frontier.ErrTableChanged
		}
		for _, value := range found[1:] {
			values = append(values, bytesOrNil(text(value)))
		}
	}
	return values, nil
}

func (t *hashTable) Write(ctx context.Context, rows map[string][]byte) error {
	if t.revision == nil {
		if _, err := t.Get(ctx, []string{revisionField}); err != nil {
			return err
		}
	}
	next := randomID()
	args := []any{*t.revision, next}
	for key, value := range rows {
		args = append(args, key, value)
	}
	_, err := withRetryValue(ctx, t.run.store, func(ctx context.Context) (any, error) {
		return t.run.store.evalDurably(ctx, "rows", []string{t.run.key("run"), t.key}, args...)
	})
	if err == nil {
		t.revision, t.written = &next, true
	}
	return err
}
