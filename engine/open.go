package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine/internal/gate"
	"github.com/trawl/trawl/engine/internal/private"
	"github.com/trawl/trawl/fetch"
	"github.com/trawl/trawl/internal/deliver"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/web/cookies"
	"github.com/trawl/trawl/internal/web/scope"
	"github.com/trawl/trawl/store/sqlite"
)

const (
	defaultConcurrency = 64
	// bodyBudget is what the bodies over 1 MiB that are in flight share.
	bodyBudget = 64 << 20
	// scopeKey holds the scope's starts, for a process that has not read them.
	scopeKey = "scope"
)

// open readies everything that the loop needs. A bad spider fails before the
// store is touched, and a bad sink before anything is fetched.
func open(ctx context.Context, spider *trawl.Spider, cfg Config) (*crawl, error) {
	p, err := planFor(ctx, spider, cfg)
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), error(invalidError{err}))
	}
	c := newCrawl(p, cfg)
	return c, c.prepare(ctx, cfg, c.openStore, c.openRun, c.openHistory, c.openSinks, c.openQueue, c.openFetcher, c.seed, c.invite)
}

func newCrawl(p *plan, cfg Config) *crawl {
	p.limits.Lease, p.limits.Retries = cfg.Lease, p.limits.retries
	c := &crawl{
		plan: p, keepRuns: cmp.Or(cfg.KeepRuns, 3), log: cfg.Logger, after: cfg.After, beforePublish: cfg.BeforePublish,
		sites: newSites(),
	}
	c.usePool(cfg.Pool)
	return c
}

// prepare takes each step, or undoes them all.
func (c *crawl) prepare(ctx context.Context, cfg Config, steps ...func(context.Context, Config) error) error {
	for _, step := range steps {
		if err := step(ctx, cfg); err != nil {
			return errors.Join(err, c.cleanUp())
		}
	}
	return nil
}

// patiently returns a context whose calls wait for a store that is away, until
// ctx ends or giveUp is called.
func patiently(ctx context.Context, log *slog.Logger) (_ context.Context, giveUp func()) {
	waiting, giveUp := context.WithCancel(ctx)
	return frontier.WithRetryPolicy(ctx, frontier.RetryPolicy{Until: waiting.Done(), Log: log}), giveUp
}

func checkLease(lease time.Duration) error {
	if lease != 0 && lease < time.Second {
		return fmt.Errorf("a lease of %v is too short to be renewed; give at least 1s", lease)
	}
	return nil
}

// checkStore refuses a server that could lose pages.
func checkStore(ctx context.Context, store frontier.Store, log *slog.Logger) error {
	shared, ok := store.(frontier.Shared)
	if !ok {
		return nil
	}
	warnings, err := shared.Check(ctx)
	for _, warning := range warnings {
		log.Warn(warning)
	}
	return err
}

func planFor(ctx context.Context, spider *trawl.Spider, cfg Config) (*plan, error) {
	switch {
	case cfg.KeepRuns < 0:
		return nil, errors.New("the number of runs to keep is negative")
	case cfg.Hold && cfg.Stream:
		return nil, errors.New("the sinks cannot both be held and stream")
	case cfg.Restart && cfg.Retry:
		return nil, errors.New("a run cannot be both restarted and retried")
	}
	if err := checkLease(cfg.Lease); err != nil {
		return nil, err
	}
	if err := cmp.Or(checkSinks(cfg.Sinks), checkTrim(cfg)); err != nil {
		return nil, err
	}
	p, err := newPlan(spider)
	if err == nil && cfg.Trim && spider.Gate.ByHost {
		err = errors.New("items cannot be trimmed when they are checked for each start host")
	}
	if err == nil && (!cfg.Retry || p.name == "") {
		err = p.survey(ctx)
	}
	if err != nil {
		return nil, err
	}
	if player, ok := cfg.Fetcher.(interface{ Replays() string }); ok { // pages of an archive and of the web must not mix
		p.identity.Replay = player.Replays()
	}
	return p, frontier.CheckName(p.name)
}

func checkSinks(sinks []trawl.Sink) error {
	names := map[string]bool{}
	for i, sink := range sinks {
		name := deliver.Name(sink, i)
		if sink == nil || names[name] {
			return fmt.Errorf("the output %s is nil or given twice", name)
		}
		names[name] = true
	}
	return nil
}

// later adds to what cleanUp does, last first.
func (c *crawl) later(f func() error) { c.cleanups = append(c.cleanups, f) }

func (c *crawl) cleanUp() (err error) {
	for _, f := range slices.Backward(c.cleanups) {
		err = errors.Join(err, f())
	}
	return err
}

func (c *crawl) openStore(ctx context.Context, cfg Config) error {
	handle := cfg.Store
	if handle == nil {
		dir, err := os.MkdirTemp("", "trawl-")
		if err != nil {
			return err
		}
		c.later(func() error { return os.RemoveAll(dir) })
		if handle, err = sqlite.Open(filepath.Join(dir, "trawl.db")); err != nil {
			return err
		}
		c.later(handle.Close)
	}
	c.store = frontier.Unwrap(handle)
	if err := checkStore(ctx, c.store, c.log); err != nil {
		return err
	}
	release, err := c.store.Claim(ctx, c.plan.name)
	if err == nil {
		c.later(func() error { release(); return nil })
	}
	return err
}

// openRun continues, reopens or abandons the job's latest run, or creates one.
func (c *crawl) openRun(ctx context.Context, cfg Config) (err error) {
	c.run, err = frontier.Latest(ctx, c.store, c.plan.name)
	if errors.Is(err, frontier.ErrNoJob) && !cfg.Retry && !cfg.Continue {
		return c.createRun(ctx)
	} else if err != nil {
		return err
	}
	info, err := c.run.Info(ctx)
	if err != nil {
		return err
	}
	// What is left of a retry is no way to begin the next night.
	published, err := frontier.Reopened(ctx, c.run)
	switch {
	case err != nil:
		return err
	case cfg.Continue && info.State.Final():
		return &frontier.StateError{Is: info.State, Wanted: frontier.Running}
	case cfg.Retry:
		if err := c.checkParsers(info); err != nil {
			return err
		}
		if err := c.adoptScope(ctx, info); err != nil {
			return err
		}
		return c.plan.loadStartHosts(ctx, c.run, info)
	case cfg.Restart || info.State.Final() || !published.IsZero() && !cfg.Continue:
		if _, err := c.run.Move(ctx, frontier.Unfinished(), frontier.Stopped, "abandoned for a new run"); err != nil {
			return err
		}
		return c.createRun(ctx)
	}
	was, err := identityOf(info)
	if err != nil {
		return err
	}
	if err := c.plan.identity.changedFrom(was); err != nil {
		return err
	}
	c.plan.identity.KeyArgs = was.KeyArgs
	if c.unseeded = info.State == frontier.Created; !c.unseeded {
		c.log.Info(fmt.Sprintf("continuing run %d of %s", info.Number, info.Job),
			"done", info.Pages[frontier.PageDone], "queued", info.Pages[frontier.PageQueued]+info.Pages[frontier.PageActive])
	}
	return nil
}

func (c *crawl) createRun(ctx context.Context) error {
	spec, err := json.Marshal(c.plan.identity)
	if err == nil {
		c.unseeded = true
		c.run, err = c.store.Create(ctx, c.plan.name, spec)
	}
	return err
}

func identityOf(info frontier.Info) (was identity, err error) {
	if err := json.Unmarshal(info.Spec, &was); err != nil {
		return was, fmt.Errorf("reading run %d of %s: %w", info.Number, info.Job, err)
	}
	return was, nil
}

// checkParsers refuses a mended spider that lacks a parser which the run's pages may name.
func (c *crawl) checkParsers(info frontier.Info) error {
	was, err := identityOf(info)
	for _, name := range was.Parsers {
		if c.plan.Parsers[name] == nil {
			return invalidError{fmt.Errorf("the spider has no parser %q, which the pages of run %d of %s may need", name, info.Number, info.Job)}
		}
	}
	return err
}

// adoptScope gives the plan the scope and depth that the run began with.
func (c *crawl) adoptScope(ctx context.Context, info frontier.Info) error {
	was, err := identityOf(info)
	if err != nil {
		return err
	}
	starts, err := c.run.Get(ctx, scopeKey)
	if err != nil {
		return err
	}
	if starts == nil {
		return invalidError{fmt.Errorf("run %d of %s ended before its first page, so there is nothing to retry", info.Number, info.Job)}
	}
	if c.plan.scope, err = scope.New(was.Scope); err != nil {
		return err
	}
	c.plan.scope.LoadStarts(starts)
	c.plan.limits.MaxDepth = was.Depth
	c.plan.identity.KeyArgs = was.KeyArgs
	return nil
}

// openHistory finds the runs that this one is compared with.
func (c *crawl) openHistory(ctx context.Context, cfg Config) error {
	store, self := c.store, c.run
	if cfg.History != nil {
		store, self = frontier.Unwrap(cfg.History), nil
	}
	h, err := loadHistory(ctx, store, c.plan.name, self)
	if err != nil {
		return err
	}
	c.base = h.last
	c.outputs = &outputs{run: c.run, log: c.log, history: h}
	return nil
}

func (c *crawl) openSinks(ctx context.Context, cfg Config) error {
	if !cfg.publish {
		if err := gate.SavePageLimit(ctx, c.run, c.plan.limits.MaxPages); err != nil {
			return err
		}
	}
	return c.outputs.open(ctx, cfg)
}

func (c *crawl) openQueue(ctx context.Context, cfg Config) (err error) {
	if cfg.Retry && !cfg.Continue { // only now, so that a bad output leaves a finished run finished
		if err := c.withdraw(ctx); err != nil {
			return err
		}
		if err := c.run.Put(ctx, acceptedKey, nil); err != nil {
			return err
		}
		n, err := frontier.Reopen(ctx, c.run)
		if err != nil {
			return err
		}
		c.log.Info("retrying the failed pages of "+c.plan.name, "pages", n)
	}
	if c.queue, err = c.run.Queue(ctx, c.plan.limits.Policy); err != nil {
		return err
	}
	c.later(func() error {
		_ = c.queue.Close() // if the loop ran, it has done so and reported any error
		return nil
	})
	c.jar = cookies.New(c.queue)
	c.peers, _ = c.queue.(frontier.SharedQueue)
	return nil
}

func (c *crawl) openFetcher(ctx context.Context, cfg Config) (err error) {
	if c.private, err = private.Open(ctx, c.run, c.unseeded, c.plan.scope.IsHome); err != nil {
		return err
	}
	if c.fetcher = cfg.Fetcher; c.fetcher == nil {
		client, err := fetch.New(fetch.Config{})
		if err != nil {
			return err
		}
		c.fetcher = client
		c.later(client.Close)
	}
	if f, ok := c.fetcher.(interface{ Trouble() []string }); ok {
		c.trouble = f.Trouble
	}
	if c.plan.Wrap != nil {
		c.fetcher = c.plan.Wrap(c.fetcher)
	}
	return nil
}
