package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine/internal/flow"
	"github.com/trawl/trawl/engine/internal/plan"
	"github.com/trawl/trawl/engine/internal/task"
	"github.com/trawl/trawl/internal/deliver"
	"github.com/trawl/trawl/internal/frontier"
)

// node is a worker's process. It joins and leaves the runs of a shared store.
type node struct {
	Worker
	store       frontier.Shared
	sinkLocks   map[string]*semaphore.Weighted // by sink, which takes one call at a time from all jobs
	assignments map[string]*assignment         // by job
	left        chan struct{}                  // notified when an assignment ends
	running     sync.WaitGroup
}

// assignment is a node's work under one clusterSpec.
type assignment struct {
	id, since string // the clusterSpec's
	leave     context.CancelCauseFunc
	done      chan struct{}
	retryAt   time.Time // once done: when to try again, or zero
}

func newNode(w Worker) (*node, error) {
	if w.Store == nil {
		return nil, errors.New("a worker needs a store")
	}
	store, shared := frontier.Unwrap(w.Store).(frontier.Shared)
	switch {
	case !shared:
		return nil, errors.New("a worker needs a store that nodes can share, such as redis://HOST/0")
	case w.Concurrency < 0 || w.Concurrency > plan.MaxConcurrency:
		return nil, fmt.Errorf("the concurrency limit is negative or over %d", plan.MaxConcurrency)
	case w.Restart || w.Retry || w.Hold || w.Stream || w.Changes || w.Trim:
		return nil, errors.New("a worker cannot start a run or set how it is delivered; do that in the process that starts the job")
	case len(w.Spiders) == 0 && w.Load == nil:
		return nil, errors.New("a worker needs spiders")
	}
	for _, spider := range w.Spiders {
		if _, err := plan.New(spider); err != nil {
			return nil, err
		}
		if err := frontier.CheckName(spider.Name); err != nil {
			return nil, fmt.Errorf("a worker finds a spider's job by its name: %w", err)
		}
	}
	if err := checkSinks(w.Sinks); err != nil {
		return nil, err
	}
	sinkLocks := map[string]*semaphore.Weighted{}
	for i, sink := range w.Sinks {
		if !deliver.Shareable(sink) {
			return nil, fmt.Errorf("nodes cannot share the output %s; give it to the process that starts the job", deliver.Name(sink, i))
		}
		sinkLocks[deliver.Name(sink, i)] = semaphore.NewWeighted(1)
	}
	w.Concurrency, w.Logger = cmp.Or(w.Concurrency, defaultConcurrency), cmp.Or(w.Logger, slog.New(slog.DiscardHandler))
	if w.Pool == nil {
		w.Concurrency = fitOpenFiles(w.Concurrency, w.Logger)
		w.Pool = NewPool(w.Concurrency)
	}
	w.Concurrency = w.Pool.Concurrency()
	return &node{
		Worker: w, store: store,
		sinkLocks: sinkLocks, assignments: map[string]*assignment{}, left: make(chan struct{}, 1),
	}, checkLease(w.Lease)
}

// scanJobs joins each run that has a new spec, and leaves those whose spec has changed or gone.
func (n *node) scanJobs(ctx context.Context) error {
	jobs, err := n.store.Jobs(ctx)
	if err != nil {
		return err
	}
	for job := range n.assignments {
		if !slices.Contains(jobs, job) {
			jobs = append(jobs, job)
		}
	}
	for _, job := range jobs {
		run, spec, err := joinableRun(ctx, n.store, job)
		if err != nil && !errors.Is(err, frontier.ErrNoJob) {
			return err
		}
		if a := n.assignments[job]; a != nil {
			a.leaveIfChanged(spec)
			if !a.replaceable(spec) {
				continue
			}
		}
		delete(n.assignments, job)
		if spec.ID != "" {
			n.assignments[job] = n.begin(ctx, job, run, spec)
		}
	}
	return nil
}

// leaveIfChanged ends the assignment if the run's settings have changed.
func (a *assignment) leaveIfChanged(spec clusterSpec) {
	if a.since != spec.Since {
		a.leave(errSpecChanged)
	}
}

// replaceable reports whether the assignment has ended and another may begin. Any new spec
// is a reason to try again.
func (a *assignment) replaceable(spec clusterSpec) bool {
	select {
	case <-a.done:
		return a.id != spec.ID || !a.retryAt.IsZero() && time.Now().After(a.retryAt)
	default:
		return false
	}
}

func (n *node) begin(ctx context.Context, job string, run frontier.Run, spec clusterSpec) *assignment {
	a := &assignment{id: spec.ID, since: spec.Since, done: make(chan struct{})}
	ctx, a.leave = context.WithCancelCause(ctx)
	n.running.Go(func() {
		defer flow.Notify(n.left)
		defer close(a.done)
		defer a.leave(nil)
		err := n.serve(ctx, job, run, spec)
		switch {
		case errors.Is(err, ErrInvalid):
			n.Logger.Info(fmt.Sprintf("leaving %s to other nodes: %v", job, err))
		case ctx.Err() != nil || reachedEnd(err) || errors.Is(err, ErrStopped) || errors.Is(err, frontier.ErrNoJob):
		default:
			a.retryAt = time.Now().Add(rejoinAfter)
			n.Logger.Warn("leaving "+job+" for a while", slog.Duration("wait", rejoinAfter), slog.Any("error", err))
		}
	})
	return a
}

// serve works on a run, and returns why it has stopped.
func (n *node) serve(ctx context.Context, job string, run frontier.Run, spec clusterSpec) error {
	cfg := n.Config
	cfg.Lease, cfg.Logger = cmp.Or(cfg.Lease, spec.Lease), n.Logger.With("job", job)
	loaded, unload := context.WithCancel(context.WithoutCancel(ctx))
	defer unload()
	spider, err := n.spider(loaded, job, spec, &cfg)
	if err != nil {
		return invalidError{err}
	}
	ctx, stopRetrying := withStoreRetry(ctx, n.Logger)
	defer stopRetrying()
	r, err := n.join(ctx, run, spec, *spider, cfg)
	if err != nil {
		return err
	}
	n.Logger.Info("joined " + job)
	defer n.Logger.Info("left " + job)
	end := r.pipeline.run(ctx, stopRetrying)
	err = r.cleanUp()
	if errors.Is(end, frontier.ErrDrained) { // a node may have died with a batch
		end = cmp.Or(r.outputs.CatchUp(ctx), end)
	}
	return errors.Join(end, err)
}

func (n *node) spider(ctx context.Context, job string, spec clusterSpec, cfg *Config) (spider *trawl.Spider, err error) {
	defer task.Recover("panic", &err)
	if i := slices.IndexFunc(n.Spiders, func(s *trawl.Spider) bool { return s.Name == job }); i >= 0 {
		return n.Spiders[i], nil
	}
	if n.Load != nil {
		spider, err = n.Load(ctx, job, spec.Recipe, cfg)
	}
	if spider == nil && err == nil {
		err = errors.New("this node has no spider of that name")
	}
	return spider, err
}

// join opens a run that another process owns. Of spider it takes
// the parsers and the headers; scope and limits are the run's.
func (n *node) join(ctx context.Context, run frontier.Run, spec clusterSpec, spider trawl.Spider, cfg Config) (*activeRun, error) {
	info, err := run.Info(ctx)
	if err != nil {
		return nil, err
	}
	spider.Name, spider.Limits = info.Job, spec.Limits
	spider.Limits.Concurrency = n.Concurrency
	p, err := plan.New(&spider)
	switch {
	case err != nil:
		return nil, invalidError{err}
	case !slices.Equal(p.Identity.Parsers, spec.Parsers):
		return nil, invalidError{fmt.Errorf("its parsers are %q, and this node's are %q", spec.Parsers, p.Identity.Parsers)}
	case p.Spider.Revision != spec.Revision:
		return nil, invalidError{errors.New("its parsers are of another revision than this node's")}
	}
	p.Limits.Joined = true
	r := newActiveRun(p, cfg)
	r.store, r.stored = frontier.Unwrap(cfg.Store), run
	adopt := func(ctx context.Context) error { return adoptScope(ctx, p, run, info) }
	startHosts := func(ctx context.Context) error { return p.LoadStartHosts(ctx, run, info) }
	sinks := func(ctx context.Context) error { return n.joinSinks(ctx, r, spec) }
	return r, r.prepare(ctx, adopt, startHosts, r.openHistory, sinks, r.openQueue, r.openPipeline)
}

// joinSinks feeds those of a worker's sinks that the run's owner shares.
func (n *node) joinSinks(ctx context.Context, r *activeRun, spec clusterSpec) error {
	for i, sink := range r.cfg.Sinks {
		name := deliver.Name(sink, i)
		if !deliver.Shareable(sink) || !slices.Contains(spec.Outputs, name) {
			n.Logger.Info("the job does not share the output", slog.String("job", r.plan.Name), slog.String("output", name))
			continue
		}
		feed, err := deliver.Join(ctx, r.stored.(frontier.SharedRun), name, sink, r.cfg.Lease, n.sinkLocks[name])
		if errors.Is(err, deliver.ErrElsewhere) {
			n.Logger.Warn("leaving the output to other nodes", slog.String("job", r.plan.Name), slog.String("output", name), slog.Any("error", err))
			continue
		}
		if err != nil {
			return err
		}
		n.Logger.Info(fmt.Sprintf("delivering the items of %s to %s", r.plan.Name, name))
		r.outputs.Join(feed, spec.TrimFor)
	}
	return nil
}
