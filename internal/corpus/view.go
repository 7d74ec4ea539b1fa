package corpus

import (
	"context"
	"slices"

	"github.com/trawl/trawl/internal/corpus/internal/dedupe"
	"github.com/trawl/trawl/internal/corpus/internal/kv"
	"github.com/trawl/trawl/internal/frontier"
)

// View returns a run whose items are its result. Before Update, that is the log; but a
// run that accumulates then has the earlier runs' items too. run may be nil.
func View(ctx context.Context, run frontier.Run) (frontier.Run, error) {
	if run == nil {
		return nil, nil
	}
	info, err := run.Info(ctx)
	if err != nil {
		return nil, err
	}
	settings, err := settingsOf(info)
	switch {
	case settings.Accumulate:
		return &Accumulated{Run: run, number: info.Number}, nil
	case settings.Dedupe:
		return deduped{run}, nil
	}
	return run, err
}

// OwnItems is View, but leaves out the items that a run has accumulated.
func OwnItems(ctx context.Context, run frontier.Run) (frontier.Run, error) {
	view, err := View(ctx, run)
	if _, accumulates := view.(*Accumulated); accumulates {
		return run, nil
	}
	return view, err
}

// deduped is a run without its copies.
type deduped struct{ frontier.Run }

// Copies implements changes.Deduped.
func (d deduped) Copies(ctx context.Context, ids []frontier.Key) (map[frontier.Key]bool, error) {
	tx := kv.Begin(ctx, d.Table())
	copies := dedupe.Copies(tx, ids)
	return copies, tx.Err()
}

func (d deduped) withoutCopies(ctx context.Context, items []frontier.Item) ([]frontier.Item, error) {
	copies, err := d.Copies(ctx, frontier.IDs(items))
	return slices.DeleteFunc(items, func(item frontier.Item) bool { return copies[item.ID] }), err
}

func (d deduped) Items(ctx context.Context, after string, limit int) ([]frontier.Item, string, error) {
	for {
		items, next, err := d.Run.Items(ctx, after, limit)
		if err != nil || len(items) == 0 {
			return nil, next, err
		}
		items, err = d.withoutCopies(ctx, items)
		if err != nil || len(items) > 0 {
			return items, next, err
		}
		after = next
	}
}

func (d deduped) Find(ctx context.Context, ids []frontier.Key) ([]frontier.Item, error) {
	items, err := d.Run.Find(ctx, ids)
	if err != nil {
		return nil, err
	}
	return d.withoutCopies(ctx, items)
}

func (d deduped) Has(ctx context.Context, ids []frontier.Key) (map[frontier.Key]bool, error) {
	has, err := d.Run.Has(ctx, ids)
	if err != nil {
		return nil, err
	}
	copies, err := d.Copies(ctx, ids)
	for id := range copies {
		delete(has, id)
	}
	return has, err
}
