package service

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"sync"
	"time"

	"github.com/trawl/trawl/cmd/trawl/internal/connect"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/fetch"
	"github.com/trawl/trawl/fetch/browser"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/lib/setting"
	"github.com/trawl/trawl/remote"
)

// orderKey is where a run keeps its order.
const orderKey = "order"

// order is how a run was last asked for.
type order struct {
	Recipe  Recipe   `json:"recipe"`
	Outputs []string `json:"outputs"`
	// Withheld names the outputs whose secrets were not kept.
	Withheld []string `json:"withheld,omitempty"`
	// After is the command that was to follow the run. It is compared and shown, never run.
	After string `json:"after,omitempty"`
}

// Options are what belongs to the process that crawls, and is not kept with the run.
type Options struct {
	Outputs []string // destinations; Stdout, if it is set, when there are none
	Stdout  io.Writer
	Network fetch.Config
	Browser browser.Config
	Logger  *slog.Logger
	// Getenv reads a spider's secrets. If it is nil, there are none.
	Getenv   func(name string) (string, bool)
	Restart  bool
	Continue bool
	KeepRuns int
	Lease    time.Duration
	Trim     bool
	// Remote, if set, has workers fetch and parse. Its owner closes it.
	Remote *remote.Client
	// Pool, if set, is shared with the process's other jobs.
	Pool *engine.Pool

	NightlyOptions
	// AfterOutput, if set, also gets what the command after a run prints.
	AfterOutput io.Writer
	// History has the job's earlier runs if this service's store is a temporary one.
	History *Service

	due string // a command that the run was begun with; see order.After
}

func (o Options) log() *slog.Logger { return cmp.Or(o.Logger, slog.New(slog.DiscardHandler)) }

// Crawl is a running job together with what was opened for it.
type Crawl struct {
	*engine.Job
	closers closers
	closing sync.Once
	command *afterCommand   // nil if there is none
	ctx     context.Context // for the command

	// Earlier is the result of a command that was still due when the crawl began, or nil.
	Earlier *engine.Command
}

// End waits for the run to end, and closes what was opened for it.
func (c *Crawl) End() (engine.Status, error) {
	status, err := c.Job.Wait()
	c.closing.Do(c.closers.close)
	if status.After != nil && (c.command != nil || !status.After.Ended.IsZero()) {
		status.After = nil // it is about to run, or it is from before a retry
	}
	return status, err
}

// Wait is End, and then runs the command that follows a published run. The
// status says what came of that.
func (c *Crawl) Wait() (engine.Status, error) {
	status, err := c.End()
	if err == nil && c.command != nil {
		status.After = c.command.runFor(c.ctx, status)
	}
	return status, err
}

type closers []io.Closer

// close drops errors, since a sink reports all that matters as it is written to
// and published.
func (all closers) close() {
	for _, c := range all {
		_ = c.Close()
	}
}

// Start continues the unfinished run of the recipe's job, or starts a new one.
func (s *Service) Start(ctx context.Context, recipe Recipe, opts Options) (*Crawl, error) {
	return s.start(ctx, recipe, opts, false)
}

// Retry reopens a job's latest run for its failed pages. amend may change the
// run's recipe first. Without outputs in opts, the run's own are used.
func (s *Service) Retry(ctx context.Context, job string, amend func(*Recipe) error, opts Options) (*Crawl, error) {
	run, err := frontier.Latest(ctx, s.store, job)
	if err != nil {
		return nil, err
	}
	last, err := readOrder(ctx, run)
	if err != nil {
		return nil, err
	}
	if last == nil {
		return nil, Invalid("the spider of %s is not in the store; run the command or program that began it", job)
	}
	if len(opts.Outputs) == 0 {
		if opts.Outputs = last.Outputs; len(last.Withheld) > 0 {
			return nil, Invalid("the secret of the output %s is not in the store; give each output again", last.Withheld[0])
		}
	}
	if err := amend(&last.Recipe); err != nil {
		return nil, err
	}
	last.Recipe.Name = job
	if err := last.inheritAfter(ctx, run, &opts); err != nil {
		return nil, err
	}
	return s.start(ctx, last.Recipe, opts, true)
}

// readOrder returns nil for a run that a Go program began.
func readOrder(ctx context.Context, run frontier.Run) (o *order, err error) {
	err = frontier.GetJSON(ctx, run, orderKey, &o)
	return o, err
}

func (s *Service) start(ctx context.Context, recipe Recipe, opts Options, retry bool) (_ *Crawl, err error) {
	opts, recipe.Remote = recipe.confine(opts), opts.Remote != nil
	if err := recipe.settle(&opts); err != nil {
		return nil, err
	}
	def, err := recipe.baseSpider(opts)
	if err != nil {
		return nil, err
	}
	recipe.settleDelivery(def, opts)
	spider, err := recipe.complete(def.Spider, opts)
	if err != nil {
		return nil, err
	}
	if recipe.Loaded != nil {
		if err := recipe.Loaded.CheckFolders(); err != nil {
			return nil, err
		}
	}
	c := &Crawl{command: s.afterCommand(opts), ctx: ctx}
	defer func() {
		if err != nil {
			c.closers.close()
		}
	}()
	cfg := engine.Config{
		Store: s.handle, Logger: opts.Logger, Restart: opts.Restart, Continue: opts.Continue, Retry: retry, KeepRuns: opts.KeepRuns,
		Hold: recipe.Hold, Stream: recipe.Stream, Changes: recipe.Changes, After: setting.Or(opts.After, opts.due),
		Lease: opts.Lease, Trim: opts.Trim, Pool: opts.Pool,
	}
	forNodes := recipe
	forNodes.AllowPrivate = opts.Network.AllowPrivate
	forNodes.Limits.Concurrency = 0 // each has its own, and need not hear of a change
	if cfg.Recipe, err = json.Marshal(forNodes); err != nil {
		return nil, err
	}
	if opts.History != nil {
		cfg.History = opts.History.handle
	}
	if c.command != nil && !retry {
		if c.Earlier, err = c.command.runDueFor(ctx, spider); err != nil {
			return nil, err
		}
	}
	if recipe.Replay != "" {
		cfg.Fetcher, err = openReplay(ctx, recipe.Replay, &c.closers)
	} else {
		cfg.Fetcher, err = recipe.fetcher(spider, opts, &c.closers)
	}
	if err != nil {
		return nil, err
	}
	if err := recipe.checkContent(ctx, spider, cfg.Fetcher); err != nil {
		return nil, err
	}
	if cfg.Sinks, err = openSinks(ctx, opts.Outputs, opts.Stdout, &c.closers); err != nil {
		return nil, err
	}
	crawling, abort := context.WithCancelCause(ctx)
	c.closers = append(c.closers, closerFunc(func() { abort(nil) }))
	if cfg.BeforePublish, err = openArchive(ctx, recipe.Archive, spider, opts, &c.closers); err != nil {
		return nil, err
	}
	if c.Job, err = engine.Start(crawling, spider, cfg); err != nil {
		return nil, err
	}
	if err := s.keepOrder(context.WithoutCancel(ctx), c.Name(), recipe, opts); err != nil {
		abort(fmt.Errorf("storing the job: %w", err)) // Wait reports it
	}
	return c, nil
}

type closerFunc func()

func (f closerFunc) Close() error { f(); return nil }

func (s *Service) keepOrder(ctx context.Context, job string, recipe Recipe, opts Options) error {
	recipe.Starts = recipe.withoutPasswords()
	o := order{Recipe: recipe, After: setting.Or(opts.After, opts.due)}
	for _, destination := range opts.Outputs {
		if stored, ok := connect.Storable(destination); ok {
			o.Outputs = append(o.Outputs, stored)
		} else {
			o.Withheld = append(o.Withheld, stored)
		}
	}
	run, err := frontier.Latest(ctx, s.store, job)
	if err != nil {
		return err
	}
	return frontier.PutJSON(ctx, run, orderKey, o)
}
