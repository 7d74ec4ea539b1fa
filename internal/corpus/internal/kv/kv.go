// Package kv reads and changes a frontier.Table through a cache, and keeps lists in it.
package kv

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/trawl/trawl/internal/frontier"
)

// Checkpoint commits at these sizes. A commit blocks the store's other writers.
const (
	maxCacheBytes = 16 << 20
	maxWriteBytes = 4 << 20
	rowOverhead   = 200
)

// Tx is a series of transactions on a table, for one goroutine. It sees its own changes.
//
// After an error, rows read as absent and nothing more is stored. Err, Checkpoint and
// Commit return that error.
type Tx struct {
	// CommitAt is how many bytes of changes make Checkpoint commit.
	CommitAt int

	ctx   context.Context
	table frontier.Table
	err   error

	cache, changed         map[string][]byte
	cacheBytes, writeBytes int
}

// Begin starts a transaction. One that only reads needs no Commit.
func Begin(ctx context.Context, table frontier.Table) *Tx {
	return &Tx{CommitAt: maxWriteBytes, ctx: ctx, table: table, cache: map[string][]byte{}, changed: map[string][]byte{}}
}

// Err returns the first error.
func (t *Tx) Err() error { return t.err }

// Fail ends the transaction with an error, unless that is nil.
func (t *Tx) Fail(err error) {
	if t.err == nil {
		t.err = err
	}
}

// Prefetch reads rows in one call to the store.
func (t *Tx) Prefetch(keys []string) {
	missing := slices.DeleteFunc(slices.Clone(keys), func(key string) bool {
		_, cached := t.cache[key]
		return cached
	})
	if len(missing) == 0 || t.err != nil {
		return
	}
	values, err := t.table.Get(t.ctx, missing)
	t.Fail(err)
	for i, value := range values {
		t.remember(missing[i], value)
	}
}

func (t *Tx) remember(key string, value []byte) {
	t.cache[key] = value
	t.cacheBytes += len(key) + len(value) + rowOverhead
}

// Get returns a row's value, or nil. The caller must not change it.
func (t *Tx) Get(key string) []byte {
	if _, cached := t.cache[key]; !cached {
		t.Prefetch([]string{key})
	}
	if t.err != nil {
		return nil
	}
	return t.cache[key]
}

// Put sets a row, or removes it if the value is empty.
func (t *Tx) Put(key string, value []byte) {
	if old, cached := t.cache[key]; cached && bytes.Equal(old, value) {
		return
	}
	old, again := t.changed[key]
	t.writeBytes += len(value) - len(old)
	if !again {
		t.writeBytes += len(key) + rowOverhead
	}
	t.changed[key] = value
	t.remember(key, value)
}

// Checkpoint marks a state that is fit to be found after a kill. It commits if the
// transaction has grown large.
func (t *Tx) Checkpoint() error {
	if t.cacheBytes < maxCacheBytes && t.writeBytes < t.CommitAt {
		t.Fail(t.ctx.Err())
		return t.err
	}
	return t.Commit()
}

// Commit stores the changes in one step, and starts the next transaction.
func (t *Tx) Commit() error {
	if t.err == nil && len(t.changed) > 0 {
		t.err = t.table.Write(t.ctx, t.changed)
	}
	clear(t.changed)
	t.writeBytes = 0
	if t.cacheBytes >= maxCacheBytes {
		clear(t.cache)
		t.cacheBytes = 0
	}
	return t.err
}

// Load returns the value that Store has put in a row, or the zero value.
func Load[T any](t *Tx, key string) (value T, found bool) {
	raw := t.Get(key)
	if len(raw) == 0 {
		return value, false
	}
	if err := json.Unmarshal(raw, &value); err != nil {
		t.Fail(fmt.Errorf("the row %q in the store is damaged: %w", key, err))
	}
	return value, true
}

// Store puts a value in a row, as JSON.
func Store[T any](t *Tx, key string, value T) {
	raw, err := json.Marshal(value)
	t.Fail(err)
	t.Put(key, raw)
}

// Keys returns the key of each ID's row.
func Keys(ids []frontier.Key, key func(frontier.Key) string) []string {
	keys := make([]string, len(ids))
	for i, id := range ids {
		keys[i] = key(id)
	}
	return keys
}
