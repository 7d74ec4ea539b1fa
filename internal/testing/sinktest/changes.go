package sinktest

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/trawl/trawl"
)

// WithRemovals adds the option removals=delete to a destination.
func WithRemovals(destination string) string {
	if strings.Contains(destination, "?") {
		return destination + "&removals=delete"
	}
	return destination + "?removals=delete"
}

// changes checks that a file or a stream shows each change, and that a database
// applies them, but deletes only if it is told to.
func (b Backend) changes(t *testing.T) {
	before, changes := Items(0, 4), Items(1, 5)
	changes[0].Change, changes[0].ChangedFields = "changed", []string{"n", "title"}
	changes[0].Data = json.RawMessage(`{"title":"changed"}`)
	changes[1].Change, changes[1].Data = "removed", json.RawMessage(`{"title":"not to be written"}`)
	changes[2].Change = "removed"
	changes[3].Change = "added"
	changes[4].Change = "removed" // and was never there
	if b.Removing == nil {
		dest := b.Fresh(t)
		b.whole(t, dest, 1, changes)
		b.expect(t, dest, changes)
		return
	}
	plain := func(item trawl.Item) trawl.Item {
		item.Change, item.ChangedFields = "", nil
		return item
	}
	after := []trawl.Item{before[0], plain(changes[0]), plain(changes[3])}

	dest := b.Fresh(t)
	b.whole(t, dest, 1, before)
	b.whole(t, dest, 2, changes)
	b.expect(t, dest, slices.Concat(after, before[2:]))

	dest = b.Fresh(t)
	b.whole(t, b.Removing(dest), 1, changes[4:]) // before there is a table
	b.whole(t, b.Removing(dest), 2, before)
	b.whole(t, b.Removing(dest), 3, changes)
	b.whole(t, b.Removing(dest), 3, changes) // again, as after a crash
	b.expect(t, dest, after)
}

// whole makes a whole run of one batch, all of which must be taken.
func (b Backend) whole(t *testing.T, dest string, run int, items []trawl.Item) {
	t.Helper()
	s := b.begin(t, dest, run, nil)
	s.mustWrite(t, items)
	s.publish(t)
}
