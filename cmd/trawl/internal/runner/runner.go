// Package runner runs jobs in this process. It opens the fetcher, the sinks and the
// archive, starts, retries or publishes a run, and then runs its after command. It
// can also work as a cluster node or as a remote worker.
package runner

import (
	"context"
	"fmt"
	"sync"

	"github.com/trawl/trawl/cmd/trawl/internal/connect"
	"github.com/trawl/trawl/cmd/trawl/internal/jobs"
	"github.com/trawl/trawl/cmd/trawl/internal/jobspec"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/frontier"
)

// Runner runs the jobs of one store.
type Runner struct{ store *jobs.Store }

// New returns a runner for a store.
func New(store *jobs.Store) *Runner { return &Runner{store} }

// Crawl is a running job, together with what was opened for it.
type Crawl struct {
	*engine.Job
	closers connect.Closers
	closing sync.Once
	command *AfterCommand   // nil if there is none
	ctx     context.Context // for the command

	// Earlier is the result of a command that was still due when the crawl started, or nil.
	Earlier *engine.Command
}

// HasCommand reports whether Wait runs an after command if the run is published.
func (c *Crawl) HasCommand() bool { return c.command != nil }

// End waits for the run to end, and closes what was opened for it.
func (c *Crawl) End() (engine.Status, error) {
	status, err := c.Job.Wait()
	c.closing.Do(c.closers.CloseAll)
	if status.After != nil && (c.command != nil || !status.After.Ended.IsZero()) {
		status.After = nil // it is about to run, or it is from before a retry
	}
	return status, err
}

// Wait calls End, and then runs the after command if the run was published. The
// status has the command's result.
func (c *Crawl) Wait() (engine.Status, error) {
	status, err := c.End()
	if err == nil && c.command != nil {
		status.After = c.command.runFor(c.ctx, status)
	}
	return status, err
}

// Start resumes the job's unfinished run, or starts a new one.
func (r *Runner) Start(ctx context.Context, spec jobspec.Spec, opts jobspec.Options) (_ *Crawl, err error) {
	job, err := jobspec.Resolve(spec, opts)
	if err != nil {
		return nil, err
	}
	c := &Crawl{command: r.AfterCommand(job.Options), ctx: ctx}
	defer func() {
		if err != nil {
			c.closers.CloseAll()
		}
	}()
	if c.command != nil && !opts.Retry {
		c.Earlier, err = c.command.runDueFor(ctx, job.Spider)
		if err != nil {
			return nil, err
		}
	}
	cfg, err := r.open(ctx, job, &c.closers)
	if err != nil {
		return nil, err
	}
	crawlCtx, abort := context.WithCancelCause(ctx)
	c.closers = append(c.closers, closerFunc(func() { abort(nil) }))
	c.Job, err = engine.Start(crawlCtx, job.Spider, cfg)
	if err != nil {
		return nil, err
	}
	if err := r.save(context.WithoutCancel(ctx), c.Name(), job.Invocation()); err != nil {
		abort(fmt.Errorf("storing the job: %w", err)) // Wait reports it
	}
	return c, nil
}

// open completes a job's engine.Config with its store, fetcher, sinks and archive.
func (r *Runner) open(ctx context.Context, job *jobspec.Resolved, opened *connect.Closers) (cfg engine.Config, err error) {
	cfg = job.Config
	cfg.Store = r.store.Handle()
	if err := OpenPrograms(&job.Spec, job.Definition, job.Options, opened); err != nil {
		return cfg, err
	}
	cfg.Fetcher, err = openJobFetcher(ctx, &job.Spec, job.Spider, job.Options, opened)
	if err != nil {
		return cfg, err
	}
	cfg.Sinks, err = connect.Sinks(ctx, job.Options.Outputs, job.Options.Stdout, opened)
	if err != nil {
		return cfg, err
	}
	cfg.BeforePublish, err = openArchive(ctx, job.Spec.Archive, job.Spider, job.Definition, job.Options, opened)
	return cfg, err
}

func (r *Runner) save(ctx context.Context, job string, inv *jobspec.Invocation) error {
	run, err := frontier.Latest(ctx, r.store.Frontier(), job)
	if err != nil {
		return err
	}
	return inv.Save(ctx, run)
}

type closerFunc func()

func (f closerFunc) Close() error {
	f()
	return nil
}
