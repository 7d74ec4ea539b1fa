package accumulate

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/klauspost/compress/snappy"

	"github.com/trawl/trawl/internal/corpus/internal/kv"
	"github.com/trawl/trawl/internal/frontier"
)

// The keys of the corpus's rows, which all start with "a".
const (
	// orderKey has the list of all items, the oldest first.
	orderKey = "ao"
	// logKey has the list of the items that were added, changed, shown or hidden.
	logKey = "al"
	// totalsKey has the Totals.
	totalsKey = "at"
)

func recordKey(id frontier.Key) string { return "ar" + string(id[:]) }
func itemKey(id frontier.Key) string   { return "ai" + string(id[:]) }

// logStartKey has the length of the log before a run changed it.
func logStartKey(run int) string { return "as" + strconv.Itoa(run) }

// Totals sums up a corpus.
type Totals struct {
	Items map[string]int64 `json:"items"` // that are shown, by type
	// LastHidden is the last run in which an item was hidden.
	LastHidden int `json:"last_hidden,omitempty"`
}

// ReadTotals returns the totals of the corpus in a transaction's table.
func ReadTotals(tx *kv.Tx) Totals {
	totals, _ := kv.Load[Totals](tx, totalsKey)
	if totals.Items == nil {
		totals.Items = map[string]int64{}
	}
	return totals
}

// record is an item's history. Times are the numbers of runs.
type record struct {
	Type    string `json:"type"`
	Version []byte `json:"version"` // a hash of its URL and data
	Size    int    `json:"size"`
	// Flips has when it was shown, hidden, shown again, and so on.
	Flips []int `json:"flips,omitempty"`
	// Fields has when each field that has ever changed did so last.
	Fields map[string]int `json:"fields,omitempty"`
	// Logged is its last index in the log.
	Logged int `json:"logged"`
}

func (r *record) shown() bool { return len(r.Flips)%2 == 1 }

// shownAfter reports whether the item was shown when a run had ended.
func (r *record) shownAfter(run int) bool {
	flips, _ := slices.BinarySearch(r.Flips, run+1)
	return flips%2 == 1
}

// changedAfter returns the fields that later runs have changed, sorted.
func (r *record) changedAfter(run int) (names []string) {
	for name, when := range r.Fields {
		if when > run {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func loadRecord(tx *kv.Tx, id frontier.Key) (record, bool) { return kv.Load[record](tx, recordKey(id)) }

// envelope is an item without its ID and data. In its row, it follows its own length.
type envelope struct {
	Type    string `json:"type"`
	URL     string `json:"url"`
	Fetched int64  `json:"fetched"`
}

func saveItem(tx *kv.Tx, item frontier.Item) {
	head, err := json.Marshal(envelope{item.Type, item.URL, item.FetchedAt.Unix()})
	tx.Fail(err)
	row := slices.Concat(binary.AppendUvarint(nil, uint64(len(head))), head, item.Data)
	tx.Put(itemKey(item.ID), snappy.Encode(nil, row))
}

func loadItem(tx *kv.Tx, id frontier.Key) frontier.Item {
	row, err := snappy.Decode(nil, tx.Get(itemKey(id)))
	size, n := binary.Uvarint(row)
	var head envelope
	if err != nil || n <= 0 || size > uint64(len(row)-n) || json.Unmarshal(row[n:][:size], &head) != nil {
		tx.Fail(fmt.Errorf("item %s of the corpus is missing from the store, or damaged", id))
		return frontier.Item{ID: id}
	}
	return frontier.Item{ID: id, Type: head.Type, URL: head.URL, FetchedAt: time.Unix(head.Fetched, 0).UTC(), Data: row[n:][size:]}
}
