package jobs

import (
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/cmd/trawl/internal/connect"
	"github.com/trawl/trawl/cmd/trawl/internal/invalid"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/corpus"
	"github.com/trawl/trawl/internal/deliver"
	"github.com/trawl/trawl/internal/frontier"
)

// ExportEvents are called during an export.
type ExportEvents struct {
	Rejected func(frontier.Note)
	Retrying func(output string, err error, wait time.Duration)
	Done     func(engine.Output)
}

// Export sends the items that a job has so far to each destination in turn. Nothing
// is written unless all can be opened. After that, one failure does not stop the others.
func (r *Results) Export(ctx context.Context, job string, destinations []string, stdout io.Writer, on ExportEvents) error {
	run, err := frontier.Latest(ctx, r.store.frontier, job)
	if err != nil {
		return err
	}
	base, err := frontier.LastPublished(ctx, r.store.frontier, job, run)
	if err != nil {
		return err
	}
	from, err := resultOf(ctx, run, base)
	if err != nil {
		return err
	}
	return export(ctx, from, destinations, stdout, on)
}

// resultOf returns the result of a run. base is the published run before it, or nil.
func resultOf(ctx context.Context, run, base frontier.Run) (from exportSource, err error) {
	if from.base, err = corpus.OwnItems(ctx, base); err != nil {
		return from, err
	}
	from.run, err = corpus.View(ctx, run)
	from.log = from.run
	return from, err
}

// ExportChanges is Export for what differs from the published run before.
func (r *Results) ExportChanges(ctx context.Context, job string, destinations []string, stdout io.Writer, on ExportEvents) error {
	run, err := frontier.Latest(ctx, r.store.frontier, job)
	if err != nil {
		return err
	}
	base, err := frontier.LastPublished(ctx, r.store.frontier, job, run)
	if err != nil {
		return err
	}
	if base == nil {
		return NoBaseError(job)
	}
	from, err := resultOf(ctx, run, base)
	if err != nil {
		return err
	}
	if from.diff, err = corpus.Changes(ctx, r.store.frontier, job, run, base); err != nil {
		return err
	}
	return export(ctx, from, destinations, stdout, on)
}

// exportOwnItems is Export for the run with a number, without the items that it has accumulated.
func (r *Results) exportOwnItems(ctx context.Context, job string, number int, destinations []string, stdout io.Writer, on ExportEvents) error {
	run, _, err := r.store.Run(ctx, job, number)
	if err != nil {
		return err
	}
	own, err := corpus.OwnItems(ctx, run)
	if err != nil {
		return err
	}
	return ExportLog(ctx, own, destinations, stdout, on)
}

// ExportDiff is ExportLog for a run's changes.
func ExportDiff(ctx context.Context, run deliver.Log, diff deliver.Diff, destinations []string, stdout io.Writer, on ExportEvents) error {
	return export(ctx, exportSource{log: run, diff: diff}, destinations, stdout, on)
}

// ExportLog is Export for items that need not be in a store.
func ExportLog(ctx context.Context, run deliver.Log, destinations []string, stdout io.Writer, on ExportEvents) error {
	return export(ctx, exportSource{log: run}, destinations, stdout, on)
}

// exportSource is where an export's items come from.
type exportSource struct {
	log       deliver.Log
	run, base frontier.Run // the log's run and the published one before it, if they are in a store
	diff      deliver.Diff // read in place of the log, if set
}

func export(ctx context.Context, from exportSource, destinations []string, stdout io.Writer, on ExportEvents) error {
	var opened connect.Closers
	defer opened.CloseAll()
	sinks, err := connect.Sinks(ctx, destinations, stdout, &opened)
	if err != nil {
		return err
	}
	var names []string
	feeds := make([]*deliver.Feed, len(sinks))
	for i, sink := range sinks {
		name := deliver.Name(sink, i)
		if slices.Contains(names, name) {
			return invalid.Errorf("the output %s is given twice", name)
		}
		names = append(names, name)
		if feeds[i], err = deliver.Export(ctx, from.log, name, sink, from.diff, on.Rejected); err != nil {
			return err
		}
		feeds[i].Retrying = func(err error, wait time.Duration) { on.Retrying(name, err, wait) }
	}
	var failures []error
	for _, feed := range feeds {
		err = feed.CatchUp(ctx)
		if err == nil {
			err = from.deleteStale(ctx, feed)
		}
		if err == nil {
			err = feed.Publish(ctx, trawl.Outcome{Published: true})
		}
		if err == nil {
			cursor, _ := feed.State()
			on.Done(engine.Output{Name: cursor.Sink, Delivered: cursor.Delivered - cursor.Rejected, Files: feed.Files()})
			continue
		}
		failures = append(failures, err)
		if ctx.Err() != nil {
			break
		}
	}
	return errors.Join(failures...)
}

// deleteStale leaves a database as a crawl would, if the items are a published run's.
func (e exportSource) deleteStale(ctx context.Context, feed *deliver.Feed) error {
	if e.run == nil {
		return nil
	}
	info, err := e.run.Info(ctx)
	if err != nil || info.State != frontier.Finished {
		return err
	}
	db, _, err := feed.Database(ctx)
	if db == nil || err != nil {
		return err
	}
	return db.DeleteStale(ctx, e.run, e.base, func(url string) string { return url })
}
