package changes

import (
	"context"

	"github.com/trawl/trawl/internal/frontier"
)

// comparedKey has the counts of a run that was compared, but not settled.
const comparedKey = "compared"

// Record stores the counts with the run, and the unjudged items for RecoverCarried. Unlike
// Settle, it has no effect on what later runs deliver.
func (d *Diff) Record(ctx context.Context) error {
	counts, err := d.emptyCounts(ctx)
	if err != nil {
		return err
	}
	var hidden hiddenItems
	err = d.each(ctx, func(batch []Change) error {
		for _, change := range batch {
			counts.add(change.Kind)
			if change.Kind == unjudged {
				hidden.add(change.Item)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	if len(hidden.Items) > 0 {
		hidden.Unread = d.unread.storedUnread
	}
	if err := hidden.store(ctx, d.run); err != nil {
		return err
	}
	return counts.Record(ctx, d.run)
}

// Record is Store for a run that is not settled.
func (c Counts) Record(ctx context.Context, run frontier.Run) error {
	return frontier.PutJSON(ctx, run, comparedKey, c)
}

// Recorded returns the counts that Settle or Record stored with a run, or nil.
func Recorded(ctx context.Context, run frontier.Run) (*Counts, error) {
	counts, err := Stored(ctx, run)
	if err == nil && counts == nil {
		err = frontier.GetJSON(ctx, run, comparedKey, &counts)
	}
	return counts, err
}

func (d *Diff) emptyCounts(ctx context.Context) (Counts, error) {
	if d.base == nil {
		return Counts{}, nil
	}
	info, err := d.base.Info(ctx)
	return Counts{Since: info.Number}, err
}

func (c *Counts) add(kind string) {
	switch kind {
	case Added:
		c.Added++
	case Changed:
		c.Changed++
	case Removed:
		c.Removed++
	case unjudged:
		c.Unjudged++
	}
}
