package kv

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/trawl/trawl/internal/frontier"
)

const (
	idSize = len(frontier.Key{})
	// chunkLen is how many of a list's IDs share a row.
	chunkLen = 64
)

// Set is a few IDs in one row, in the order in which they were added.
type Set struct {
	tx  *Tx
	key string
}

// Set returns the set in a row.
func (t *Tx) Set(key string) Set { return Set{t, key} }

// Len returns how many IDs the set has.
func (s Set) Len() int { return len(s.tx.Get(s.key)) / idSize }

// All returns the IDs.
func (s Set) All() []frontier.Key {
	raw := s.tx.Get(s.key)
	ids := make([]frontier.Key, len(raw)/idSize)
	for i := range ids {
		ids[i] = frontier.Key(raw[i*idSize:])
	}
	return ids
}

// Add adds an ID that the set does not have.
func (s Set) Add(id frontier.Key) { s.tx.Put(s.key, slices.Concat(s.tx.Get(s.key), id[:])) }

// Remove removes an ID, if the set has it.
func (s Set) Remove(id frontier.Key) {
	if i := slices.Index(s.All(), id); i >= 0 {
		raw := s.tx.Get(s.key)
		s.tx.Put(s.key, slices.Concat(raw[:i*idSize], raw[(i+1)*idSize:]))
	}
}

// List is any number of IDs. To append one costs the same however long the list is.
type List struct {
	tx  *Tx
	key string // of the row with its length
}

// List returns the list under a key.
func (t *Tx) List(key string) List { return List{t, key} }

func (l List) chunk(n int) Set { return l.tx.Set(l.key + "#" + strconv.Itoa(n)) }

// Len returns how many IDs the list has.
func (l List) Len() int {
	n, _ := Load[int](l.tx, l.key)
	return n
}

// Append adds an ID, and returns its index.
func (l List) Append(id frontier.Key) int {
	n := l.Len()
	last := l.chunk(n / chunkLen)
	if n%chunkLen == 0 {
		l.tx.Put(last.key, id[:]) // there is nothing to read first
	} else {
		last.Add(id)
	}
	Store(l.tx, l.key, n+1)
	return n
}

// Slice returns up to limit IDs, from an index on.
func (l List) Slice(from, limit int) []frontier.Key {
	count := min(limit, l.Len()-from)
	if count <= 0 {
		return nil
	}
	var keys []string
	for n := from / chunkLen; n*chunkLen < from+count; n++ {
		keys = append(keys, l.chunk(n).key)
	}
	l.tx.Prefetch(keys)
	var ids []frontier.Key
	for _, key := range keys {
		ids = append(ids, l.tx.Set(key).All()...)
	}
	skip := from % chunkLen
	if len(ids) < skip+count {
		l.tx.Fail(fmt.Errorf("the list %q in the store is damaged", l.key))
		return nil
	}
	return ids[skip : skip+count]
}

// All returns the whole list.
func (l List) All() []frontier.Key { return l.Slice(0, l.Len()) }

// Clear empties the list.
func (l List) Clear() {
	for n := range (l.Len() + chunkLen - 1) / chunkLen {
		l.tx.Put(l.chunk(n).key, nil)
	}
	l.tx.Put(l.key, nil)
}
