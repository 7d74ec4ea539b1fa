package service

import (
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/deliver"
	"github.com/trawl/trawl/internal/deliver/changes"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/web/weburl"
)

// Pages returns up to limit of a job's pages in a state, or in any if it is "",
// after a cursor; and the next cursor, which is "" at the end.
func (s *Service) Pages(ctx context.Context, job string, state frontier.PageState, cursor string, limit int) ([]frontier.Page, string, error) {
	if state != "" && !slices.Contains(frontier.PageStates(), state) {
		return nil, "", Invalid("unknown state %q; it is one of %v", state, frontier.PageStates())
	}
	run, err := frontier.Latest(ctx, s.store, job)
	if err != nil {
		return nil, "", err
	}
	return run.Pages(ctx, state, cursor, limit)
}

// Explanation says what became of a page and how the crawl came to it.
type Explanation struct {
	frontier.Page
	// Trail has the URLs from a start page to this one's first parent.
	Trail []string `json:"trail"`
}

// Why explains each page that has url as its own or its final URL. There are
// several if it was asked for with different parsers or bodies.
func (s *Service) Why(ctx context.Context, job, url string) ([]Explanation, error) {
	run, err := frontier.Latest(ctx, s.store, job)
	if err != nil {
		return nil, err
	}
	if u, err := weburl.Typed(url); err == nil { // malformed links are recorded as written
		url = u.Anonymous().String()
	}
	trails, err := run.PathsTo(ctx, url)
	explanations := make([]Explanation, len(trails))
	for i, trail := range trails {
		last := len(trail) - 1
		explanations[i] = Explanation{Page: trail[last], Trail: make([]string, last)}
		for j, page := range trail[:last] {
			explanations[i].Trail[j] = page.URL
		}
	}
	// The page itself goes before those that redirect to it.
	if i := slices.IndexFunc(explanations, func(e Explanation) bool { return e.URL == url }); i > 0 {
		explanations[0], explanations[i] = explanations[i], explanations[0]
	}
	return explanations, err
}

// Notes returns the first notes of a kind on a job's items.
func (s *Service) Notes(ctx context.Context, job string, kind frontier.NoteKind, limit int) ([]frontier.Note, error) {
	run, err := frontier.Latest(ctx, s.store, job)
	if err != nil {
		return nil, err
	}
	return run.Notes(ctx, kind, limit)
}

// ExportEvents are called as an export goes on.
type ExportEvents struct {
	Rejected func(frontier.Note)
	Retrying func(output string, err error, wait time.Duration)
	Done     func(engine.Output)
}

// Export sends the items that a job has so far to each destination in turn. None
// is written to unless all can be opened, but one that fails later stops no other.
func (s *Service) Export(ctx context.Context, job string, destinations []string, stdout io.Writer, on ExportEvents) error {
	run, err := frontier.Latest(ctx, s.store, job)
	if err != nil {
		return err
	}
	base, err := frontier.LastPublished(ctx, s.store, job, run)
	if err != nil {
		return err
	}
	return export(ctx, exported{log: run, run: run, base: base}, destinations, stdout, on)
}

// ExportChanges is Export for what differs from the published run before.
func (s *Service) ExportChanges(ctx context.Context, job string, destinations []string, stdout io.Writer, on ExportEvents) error {
	run, err := frontier.Latest(ctx, s.store, job)
	if err != nil {
		return err
	}
	base, err := frontier.LastPublished(ctx, s.store, job, run)
	if err != nil {
		return err
	} else if base == nil {
		return Invalid("the store has no earlier published run of %s to compare with", job)
	}
	diff := changes.New(run, base)
	if err := diff.Check(ctx); err != nil {
		return err
	}
	return export(ctx, exported{log: run, run: run, base: base, diff: diff}, destinations, stdout, on)
}

// ExportLog is Export for items that need not be in a store.
func ExportLog(ctx context.Context, run deliver.Log, destinations []string, stdout io.Writer, on ExportEvents) error {
	return export(ctx, exported{log: run}, destinations, stdout, on)
}

// exported is where an export's items come from.
type exported struct {
	log       deliver.Log
	run, base frontier.Run  // the log's run and the published one before it, if they are in a store
	diff      *changes.Diff // read in place of the log, if set
}

func export(ctx context.Context, from exported, destinations []string, stdout io.Writer, on ExportEvents) error {
	var opened closers
	defer func() { opened.close() }()
	sinks, err := openSinks(ctx, destinations, stdout, &opened)
	if err != nil {
		return err
	}
	var names []string
	feeds := make([]*deliver.Feed, len(sinks))
	for i, sink := range sinks {
		name := deliver.Name(sink, i)
		if slices.Contains(names, name) {
			return Invalid("the output %s is given twice", name)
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
		if cursor, _ := feed.State(); err == nil {
			on.Done(engine.Output{Name: cursor.Sink, Delivered: cursor.Delivered - cursor.Rejected, Files: feed.Files()})
		} else if failures = append(failures, err); ctx.Err() != nil {
			break
		}
	}
	return errors.Join(failures...)
}

// deleteStale leaves a database as a crawl would, if the items are a published run's.
func (e exported) deleteStale(ctx context.Context, feed *deliver.Feed) error {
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
