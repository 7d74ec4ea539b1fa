package corpus

import (
	"context"
	"slices"

	"github.com/trawl/trawl/internal/corpus/internal/accumulate"
	"github.com/trawl/trawl/internal/corpus/internal/dedupe"
	"github.com/trawl/trawl/internal/corpus/internal/kv"
	"github.com/trawl/trawl/internal/coverage/fill"
	"github.com/trawl/trawl/internal/deliver/changes"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/lib/compact"
)

// progressKey is the row of the job's table that has the progress.
const progressKey = "progress"

// progress says what a job's corpus has been through.
type progress struct {
	// Begun is the last run that has changed it, and Merged the last that it has all of.
	Begun  int `json:"begun"`
	Merged int `json:"merged"`
	// Deduped says whether its copies are hidden. It is nil while that is being changed.
	Deduped *bool `json:"deduped"`
}

// accumulateRuns merges a run into the job's corpus, after the published runs that are not in
// it: those from before the job accumulated.
func accumulateRuns(ctx context.Context, in Input, info frontier.Info, dedupeToo bool) (Summary, error) {
	m := &merger{ctx: ctx, tx: kv.Begin(ctx, in.Run.JobTable()), clean: in.Clean, dedupe: dedupeToo}
	m.progress, _ = kv.Load[progress](m.tx, progressKey)
	var last int
	for _, run := range slices.Backward(in.Earlier) {
		earlier, err := run.Info(ctx)
		if err != nil {
			return Summary{}, err
		}
		last = earlier.Number
		if last <= m.progress.Merged || last < m.progress.Begun || earlier.Trimmed > 0 {
			continue
		}
		if err := m.merge(run, earlier, last); err != nil {
			return Summary{}, err
		}
	}
	number := max(info.Number, last+1) // a trial is the first run of a store of its own
	if err := m.merge(in.Run, info, number); err != nil {
		return Summary{}, err
	}
	return m.summary(last, number)
}

// merger merges runs into a corpus.
type merger struct {
	ctx      context.Context
	tx       *kv.Tx
	clean    func(url string) string
	dedupe   bool
	progress progress

	// These are for the run that is being merged.
	writer *accumulate.Writer
	index  *dedupe.Index
}

func (m *merger) saveProgress() { kv.Store(m.tx, progressKey, m.progress) }

func (m *merger) merge(run frontier.Run, info frontier.Info, number int) error {
	m.progress.Begun = number
	m.saveProgress()
	m.writer = accumulate.NewWriter(m.tx, number)
	m.index = dedupe.Open(m.tx, m.writer)
	if err := m.switchDedupe(); err != nil {
		return err
	}
	if m.dedupe {
		if err := readCanonicals(m.ctx, run, m.index, m.clean); err != nil {
			return err
		}
	}
	postponed, err := changes.PostponedBy(m.ctx, run)
	if err != nil {
		return err
	}
	isEmptied := func(item frontier.Item) bool { return postponed.Emptied[item.ID.String()] }
	if err := m.eachItem(run, info, func(items []frontier.Item) { m.put(slices.DeleteFunc(items, isEmptied)) }); err != nil {
		return err
	}
	if err := m.putCarried(run); err != nil {
		return err
	}
	if m.dedupe {
		if err := m.eachItem(run, info, m.index.Revisit); err != nil {
			return err
		}
		if err := m.index.Settle(); err != nil {
			return err
		}
	}
	m.progress.Merged = number
	m.saveProgress()
	return m.tx.Commit()
}

func (m *merger) eachItem(run frontier.Run, info frontier.Info, store func([]frontier.Item)) error {
	for items, err := range lastingItems(m.ctx, run, info) {
		if err != nil {
			return err
		}
		if err := inSteps(m.tx, items, store); err != nil {
			return err
		}
	}
	return nil
}

func (m *merger) put(items []frontier.Item) {
	// A page that has lost its text may be a block page, so it replaces nothing.
	blank := slices.DeleteFunc(slices.Clone(items), hasContent)
	items = slices.DeleteFunc(items, func(item frontier.Item) bool { return !hasContent(item) })
	items = append(withoutNotices(m.writer, items), m.writer.Unknown(blank)...)
	m.writer.Put(items)
	if m.dedupe {
		m.index.Put(items)
	} else {
		m.show(items)
	}
}

// hasContent reports whether an item has a value: in its field "markdown", if it has that field.
func hasContent(item frontier.Item) (has bool) {
	for name, value := range compact.Members(item.Data) {
		if string(name) == `"markdown"` {
			return !fill.IsBlank(value)
		}
		has = has || !fill.IsBlank(value)
	}
	return has
}

// show makes each item shown, unless the index applies and calls it a copy.
func (m *merger) show(items []frontier.Item) {
	var copies map[frontier.Key]bool
	if m.dedupe {
		copies = dedupe.Copies(m.tx, frontier.IDs(items))
	}
	for _, item := range items {
		m.writer.Judged(item.ID, !copies[item.ID])
	}
}

// putCarried adds the items that a run has kept for its unread pages. The runs that had them
// in their logs may be gone.
func (m *merger) putCarried(run frontier.Run) error {
	for after := ""; ; {
		items, next, err := run.Carried(m.ctx, after, batchSize)
		if err != nil || len(items) == 0 {
			return err
		}
		if err := inSteps(m.tx, m.writer.Unknown(items), m.put); err != nil {
			return err
		}
		after = next
	}
}

// switchDedupe goes through the whole corpus if its copies were hidden and are to be shown,
// or the other way round.
func (m *merger) switchDedupe() error {
	if was := m.progress.Deduped; was != nil && *was == m.dedupe {
		return nil
	}
	m.progress.Deduped = nil
	m.saveProgress()
	if m.dedupe {
		if err := m.writer.Each(m.index.Put); err != nil {
			return err
		}
		if err := m.index.Settle(); err != nil {
			return err
		}
	}
	if err := m.writer.Each(m.show); err != nil {
		return err
	}
	m.progress.Deduped = &m.dedupe
	m.saveProgress()
	return nil
}

func (m *merger) summary(since, until int) (Summary, error) {
	counts, err := accumulate.Query{Since: since, Until: until, Changes: true}.Count(m.tx)
	if err != nil {
		return Summary{}, err
	}
	s := Summary{Accumulated: true, Added: counts[changes.Added], Changed: counts[changes.Changed], Removed: counts[changes.Removed]}
	for _, n := range accumulate.ReadTotals(m.tx).Items {
		s.Items += n
	}
	if m.dedupe {
		s.Copies = dedupe.Count(m.tx)
	}
	return s, m.tx.Err()
}
