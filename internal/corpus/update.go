package corpus

import (
	"context"
	"fmt"
	"slices"

	"github.com/trawl/trawl/internal/corpus/internal/dedupe"
	"github.com/trawl/trawl/internal/corpus/internal/kv"
	"github.com/trawl/trawl/internal/frontier"
)

const batchSize = 1000

// Input is a run that has passed the quality gate.
type Input struct {
	Run frontier.Run
	// Earlier has the job's published runs before it, the latest first.
	Earlier []frontier.Run
	// Clean gives a page's URL as its items have it.
	Clean func(url string) string
}

// Update makes a run's result, and stores its summary. After a kill or a retry, call it again.
// It does nothing if the result is the log itself.
func Update(ctx context.Context, in Input) error {
	info, err := in.Run.Info(ctx)
	if err != nil {
		return err
	}
	settings, err := settingsOf(info)
	if err != nil || !settings.Any() {
		return err
	}
	var summary Summary
	if settings.Accumulate {
		summary, err = accumulateRuns(ctx, in, info, settings.Dedupe)
	} else {
		summary, err = dedupeRun(ctx, in, info)
	}
	if err != nil {
		return fmt.Errorf("updating the corpus: %w", err)
	}
	return frontier.PutJSON(ctx, in.Run, summaryKey, summary)
}

// dedupeRun finds the copies within one run.
func dedupeRun(ctx context.Context, in Input, info frontier.Info) (Summary, error) {
	tx := kv.Begin(ctx, in.Run.Table())
	index := dedupe.Open(tx, loggedItems{ctx: ctx, run: in.Run, tx: tx})
	if err := readCanonicals(ctx, in.Run, index, in.Clean); err != nil {
		return Summary{}, err
	}
	for items, err := range frontier.ItemBatches(ctx, in.Run) {
		if err != nil {
			return Summary{}, err
		}
		if err := inSteps(tx, items, index.Put); err != nil {
			return Summary{}, err
		}
	}
	if err := index.Settle(); err != nil {
		return Summary{}, err
	}
	copies := dedupe.Count(tx)
	return Summary{Items: info.ItemCount() - copies, Copies: copies}, tx.Commit()
}

// inSteps stores a batch in parts, so that no transaction grows much beyond its limit.
func inSteps(tx *kv.Tx, items []frontier.Item, store func([]frontier.Item)) error {
	for part := range slices.Chunk(items, 100) {
		store(part)
		if err := tx.Checkpoint(); err != nil {
			return err
		}
	}
	return nil
}

// loggedItems gives an index the items of a run's log.
type loggedItems struct {
	ctx context.Context
	run frontier.Run
	tx  *kv.Tx
}

func (l loggedItems) Load(id frontier.Key) frontier.Item {
	found, err := l.run.Find(l.ctx, []frontier.Key{id})
	l.tx.Fail(err)
	if len(found) == 0 {
		l.tx.Fail(frontier.ErrRewound)
		return frontier.Item{ID: id}
	}
	return found[0]
}

func (loggedItems) Judged(frontier.Key, bool) {}
