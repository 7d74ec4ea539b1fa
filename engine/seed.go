package engine

import (
	"context"
	"fmt"
	"strconv"

	"github.com/trawl/trawl/internal/frontier"
)

const (
	seedBatch = 5000
	// namedUnusable is how many unusable starts are logged.
	namedUnusable = 100
	// unusableKey holds the number of a run's unusable starts, if it has any.
	unusableKey = "unusable starts"
)

// seed adds the starts to a run that may not have them all, and sets the run
// going. After a kill it is done again, and the seen set absorbs the repeats.
func (c *crawl) seed(ctx context.Context, cfg Config) error {
	if !cfg.Retry {
		if err := c.plan.saveStartHosts(ctx, c.run); err != nil {
			return err
		}
	}
	if c.unseeded {
		if err := c.addStarts(ctx); err != nil {
			return err
		}
	}
	from := frontier.Unfinished()
	if cfg.Continue {
		from = []frontier.State{frontier.Created, frontier.Running}
	}
	_, err := c.run.Move(ctx, from, frontier.Running, "")
	return err
}

func (c *crawl) addStarts(ctx context.Context) error {
	for _, cookie := range c.plan.Cookies {
		if err := c.jar.Import(ctx, cookie); err != nil {
			return err
		}
	}
	seeds := seeder{crawl: c, maker: entryMaker{plan: c.plan}}
	for s, err := range c.plan.starts(ctx) {
		if err == nil {
			err = seeds.add(s)
		}
		if err == nil && len(seeds.batch) >= seedBatch {
			err = seeds.flush(ctx)
		}
		if err != nil {
			return err
		}
	}
	if err := seeds.flush(ctx); err != nil {
		return err
	}
	if err := seeds.report(ctx); err != nil {
		return err
	}
	if seeds.unusable > 0 {
		if err := c.run.Put(ctx, unusableKey, strconv.AppendInt(nil, seeds.unusable, 10)); err != nil {
			return err
		}
	}
	return c.run.Put(ctx, scopeKey, c.plan.scope.Starts())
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

// seeder turns starts into entries, and accounts for each.
type seeder struct {
	*crawl
	maker           entryMaker
	batch           []frontier.Entry
	searched        string // the last origin whose sitemaps were asked for
	pages, unusable int64
}

func (sd *seeder) add(s start) error {
	if s.unusable != nil {
		if sd.unusable++; sd.unusable <= namedUnusable {
			sd.log.Warn(fmt.Sprintf("skipping %s: %v", s.URL, s.unusable))
		}
		key := frontier.NewKey("unusable start", strconv.FormatInt(sd.unusable, 10))
		sd.batch = append(sd.batch, frontier.Entry{Key: key, URL: clip(s.URL), Skip: s.unusable.Reason})
		return nil
	}
	entry, err := sd.maker.entry(&s.Request, s.url)
	if sd.batch = append(sd.batch, entry); err != nil || s.Sitemap {
		return err
	}
	if sd.pages++; sd.plan.Sitemaps && s.url.Origin() != sd.searched {
		entry, err = sd.maker.sitemapSearch(s)
		sd.batch, sd.searched = append(sd.batch, entry), s.url.Origin()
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
	if sd.unusable > namedUnusable {
		text += fmt.Sprintf(" (the first %d are named above, and all among the skipped pages)", namedUnusable)
	}
	sd.log.Info(text)
	return nil
}
