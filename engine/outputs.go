package engine

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine/internal/gate"
	"github.com/trawl/trawl/engine/internal/positions"
	"github.com/trawl/trawl/internal/deliver"
	"github.com/trawl/trawl/internal/deliver/changes"
	"github.com/trawl/trawl/internal/frontier"
)

// haltNotice is how long a sink has to hear of a halt. It may be the very sink
// that the run has given up on.
const haltNotice = 15 * time.Second

// outputs is the sinks that one process feeds from a run.
type outputs struct {
	run     frontier.Run
	log     *slog.Logger
	feeds   []*feed
	trimFor []string // the sinks that must have an item before it is trimmed; nil if none is
	history *history

	// The rest is set only for the run's owner.
	positions *positions.Record
	trial     bool
}

// open readies the sinks of a run's owner, and decides which of them wait for the gate.
func (o *outputs) open(ctx context.Context, cfg Config) (err error) {
	o.trial = cfg.History != nil
	var inherited []*gate.Run
	if !o.trial {
		inherited = o.history.earlier
	}
	if o.positions, err = positions.Load(ctx, o.run, inherited); err != nil {
		return err
	}
	o.positions.Changes = cfg.Changes || cfg.publish && o.positions.Changes
	if err := o.checkChanges(ctx); err != nil {
		return err
	}
	if err := o.dropRewoundCursors(ctx); err != nil {
		return err
	}
	for i, sink := range cfg.Sinks {
		if err := o.openSink(ctx, deliver.Name(sink, i), sink, cfg); err != nil {
			return invalidIfTrimmed(err)
		}
	}
	return o.positions.Save(ctx)
}

func (o *outputs) checkChanges(ctx context.Context) error {
	if !o.positions.Changes {
		return nil
	}
	if o.history.last == nil {
		o.log.Info("the job has no published run to compare with, so every item is added")
	}
	return invalidIfTrimmed(changes.New(o.run, o.history.last).Check(ctx))
}

func (o *outputs) openSink(ctx context.Context, name string, sink trawl.Sink, cfg Config) error {
	resumed, err := deliver.Resume(ctx, o.run, name, sink, o.positions.Changes)
	if err != nil {
		return err
	}
	f := o.add(resumed)
	var hasRows bool
	if f.database, hasRows, err = f.Database(ctx); err != nil {
		return err
	}
	// Changes that a bad run had delivered would never be put right. A trial shows them anyway.
	f.held = cfg.Hold || o.positions.Changes && (!o.trial || f.database != nil)
	position := o.positions.Of(name)
	if f.database != nil && !f.held {
		position.Streaming = !hasRows || position.Streaming && !cfg.Retry
		f.held = !position.Streaming && !cfg.Stream
		position.Written = position.Written || !f.held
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
		o.log.Info(fmt.Sprintf("the first %d items went to standard output before, and are not repeated", cursor.Delivered))
	}
	return nil
}

// dropRewoundCursors starts afresh each sink that is ahead of the item log.
func (o *outputs) dropRewoundCursors(ctx context.Context) error {
	cursors, err := o.run.Cursors(ctx)
	for i := 0; i < len(cursors) && err == nil; i++ {
		if _, _, err = o.run.Items(ctx, changes.InLog(cursors[i].Position), 1); errors.Is(err, frontier.ErrRewound) {
			o.log.Warn(fmt.Sprintf("%v, so the output %s gets all items again", frontier.ErrRewound, cursors[i].Sink))
			err = o.run.SaveCursor(ctx, frontier.Cursor{Sink: cursors[i].Sink}, nil)
		} else if errors.Is(err, frontier.ErrTrimmed) { // that matters only if the sink is still wanted
			err = nil
		}
	}
	return err
}

// add returns a feed that gets items as they are found.
func (o *outputs) add(opened *deliver.Feed) *feed {
	cursor, _ := opened.State()
	opened.Retrying = func(err error, wait time.Duration) {
		o.log.Warn(fmt.Sprintf("retrying the output %s in %v: %v", cursor.Sink, wait.Round(time.Second), err))
	}
	f := &feed{Feed: opened, name: cursor.Sink, streaming: true, news: make(chan struct{}, 1)}
	o.feeds = append(o.feeds, f)
	return f
}

// streaming returns the feeds that get items as they are committed.
func (o *outputs) streaming() []*feed {
	return slices.DeleteFunc(slices.Clone(o.feeds), func(f *feed) bool { return !f.streaming })
}

// catchUp completes the streaming feeds, with what other nodes committed or were delivering.
func (o *outputs) catchUp(ctx context.Context) error {
	for _, f := range o.streaming() {
		if err := f.CatchUp(ctx); err != nil {
			return err
		}
	}
	return o.trim(ctx)
}

// trim frees the store of the items that every sink has, if the run is to.
func (o *outputs) trim(ctx context.Context) error {
	if o.trimFor == nil {
		return nil
	}
	return o.run.(frontier.SharedRun).Trim(ctx, o.trimFor)
}

// publish tells the sinks that the run is about to take a final state. Only a
// run that was to be published is held back by a sink that fails at this.
func (o *outputs) publish(ctx context.Context, outcome trawl.Outcome) error {
	// Files go first, so that nobody hears of a success before they are in place.
	for _, resumers := range []bool{true, false} {
		for _, f := range o.feeds {
			if f.Resumes() != resumers {
				continue
			}
			if err := f.Publish(ctx, outcome); err != nil && outcome.Published {
				return err
			} else if err != nil {
				o.log.Warn(err.Error())
			}
		}
	}
	return nil
}

// reportHalt tells the sinks that keep nothing for when the run is continued.
func (o *outputs) reportHalt(ctx context.Context, outcome trawl.Outcome) {
	for _, f := range o.feeds {
		if f.Resumes() {
			continue
		}
		ctx, cancel := context.WithTimeout(ctx, haltNotice)
		if err := f.Publish(ctx, outcome); err != nil {
			o.log.Warn("reporting the halt: " + err.Error())
		}
		cancel()
	}
}

// files returns the paths that each output has published.
func (o *outputs) files() map[string][]string {
	files := map[string][]string{}
	for _, f := range o.feeds {
		files[f.name] = f.Files()
	}
	return files
}
