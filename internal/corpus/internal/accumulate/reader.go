package accumulate

import (
	"fmt"
	"slices"

	"github.com/trawl/trawl/internal/corpus/internal/kv"
	"github.com/trawl/trawl/internal/deliver/changes"
	"github.com/trawl/trawl/internal/frontier"
)

// A batch ends at either of these.
const (
	batchSize  = 1000
	batchBytes = 4 << 20
)

// entry is an item's record, and what is to be said of the item.
type entry struct {
	record
	change changes.Change // without the item's data
}

// readEntries returns the entries of the first of the IDs, as many as fit in a batch.
func readEntries(tx *kv.Tx, ids []frontier.Key) (entries []entry) {
	tx.Prefetch(kv.Keys(ids, recordKey))
	for size := 0; len(entries) < len(ids) && size < batchBytes; {
		id := ids[len(entries)]
		r, _ := loadRecord(tx, id)
		entries = append(entries, entry{r, changes.Change{Item: frontier.Item{ID: id}}})
		size += r.Size
	}
	return entries
}

func loadItems(tx *kv.Tx, entries []entry) []frontier.Item {
	keys := make([]string, len(entries))
	for i, e := range entries {
		keys[i] = itemKey(e.change.ID)
	}
	tx.Prefetch(keys)
	items := make([]frontier.Item, len(entries))
	for i, e := range entries {
		items[i] = loadItem(tx, e.change.ID)
	}
	return items
}

// Shown returns whether each of the IDs that the corpus has is shown.
func Shown(tx *kv.Tx, ids []frontier.Key) map[frontier.Key]bool {
	tx.Prefetch(kv.Keys(ids, recordKey))
	shown := map[frontier.Key]bool{}
	for _, id := range ids {
		if r, known := loadRecord(tx, id); known {
			shown[id] = r.shown()
		}
	}
	return shown
}

// Find returns the items with these IDs that the corpus has, shown or not.
func Find(tx *kv.Tx, ids []frontier.Key) (items []frontier.Item) {
	for id := range Shown(tx, ids) {
		items = append(items, loadItem(tx, id))
	}
	return items
}

// Query selects items of a corpus.
type Query struct {
	// All selects every item that is shown. Otherwise only those are selected that have
	// changed since the run Since, and those of Again.
	All   bool
	Since int
	// Until is the latest run that may have changed the corpus.
	Until int
	// Again has changes that an output did not get.
	Again []changes.Change
	// Changes gives each item its kind of change, and selects the removed items too.
	Changes bool
}

// Position is how much of a query's result has been read.
type Position struct{ again, listed int }

const positionFormat = "%d-%d"

func (p Position) String() string { return fmt.Sprintf(positionFormat, p.again, p.listed) }

// ParsePosition reads what String returns.
func ParsePosition(text string) (p Position, err error) {
	_, err = fmt.Sscanf(text, positionFormat, &p.again, &p.listed)
	if err != nil || p.again < 0 || p.listed < 0 {
		return p, fmt.Errorf("%w: %q", frontier.ErrPosition, text)
	}
	return p, nil
}

// Read returns up to limit of the selected items after a position, and moves the position.
// No items means that there are no more.
func (q Query) Read(tx *kv.Tx, at *Position, limit int) ([]changes.Change, error) {
	entries, err := q.next(tx, at, limit)
	batch := make([]changes.Change, len(entries))
	for i, item := range loadItems(tx, entries) {
		batch[i] = entries[i].change
		batch[i].Item = item
	}
	if err != nil {
		return nil, err
	}
	return batch, tx.Err()
}

// Count returns how many changes of each kind the query selects.
func (q Query) Count(tx *kv.Tx) (map[string]int64, error) {
	counts := map[string]int64{}
	var at Position
	for {
		entries, err := q.next(tx, &at, batchSize)
		if err != nil || len(entries) == 0 {
			return counts, err
		}
		for _, e := range entries {
			counts[e.change.Kind]++
		}
	}
}

// next returns the next entries that are selected.
func (q Query) next(tx *kv.Tx, at *Position, limit int) ([]entry, error) {
	again := map[frontier.Key]changes.Change{}
	for _, change := range q.Again {
		again[change.ID] = change
	}
	for {
		entries, more := q.step(tx, at, limit)
		var selected []entry
		for _, e := range entries {
			if q.describe(&e, again) {
				selected = append(selected, e)
			}
		}
		if err := tx.Checkpoint(); err != nil || !more || len(selected) > 0 {
			return selected, err
		}
	}
}

// step reads a batch of the list that the query goes through. It gives each item once.
func (q Query) step(tx *kv.Tx, at *Position, limit int) (entries []entry, more bool) {
	if q.All {
		entries = readEntries(tx, tx.List(orderKey).Slice(at.listed, limit))
		at.listed += len(entries)
		return entries, len(entries) > 0
	}
	start := q.logStart(tx)
	if at.again < len(q.Again) {
		var ids []frontier.Key
		for _, change := range q.Again[at.again:min(at.again+limit, len(q.Again))] {
			ids = append(ids, change.ID)
		}
		entries = readEntries(tx, ids)
		at.again += len(entries)
		return slices.DeleteFunc(entries, func(e entry) bool { return e.Version == nil || e.Logged >= start }), true
	}
	at.listed = max(at.listed, start)
	for _, e := range readEntries(tx, tx.List(logKey).Slice(at.listed, limit)) {
		if e.Logged == at.listed {
			entries = append(entries, e)
		}
		at.listed++
		more = true
	}
	return entries, more
}

// logStart returns the index of the first change after the run Since.
func (q Query) logStart(tx *kv.Tx) int {
	for run := q.Since + 1; run <= q.Until; run++ {
		if start, found := kv.Load[int](tx, logStartKey(run)); found {
			return start
		}
	}
	return tx.List(logKey).Len()
}

// describe fills in an entry's change, and reports whether it is selected.
func (q Query) describe(e *entry, again map[frontier.Key]changes.Change) bool {
	missed, isAgain := again[e.change.ID]
	e.change.Again = isAgain
	if !q.Changes {
		return e.shown()
	}
	had := e.shownAfter(q.Since)
	if isAgain {
		had = missed.Kind != changes.Added
	}
	fields := slices.Compact(slices.Sorted(slices.Values(slices.Concat(e.changedAfter(q.Since), missed.Fields))))
	switch {
	case !e.shown():
		e.change.Kind = changes.Removed
		return had
	case had && len(fields) > 0:
		e.change.Kind, e.change.Fields = changes.Changed, fields
		return true
	}
	e.change.Kind = changes.Added
	return !had || q.All
}
