package dedupe

import (
	"github.com/trawl/trawl/internal/corpus/internal/kv"
	"github.com/trawl/trawl/internal/frontier"
)

// Count returns how many items of an index are copies.
func Count(tx *kv.Tx) int64 {
	n, _ := kv.Load[int64](tx, copyCountKey)
	return n
}

// Copies returns those of the IDs whose items are copies.
func Copies(tx *kv.Tx, ids []frontier.Key) map[frontier.Key]bool {
	copies := map[frontier.Key]bool{}
	for _, r := range loadRecords(tx, ids) {
		if r.Kind != "" {
			copies[r.id] = true
		}
	}
	return copies
}

// Copy says what an item is a copy of.
type Copy struct {
	Kind Kind
	URL  string // of the item that is kept in its place
}

// CopyAt returns what the first of a page's items that is a copy is a copy of, or the zero value.
func CopyAt(tx *kv.Tx, url string) Copy {
	// The original may be a copy too. An index that is not settled may even have a cycle.
	const maxSteps = 100
	types, _ := kv.Load[[]string](tx, typesKey)
	var ids []frontier.Key
	for _, itemType := range types {
		ids = append(ids, tx.Set(itemsKey(url, itemType)).All()...)
	}
	for _, r := range loadRecords(tx, ids) {
		if r.Kind == "" {
			continue
		}
		found := Copy{Kind: r.Kind}
		for step := 0; r != nil && r.Kind != "" && step < maxSteps; step++ {
			r = loadRecord(tx, frontier.Key(r.Of))
		}
		if r != nil {
			found.URL = r.URL
		}
		return found
	}
	return Copy{}
}
