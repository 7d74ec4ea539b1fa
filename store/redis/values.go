package redis

import (
	"bytes"
	"context"
	"hash/crc32"
	"maps"
	"sync"
	"sync/atomic"

	"github.com/trawl/trawl/internal/lib/cache"
)

// valueMemory is the size of a node's cache of values, in bytes.
const valueMemory = 16 << 20

// valueStore reads and writes a run's values, with no cache.
type valueStore struct{ *runKeys }

func (s *valueStore) Get(ctx context.Context, key string) ([]byte, error) {
	return s.store.field(ctx, s.partKey(s.partitionOf(key), "values"), key)
}

func (s *valueStore) Put(ctx context.Context, key string, value []byte) error {
	return s.store.withRetry(ctx, func(ctx context.Context) error {
		_, _, err := s.setValue(ctx, key, value)
		if err == nil {
			_, err = s.logChanges(ctx, 1<<53, key)
		}
		if err == nil {
			err = s.store.client.Publish(ctx, s.store.channel(), "state "+s.id).Err()
		}
		return err
	})
}

// setValue sets a value. With expected it is a compare-and-set, which returns the
// stored value if that differs.
func (s *valueStore) setValue(ctx context.Context, key string, value []byte, expected ...any) (found []byte, set bool, err error) {
	reply, err := s.store.evalDurably(ctx, "setvalue", s.ownKeys(s.partitionOf(key), "state", "values"), append([]any{key, value}, expected...)...)
	if other := list(reply); len(other) > 0 {
		return bytesOrNil(text(other[0])), false, err
	}
	return nil, err == nil, err
}

// logChanges adds keys to the change log, and returns the reply of changes.lua.
func (s *valueStore) logChanges(ctx context.Context, known int64, keys ...any) ([]any, error) {
	reply, err := s.store.eval(ctx, "changes", []string{s.key("run"), s.key("changes")}, append([]any{s.store.channel(), s.id, known}, keys...)...)
	return list(reply), err
}

// values is a node's cache of a run's values. Each change gives them a new version.
// A node stores its changes before it releases a slot, and every call to a partition
// sends the caller's version and returns the latest. So the node that gets a host's
// next slot knows if its cache is out of date. It sees the cookies and robots.txt of
// the previous request without reading them from Redis each time.
type values struct {
	run    *valueStore
	latest atomic.Int64 // the latest version that the node knows of

	syncing  sync.Mutex
	updating [16]sync.Mutex // by hash of the key, so that a node's own fetchers do not race

	mu          sync.Mutex
	version     int64 // for which the cache is valid
	generation  int64 // grows whenever a read in progress could become out of date
	cached      *cache.Map[cachedValue]
	unsaved     map[string][]byte
	unannounced map[string]bool // stored, but not yet in the change log
}

type cachedValue struct {
	value []byte
	valid bool
}

func newValues(r *valueStore) *values {
	return &values{run: r, cached: cache.New[cachedValue](valueMemory), unsaved: map[string][]byte{}, unannounced: map[string]bool{}}
}

func (v *values) noteVersion(version int64) {
	for {
		latest := v.latest.Load()
		if version <= latest || v.latest.CompareAndSwap(latest, version) {
			return
		}
	}
}

func (v *values) cacheLocked(key string, value []byte) {
	v.cached.Put(key, cachedValue{value, true}, 100+len(key)+len(value))
}

// load implements frontier.Queue.Load.
func (v *values) load(ctx context.Context, key string) ([]byte, error) {
	v.mu.Lock()
	if v.version < v.latest.Load() {
		v.mu.Unlock()
		err := v.run.store.withRetry(ctx, func(ctx context.Context) error { return v.sync(ctx, false) })
		if err != nil {
			return nil, err
		}
		v.mu.Lock()
	}
	value, unsaved := v.unsaved[key]
	known, _ := v.cached.Get(key)
	generation := v.generation
	v.mu.Unlock()
	if unsaved {
		return value, nil
	}
	if known.valid {
		return known.value, nil
	}
	value, err := v.run.Get(ctx, key)
	v.mu.Lock()
	defer v.mu.Unlock()
	if err == nil && generation == v.generation {
		v.cacheLocked(key, value)
	}
	return value, err
}

// set implements frontier.Queue.Save.
func (v *values) set(key string, value []byte) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.unsaved[key] = value
	v.cacheLocked(key, value)
	v.generation++
}

// update implements frontier.Queue.Update.
func (v *values) update(ctx context.Context, key string, change func([]byte) ([]byte, error)) error {
	updating := &v.updating[crc32.ChecksumIEEE([]byte(key))%uint32(len(v.updating))]
	updating.Lock()
	defer updating.Unlock()
	old, err := v.load(ctx, key)
	for set := false; err == nil && !set; {
		var next []byte
		next, err = change(old)
		if err != nil || next == nil {
			return err
		}
		expected := old
		err = v.run.store.withRetry(ctx, func(ctx context.Context) (err error) {
			err = v.flush(ctx)
			if err == nil {
				old, set, err = v.run.setValue(ctx, key, next, expected)
			}
			return err
		})
		if set {
			v.mu.Lock()
			v.cacheLocked(key, next)
			v.unannounced[key] = true
			v.generation++
			v.mu.Unlock()
		}
	}
	return err
}

// flush stores the node's changes, if there are any.
func (v *values) flush(ctx context.Context) error {
	v.mu.Lock()
	changed := len(v.unsaved) > 0 || len(v.unannounced) > 0
	v.mu.Unlock()
	if !changed {
		return nil
	}
	return v.sync(ctx, false)
}

// sync stores the node's changes, and invalidates the values that other nodes have
// changed. Unless forced, it calls Redis only if it knows of a change.
func (v *values) sync(ctx context.Context, force bool) error {
	v.syncing.Lock()
	defer v.syncing.Unlock()
	v.mu.Lock()
	unsaved, known, latest := maps.Clone(v.unsaved), v.version, v.latest.Load()
	var keys []any
	for key := range v.unannounced {
		keys = append(keys, key)
	}
	generation := v.generation
	v.mu.Unlock()
	for key, value := range unsaved {
		if _, _, err := v.run.setValue(ctx, key, value); err != nil {
			return err
		}
		keys = append(keys, key)
	}
	if len(keys) == 0 && known >= latest && !force {
		return nil
	}
	reply, err := v.run.logChanges(ctx, known, keys...)
	if err != nil {
		return err
	}

	v.mu.Lock()
	defer v.mu.Unlock()
	maps.DeleteFunc(v.unsaved, func(key string, value []byte) bool {
		saved, ok := unsaved[key]
		return ok && bytes.Equal(saved, value)
	})
	if generation == v.generation { // otherwise one of them may have been updated again
		clear(v.unannounced)
	}
	if number(reply[1]) == 1 {
		v.cached = cache.New[cachedValue](valueMemory)
		v.generation++
	}
	for _, key := range list(reply[2]) {
		if _, ok := v.cached.Get(text(key)); ok {
			v.cached.Put(text(key), cachedValue{}, 100)
		}
		v.generation++
	}
	v.version = max(number(reply[0]), latest) // a failover may have lost the latest
	v.noteVersion(v.version)
	return nil
}

// lock implements frontier.SharedQueue.Lock.
func (v *values) lock(ctx context.Context, name string) (func(), error) {
	lock := v.run.store.newClaim(v.run.key("lock:" + name))
	if _, err := lock.acquire(ctx, false); err != nil {
		return nil, err
	}
	release := lock.keepAlive()
	err := v.run.store.withRetry(ctx, func(ctx context.Context) error { return v.sync(ctx, true) })
	if err != nil {
		release()
		return nil, err
	}
	return func() {
		_ = v.run.store.withRetry(context.WithoutCancel(ctx), v.flush) // the next call to the queue reports the error
		release()
	}, nil
}
