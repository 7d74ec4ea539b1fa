package deliver

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"hash/maphash"
	"maps"
	"slices"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/coverage/fill"
	"github.com/trawl/trawl/internal/deliver/changes"
	"github.com/trawl/trawl/internal/frontier"
)

const (
	// maxPagesAtOnce is how many page URLs are held in memory. More take more passes over a table.
	maxPagesAtOnce = 1 << 20
	// minGuardedRows guards a job's first run: it deletes nothing if it would delete at
	// least this many rows and more than half of them.
	minGuardedRows = 10
)

// Database is a feed's destination, if that keeps items from run to run.
type Database struct {
	feed *Feed
	db   trawl.Database
	// Deleted counts the rows that DeleteStale has deleted, and Kept those of removed items
	// that it has left because the run does not prove them gone.
	Deleted, Kept int64
	listed        int64
}

// Database returns nil if the sink is not a database. Otherwise it also reports whether the
// destination has items of the job.
func (f *Feed) Database(ctx context.Context) (_ *Database, hasItems bool, err error) {
	db, ok := f.sink.(trawl.Database)
	if !ok {
		return nil, false, nil
	}
	d := &Database{feed: f, db: db}
	hasItems, err = d.Has(ctx, "")
	if errors.Is(err, errors.ErrUnsupported) {
		return nil, false, nil
	}
	return d, hasItems, err
}

// Has reports whether the destination has any of the job's items of a type.
func (d *Database) Has(ctx context.Context, itemType string) (has bool, err error) {
	err = d.feed.withRetry(ctx, func() (err error) {
		has, err = d.db.Has(ctx, d.feed.job, itemType)
		return err
	})
	return has, d.feed.wrapError(err)
}

// DeleteStale deletes the items that a run, which the destination has received, replaces:
// those without a key whose page was read again or that have moved and, if the destination asks for it, all
// that have left the site. It also deletes those that the run leaves out as copies. base is
// the run that it had before, or nil. clean gives a page's URL as its items have it.
func (d *Database) DeleteStale(ctx context.Context, run, base frontier.Run, clean func(url string) string) error {
	info, err := run.Info(ctx)
	if err != nil {
		return err
	}
	var before frontier.Info
	if base != nil {
		before, err = base.Info(ctx)
		if err != nil {
			return err
		}
	}
	types := slices.Concat(slices.Collect(maps.Keys(info.Items)), slices.Collect(maps.Keys(before.Items)))
	slices.Sort(types)
	types = slices.Compact(types)
	if deduped, ok := run.(changes.Deduped); ok {
		err := d.deleteAbsent(ctx, run, types, copiedRows(deduped))
		if err != nil && !errors.Is(err, errors.ErrUnsupported) {
			return err
		}
	}
	if d.db.DeletesRemoved() {
		err := d.deleteRemoved(ctx, run, base, types)
		if errors.Is(err, errors.ErrUnsupported) && d.feed.diff == nil { // a diff has named them already
			return d.feed.wrapError(errors.New("removed items cannot be deleted without permission to read; grant it, or use --changes"))
		}
		if err != nil && !errors.Is(err, errors.ErrUnsupported) {
			return err
		}
	}
	types = slices.DeleteFunc(types, func(itemType string) bool { return !fill.Keyless(itemType, info.Counters, before.Counters) })
	if len(types) == 0 {
		return nil
	}
	passes := uint64(info.Pages[frontier.PageDone]/maxPagesAtOnce + 1)
	err = d.deleteReplaced(ctx, types, &readPages{run: run, base: base, clean: clean, seed: maphash.MakeSeed(), passes: passes})
	if errors.Is(err, errors.ErrUnsupported) {
		return nil // the user may only write, and so keeps every row
	}
	return err
}

// deleteReplaced deletes the rows of types without a key that newer rows stand for.
func (d *Database) deleteReplaced(ctx context.Context, types []string, read *readPages) error {
	moved := &movedRows{run: read.run, base: read.base, seed: read.seed}
	replacedRows := func(ctx context.Context, absent []row) ([]row, error) {
		if err := read.load(ctx); err != nil {
			return nil, err
		}
		isUnread := func(r row) bool { return !read.has(r.URL) }
		if slices.ContainsFunc(absent, isUnread) {
			if err := moved.load(ctx); err != nil && !errors.Is(err, frontier.ErrTrimmed) {
				return nil, err
			}
		}
		return slices.DeleteFunc(absent, func(r row) bool { return isUnread(r) && !moved.ids[r.key] }), nil
	}
	for read.pass = range read.passes {
		read.urls = nil
		if err := d.deleteAbsent(ctx, read.run, types, replacedRows); err != nil {
			return err
		}
	}
	return nil
}

// A rowFilter takes rows that a run lacks, and returns those to delete.
type rowFilter func(ctx context.Context, absent []row) ([]row, error)

// row is an item in a destination.
type row struct {
	trawl.Item
	key frontier.Key
}

func keysOf(rows []row) []frontier.Key {
	keys := make([]frontier.Key, len(rows))
	for i := range rows {
		keys[i] = rows[i].key
	}
	return keys
}

func (d *Database) deleteRemoved(ctx context.Context, run, base frontier.Run, types []string) error {
	unread := changes.NewUnread(run, base)
	removed := removedRows(run, base, unread)
	// With no earlier run, the quality gate could not tell a bad run from a small one.
	if base == nil {
		d.listed = 0
		var count int64
		err := d.deleteAbsent(ctx, run, types, func(ctx context.Context, absent []row) ([]row, error) {
			rows, err := removed(ctx, absent)
			count += int64(len(rows))
			return nil, err
		})
		if err != nil || count >= minGuardedRows && 2*count > d.listed {
			d.Kept = count
			return err
		}
	}
	err := d.deleteAbsent(ctx, run, types, func(ctx context.Context, absent []row) ([]row, error) {
		rows, err := removed(ctx, absent)
		d.Kept += int64(len(absent) - len(rows))
		return rows, err
	})
	return cmp.Or(err, unread.Save(ctx))
}

// copiedRows returns the rowFilter for rows that are copies of others.
func copiedRows(run changes.Deduped) rowFilter {
	return func(ctx context.Context, absent []row) ([]row, error) {
		copies, err := run.Copies(ctx, keysOf(absent))
		return slices.DeleteFunc(absent, func(r row) bool { return !copies[r.key] }), err
	}
}

// removedRows returns the rowFilter for rows that no failure or limit may be hiding.
func removedRows(run, base frontier.Run, unread *changes.Unread) rowFilter {
	return func(ctx context.Context, absent []row) (removed []row, err error) {
		carried, err := run.Find(ctx, keysOf(absent))
		if err != nil {
			return nil, err
		}
		var inBase map[frontier.Key]bool
		if base != nil {
			inBase, err = base.Has(ctx, keysOf(absent))
			if err != nil {
				return nil, err
			}
		}
		for _, r := range absent {
			hidden, err := unread.MayHide(ctx, r.URL, !inBase[r.key])
			if err != nil {
				return nil, err
			}
			if !hidden && !slices.ContainsFunc(carried, func(item frontier.Item) bool { return item.ID == r.key }) {
				removed = append(removed, r)
			}
		}
		return removed, nil
	}
}

// deleteAbsent goes through the job's rows of some types.
func (d *Database) deleteAbsent(ctx context.Context, run frontier.Run, types []string, choose rowFilter) error {
	for _, itemType := range types {
		for after, more := "", true; more; more = after != "" {
			var items []trawl.Item
			var next string
			err := d.feed.withRetry(ctx, func() (err error) {
				items, next, err = d.db.List(ctx, d.feed.job, itemType, after)
				return err
			})
			if err != nil {
				return d.feed.wrapError(err)
			}
			if err := d.deleteAmong(ctx, run, items, choose); err != nil {
				return err
			}
			after = next
		}
	}
	return nil
}

func (d *Database) deleteAmong(ctx context.Context, run frontier.Run, items []trawl.Item, choose rowFilter) error {
	var rows []row
	for _, item := range items {
		// A row with any other ID is the user's own.
		key, err := hex.DecodeString(item.ID)
		if err == nil && len(key) == len(frontier.Key{}) {
			rows = append(rows, row{item, frontier.Key(key)})
		}
	}
	d.listed += int64(len(rows))
	present, err := run.Has(ctx, keysOf(rows))
	if err != nil {
		return err
	}
	rows = slices.DeleteFunc(rows, func(r row) bool { return present[r.key] })
	if len(rows) == 0 {
		return nil
	}
	rows, err = choose(ctx, rows)
	if err != nil || len(rows) == 0 {
		return err
	}
	stale := make([]trawl.Item, len(rows))
	for i := range rows {
		stale[i] = rows[i].Item
	}
	d.Deleted += int64(len(stale))
	return d.feed.wrapError(d.feed.withRetry(ctx, func() error { return d.db.Delete(ctx, stale) }))
}
