package engine

import (
	"context"
	"fmt"
	"log/slog"
	"strconv"

	"github.com/trawl/trawl/engine/internal/plan"
	"github.com/trawl/trawl/engine/internal/sitemaps"
	"github.com/trawl/trawl/engine/internal/task"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/web/cookies"
)

const (
	seedBatch = 5000
	// maxLoggedUnusable is how many unusable starts are logged.
	maxLoggedUnusable = 100
	// unusableKey holds the number of a run's unusable starts, if it has any.
	unusableKey = "unusable starts"
)

// seeder adds a run's starts to its queue, and accounts for each.
type seeder struct {
	plan  *plan.Plan
	run   frontier.Run
	queue frontier.Queue
	jar   *cookies.Jar
	log   *slog.Logger
	maker *plan.EntryMaker

	batch           []frontier.Entry
	searched        string // the last origin whose sitemaps were asked for
	pages, unusable int64
}

func (sd *seeder) addStarts(ctx context.Context) error {
	for _, cookie := range sd.plan.Spider.Cookies {
		if err := sd.jar.Import(ctx, cookie); err != nil {
			return err
		}
	}
	for s, err := range sd.plan.Starts(ctx) {
		if err == nil {
			err = sd.add(s)
		}
		if err == nil && len(sd.batch) >= seedBatch {
			err = sd.flush(ctx)
		}
		if err != nil {
			return err
		}
	}
	if err := sd.flush(ctx); err != nil {
		return err
	}
	if err := sd.report(ctx); err != nil {
		return err
	}
	if sd.unusable > 0 {
		if err := sd.run.Put(ctx, unusableKey, strconv.AppendInt(nil, sd.unusable, 10)); err != nil {
			return err
		}
	}
	return sd.run.Put(ctx, scopeKey, sd.plan.Scope.Starts())
}

func (sd *seeder) add(s plan.Start) error {
	if s.Unusable != nil {
		sd.unusable++
		if sd.unusable <= maxLoggedUnusable {
			sd.log.Warn(fmt.Sprintf("skipping %s: %v", s.URL, s.Unusable))
		}
		key := frontier.NewKey("unusable start", strconv.FormatInt(sd.unusable, 10))
		sd.batch = append(sd.batch, frontier.Entry{Key: key, URL: task.Clip(s.URL), Skip: s.Unusable.Reason})
		return nil
	}
	entry, err := sd.maker.Entry(&s.Request, s.Parsed)
	sd.batch = append(sd.batch, entry)
	if err != nil || s.Sitemap {
		return err
	}
	sd.pages++
	if sd.plan.Spider.Sitemaps && s.Parsed.Origin() != sd.searched {
		entry, err = sitemaps.SearchEntry(sd.plan, sd.maker, s)
		sd.batch = append(sd.batch, entry)
		sd.searched = s.Parsed.Origin()
	}
	return err
}

func (sd *seeder) flush(ctx context.Context) error {
	batch := sd.batch
	sd.batch = nil
	return sd.queue.Add(ctx, batch)
}

// report says what became of the starts, unless each is a page of its own.
func (sd *seeder) report(ctx context.Context) error {
	info, err := sd.run.Info(ctx)
	distinct := info.Pages[frontier.PageQueued]
	if err != nil || distinct >= sd.pages && sd.unusable == 0 {
		return err
	}
	text := fmt.Sprintf("%d start URLs: %d distinct, %d repeats", sd.pages+sd.unusable, distinct, sd.pages-distinct)
	if sd.unusable > 0 {
		text += fmt.Sprintf(", %d malformed", sd.unusable)
	}
	if sd.unusable > maxLoggedUnusable {
		text += fmt.Sprintf(" (the first %d are named above, and all among the skipped pages)", maxLoggedUnusable)
	}
	sd.log.Info(text)
	return nil
}

// unusableStarts returns how many of a run's starts could not be used.
func unusableStarts(ctx context.Context, run frontier.Run, info frontier.Info) (int64, error) {
	if info.Pages[frontier.PageSkipped] == 0 { // each is a skipped page
		return 0, nil
	}
	stored, err := run.Get(ctx, unusableKey)
	if err != nil || len(stored) == 0 {
		return 0, err
	}
	return strconv.ParseInt(string(stored), 10, 64)
}
