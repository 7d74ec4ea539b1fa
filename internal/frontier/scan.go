package frontier

import (
	"context"
	"iter"
)

// scanBatch is how many pages or items are read from a store at a time.
const scanBatch = 1000

// AllPages yields a run's pages in a state, or all if it is "". It ends after an error.
func AllPages(ctx context.Context, run Run, state PageState) iter.Seq2[Page, error] {
	return func(yield func(Page, error) bool) {
		for after := ""; ; {
			pages, next, err := run.Pages(ctx, state, after, scanBatch)
			if err != nil {
				yield(Page{}, err)
				return
			}
			for _, page := range pages {
				if !yield(page, nil) {
					return
				}
			}
			if next == "" {
				return
			}
			after = next
		}
	}
}

// ItemBatches yields a run's item log. It ends after an error.
func ItemBatches(ctx context.Context, run Run) iter.Seq2[[]Item, error] {
	return func(yield func([]Item, error) bool) {
		for after := ""; ; {
			items, next, err := run.Items(ctx, after, scanBatch)
			if err != nil {
				yield(nil, err)
				return
			}
			if len(items) == 0 || !yield(items, nil) {
				return
			}
			after = next
		}
	}
}

// FindAll returns a run's own versions of items, by ID. run may be nil.
func FindAll(ctx context.Context, run Run, items []Item) (map[Key]Item, error) {
	if run == nil {
		return nil, nil
	}
	found, err := run.Find(ctx, IDs(items))
	byID := make(map[Key]Item, len(found))
	for _, item := range found {
		byID[item.ID] = item
	}
	return byID, err
}

// IDs returns the ID of each item.
func IDs(items []Item) []Key {
	ids := make([]Key, len(items))
	for i, item := range items {
		ids[i] = item.ID
	}
	return ids
}
