// Package accumulate keeps the latest version of every item of a job's runs in a table of the
// store. It writes only what is new or different, and logs it, so that the changes since any
// run can be read without going through the rest.
//
// An item is shown or hidden. Only copies are hidden, and items that wait for that verdict.
package accumulate

import (
	"bytes"
	"slices"

	"github.com/trawl/trawl/internal/corpus/internal/kv"
	"github.com/trawl/trawl/internal/deliver/changes"
	"github.com/trawl/trawl/internal/frontier"
)

// Writer makes the changes of one run. They may be made again after a kill.
type Writer struct {
	tx  *kv.Tx
	run int
}

// NewWriter begins the changes of a run. No later run may have made any.
func NewWriter(tx *kv.Tx, run int) *Writer {
	if _, begun := kv.Load[int](tx, logStartKey(run)); !begun {
		kv.Store(tx, logStartKey(run), tx.List(logKey).Len())
	}
	return &Writer{tx: tx, run: run}
}

// Put adds items, hidden, or replaces their earlier versions.
func (w *Writer) Put(items []frontier.Item) {
	w.tx.Prefetch(kv.Keys(frontier.IDs(items), recordKey))
	for _, item := range items {
		w.put(item)
	}
}

func (w *Writer) put(item frontier.Item) {
	version := frontier.NewKey(item.URL, string(item.Data))
	r, known := loadRecord(w.tx, item.ID)
	switch {
	case !known:
		w.tx.List(orderKey).Append(item.ID)
	case bytes.Equal(r.Version, version[:]):
		return
	default:
		if r.Fields == nil {
			r.Fields = map[string]int{}
		}
		for _, name := range changes.Differing(w.Load(item.ID).Data, item.Data) {
			r.Fields[name] = w.run
		}
	}
	r.Type, r.Version, r.Size = item.Type, version[:], len(item.Data)
	saveItem(w.tx, item)
	w.log(item.ID, r)
}

func (w *Writer) log(id frontier.Key, r record) {
	r.Logged = w.tx.List(logKey).Append(id)
	kv.Store(w.tx, recordKey(id), r)
}

// Unknown returns those of the items that the corpus has no version of.
func (w *Writer) Unknown(items []frontier.Item) []frontier.Item {
	w.tx.Prefetch(kv.Keys(frontier.IDs(items), recordKey))
	return slices.DeleteFunc(items, func(item frontier.Item) bool { return w.Has(item.ID) })
}

// Has reports whether the corpus has a version of an item.
func (w *Writer) Has(id frontier.Key) bool { return w.tx.Get(recordKey(id)) != nil }

// Load returns an item that the corpus has.
func (w *Writer) Load(id frontier.Key) frontier.Item { return loadItem(w.tx, id) }

// Judged shows an item that is kept, and hides one that is not.
func (w *Writer) Judged(id frontier.Key, kept bool) {
	r, known := loadRecord(w.tx, id)
	if !known || r.shown() == kept {
		return
	}
	if last := len(r.Flips) - 1; last >= 0 && r.Flips[last] == w.run {
		r.Flips = r.Flips[:last]
	} else {
		r.Flips = append(r.Flips, w.run)
	}
	w.log(id, r)

	totals := ReadTotals(w.tx)
	if kept {
		totals.Items[r.Type]++
	} else {
		totals.Items[r.Type]--
		totals.LastHidden = w.run
	}
	kv.Store(w.tx, totalsKey, totals)
}

// Each visits all items, shown or not, in batches.
func (w *Writer) Each(visit func([]frontier.Item)) error {
	for from := 0; ; {
		entries := readEntries(w.tx, w.tx.List(orderKey).Slice(from, batchSize))
		if len(entries) == 0 {
			return w.tx.Err()
		}
		from += len(entries)
		visit(loadItems(w.tx, entries))
		if err := w.tx.Checkpoint(); err != nil {
			return err
		}
	}
}
