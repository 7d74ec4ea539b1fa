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

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine/internal/gate"
	"github.com/trawl/trawl/engine/internal/history"
	"github.com/trawl/trawl/engine/internal/outputs"
	"github.com/trawl/trawl/engine/internal/plan"
	"github.com/trawl/trawl/engine/internal/private"
	"github.com/trawl/trawl/fetch"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/web/cookies"
	"github.com/trawl/trawl/internal/web/scope"
	"github.com/trawl/trawl/store/sqlite"
)

// scopeKey holds the scope's starts, for a process that has not read them.
const scopeKey = "scope"

// activeRun opens what one process needs to work on one run, and closes it at the end.
// The work itself is done by a pipeline, and then by a finisher.
type activeRun struct {
	plan     *plan.Plan
	cfg      Config
	log      *slog.Logger
	cleanups []func() error

	store    frontier.Store
	stored   frontier.Run
	unseeded bool // the store may lack some of the starts
	history  *history.Runs
	outputs  *outputs.Set

	// These are not set for Publish, which crawls nothing.
	queue    frontier.Queue
	cluster  coordinator
	jar      *cookies.Jar
	private  private.Rule
	fetcher  trawl.Fetcher
	trouble  fetcherTrouble
	pipeline *pipeline
}

// openRun opens a spider's run for its owner. A bad spider fails before the store is
// touched, and a bad sink before anything is fetched.
func openRun(ctx context.Context, spider *trawl.Spider, cfg Config) (*activeRun, error) {
	p, err := newPlan(ctx, spider, cfg)
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), error(invalidError{err}))
	}
	r := newActiveRun(p, cfg)
	return r, r.prepare(ctx, r.openStore, r.selectRun, r.openHistory, r.openSinks, r.reopenForRetry, r.openQueue, r.openPipeline, r.seed, r.announce)
}

func newActiveRun(p *plan.Plan, cfg Config) *activeRun {
	p.Limits.Lease = cfg.Lease
	if cfg.Pool == nil {
		p.Limits.Concurrency = fitOpenFiles(p.Limits.Concurrency, cfg.Logger)
	} else {
		p.Limits.Concurrency = min(p.Limits.Concurrency, cfg.Pool.Concurrency())
	}
	return &activeRun{plan: p, cfg: cfg, log: cfg.Logger}
}

// prepare takes each step. If one fails, it undoes them all.
func (r *activeRun) prepare(ctx context.Context, steps ...func(context.Context) error) error {
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return errors.Join(err, r.cleanUp())
		}
	}
	return nil
}

// onCleanUp adds a function for cleanUp, which calls the last one first.
func (r *activeRun) onCleanUp(f func() error) { r.cleanups = append(r.cleanups, f) }

func (r *activeRun) cleanUp() (err error) {
	for _, f := range slices.Backward(r.cleanups) {
		err = errors.Join(err, f())
	}
	return err
}

func (r *activeRun) openStore(ctx context.Context) error {
	handle := r.cfg.Store
	if handle == nil {
		dir, err := os.MkdirTemp("", "trawl-")
		if err != nil {
			return err
		}
		r.onCleanUp(func() error { return os.RemoveAll(dir) })
		if handle, err = sqlite.Open(filepath.Join(dir, "trawl.db")); err != nil {
			return err
		}
		r.onCleanUp(handle.Close)
	}
	r.store = frontier.Unwrap(handle)
	if err := checkStore(ctx, r.store, r.log); err != nil {
		return err
	}
	release, err := r.store.Claim(ctx, r.plan.Name)
	if err == nil {
		r.onCleanUp(func() error { release(); return nil })
	}
	return err
}

// selectRun continues, reopens or abandons the job's latest run, or creates one.
func (r *activeRun) selectRun(ctx context.Context) (err error) {
	r.stored, err = frontier.Latest(ctx, r.store, r.plan.Name)
	if errors.Is(err, frontier.ErrNoJob) && !r.cfg.Retry && !r.cfg.Continue {
		return r.createRun(ctx)
	}
	if err != nil {
		return err
	}
	info, err := r.stored.Info(ctx)
	if err != nil {
		return err
	}
	// An unfinished retry of a published run is abandoned, so that the next night's run is a new one.
	published, err := frontier.Reopened(ctx, r.stored)
	switch {
	case err != nil:
		return err
	case r.cfg.Continue && info.State.Final():
		return &frontier.StateError{Is: info.State, Wanted: frontier.Running}
	case r.cfg.Retry:
		if err := checkParsers(r.plan, info); err != nil {
			return err
		}
		if err := adoptScope(ctx, r.plan, r.stored, info); err != nil {
			return err
		}
		return r.plan.LoadStartHosts(ctx, r.stored, info)
	case r.cfg.Restart || info.State.Final() || !published.IsZero() && !r.cfg.Continue:
		if _, err := r.stored.Move(ctx, frontier.Unfinished(), frontier.Stopped, "abandoned for a new run"); err != nil {
			return err
		}
		return r.createRun(ctx)
	}
	was, err := plan.IdentityOf(info)
	if err != nil {
		return err
	}
	if err := r.plan.Identity.CheckSame(was); err != nil {
		return invalidError{fmt.Errorf("%w: %w", ErrChanged, err)}
	}
	r.plan.Identity.KeyArgs = was.KeyArgs
	r.unseeded = info.State == frontier.Created
	if !r.unseeded {
		r.log.Info(fmt.Sprintf("continuing run %d of %s", info.Number, info.Job),
			"done", info.Pages[frontier.PageDone], "queued", info.Pages[frontier.PageQueued]+info.Pages[frontier.PageActive])
	}
	return nil
}

func (r *activeRun) createRun(ctx context.Context) error {
	spec, err := json.Marshal(r.plan.Identity)
	if err == nil {
		r.unseeded = true
		r.stored, err = r.store.Create(ctx, r.plan.Name, spec)
	}
	return err
}

// openHistory finds the runs that this one is compared with.
func (r *activeRun) openHistory(ctx context.Context) (err error) {
	store, self := r.store, r.stored
	if r.cfg.History != nil {
		store, self = frontier.Unwrap(r.cfg.History), nil
	}
	r.history, err = history.Load(ctx, store, r.plan.Name, self)
	if err != nil {
		return err
	}
	r.outputs = outputs.New(r.stored, r.history, r.log)
	return nil
}

func (r *activeRun) openSinks(ctx context.Context) error {
	if err := gate.SavePageLimit(ctx, r.stored, r.plan.Limits.MaxPages); err != nil {
		return err
	}
	if err := r.outputs.Open(ctx, r.outputsConfig()); err != nil {
		return invalidIfTrimmed(err)
	}
	if names := r.outputs.Itemless(); names != nil {
		if err := frontier.PutJSON(ctx, r.stored, itemlessKey, names); err != nil {
			return err
		}
	}
	return frontier.PutJSON(ctx, r.stored, gatedKey, r.outputs.Gated())
}

func (r *activeRun) outputsConfig() outputs.Config {
	cfg := r.cfg
	return outputs.Config{
		Sinks: cfg.Sinks, Hold: cfg.Hold, Stream: cfg.Stream, Changes: cfg.Changes, Retry: cfg.Retry, Trim: cfg.Trim,
		Lease: cfg.Lease, Trial: cfg.History != nil, Corpus: r.plan.Identity.Settings,
	}
}

// reopenForRetry queues the failed pages again. It comes after openSinks, so that a bad
// output leaves a finished run finished.
func (r *activeRun) reopenForRetry(ctx context.Context) error {
	if !r.cfg.Retry || r.cfg.Continue {
		return nil
	}
	if err := withdrawClusterSpec(ctx, r.store, r.stored); err != nil {
		return err
	}
	if err := r.stored.Put(ctx, acceptedKey, nil); err != nil {
		return err
	}
	before, err := r.stored.Info(ctx)
	if err != nil {
		return err
	}
	n, err := frontier.Reopen(ctx, r.stored)
	if err != nil {
		return err
	}
	r.log.Info("retrying the failed pages of "+r.plan.Name, "pages", n)
	if queued := before.Pages[frontier.PageQueued]; queued > 0 {
		r.log.Warn("the run had not reached its end, so its queued pages are crawled too", "queued", queued)
	}
	return nil
}

func (r *activeRun) openQueue(ctx context.Context) (err error) {
	r.queue, err = r.stored.Queue(ctx, r.plan.Limits.Policy)
	if err != nil {
		return err
	}
	r.onCleanUp(func() error {
		_ = r.queue.Close() // if the run got to its end, finish has reported any error
		return nil
	})
	r.jar = cookies.New(r.queue)
	r.cluster = newCoordinator(r.stored, r.queue)
	return nil
}

func (r *activeRun) openPipeline(ctx context.Context) (err error) {
	if r.private, err = private.Open(ctx, r.stored, r.unseeded, r.plan.Scope.IsHome); err != nil {
		return err
	}
	r.fetcher = r.cfg.Fetcher
	if r.fetcher == nil {
		client, err := fetch.New(fetch.Config{})
		if err != nil {
			return err
		}
		r.fetcher = client
		r.onCleanUp(client.Close)
	}
	if f, ok := r.fetcher.(interface{ Trouble() []string }); ok {
		r.trouble.report = f.Trouble
	}
	if r.plan.Spider.Wrap != nil {
		r.fetcher = r.plan.Spider.Wrap(r.fetcher)
	}
	r.pipeline = newPipeline(r)
	return nil
}

// seed adds the starts to a run that may not have them all, and sets it running. After a
// kill it is done again, and the store drops the duplicates.
func (r *activeRun) seed(ctx context.Context) error {
	if !r.cfg.Retry {
		if err := r.plan.SaveStartHosts(ctx, r.stored); err != nil {
			return err
		}
	}
	if r.unseeded {
		s := seeder{plan: r.plan, run: r.stored, queue: r.queue, jar: r.jar, log: r.log, maker: plan.NewEntryMaker(r.plan)}
		if err := s.addStarts(ctx); err != nil {
			return err
		}
	}
	from := frontier.Unfinished()
	if r.cfg.Continue {
		from = []frontier.State{frontier.Created, frontier.Running}
	}
	_, err := r.stored.Move(ctx, from, frontier.Running, "")
	return err
}

// announce lets other nodes join the run.
func (r *activeRun) announce(ctx context.Context) error {
	return r.cluster.announce(ctx, newJobSpec(r.plan, r.cfg, r.outputs))
}

// close frees what the run holds, and returns its last status.
func (r *activeRun) close() Status {
	if r.queue != nil {
		_ = r.queue.Close() // where it matters, finish has reported this error
	}
	status, err := r.status(context.Background())
	status.Name = r.plan.Name
	if !frontier.State(status.State).Final() {
		status.State = string(frontier.Interrupted)
	}
	status.Trouble = r.trouble.saved()
	err = errors.Join(err, r.cleanUp())
	if err != nil {
		r.log.Warn("closing the job failed", slog.Any("error", err))
	}
	return status
}

// checkParsers refuses a changed spider that lacks a parser which the run's pages may name.
func checkParsers(p *plan.Plan, info frontier.Info) error {
	was, err := plan.IdentityOf(info)
	for _, name := range was.Parsers {
		if p.Spider.Parsers[name] == nil {
			return invalidError{fmt.Errorf("the spider has no parser %q, which the pages of run %d of %s may need", name, info.Number, info.Job)}
		}
	}
	return err
}

// adoptScope gives the plan the scope, depth and corpus settings that the run began with.
func adoptScope(ctx context.Context, p *plan.Plan, run frontier.Run, info frontier.Info) error {
	was, err := plan.IdentityOf(info)
	if err != nil {
		return err
	}
	starts, err := run.Get(ctx, scopeKey)
	if err != nil {
		return err
	}
	if starts == nil {
		return invalidError{fmt.Errorf("run %d of %s ended before its first page, so there is nothing to retry", info.Number, info.Job)}
	}
	if p.Scope, err = scope.New(was.Scope); err != nil {
		return err
	}
	p.Scope.LoadStarts(starts)
	p.Limits.MaxDepth = was.Depth
	p.Identity.KeyArgs, p.Identity.Settings = was.KeyArgs, was.Settings
	return nil
}
