package sqlite

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/trawl/trawl/internal/lib/cache"
)

// valueMemory is the size of a queue's cache of values, in bytes.
const valueMemory = 16 << 20

// values is a queue's cache of its run's values. What is saved here goes to the database
// with the queue's next transaction.
type values struct {
	read     func(ctx context.Context, key string) ([]byte, error)
	updating sync.Mutex

	mu      sync.Mutex
	cached  *cache.Map[[]byte]
	unsaved map[string][]byte
}

func newValues(r *run) *values {
	return &values{read: r.Get, cached: cache.New[[]byte](valueMemory), unsaved: map[string][]byte{}}
}

func (v *values) Load(ctx context.Context, key string) ([]byte, error) {
	v.mu.Lock()
	value, ok := v.lookUp(key)
	v.mu.Unlock()
	if ok {
		return value, nil
	}
	stored, err := v.read(ctx, key)
	if err != nil {
		return nil, err
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if value, ok := v.lookUp(key); ok { // it was saved meanwhile
		return value, nil
	}
	v.cache(key, stored)
	return stored, nil
}

// lookUp returns a value from memory. The caller holds mu.
func (v *values) lookUp(key string) ([]byte, bool) {
	if value, ok := v.unsaved[key]; ok {
		return value, true
	}
	return v.cached.Get(key)
}

// cache keeps a value. The caller holds mu.
func (v *values) cache(key string, value []byte) { v.cached.Put(key, value, 100+len(key)+len(value)) }

func (v *values) Save(key string, value []byte) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.unsaved[key] = value
	v.cache(key, value)
}

func (v *values) Update(ctx context.Context, key string, change func([]byte) ([]byte, error)) error {
	v.updating.Lock()
	defer v.updating.Unlock()
	value, err := v.Load(ctx, key)
	if err == nil {
		value, err = change(value)
	}
	if err == nil && value != nil {
		v.Save(key, value)
	}
	return err
}

// toStore returns the values that the database lacks.
func (v *values) toStore() map[string][]byte {
	v.mu.Lock()
	defer v.mu.Unlock()
	return maps.Clone(v.unsaved)
}

// markStored notes that the database has some values. Those that have changed since stay unsaved.
func (v *values) markStored(stored map[string][]byte) {
	v.mu.Lock()
	defer v.mu.Unlock()
	maps.DeleteFunc(v.unsaved, func(key string, value []byte) bool {
		saved, ok := stored[key]
		return ok && slices.Equal(saved, value)
	})
}
