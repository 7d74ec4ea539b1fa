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
	"github.com/trawl/trawl/internal/deliver"
	"github.com/trawl/trawl/internal/frontier"
)

const (
	// jobPoll is how often a worker looks for jobs although it has heard of none.
	jobPoll = 10 * time.Second
	// rejoinAfter is how long a worker stays away from a job that it had to leave.
	rejoinAfter = 30 * time.Second
)

// Worker describes a node that helps with the jobs of a shared store.
type Worker struct {
	// Config gives the Store, and may give a Fetcher, a Logger, and a Lease that
	// beats the jobs' own. Its Sinks, each a [trawl.Sharer], take a share in the
	// delivery of every job that has a sink of the same name and does not hold it.
	// The rest is for whoever starts a job.
	Config
	// Concurrency is the most requests in flight for all jobs together, which
	// share it fairly: 64 if zero. If the Config has a Pool, that decides instead.
	Concurrency int

	// Spiders are those that the node can run, each for the job with its Name. The
	// parsers' names and the Revision must be those that the job was started with.
	// Starts, scope and limits are the run's.
	Spiders []*trawl.Spider
	// Load, if set, is asked for the spider of any other job, given the job's
	// Config.Recipe, and may change the Config for that job. An error leaves the
	// job to other nodes. ctx ends once the node has left the job.
	Load func(ctx context.Context, job string, recipe []byte, cfg *Config) (*trawl.Spider, error)
}

// Work makes the process a node of a cluster until ctx ends, and then hands back
// what it has leased and returns nil. It joins each run that it has the spider
// for, and stays even if the process that started the run dies. That process
// alone publishes.
func Work(ctx context.Context, w Worker) error {
	n, err := newNode(w)
	if err != nil {
		return invalidError{err}
	}
	if err := checkStore(ctx, n.store, n.Logger); err != nil {
		return err
	}
	defer n.working.Wait()
	working, stop := context.WithCancel(ctx)
	defer stop()
	working = frontier.WithRetryPolicy(working, frontier.RetryPolicy{Until: working.Done(), Log: n.Logger})
	for first := true; ctx.Err() == nil; first = false {
		changed, err := n.store.Watch(working)
		if err == nil && first {
			n.Logger.Info("waiting for jobs")
		}
		if err == nil {
			err = n.survey(working)
		}
		if err != nil && ctx.Err() == nil {
			return err
		}
		select {
		case <-changed:
		case <-n.left:
		case <-time.After(jobPoll):
		case <-ctx.Done():
		}
	}
	return nil
}

type node struct {
	Worker
	store   frontier.Shared
	turns   map[string]*semaphore.Weighted // by sink, which takes one call at a time from all jobs
	stints  map[string]*stint              // by job
	left    chan struct{}
	working sync.WaitGroup
}

// stint is a node's answer to one invitation.
type stint struct {
	id, since string // the invitation's
	leave     context.CancelCauseFunc
	done      chan struct{}
	again     time.Time // once done: when to try again, if ever
}

func newNode(w Worker) (*node, error) {
	if w.Store == nil {
		return nil, errors.New("a worker needs a store")
	}
	store, shared := frontier.Unwrap(w.Store).(frontier.Shared)
	switch {
	case !shared:
		return nil, errors.New("a worker needs a store that nodes can share, such as redis://HOST/0")
	case w.Concurrency < 0 || w.Concurrency > maxConcurrency:
		return nil, fmt.Errorf("the concurrency limit is negative or over %d", maxConcurrency)
	case w.Restart || w.Retry || w.Hold || w.Stream || w.Changes || w.Trim:
		return nil, errors.New("a worker begins no run, and does not say how one is delivered; the process that starts a job does")
	case len(w.Spiders) == 0 && w.Load == nil:
		return nil, errors.New("a worker needs spiders")
	}
	for _, spider := range w.Spiders {
		if _, err := newPlan(spider); err != nil {
			return nil, err
		}
		if err := frontier.CheckName(spider.Name); err != nil {
			return nil, fmt.Errorf("a worker finds a spider's job by its name: %w", err)
		}
	}
	if err := checkSinks(w.Sinks); err != nil {
		return nil, err
	}
	turns := map[string]*semaphore.Weighted{}
	for i, sink := range w.Sinks {
		if !deliver.Shareable(sink) {
			return nil, fmt.Errorf("nodes cannot share the output %s; give it to the process that starts the job", deliver.Name(sink, i))
		}
		turns[deliver.Name(sink, i)] = semaphore.NewWeighted(1)
	}
	w.Concurrency, w.Logger = cmp.Or(w.Concurrency, defaultConcurrency), cmp.Or(w.Logger, slog.New(slog.DiscardHandler))
	if w.Pool == nil {
		w.Concurrency = fitOpenFiles(w.Concurrency, w.Logger)
		w.Pool = NewPool(w.Concurrency)
	}
	w.Concurrency = w.Pool.Concurrency()
	return &node{
		Worker: w, store: store,
		turns: turns, stints: map[string]*stint{}, left: make(chan struct{}, 1),
	}, checkLease(w.Lease)
}

// survey answers each new invitation, and leaves the runs whose own has gone.
func (n *node) survey(ctx context.Context) error {
	jobs, err := n.store.Jobs(ctx)
	if err != nil {
		return err
	}
	for job := range n.stints {
		if !slices.Contains(jobs, job) {
			jobs = append(jobs, job)
		}
	}
	for _, job := range jobs {
		run, inv, err := invitationTo(ctx, n.store, job)
		if err != nil && !errors.Is(err, frontier.ErrNoJob) {
			return err
		}
		if s := n.stints[job]; s != nil && !s.over(inv) {
			continue
		}
		if delete(n.stints, job); inv.ID != "" {
			n.stints[job] = n.begin(ctx, job, run, inv)
		}
	}
	return nil
}

// over ends the stint if the terms are no longer its own, and reports whether another
// may begin. Any new invitation is a reason to try again what has been left.
func (s *stint) over(inv invitation) bool {
	if s.since != inv.Since {
		s.leave(errNewTerms)
	}
	select {
	case <-s.done:
		return s.id != inv.ID || !s.again.IsZero() && time.Now().After(s.again)
	default:
		return false
	}
}

func (n *node) begin(ctx context.Context, job string, run frontier.Run, inv invitation) *stint {
	s := &stint{id: inv.ID, since: inv.Since, done: make(chan struct{})}
	ctx, s.leave = context.WithCancelCause(ctx)
	n.working.Go(func() {
		defer nudge(n.left)
		defer close(s.done)
		defer s.leave(nil)
		switch err := n.serve(ctx, job, run, inv); {
		case errors.Is(err, ErrInvalid):
			n.Logger.Info(fmt.Sprintf("leaving %s to other nodes: %v", job, err))
		case ctx.Err() != nil || reachedEnd(err) || errors.Is(err, ErrStopped) || errors.Is(err, frontier.ErrNoJob):
		default:
			s.again = time.Now().Add(rejoinAfter)
			n.Logger.Warn(fmt.Sprintf("leaving %s for %v: %v", job, rejoinAfter, err))
		}
	})
	return s
}

// serve works on a run, and returns why it has stopped.
func (n *node) serve(ctx context.Context, job string, run frontier.Run, inv invitation) error {
	cfg := n.Config
	cfg.Lease, cfg.Logger = cmp.Or(cfg.Lease, inv.Lease), n.Logger.With("job", job)
	loaded, unload := context.WithCancel(context.WithoutCancel(ctx))
	defer unload()
	spider, err := n.spider(loaded, job, inv, &cfg)
	if err != nil {
		return invalidError{err}
	}
	ctx, giveUp := patiently(ctx, n.Logger)
	defer giveUp()
	c, err := n.join(ctx, run, inv, *spider, cfg)
	if err != nil {
		return err
	}
	n.Logger.Info("joined " + job)
	defer n.Logger.Info("left " + job)
	end := c.loop(ctx, giveUp)
	err = c.cleanUp()
	if errors.Is(end, frontier.ErrDrained) { // a node may have died with a batch
		end = cmp.Or(c.outputs.catchUp(ctx), end)
	}
	return errors.Join(end, err)
}

func (n *node) spider(ctx context.Context, job string, inv invitation, cfg *Config) (spider *trawl.Spider, err error) {
	defer recovered("panic", &err)
	if i := slices.IndexFunc(n.Spiders, func(s *trawl.Spider) bool { return s.Name == job }); i >= 0 {
		return n.Spiders[i], nil
	}
	if n.Load != nil {
		spider, err = n.Load(ctx, job, inv.Recipe, cfg)
	}
	if spider == nil && err == nil {
		err = errors.New("this node has no spider of that name")
	}
	return spider, err
}
