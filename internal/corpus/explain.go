package corpus

import (
	"context"
	"slices"

	"github.com/trawl/trawl/internal/corpus/internal/dedupe"
	"github.com/trawl/trawl/internal/corpus/internal/kv"
	"github.com/trawl/trawl/internal/frontier"
)

// Fate is what became of a page's items in a run's result.
type Fate struct {
	// CopyOf is the URL of the page that is kept in place of this one, if any is.
	CopyOf string `json:"copy_of,omitempty"`
	// CopyKind says how the copy was recognized: canonical, exact, near or list.
	CopyKind string `json:"copy_kind,omitempty"`
}

// Explain returns the fate of the page whose items have a URL. It may be from an earlier run.
func Explain(ctx context.Context, run frontier.Run, url string) (fate Fate, err error) {
	info, err := run.Info(ctx)
	if err != nil {
		return fate, err
	}
	settings, err := settingsOf(info)
	if err != nil || !settings.Dedupe {
		return fate, err
	}
	table := run.Table()
	if settings.Accumulate {
		table = run.JobTable()
	}
	tx := kv.Begin(ctx, table)
	copied := dedupe.CopyAt(tx, url)
	return Fate{CopyOf: copied.URL, CopyKind: string(copied.Kind)}, tx.Err()
}

// HasAccumulated reports whether a run accumulates, and its result has an item from a URL.
// It reads the whole corpus: an index would cost every night more than this costs a rare question.
func HasAccumulated(ctx context.Context, run frontier.Run, url string) (bool, error) {
	view, err := View(ctx, run)
	if _, accumulates := view.(*Accumulated); !accumulates {
		return false, err
	}
	for items, err := range frontier.ItemBatches(ctx, view) {
		if err != nil || slices.ContainsFunc(items, func(item frontier.Item) bool { return item.URL == url }) {
			return err == nil, err
		}
	}
	return false, nil
}
