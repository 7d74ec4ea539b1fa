package supervisor

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/trawl/trawl/cmd/trawl/internal/jobs"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/lib/backoff"
)

const (
	minPollInterval = time.Second
	maxPollInterval = 10 * time.Second
)

// poller searches the store for work: served runs without an owner, and due commands.
type poller struct {
	log   *slog.Logger
	store *jobs.Store
	tasks *taskGroup
	runs  *launcher
	due   *dueCommands
}

// run polls until shutdown. It waits longer on a slow store, to use about 5% of the time.
func (p *poller) run() {
	ctx := p.tasks.ctx
	var failing bool
	for ctx.Err() == nil {
		started := time.Now()
		err := p.poll(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			p.log.Error("the store cannot be read", slog.Any("error", err))
		}
		failing = err != nil
		interval := min(max(minPollInterval, 20*time.Since(started)), maxPollInterval)
		_ = backoff.Sleep(ctx, interval) // the loop checks ctx
	}
}

// poll checks every job, and returns the first error.
func (p *poller) poll(ctx context.Context) error {
	names, err := p.store.Frontier().Jobs(ctx)
	for _, job := range names {
		err = cmp.Or(err, p.check(ctx, job))
	}
	return err
}

func (p *poller) check(ctx context.Context, job string) error {
	if p.tasks.locked(job) || !p.runs.canResume(job) {
		return nil
	}
	run, info, err := p.store.Run(ctx, job, 0)
	switch {
	case errors.Is(err, frontier.ErrNoJob):
		return nil
	case err != nil || info.Owned:
		return err
	case info.State == frontier.Running:
		p.tasks.wg.Go(func() { p.runs.lockAndResume(job) })
	case info.State == frontier.Finished:
		return p.due.check(ctx, job, run)
	}
	return nil
}
