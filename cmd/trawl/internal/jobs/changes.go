package jobs

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/cmd/trawl/internal/invalid"
	"github.com/trawl/trawl/internal/corpus"
	"github.com/trawl/trawl/internal/deliver"
	"github.com/trawl/trawl/internal/deliver/changes"
	"github.com/trawl/trawl/internal/frontier"
)

// ChangeBatch is a part of the differences between a run and the published one before it.
type ChangeBatch struct {
	// Since is that earlier run. If it is 0 there is none, and every item is added.
	Since   int      `json:"since_run"`
	Changes []Change `json:"changes"`
	Next    string   `json:"next"`
}

// Change is an item that was added, changed or removed. A removed one has its last data.
type Change struct {
	trawl.Item
	// Before is the earlier data of a changed item. An accumulated item lacks it if that run did not read it.
	Before json.RawMessage `json:"before,omitempty"`
}

// NoBaseError is the error for exporting the changes of a run that has none before it.
func NoBaseError(job string) error {
	return invalid.Errorf("the store has no earlier published run of %s to compare with", job)
}

// ListChanges returns a part of a run's changes of a kind, or of any if it is "".
func (r *Results) ListChanges(ctx context.Context, job, kind string, w Window) (ChangeBatch, error) {
	if !slices.Contains([]string{"", changes.Added, changes.Changed, changes.Removed}, kind) {
		return ChangeBatch{}, invalid.Fieldf("kind", "it is %s, %s or %s", changes.Added, changes.Changed, changes.Removed)
	}
	p, err := r.locate(ctx, job, w)
	if err != nil {
		return ChangeBatch{}, err
	}
	base, since, err := r.baseOf(ctx, job, p)
	if err != nil {
		return ChangeBatch{}, err
	}
	if err := r.checkNotMergedOver(ctx, job, p); err != nil {
		return ChangeBatch{}, err
	}
	diff, err := corpus.Changes(ctx, r.store.frontier, job, p.run, base)
	if err != nil {
		return ChangeBatch{}, err
	}
	found, next, err := readFiltered(p.position, w.Size(), func(after string) ([]changes.Change, string, error) {
		step, next, err := diff.Read(ctx, after, scanStep)
		if len(step) == 0 {
			return nil, "", err
		}
		return slices.DeleteFunc(step, func(c changes.Change) bool { return kind != "" && c.Kind != kind }), next, err
	})
	if err != nil {
		return ChangeBatch{}, err
	}
	batch := ChangeBatch{Since: since, Next: p.nextCursor(next)}
	batch.Changes, err = withEarlierData(ctx, job, base, found)
	return batch, err
}

// baseOf returns the published run before a run, and its number. It is nil if there is none.
func (r *Results) baseOf(ctx context.Context, job string, p runPosition) (base frontier.Run, number int, err error) {
	base, err = frontier.LastPublished(ctx, r.store.frontier, job, p.run)
	if err != nil {
		return nil, 0, err
	}
	if base != nil {
		info, err := base.Info(ctx)
		if err != nil {
			return nil, 0, err
		}
		number = info.Number
	}
	counts, err := changes.Recorded(ctx, p.run)
	if counts != nil && counts.Since > number {
		return nil, 0, notFound{fmt.Errorf("run %d of %s was compared with run %d, which is no longer in the store; a higher --keep-runs keeps it", p.number, job, counts.Since)}
	}
	return base, number, err
}

// checkNotMergedOver refuses a run that accumulates if a later one is in the job's corpus,
// since a corpus knows only how it differs now from an earlier run.
func (r *Results) checkNotMergedOver(ctx context.Context, job string, p runPosition) error {
	summary, err := corpus.Stored(ctx, p.run)
	if err != nil || summary == nil || !summary.Accumulated {
		return err
	}
	last, err := frontier.LastPublished(ctx, r.store.frontier, job, nil)
	if err != nil || last == nil {
		return err
	}
	info, err := last.Info(ctx)
	if err == nil && info.Number > p.number {
		return notFound{fmt.Errorf("%s accumulates its items, so only the changes of its last published run can be listed", job)}
	}
	return err
}

func withEarlierData(ctx context.Context, job string, base frontier.Run, found []changes.Change) ([]Change, error) {
	stored := make([]frontier.Item, len(found))
	for i, change := range found {
		stored[i] = change.Item
	}
	before, err := frontier.FindAll(ctx, base, stored)
	all := make([]Change, len(found))
	for i, item := range deliver.Items(job, stored) {
		item.Change, item.ChangedFields = found[i].Kind, found[i].Fields
		all[i].Item = item
		if item.Change == changes.Changed {
			all[i].Before = before[found[i].ID].Data
		}
	}
	return all, err
}
