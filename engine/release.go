package engine

import (
	"context"
	"encoding/hex"
	"log/slog"
	"slices"

	"github.com/trawl/trawl/engine/internal/gate"
	"github.com/trawl/trawl/engine/internal/positions"
	"github.com/trawl/trawl/internal/deliver/changes"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/web/scope"
)

// release delivers what has waited for the end of a run, and moves each output's position.
type release struct {
	*outputs
	number int // the run's
	scope  *scope.Scope
}

// deliver completes the outputs. Those that are held get nothing unless the run is good.
func (r release) deliver(ctx context.Context, good bool) error {
	if err := r.catchUp(ctx); err != nil {
		return err
	}
	if r.positions.Changes && (good || r.trial) {
		if err := changes.New(r.run, r.history.last).Settle(ctx); err != nil {
			return err
		}
	}
	r.markLeftOut()
	for _, f := range r.feeds {
		if f.held && !good {
			continue
		}
		if err := r.complete(ctx, f, good); err != nil {
			return err
		}
	}
	if err := r.positions.Save(ctx); err != nil {
		return err
	}
	return r.trim(ctx)
}

// markLeftOut notes the outputs that got this run, but do not get what a retry has added.
func (r release) markLeftOut() {
	for name, position := range r.positions.Outputs {
		if position.Next != nil && !slices.ContainsFunc(r.feeds, func(f *feed) bool { return f.name == name }) {
			position.Next.Resend = true
		}
	}
}

// complete gives one output the rest of the run.
func (r release) complete(ctx context.Context, f *feed, good bool) error {
	position := r.positions.Of(f.name)
	base := r.history.published(position.Last)
	if f.database != nil && !position.Written {
		position.Written = true
		if err := r.positions.Save(ctx); err != nil {
			return err
		}
	}
	var diff *changes.Diff
	if r.positions.Changes {
		var err error
		if diff, err = r.diffFor(ctx, f, position, base); err != nil {
			return err
		}
		f.UseDiff(diff)
	}
	if err := f.CatchUp(ctx); err != nil || !good || r.trial {
		return err
	}
	if f.database != nil && !position.Streaming {
		if err := f.database.DeleteStale(ctx, r.run, r.history.storedOrLast(base), r.scope.CleanText); err != nil {
			return err
		}
		r.logDeletions(f)
	}
	return r.advance(ctx, f, position, diff, base)
}

func (r release) logDeletions(f *feed) {
	if deleted := f.database.Deleted; deleted > 0 {
		r.log.Info("deleted old rows", slog.String("output", f.name), slog.Int64("rows", deleted))
	}
	if kept := f.database.Kept; kept > 0 {
		r.log.Warn("rows of absent items are not deleted yet, since this run may have missed them",
			slog.String("output", f.name), slog.Int64("rows", kept))
	}
}

// diffFor returns the changes that an output needs. base is the last run that it received,
// or nil if that is not in the store.
func (r release) diffFor(ctx context.Context, f *feed, position *positions.Output, base *gate.Run) (*changes.Diff, error) {
	if !position.Resend {
		resend, err := r.needsEverything(ctx, f, position, base)
		if err == nil && resend {
			err = r.startResending(ctx, f, position)
		}
		if err != nil {
			return nil, err
		}
	}
	diff := changes.New(r.run, r.history.storedOrLast(base))
	if base != nil {
		diff.OfferAgain(position.Pending)
	}
	if position.Resend {
		diff.IncludeUnchanged()
	}
	return diff, nil
}

func (r release) needsEverything(ctx context.Context, f *feed, position *positions.Output, base *gate.Run) (bool, error) {
	if position.Last > 0 && (base == nil || base.Trimmed > 0) {
		r.log.Warn("the output gets every item, since the last run that it received is no longer in the store",
			slog.String("output", f.name), slog.Int("run", position.Last))
		return true, nil
	}
	if f.database == nil {
		return false, nil
	}
	if base == nil {
		return !r.trial, nil
	}
	for itemType, count := range base.Items {
		if count == 0 {
			continue
		}
		if has, err := f.database.Has(ctx, itemType); err != nil || !has {
			return true, err
		}
	}
	return false, nil
}

// startResending records its decision, since the first batch makes an empty database look used.
func (r release) startResending(ctx context.Context, f *feed, position *positions.Output) error {
	if err := f.Restart(ctx); err != nil {
		return err
	}
	position.Resend = true
	return r.positions.Save(ctx)
}

// advance sets the position that an output has once the run is published.
func (r release) advance(ctx context.Context, f *feed, position *positions.Output, diff *changes.Diff, base *gate.Run) error {
	next := &positions.Output{Last: r.number}
	if diff != nil {
		next.Keep = positions.Regular
	}
	if diff != nil && f.WritesFiles() && position.Last == 0 {
		next.Keep = positions.FileUsedOnce
	}
	rejected, complete, err := r.rejectedBy(ctx, f)
	if err != nil {
		return err
	}
	behind := base != nil && base.Stored != r.history.last || len(position.Pending) > 0
	switch {
	case diff == nil:
		next.Pending = asAdded(rejected)
	case len(rejected) > 0 || behind:
		next.Pending, err = diff.Pending(ctx, rejected, positions.MaxPending)
	}
	if !complete || len(next.Pending) > positions.MaxPending {
		// It stays where it was, so that no removal is lost.
		next = &positions.Output{Last: position.Last, Pending: position.Pending, Keep: next.Keep, Resend: true}
	}
	position.Next = next
	return err
}

// rejectedBy returns the IDs of the items that an output has rejected in this run, and
// whether those are all.
func (r release) rejectedBy(ctx context.Context, f *feed) (ids map[string]bool, complete bool, err error) {
	if cursor, _ := f.State(); cursor.Rejected == 0 {
		return nil, true, nil
	}
	limit := positions.MaxPending * len(r.feeds)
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
