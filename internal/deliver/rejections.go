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

// maxRejectedInARow is how many items a sink may reject, with none taken between them,
// before the fault is taken for the destination's.
const maxRejectedInARow = 10

// rejectedRun is the batches in a row that a sink has rejected whole. A slow crawl makes
// batches of a single item, so one batch alone does not tell.
type rejectedRun struct {
	start frontier.Cursor // the sink's place before them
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

// checkRejections fails if the sink rejects everything, and then moves its place back to
// before the first of those items.
func (f *Feed) checkRejections(ctx context.Context, b batch, rejections trawl.Rejections) error {
	_, isDatabase := f.sink.(trawl.Database)
	run := f.rejected
	if run.items == 0 {
		run.start = f.cursor
	}
	for i, item := range b.items {
		switch reason, rejected := rejections[i]; {
		case !rejected && isDatabase && item.Removed(): // it may have been passed over
		case !rejected:
			f.rejected = rejectedRun{}
			return nil
		case !b.again[i]: // one that was rejected on an earlier night says nothing new
			run.items++
			if run.first == "" {
				run.first = fmt.Sprint(reason)
			}
		}
	}
	f.rejected = run
	if run.items < maxRejectedInARow {
		return nil
	}
	f.rejected = rejectedRun{}
	err := fmt.Errorf("it rejected all of %d items in a row, so the problem is probably in the output: %s", run.items, run.first)
	return errors.Join(err, f.rewind(ctx, run.start))
}

// rewind moves the sink's place back, unless this node may not or the items are gone.
func (f *Feed) rewind(ctx context.Context, to frontier.Cursor) error {
	if f.save == nil || to.Delivered == f.cursor.Delivered {
		return nil
	}
	if _, _, err := f.run.Items(ctx, to.Position, 1); f.diff == nil && errors.Is(err, frontier.ErrTrimmed) {
		return nil
	}
	if err := f.save(ctx, to, nil); err != nil {
		return err
	}
	f.setCursor(to)
	return nil
}
