package outputs

import (
	"context"
	"encoding/hex"
	"log/slog"
	"slices"

	"github.com/trawl/trawl/engine/internal/gate"
	"github.com/trawl/trawl/internal/corpus"
	"github.com/trawl/trawl/internal/deliver/changes"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/web/scope"
)

// Release completes the outputs at the end of the run with this number. Those that are held
// get nothing unless the run is good.
func (o *Set) Release(ctx context.Context, number int, scope *scope.Scope, good bool) error {
	postponed, err := changes.PostponedBy(ctx, o.run)
	if err != nil {
		return err
	}
	return release{Set: o, number: number, scope: scope, emptied: postponed.Emptied}.deliver(ctx, good)
}

// release delivers what has waited for the end of a run, and moves each output's position.
type release struct {
	*Set
	number  int // the run's
	scope   *scope.Scope
	emptied map[string]bool // see changes.Postponed
}

func (r release) deliver(ctx context.Context, good bool) error {
	if err := r.CatchUp(ctx); err != nil {
		return err
	}
	if good || r.trial {
		if err := r.makeResult(ctx); err != nil {
			return err
		}
	}
	r.markLeftOut()
	for _, f := range r.feeds {
		// A trial shows its changes even if it fails the gate.
		shown := r.trial && r.positions.Changes && f.database == nil && r.settings.Any()
		if f.held && !good && !shown {
			continue
		}
		if err := r.complete(ctx, f, good); err != nil {
			return err
		}
	}
	if err := r.positions.Save(ctx); err != nil {
		return err
	}
	return r.Trim(ctx)
}

// makeResult finds the run's copies, adds it to the job's corpus, and counts its changes.
func (r release) makeResult(ctx context.Context) error {
	in := corpus.Input{Run: r.run, Clean: r.scope.CleanText}
	for _, earlier := range r.history.Earlier {
		if earlier.Published {
			in.Earlier = append(in.Earlier, earlier.Stored)
		}
	}
	if err := corpus.Update(ctx, in); err != nil || !r.positions.Changes {
		return err
	}
	if r.settings.Accumulate {
		return r.countCorpusChanges(ctx)
	}
	last, err := corpus.OwnItems(ctx, r.history.Last)
	if err != nil {
		return err
	}
	return changes.New(r.result, last).Settle(ctx)
}

// markLeftOut notes the outputs that got this run, but do not get what a retry has added.
func (r release) markLeftOut() {
	for name, pos := range r.positions.Outputs {
		if pos.Next != nil && !slices.ContainsFunc(r.feeds, func(f *Feed) bool { return f.name == name }) {
			pos.Next.Resend = true
		}
	}
}

// complete gives one output the rest of the run.
func (r release) complete(ctx context.Context, f *Feed, good bool) error {
	pos := r.positions.Of(f.name)
	base := r.history.Published(pos.Last)
	if f.database != nil && !pos.Written {
		pos.Written = true
		if err := r.positions.Save(ctx); err != nil {
			return err
		}
	}
	if all, ok := r.result.(*corpus.Accumulated); ok {
		return r.completeFromCorpus(ctx, f, pos, all, good)
	}
	before, err := corpus.OwnItems(ctx, r.history.StoredOrLast(base))
	if err != nil {
		return err
	}
	var diff *changes.Diff
	if r.positions.Changes {
		if diff, err = r.diffFor(ctx, f, pos, base, before); err != nil {
			return err
		}
		f.UseDiff(diff)
	} else if f.database != nil && f.held {
		f.Omit(r.emptied)
	}
	if err := f.CatchUp(ctx); err != nil || !good || r.trial {
		return err
	}
	if f.database != nil && !pos.Streaming {
		if err := f.database.DeleteStale(ctx, r.result, before, r.scope.CleanText); err != nil {
			return err
		}
		r.logDeletions(f)
	}
	return r.advance(ctx, f, pos, diff, base)
}

func (r release) logDeletions(f *Feed) {
	if deleted := f.database.Deleted; deleted > 0 {
		r.log.Info("deleted old rows", slog.String("output", f.name), slog.Int64("rows", deleted))
	}
	if kept := f.database.Kept; kept > 0 {
		r.log.Warn("rows of absent items are not deleted yet, since this run may have missed them",
			slog.String("output", f.name), slog.Int64("rows", kept))
	}
}

// diffFor returns the changes that an output needs. base is the last run that it received,
// or nil if that is not in the store. before has the items to compare with.
func (r release) diffFor(ctx context.Context, f *Feed, pos *position, base *gate.Run, before frontier.Run) (*changes.Diff, error) {
	if !pos.Resend {
		resend, err := r.needsEverything(ctx, f, pos, base)
		if err == nil && resend {
			err = r.startResending(ctx, f, pos)
		}
		if err != nil {
			return nil, err
		}
	}
	diff := changes.New(r.result, before)
	diff.Withhold(r.emptied)
	if base != nil {
		diff.OfferAgain(pos.Pending)
	}
	if pos.Resend {
		diff.IncludeUnchanged()
	}
	return diff, nil
}

func (r release) needsEverything(ctx context.Context, f *Feed, pos *position, base *gate.Run) (bool, error) {
	if pos.Last > 0 && (base == nil || base.Trimmed > 0) {
		r.log.Warn("the output gets every item, since the last run that it received is no longer in the store",
			slog.String("output", f.name), slog.Int("run", pos.Last))
		return true, nil
	}
	if f.database == nil {
		return false, nil
	}
	if base == nil {
		return !r.trial, nil
	}
	return f.lacksType(ctx, base.Items)
}

// lacksType reports whether a database has no rows of a type that it should have.
func (f *Feed) lacksType(ctx context.Context, counts map[string]int64) (bool, error) {
	for itemType, count := range counts {
		if count == 0 {
			continue
		}
		if has, err := f.database.Has(ctx, itemType); err != nil || !has {
			return true, err
		}
	}
	return false, nil
}

// startResending records its decision, since the first batch gives an empty database rows.
func (r release) startResending(ctx context.Context, f *Feed, pos *position) error {
	if err := f.Restart(ctx); err != nil {
		return err
	}
	pos.Resend = true
	return r.positions.Save(ctx)
}

// advance sets the position that an output has once the run is published.
func (r release) advance(ctx context.Context, f *Feed, pos *position, diff *changes.Diff, base *gate.Run) error {
	next := &position{Last: r.number}
	if diff != nil {
		next.Keep = keepRegular
	}
	if diff != nil && f.WritesFiles() && pos.Last == 0 {
		next.Keep = keepFileUsedOnce
	}
	rejected, complete, err := r.rejectedBy(ctx, f)
	if err != nil {
		return err
	}
	behind := base != nil && base.Stored != r.history.Last || len(pos.Pending) > 0
	switch {
	case diff == nil:
		next.Pending = asAdded(rejected)
	case len(rejected) > 0 || behind || len(r.emptied) > 0:
		next.Pending, err = diff.Pending(ctx, rejected, maxPending)
	}
	if !complete || len(next.Pending) > maxPending {
		// It stays where it was, so that no removal is lost.
		next = &position{Last: pos.Last, Pending: pos.Pending, Keep: next.Keep, Resend: true}
	}
	pos.Next = next
	return err
}

// rejectedBy returns the IDs of the items that an output has rejected in this run, and
// whether those are all.
func (r release) rejectedBy(ctx context.Context, f *Feed) (ids map[string]bool, complete bool, err error) {
	if cursor, _ := f.State(); cursor.Rejected == 0 {
		return nil, true, nil
	}
	limit := maxPending * len(r.feeds)
	notes, err := r.run.Notes(ctx, frontier.Rejection, limit)
	ids = map[string]bool{}
	for _, note := range notes {
		if note.Sink == f.name {
			ids[note.ID] = true
		}
	}
	return ids, len(notes) < limit, err
}

func asAdded(ids map[string]bool) (added []changes.Change) {
	for id := range ids {
		change := changes.Change{Kind: changes.Added}
		_, _ = hex.Decode(change.ID[:], []byte(id)) // it is an item's
		added = append(added, change)
	}
	return added
}
