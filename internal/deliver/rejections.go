package deliver

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/frontier"
)

// maxRejectedInARow is how many items a sink may reject, with none accepted between them,
// before the destination is assumed to be at fault.
const maxRejectedInARow = 10

// rejectionStreak is the consecutive batches that a sink has rejected entirely. A slow crawl makes
// batches of a single item, so one batch alone is not enough evidence.
type rejectionStreak struct {
	start frontier.Cursor // the sink's cursor before them
	items int
	first string // the reason for the first
}

// notesFor returns a note for each rejected item of a batch.
func (f *Feed) notesFor(items []trawl.Item, rejections trawl.Rejections) (notes []frontier.Note, err error) {
	for _, i := range slices.Sorted(maps.Keys(rejections)) {
		if i < 0 || i >= len(items) {
			return nil, fmt.Errorf("it rejected item %d of a batch of %d", i, len(items))
		}
		notes = append(notes, frontier.Note{Sink: f.cursor.Sink, ID: items[i].ID, URL: items[i].URL, Text: fmt.Sprint(rejections[i])})
	}
	return notes, nil
}

// checkRejections fails if the sink rejects everything, and then moves its cursor back to
// before the first of those items.
func (f *Feed) checkRejections(ctx context.Context, b batch, rejections trawl.Rejections) error {
	_, isDatabase := f.sink.(trawl.Database)
	streak := f.rejected
	if streak.items == 0 {
		streak.start = f.cursor
	}
	for i, item := range b.items {
		reason, rejected := rejections[i]
		switch {
		case !rejected && isDatabase && item.Removed(): // the database may have ignored it
		case !rejected:
			f.rejected = rejectionStreak{}
			return nil
		case !b.rejectedBefore[i]: // an item that an earlier run had rejected is no new evidence
			streak.items++
			if streak.first == "" {
				streak.first = fmt.Sprint(reason)
			}
		}
	}
	f.rejected = streak
	if streak.items < maxRejectedInARow {
		return nil
	}
	f.rejected = rejectionStreak{}
	err := fmt.Errorf("it rejected all of %d items in a row, so the problem is probably in the output: %s", streak.items, streak.first)
	return errors.Join(err, f.rewind(ctx, streak.start))
}

// rewind moves the sink's cursor back, unless this node may not or the items are gone.
func (f *Feed) rewind(ctx context.Context, to frontier.Cursor) error {
	if f.save == nil || to.Delivered == f.cursor.Delivered {
		return nil
	}
	_, _, err := f.run.Items(ctx, to.Position, 1)
	if f.diff == nil && errors.Is(err, frontier.ErrTrimmed) {
		return nil
	}
	if err := f.save(ctx, to, nil); err != nil {
		return err
	}
	f.setCursor(to)
	return nil
}
