// Package cache has a map of bounded weight that forgets what is least used.
package cache

// Map keeps two generations. A hit moves an entry to the young one, and when
// that is full the old one is dropped whole, so a hit costs one map look-up.
// It is for one goroutine at a time.
type Map[V any] struct {
	limit, weight int
	young, old    map[string]entry[V]
}

type entry[V any] struct {
	value  V
	weight int
}

// New returns a Map whose entries weigh about limit at most, together.
func New[V any](limit int) *Map[V] {
	return &Map[V]{limit: limit, young: map[string]entry[V]{}}
}

// Get returns the value for key, if it is remembered.
func (m *Map[V]) Get(key string) (V, bool) {
	e, ok := m.young[key]
	if !ok {
		if e, ok = m.old[key]; ok {
			m.Put(key, e.value, e.weight)
		}
	}
	return e.value, ok
}

// Put remembers value under key.
func (m *Map[V]) Put(key string, value V, weight int) {
	m.weight += weight - m.young[key].weight
	m.young[key] = entry[V]{value, weight}
	if m.weight > m.limit/2 {
		m.young, m.old, m.weight = map[string]entry[V]{}, m.young, 0
	}
}
