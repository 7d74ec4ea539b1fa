package corpus

import (
	"context"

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

// Explain returns the fate of the page whose items have a URL, and whether the index of
// copies knows that page. It may be from an earlier run.
func Explain(ctx context.Context, run frontier.Run, url string) (fate Fate, known bool, err error) {
	info, err := run.Info(ctx)
	if err != nil {
		return fate, false, err
	}
	settings, err := settingsOf(info)
	if err != nil || !settings.Dedupe {
		return fate, false, err
	}
	table := run.Table()
	if settings.Accumulate {
		table = run.JobTable()
	}
	tx := kv.Begin(ctx, table)
	copied, known := dedupe.CopyAt(tx, url)
	return Fate{CopyOf: copied.URL, CopyKind: string(copied.Kind)}, known, tx.Err()
}
