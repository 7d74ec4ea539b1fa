package changes

import (
	"context"
	"slices"
	"strconv"

	"github.com/trawl/trawl/internal/frontier"
)

// RecoverCarried returns a published run for use as a base. If the run was not settled,
// the result also lists as carried the items that its unread pages were hiding: those that
// Record stored, or else as far as the earlier runs in the store show them. Find does not
// return those, so one that is back counts as added. Nothing is written to the store. view
// gives an earlier run as its outputs saw it.
func RecoverCarried(ctx context.Context, store frontier.Store, job string, run frontier.Run, view func(context.Context, frontier.Run) (frontier.Run, error)) (frontier.Run, error) {
	counts, err := Stored(ctx, run)
	if err != nil || counts != nil {
		return run, err
	}
	var hidden *hiddenItems
	if err := frontier.GetJSON(ctx, run, hiddenKey, &hidden); err != nil {
		return nil, err
	}
	if hidden != nil {
		return hidingRun{run, hidden}, nil
	}
	unread := NewUnread(run, nil)
	if err := unread.readRun(ctx); err != nil {
		return nil, err
	}
	if len(unread.pages) == 0 && !unread.Truncated && !unread.postponed.hasRemovals() {
		return run, nil
	}
	base, err := originalBase(ctx, store, job, run)
	if err != nil || base == nil {
		return run, err
	}
	if base, err = view(ctx, base); err != nil {
		return nil, err
	}
	base, err = RecoverCarried(ctx, store, job, base, view)
	if err != nil {
		return nil, err
	}
	recovered := &recoveredRun{Run: run, base: base, values: map[string][]byte{}}
	return recovered, New(recovered, base).Settle(ctx)
}

// originalBase returns the published run before run. It returns nil if that has lost
// items, or if a run between the two is gone, since that one may have been published.
func originalBase(ctx context.Context, store frontier.Store, job string, run frontier.Run) (frontier.Run, error) {
	info, err := run.Info(ctx)
	if err != nil || info.Trimmed > 0 {
		return nil, err
	}
	runs, err := store.Runs(ctx, job)
	if err != nil {
		return nil, err
	}
	wanted := info.Number - 1
	base, err := frontier.FindRun(runs, func(earlier frontier.Run) (published bool, err error) {
		info, err = earlier.Info(ctx)
		if err != nil || info.Number != wanted {
			return false, err
		}
		published, err = frontier.Published(ctx, earlier, info)
		if err == nil {
			wanted--
		}
		return published, err
	})
	if base == nil || info.Trimmed > 0 {
		return nil, err
	}
	return base, nil
}

// recoveredRun keeps in memory what Settle would store with a run. Of the carried items
// it keeps only the IDs, since earlier runs have their data.
type recoveredRun struct {
	frontier.Run
	base    frontier.Run
	carried []frontier.Key
	values  map[string][]byte
}

func (r *recoveredRun) Get(ctx context.Context, key string) ([]byte, error) {
	if value, ok := r.values[key]; ok {
		return value, nil
	}
	return r.Run.Get(ctx, key)
}

func (r *recoveredRun) Put(_ context.Context, key string, value []byte) error {
	r.values[key] = value
	return nil
}

func (r *recoveredRun) Carry(_ context.Context, items []frontier.Item) error {
	r.carried = append(r.carried, frontier.IDs(items)...)
	return nil
}

func (r *recoveredRun) Carried(ctx context.Context, after string, limit int) ([]frontier.Item, string, error) {
	start, _ := strconv.Atoi(after) // "" is the start
	end := min(start+limit, len(r.carried))
	items, err := r.findEarlier(ctx, r.carried[start:end])
	return items, strconv.Itoa(end), err
}

// findEarlier returns each item from the latest earlier run that has it, in the order of ids.
func (r *recoveredRun) findEarlier(ctx context.Context, ids []frontier.Key) ([]frontier.Item, error) {
	found := map[frontier.Key]frontier.Item{}
	wanted := slices.Clone(ids)
	for run, ok := r, true; ok && len(wanted) > 0; run, ok = run.base.(*recoveredRun) {
		items, err := run.base.Find(ctx, wanted)
		if err != nil {
			return nil, err
		}
		if base, ok := run.base.(hidingRun); ok {
			items = slices.Concat(base.hidden.Items, items)
		}
		for _, item := range items {
			found[item.ID] = item
		}
		wanted = slices.DeleteFunc(wanted, func(id frontier.Key) bool { return found[id].ID == id })
	}
	var items []frontier.Item
	for _, id := range ids {
		if item, ok := found[id]; ok {
			items = append(items, item)
		}
	}
	return items, nil
}
