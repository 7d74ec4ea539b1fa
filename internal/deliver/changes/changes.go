// Package changes compares the items of a run that has reached its end with those
// of an earlier one, the base. It reads both a batch at a time.
package changes

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/trawl/trawl/internal/frontier"
)

const (
	batchSize = 1000
	countsKey = "changes"
)

// The kinds of change.
const (
	Added   = "added"
	Changed = "changed"
	Removed = "removed"
	// unjudged is an item that is absent, but may be so because of a failure or a limit.
	unjudged = "unjudged"
	// emptied is a change that is not delivered yet; see [Postponed.Emptied].
	emptied = "emptied"
)

// Change is an item that differs from the base.
type Change struct {
	frontier.Item
	Kind   string
	Fields []string `json:",omitempty"` // of a changed item
	// Again says that the output has rejected a change of this item before.
	Again bool `json:"-"`
}

func (c Change) isDelivered() bool { return c.Kind != unjudged && c.Kind != emptied }

// Deduped is a run that leaves out the items that are copies of others.
type Deduped interface {
	// Copies returns those of the IDs that it leaves out.
	Copies(ctx context.Context, ids []frontier.Key) (map[frontier.Key]bool, error)
}

// Counts sums up a comparison.
type Counts struct {
	Since   int   `json:"since_run"` // the base, or 0 if there was none
	Added   int64 `json:"added"`
	Changed int64 `json:"changed"`
	Removed int64 `json:"removed"`
	// Unjudged items are absent, but not called removed, since the run may have missed
	// them. They count as present for the next run.
	Unjudged int64 `json:"unjudged"`
}

// Check fails if either run no longer has all its items.
func (d *Diff) Check(ctx context.Context) error {
	for _, run := range []frontier.Run{d.run, d.base} {
		if run == nil {
			continue
		}
		info, err := run.Info(ctx)
		if err != nil {
			return err
		}
		if info.Trimmed > 0 {
			return fmt.Errorf("changes cannot be found without all of run %d of %s: %d %w", info.Number, info.Job, info.Trimmed, frontier.ErrTrimmed)
		}
	}
	return nil
}

// Settle prepares the run to be the next one's base, by carrying the unjudged
// items into it, and stores the counts. It may be repeated.
func (d *Diff) Settle(ctx context.Context) error {
	counts, err := d.emptyCounts(ctx)
	if err != nil {
		return err
	}
	err = d.each(ctx, func(batch []Change) error {
		var carry []frontier.Item
		for _, c := range batch {
			if c.Kind == unjudged {
				carry = append(carry, c.Item)
			} else {
				counts.add(c.Kind)
			}
		}
		if len(carry) == 0 {
			return nil
		}
		if err := d.unread.Save(ctx); err != nil {
			return err
		}
		return d.run.Carry(ctx, carry)
	})
	if err != nil {
		return err
	}
	counts.Unjudged, err = d.countCarried(ctx)
	if err != nil {
		return err
	}
	return counts.Store(ctx, d.run)
}

// countCarried counts those that a retry has not brought into the log since.
func (d *Diff) countCarried(ctx context.Context) (n int64, err error) {
	for after := ""; ; {
		var items []frontier.Item
		items, after, err = d.run.Carried(ctx, after, batchSize)
		if err != nil || len(items) == 0 {
			return n, err
		}
		items, err = notInLog(ctx, d.run, items)
		if err != nil {
			return 0, err
		}
		n += int64(len(items))
	}
}

// Pending returns what an output still lacks after it was given the whole diff of a settled
// run: the changes that it rejected, emptied items, and absent items that the run neither
// calls removed nor carries. It stops once it has more than limit.
func (d *Diff) Pending(ctx context.Context, rejected map[string]bool, limit int) (pending []Change, err error) {
	err = d.each(ctx, func(batch []Change) error {
		for _, change := range batch {
			if len(pending) > limit || change.isDelivered() && !rejected[change.ID.String()] {
				continue
			}
			if change.Kind == emptied {
				change.Kind = Changed
			}
			if change.Kind == Added || change.Kind == Changed {
				change.Item = frontier.Item{ID: change.ID} // the next run has its data
			}
			pending = append(pending, change)
		}
		return nil
	})
	if err == nil && len(pending) > 0 {
		err = d.unread.Save(ctx)
	}
	return pending, err
}

// Store stores the counts with a run.
func (c Counts) Store(ctx context.Context, run frontier.Run) error {
	return frontier.PutJSON(ctx, run, countsKey, c)
}

// Stored returns the counts that Settle stored with a run, or nil.
func Stored(ctx context.Context, run frontier.Run) (counts *Counts, err error) {
	err = frontier.GetJSON(ctx, run, countsKey, &counts)
	return counts, err
}

// Differing returns the names of the fields in which two objects differ, sorted.
// The order of fields, at any depth, is no difference.
func Differing(a, b []byte) []string {
	if bytes.Equal(a, b) {
		return nil
	}
	var objects [2]map[string]any
	for i, data := range [][]byte{a, b} {
		decoder := json.NewDecoder(bytes.NewReader(data))
		decoder.UseNumber()
		_ = decoder.Decode(&objects[i]) // the engine stores only objects
	}
	names := map[string]bool{}
	for i, object := range objects {
		for name, value := range object {
			if other, ok := objects[1-i][name]; !ok || !reflect.DeepEqual(value, other) {
				names[name] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(names))
}
