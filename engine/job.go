package engine

import (
	"cmp"
	"context"
	"iter"
	"log/slog"
	"sync"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/frontier"
)

// Job is a crawl in progress. Its methods may be called concurrently.
type Job struct {
	crawl *crawl
	done  chan struct{}

	mu     sync.RWMutex // held for reading while the crawl's store is in use
	ended  bool
	status Status
	err    error
}

// Start begins the job's next run or continues its unfinished one, and returns
// once the start requests are in the store. When ctx ends the run is
// interrupted: requests in flight get a moment to finish, and all is committed.
func Start(ctx context.Context, spider *trawl.Spider, cfg Config) (*Job, error) {
	open := func(ctx context.Context, cfg Config) (*crawl, error) { return open(ctx, spider, cfg) }
	return startJob(ctx, cfg, open, func(ctx context.Context, c *crawl, giveUp func()) error {
		return c.finish(ctx, c.loop(ctx, giveUp))
	})
}

// startJob opens a run, and calls work on it in the background.
func startJob(ctx context.Context, cfg Config, open func(context.Context, Config) (*crawl, error), work func(ctx context.Context, c *crawl, giveUp func()) error) (*Job, error) {
	cfg.Logger = cmp.Or(cfg.Logger, slog.New(slog.DiscardHandler))
	ctx, giveUp := patiently(ctx, cfg.Logger)
	c, err := open(ctx, cfg)
	if err != nil {
		giveUp()
		return nil, err
	}
	j := &Job{crawl: c, done: make(chan struct{})}
	go func() {
		defer close(j.done)
		defer giveUp()
		err := work(ctx, c, giveUp)
		err = blameLostWrites(ctx, c.run, err)
		j.mu.Lock()
		defer j.mu.Unlock()
		j.ended = true
		j.status, j.err = c.close(err)
	}()
	return j, nil
}

// Name returns the job's name.
func (j *Job) Name() string { return j.crawl.plan.name }

// Pause starts no further requests until Resume. Those in flight finish.
func (j *Job) Pause(ctx context.Context) error { return j.steer(ctx, frontier.Paused) }

// Resume undoes Pause.
func (j *Job) Resume(ctx context.Context) error { return j.steer(ctx, frontier.Running) }

// Stop ends the run for good, unpublished. It does not wait; Wait does.
func (j *Job) Stop(ctx context.Context) error { return j.steer(ctx, frontier.Stopped) }

func (j *Job) steer(ctx context.Context, to frontier.State) error {
	j.mu.RLock()
	defer j.mu.RUnlock()
	if j.ended {
		if is := frontier.State(j.status.State); is != to {
			return &frontier.StateError{Is: is, Wanted: to}
		}
		return nil
	}
	err := frontier.SetState(ctx, j.crawl.run, to)
	if err == nil && to != frontier.Stopped {
		err = j.crawl.syncPause(ctx)
	}
	return err
}

// Status returns where the run stands, or how it ended.
func (j *Job) Status(ctx context.Context) (Status, error) {
	j.mu.RLock()
	defer j.mu.RUnlock()
	if j.ended {
		return j.status, nil
	}
	return j.crawl.status(ctx)
}

// Watch yields the status now, then at every interval, and last when the run
// has ended. It also ends with ctx.
func (j *Job) Watch(ctx context.Context, interval time.Duration) iter.Seq[Status] {
	return func(yield func(Status) bool) {
		tick := time.NewTicker(interval)
		defer tick.Stop()
		for {
			// A store that cannot be read halts the run, and Wait reports that.
			if status, err := j.Status(ctx); err == nil && !yield(status) {
				return
			}
			select {
			case <-tick.C:
			case <-j.done:
				yield(j.status)
				return
			case <-ctx.Done():
				return
			}
		}
	}
}

// Wait returns what [Run] would, once the run has ended.
func (j *Job) Wait() (Status, error) {
	<-j.done
	return j.status, j.err
}
