// Package outputs delivers a run's items to its sinks. It decides which sinks get items as
// they are found and which wait for the quality gate, and keeps each sink's position in the
// job's history.
package outputs

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine/internal/gate"
	"github.com/trawl/trawl/engine/internal/history"
	"github.com/trawl/trawl/internal/corpus"
	"github.com/trawl/trawl/internal/deliver"
	"github.com/trawl/trawl/internal/deliver/changes"
	"github.com/trawl/trawl/internal/frontier"
)

// haltTimeout limits the report of a halt to a sink, which may be the sink that caused it.
const haltTimeout = 15 * time.Second

// Config says how a run's owner delivers. The fields are those of engine.Config.
type Config struct {
	Sinks                              []trawl.Sink
	Hold, Stream, Changes, Retry, Trim bool
	Lease                              time.Duration
	Corpus                             corpus.Settings
	// Trial says that no later run is compared with this one.
	Trial bool
	// Accepting says that the run failed the quality gate, and is being published anyway.
	Accepting bool
}

// Set is the sinks that one process feeds from a run.
type Set struct {
	run     frontier.Run
	log     *slog.Logger
	feeds   []*Feed
	trimFor []string // the sinks that must have an item before it is trimmed; nil if none is
	history *history.Runs

	// The rest is set only for the run's owner.
	positions *positionRecord
	trial     bool
	result    frontier.Run // the run as its outputs see it
	settings  corpus.Settings
}

// New returns a set with no sinks. The run's owner calls Open, and other nodes call Join.
func New(run frontier.Run, earlier *history.Runs, log *slog.Logger) *Set {
	return &Set{run: run, history: earlier, log: log}
}

// Open opens the sinks of a run's owner, and decides which of them wait for the gate.
func (o *Set) Open(ctx context.Context, cfg Config) (err error) {
	o.trial, o.settings = cfg.Trial, cfg.Corpus
	if o.result, err = corpus.View(ctx, o.run); err != nil {
		return err
	}
	if err := o.warnOfUnusedCorpus(ctx); err != nil {
		return err
	}
	var inherited []*gate.Run
	if !o.trial {
		inherited = o.history.Earlier
	}
	if o.positions, err = loadPositions(ctx, o.run, inherited); err != nil {
		return err
	}
	o.positions.Changes = cfg.Changes || cfg.Accepting && o.positions.Changes
	if err := o.checkChanges(ctx); err != nil {
		return err
	}
	if err := o.dropRewoundCursors(ctx); err != nil {
		return err
	}
	for i, sink := range cfg.Sinks {
		if err := o.openSink(ctx, deliver.Name(sink, i), sink, cfg); err != nil {
			return err
		}
	}
	return o.positions.Save(ctx)
}

func (o *Set) checkChanges(ctx context.Context) error {
	if !o.positions.Changes {
		return nil
	}
	if o.history.Last == nil {
		o.log.Info("the job has no published run to compare with, so every item is added")
	}
	if o.settings.Accumulate {
		return nil
	}
	return changes.New(o.run, o.history.Last).Check(ctx)
}

func (o *Set) openSink(ctx context.Context, name string, sink trawl.Sink, cfg Config) error {
	resumed, err := deliver.Resume(ctx, o.result, name, sink, o.fits)
	if err != nil {
		return err
	}
	f := o.add(resumed)
	var hasRows bool
	if f.database, hasRows, err = f.Database(ctx); err != nil {
		return err
	}
	// Changes that a bad run had delivered would never be corrected. A trial shows them anyway.
	f.held = cfg.Hold || o.positions.Changes && (!o.trial || f.database != nil)
	f.held = f.held || o.settings.Any() // which items are kept is known only at the end
	if cfg.Retry && o.retryStartsAgain(f) {
		if err := f.Restart(ctx); err != nil {
			return err
		}
	}
	pos := o.positions.Of(name)
	if f.database != nil && !f.held {
		pos.Streaming = !hasRows || pos.Streaming && !cfg.Retry
		f.held = !pos.Streaming && !cfg.Stream
		pos.Written = pos.Written || !f.held
	}
	f.streaming = !f.held && !o.positions.Changes
	if run, shared := o.run.(frontier.SharedRun); shared && deliver.Shareable(sink) && f.streaming {
		f.Share(run, cfg.Lease)
	}
	if cfg.Trim {
		o.trimFor = append(o.trimFor, name)
	}
	if cfg.Trim && f.held && !cfg.Hold {
		o.log.Warn("items stay in the store until the run has passed the quality gate, since the output has rows of this job; "+
			"--hold=false writes and trims them as they are found", slog.String("output", name))
	}
	if cursor, _ := f.State(); name == "-" && cursor.Delivered > 0 {
		o.log.Info("items that went to standard output before are not repeated", slog.Int64("items", cursor.Delivered))
	}
	return nil
}

// fits reports whether a sink's position is in what this run delivers.
func (o *Set) fits(position string) bool {
	if o.settings.Accumulate {
		return corpus.IsPosition(position)
	}
	return changes.IsPosition(position) == o.positions.Changes && !corpus.IsPosition(position)
}

// dropRewoundCursors restarts each sink that is ahead of the item log.
func (o *Set) dropRewoundCursors(ctx context.Context) error {
	cursors, err := o.run.Cursors(ctx)
	for i := 0; i < len(cursors) && err == nil; i++ {
		if corpus.IsPosition(cursors[i].Position) {
			continue
		}
		_, _, err = o.run.Items(ctx, changes.InLog(cursors[i].Position), 1)
		if errors.Is(err, frontier.ErrRewound) {
			o.log.Warn("the output gets all items again", slog.String("output", cursors[i].Sink), slog.Any("error", frontier.ErrRewound))
			err = o.run.SaveCursor(ctx, frontier.Cursor{Sink: cursors[i].Sink}, nil)
		} else if errors.Is(err, frontier.ErrTrimmed) { // that matters only if the sink is still wanted
			err = nil
		}
	}
	return err
}

// add returns a feed that gets items as they are found.
func (o *Set) add(opened *deliver.Feed) *Feed {
	cursor, _ := opened.State()
	opened.Retrying = func(err error, wait time.Duration) {
		o.log.Warn("retrying the output "+cursor.Sink, slog.Duration("wait", wait.Round(time.Second)), slog.Any("error", err))
	}
	f := &Feed{Feed: opened, name: cursor.Sink, streaming: true, wake: make(chan struct{}, 1)}
	o.feeds = append(o.feeds, f)
	return f
}

// Join adds a sink whose delivery this node shares with the run's owner.
func (o *Set) Join(joined *deliver.Feed, trimFor []string) {
	o.add(joined)
	o.trimFor = trimFor
}

// Feeds returns the feeds of all sinks.
func (o *Set) Feeds() []*Feed { return o.feeds }

// TrimFor returns the sinks that must have an item before it is trimmed, or nil.
func (o *Set) TrimFor() []string { return o.trimFor }

// NeededRuns returns the numbers of the earlier runs that the sinks will be compared with.
func (o *Set) NeededRuns() []int { return o.positions.NeededRuns() }

// Streaming returns the feeds that get items as they are committed.
func (o *Set) Streaming() []*Feed {
	return slices.DeleteFunc(slices.Clone(o.feeds), func(f *Feed) bool { return !f.streaming })
}

// Gated returns the names of the sinks whose readers see nothing unless the run is published.
func (o *Set) Gated() (names []string) {
	for _, f := range o.feeds {
		if f.held || f.WritesFiles() {
			names = append(names, f.name)
		}
	}
	return names
}

// Itemless returns the names of the sinks that are only told how the run ended.
func (o *Set) Itemless() (names []string) {
	for _, f := range o.feeds {
		if !f.TakesItems() {
			names = append(names, f.name)
		}
	}
	return names
}

// CatchUp completes the streaming feeds, with what other nodes committed or were delivering.
func (o *Set) CatchUp(ctx context.Context) error {
	for _, f := range o.Streaming() {
		if err := f.CatchUp(ctx); err != nil {
			return err
		}
	}
	return o.Trim(ctx)
}

// Trim removes from the store the items that every sink has, if the run trims.
func (o *Set) Trim(ctx context.Context) error {
	if o.trimFor == nil {
		return nil
	}
	return o.run.(frontier.SharedRun).Trim(ctx, o.trimFor)
}

// Publish tells the sinks that the run is about to take a final state. A sink's error
// is returned only for a run that is to be published. Otherwise it is logged.
func (o *Set) Publish(ctx context.Context, outcome trawl.Outcome) error {
	// Files go first, so that no success is reported before they are in place.
	for _, resumers := range []bool{true, false} {
		for _, f := range o.feeds {
			if f.Resumes() != resumers {
				continue
			}
			err := f.Publish(ctx, outcome)
			if err != nil && outcome.Published {
				return err
			}
			if err != nil {
				o.log.Warn("the end of the run could not be reported", slog.Any("error", err))
			}
		}
	}
	return nil
}

// ReportHalt tells the sinks that cannot resume that the run has halted.
func (o *Set) ReportHalt(ctx context.Context, outcome trawl.Outcome) {
	for _, f := range o.feeds {
		if f.Resumes() {
			continue
		}
		ctx, cancel := context.WithTimeout(ctx, haltTimeout)
		if err := f.Publish(ctx, outcome); err != nil {
			o.log.Warn("the halt could not be reported", slog.Any("error", err))
		}
		cancel()
	}
}

// Files returns the paths that each output has published.
func (o *Set) Files() map[string][]string {
	files := map[string][]string{}
	for _, f := range o.feeds {
		files[f.name] = f.Files()
	}
	return files
}
