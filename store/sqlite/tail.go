package sqlite

import (
	"sync"

	"github.com/trawl/trawl/internal/frontier"
)

// maxTailBytes bounds a tail, and itemOverhead is what an item takes besides its text.
const (
	maxTailBytes = 1 << 20
	itemOverhead = 128
)

// tail has the newest items of a run's log, so that a sink which keeps up does not read them
// back from the database. It gives each item away once.
type tail struct {
	mu    sync.Mutex
	after int64 // the id before the first item's
	items []frontier.Item
	bytes int
}

func itemBytes(item *frontier.Item) int { return itemOverhead + len(item.URL) + len(item.Data) }

// add takes items that have been committed, the last of which has an id.
func (t *tail) add(items []frontier.Item, last int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.items = append(t.items, items...)
	t.after = last - int64(len(t.items))
	for i := range items {
		t.bytes += itemBytes(&items[i])
	}
	if t.bytes > maxTailBytes {
		t.items, t.bytes = nil, 0
	}
}

// take returns up to limit items that follow an id, or nil if it lacks the first.
func (t *tail) take(after int64, limit int) []frontier.Item {
	t.mu.Lock()
	defer t.mu.Unlock()
	from := after - t.after
	if from < 0 || from >= int64(len(t.items)) {
		return nil
	}
	to := min(int(from)+limit, len(t.items))
	taken := t.items[from:to:to]
	for i := range to {
		t.bytes -= itemBytes(&t.items[i])
	}
	t.after, t.items = t.after+int64(to), t.items[to:]
	return taken
}

func (t *tail) clear() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.items, t.bytes = nil, 0
}
