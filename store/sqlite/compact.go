package sqlite

import "context"

// Compact removes the run's memos, and the links that were kept for a depth limit. It works
// in small steps, so that other jobs never wait long.
func (r *run) Compact(ctx context.Context) error {
	err := r.deleteRows(ctx, "memos", "NOT (SELECT aux FROM pages WHERE pages.id = memos.id)")
	if err != nil {
		return err
	}
	return r.deleteRows(ctx, "links", "true")
}

// deleteRows removes the run's rows of a table that meet a condition.
func (r *run) deleteRows(ctx context.Context, table, condition string) error {
	low, high := r.ids()
	for {
		var first int64
		err := r.store.each(ctx, into(&first), "SELECT id FROM "+table+" WHERE id > ? AND id < ? ORDER BY id LIMIT 1", low, high)
		if err != nil || first == 0 {
			return err
		}
		low = min(first+sweepStep, high) - 1
		if err := r.store.w.write("DELETE FROM "+table+" WHERE id >= ? AND id <= ? AND "+condition, first, low); err != nil {
			return err
		}
	}
}
