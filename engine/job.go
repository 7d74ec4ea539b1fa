package engine

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"log/slog"
	"sync"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/frontier"
)

// Job is a crawl in progress. Its methods may be called concurrently.
type Job struct {
	run  *activeRun
	done chan struct{}

	mu     sync.RWMutex // held for reading while the run's store is in use
	ended  bool
	status Status
	err    error
}

// Start begins the job's next run or continues its unfinished one, and returns
// once the start requests are in the store. When ctx ends the run is
// interrupted: requests in flight get a moment to finish, and all is committed.
func Start(ctx context.Context, spider *trawl.Spider, cfg Config) (*Job, error) {
	open := func(ctx context.Context, cfg Config) (*activeRun, error) { return openRun(ctx, spider, cfg) }
	return startJob(ctx, cfg, open, func(ctx context.Context, r *activeRun, stopRetrying func()) error {
		end := r.pipeline.run(ctx, stopRetrying)
		return r.finisher().finish(ctx, end)
	})
}

// startJob opens a run, and calls work on it in the background.
func startJob(ctx context.Context, cfg Config, open func(context.Context, Config) (*activeRun, error), work func(ctx context.Context, r *activeRun, stopRetrying func()) error) (*Job, error) {
	cfg.Logger = cmp.Or(cfg.Logger, slog.New(slog.DiscardHandler))
	ctx, stopRetrying := withStoreRetry(ctx, cfg.Logger)
	r, err := open(ctx, cfg)
	if err != nil {
		stopRetrying()
		return nil, err
	}
	j := &Job{run: r, done: make(chan struct{})}
	go func() {
		defer close(j.done)
		defer stopRetrying()
		err := work(ctx, r, stopRetrying)
		err = checkLostWrites(ctx, r.stored, err)
		j.mu.Lock()
		defer j.mu.Unlock()
		j.ended = true
		j.status, j.err = r.close(), err
	}()
	return j, nil
}

// Name returns the job's name.
func (j *Job) Name() string { return j.run.plan.Name }

// Pause starts no further requests until Resume. Those in flight finish.
func (j *Job) Pause(ctx context.Context) error { return j.setState(ctx, frontier.Paused) }

// Resume undoes Pause.
func (j *Job) Resume(ctx context.Context) error { return j.setState(ctx, frontier.Running) }

// Stop ends the run for good, unpublished. It does not wait; Wait does.
func (j *Job) Stop(ctx context.Context) error { return j.setState(ctx, frontier.Stopped) }

func (j *Job) setState(ctx context.Context, to frontier.State) error {
	j.mu.RLock()
	defer j.mu.RUnlock()
	if j.ended {
		if is := frontier.State(j.status.State); is != to {
			return &frontier.StateError{Is: is, Wanted: to}
		}
		return nil
	}
	err := frontier.SetState(ctx, j.run.stored, to)
	if err == nil && to != frontier.Stopped && j.run.pipeline != nil {
		err = j.run.pipeline.pause.sync(ctx)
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
	return j.run.status(ctx)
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

// checkLostWrites returns frontier.ErrLostWrites in place of a run's error, if that
// is its cause. The loss may have shown as a stop, by the node that found it, or as an
// output that is ahead of the item log.
func checkLostWrites(ctx context.Context, run frontier.Run, err error) error {
	if !errors.Is(err, ErrStopped) && !errors.Is(err, frontier.ErrRewound) && !errors.Is(err, frontier.ErrNoJob) {
		return err
	}
	if lost := frontier.CheckWrites(ctx, run); errors.Is(lost, frontier.ErrLostWrites) {
		return lost
	}
	return err
}
