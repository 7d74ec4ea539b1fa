package outputs

import (
	"context"
	"log/slog"

	"github.com/trawl/trawl/internal/corpus"
	"github.com/trawl/trawl/internal/deliver/changes"
)

// warnOfUnusedCorpus tells a user who may have forgotten to accumulate why the outputs shrink.
func (o *Set) warnOfUnusedCorpus(ctx context.Context) error {
	if o.settings.Accumulate {
		return nil
	}
	size, err := corpus.Size(ctx, o.run)
	if size > 0 {
		o.log.Warn("this run does not accumulate, so the outputs get only its own items; the job's corpus stays in the store", slog.Int64("items", size))
	}
	return err
}

// retryStartsAgain reports whether a retry can change what a sink has already read, and the
// sink can take it again. A retry only appends to a log, but it changes a corpus anywhere.
func (o *Set) retryStartsAgain(f *Feed) bool {
	whole := o.settings.Accumulate && !o.positions.Changes
	return o.settings.Any() && (whole || f.database != nil || f.WritesFiles())
}

// lastPublished returns the number of the job's last published run, or 0.
func (o *Set) lastPublished() int {
	for _, earlier := range o.history.Earlier {
		if earlier.Published {
			return earlier.Number
		}
	}
	return 0
}

func (r release) countCorpusChanges(ctx context.Context) error {
	s, err := corpus.Stored(ctx, r.run)
	if err != nil {
		return err
	}
	return changes.Counts{Since: r.lastPublished(), Added: s.Added, Changed: s.Changed, Removed: s.Removed}.Store(ctx, r.run)
}

// completeFromCorpus is complete for a job that accumulates. A database gets what has changed
// since the run that it last received. So does any other output that wants only changes.
func (r release) completeFromCorpus(ctx context.Context, f *Feed, pos *position, all *corpus.Accumulated, good bool) error {
	query, err := r.queryFor(ctx, f, pos, all)
	if err != nil {
		return err
	}
	selection := all.Select(query)
	f.UseDiff(selection)
	if err := f.CatchUp(ctx); err != nil || !good || r.trial {
		return err
	}
	removed, err := all.RemovedSince(ctx, query.Since)
	if err != nil {
		return err
	}
	if f.database != nil && (query.All || removed) {
		if err := f.database.DeleteStale(ctx, all, r.history.Last, r.scope.CleanText); err != nil {
			return err
		}
		r.logDeletions(f)
	}
	return r.advanceInCorpus(ctx, f, pos, selection)
}

func (r release) queryFor(ctx context.Context, f *Feed, pos *position, all *corpus.Accumulated) (corpus.Query, error) {
	query := corpus.Query{Since: pos.Last, Again: pos.Pending, Changes: r.positions.Changes}
	if pos.Last == 0 {
		query.Since = r.lastPublished()
	}
	if f.database == nil || r.trial {
		query.All = pos.Resend || !query.Changes
		return query, nil
	}
	info, err := all.Info(ctx)
	if err != nil {
		return query, err
	}
	lacks, err := f.lacksType(ctx, info.Items)
	if err == nil && !pos.Resend && (lacks || !pos.Accumulated) {
		err = r.startResending(ctx, f, pos)
	}
	query.All = pos.Resend
	return query, err
}

// advanceInCorpus is advance for a job that accumulates. The corpus has its own history,
// so no run has to stay in the store for an output.
func (r release) advanceInCorpus(ctx context.Context, f *Feed, pos *position, selection *corpus.Selection) error {
	rejected, complete, err := r.rejectedBy(ctx, f)
	if err != nil {
		return err
	}
	if !complete || len(rejected) > maxPending {
		pos.Next = &position{Last: pos.Last, Pending: pos.Pending, Resend: true}
		return nil
	}
	pending, err := selection.Rejected(ctx, rejected)
	pos.Next = &position{Last: r.number, Pending: pending, Accumulated: true}
	return err
}
