package corpus

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/trawl/trawl/internal/corpus/internal/accumulate"
	"github.com/trawl/trawl/internal/corpus/internal/kv"
	"github.com/trawl/trawl/internal/deliver"
	"github.com/trawl/trawl/internal/deliver/changes"
	"github.com/trawl/trawl/internal/frontier"
)

// positionPrefix starts a position in a corpus, to tell it from one in an item log.
const positionPrefix = "corpus:"

// IsPosition reports whether a position is in a corpus.
func IsPosition(position string) bool { return strings.HasPrefix(position, positionPrefix) }

// Accumulated is a run whose items are the job's corpus.
type Accumulated struct {
	frontier.Run
	number int
}

func (a *Accumulated) begin(ctx context.Context) *kv.Tx { return kv.Begin(ctx, a.JobTable()) }

// merged reports whether the run is in the corpus.
func (a *Accumulated) merged(ctx context.Context) (bool, error) {
	tx := a.begin(ctx)
	state, _ := kv.Load[progress](tx, progressKey)
	return state.Merged >= a.number, tx.Err()
}

// Info has the corpus's item types too.
func (a *Accumulated) Info(ctx context.Context) (frontier.Info, error) {
	info, err := a.Run.Info(ctx)
	if err != nil {
		return info, err
	}
	tx := a.begin(ctx)
	maps.Copy(info.Items, accumulate.ReadTotals(tx).Items)
	return info, tx.Err()
}

// Items reads the corpus. If the run is not in it, the run's log follows, and replaces the
// items that it has newer versions of.
func (a *Accumulated) Items(ctx context.Context, after string, limit int) ([]frontier.Item, string, error) {
	if after != "" && !IsPosition(after) {
		return a.Run.Items(ctx, after, limit)
	}
	merged, err := a.merged(ctx)
	if err != nil {
		return nil, "", err
	}
	for {
		items, next, err := a.readAll(ctx, after, limit)
		if err != nil || merged {
			return items, next, err
		}
		if len(items) == 0 {
			return a.Run.Items(ctx, "", limit)
		}
		logged, err := a.Run.Has(ctx, frontier.IDs(items))
		items = slices.DeleteFunc(items, func(item frontier.Item) bool { return logged[item.ID] })
		if err != nil || len(items) > 0 {
			return items, next, err
		}
		after = next
	}
}

func (a *Accumulated) readAll(ctx context.Context, after string, limit int) ([]frontier.Item, string, error) {
	batch, next, err := a.Select(Query{All: true}).Read(ctx, after, limit)
	items := make([]frontier.Item, len(batch))
	for i := range batch {
		items[i] = batch[i].Item
	}
	return items, next, err
}

// Has returns those of the IDs that are in the corpus.
func (a *Accumulated) Has(ctx context.Context, ids []frontier.Key) (map[frontier.Key]bool, error) {
	return a.where(ctx, ids, true)
}

// Copies implements changes.Deduped.
func (a *Accumulated) Copies(ctx context.Context, ids []frontier.Key) (map[frontier.Key]bool, error) {
	return a.where(ctx, ids, false)
}

func (a *Accumulated) where(ctx context.Context, ids []frontier.Key, shown bool) (map[frontier.Key]bool, error) {
	tx := a.begin(ctx)
	found := map[frontier.Key]bool{}
	for id, is := range accumulate.Shown(tx, ids) {
		if is == shown {
			found[id] = true
		}
	}
	return found, tx.Err()
}

// RemovedSince reports whether an item may have left the corpus since a run.
func (a *Accumulated) RemovedSince(ctx context.Context, run int) (bool, error) {
	tx := a.begin(ctx)
	totals := accumulate.ReadTotals(tx)
	return totals.LastHidden > run, tx.Err()
}

// Query selects items of a corpus.
type Query struct {
	// All selects every item. Otherwise those are selected that have changed since the
	// run Since, and those of Again.
	All   bool
	Since int
	// Again has the changes that an output did not get.
	Again []changes.Change
	// Changes gives each item its kind of change, and selects the removed items too.
	Changes bool
}

// Selection is the result of a query.
type Selection struct {
	corpus *Accumulated
	query  Query
}

// Select returns the items that a query selects.
func (a *Accumulated) Select(query Query) *Selection { return &Selection{corpus: a, query: query} }

// ChangesSince returns how the run's items differ from the corpus after an earlier run.
func (a *Accumulated) ChangesSince(ctx context.Context, earlier frontier.Run) (deliver.Diff, error) {
	merged, err := a.merged(ctx)
	if err != nil {
		return nil, err
	}
	if !merged {
		return changes.New(a.Run, unchangedCorpus{Accumulated: a, since: earlier}), nil
	}
	info, err := earlier.Info(ctx)
	return a.Select(Query{Since: info.Number, Changes: true}), err
}

// unchangedCorpus is the base for the changes of a run that is not in the corpus. It finds
// the corpus's items but lists none, since a run removes none.
type unchangedCorpus struct {
	*Accumulated
	since frontier.Run // the last run that is in the corpus
}

func (c unchangedCorpus) Info(ctx context.Context) (frontier.Info, error) { return c.since.Info(ctx) }

func (c unchangedCorpus) Find(ctx context.Context, ids []frontier.Key) ([]frontier.Item, error) {
	tx := c.begin(ctx)
	items := accumulate.Find(tx, ids)
	return items, tx.Err()
}

func (unchangedCorpus) Items(context.Context, string, int) ([]frontier.Item, string, error) {
	return nil, "", nil
}

// Read is as changes.Diff.Read.
func (s *Selection) Read(ctx context.Context, after string, limit int) (_ []changes.Change, next string, err error) {
	var at accumulate.Position
	if after != "" {
		at, err = accumulate.ParsePosition(strings.TrimPrefix(after, positionPrefix))
		if err != nil {
			return nil, "", err
		}
	}
	tx := s.corpus.begin(ctx)
	state, _ := kv.Load[progress](tx, progressKey)
	query := accumulate.Query{All: s.query.All, Since: s.query.Since, Until: state.Begun, Again: s.query.Again, Changes: s.query.Changes}
	batch, err := query.Read(tx, &at, limit)
	return batch, positionPrefix + at.String(), err
}

// Rejected returns the changes of the items with these IDs, for a later Query.Again.
func (s *Selection) Rejected(ctx context.Context, ids map[string]bool) (rejected []changes.Change, err error) {
	for after := ""; len(rejected) < len(ids); {
		var batch []changes.Change
		batch, after, err = s.Read(ctx, after, batchSize)
		if err != nil || len(batch) == 0 {
			break
		}
		for _, change := range batch {
			if ids[change.ID.String()] {
				change.Item = frontier.Item{ID: change.ID} // the corpus has its data
				change.Kind = cmp.Or(change.Kind, changes.Added)
				rejected = append(rejected, change)
			}
		}
	}
	return rejected, err
}

// Size returns how many items the job of a run has accumulated.
func Size(ctx context.Context, run frontier.Run) (n int64, err error) {
	tx := kv.Begin(ctx, run.JobTable())
	for _, count := range accumulate.ReadTotals(tx).Items {
		n += count
	}
	return n, tx.Err()
}
