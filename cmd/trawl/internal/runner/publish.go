package runner

import (
	"context"
	"errors"

	"github.com/trawl/trawl/cmd/trawl/internal/connect"
	"github.com/trawl/trawl/cmd/trawl/internal/invalid"
	"github.com/trawl/trawl/cmd/trawl/internal/jobspec"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/frontier"
)

// Publish accepts a job's latest run although it failed the quality gate. Without outputs
// or a command in opts it uses the run's own. Passwords and commands are never taken from
// the store, but from the spider's file: at spiderPath, or else where it was for the run.
func (r *Runner) Publish(ctx context.Context, job, spiderPath string, opts jobspec.Options) (*Crawl, error) {
	run, err := frontier.Latest(ctx, r.store.Frontier(), job)
	if err != nil {
		return nil, err
	}
	last, err := jobspec.LoadInvocation(ctx, run)
	if err != nil {
		return nil, err
	}
	if last == nil && len(opts.Outputs) == 0 {
		return nil, invalid.Errorf("the outputs of %s are not in the store, because a Go program started the run; give each with -o", job)
	}
	if last == nil {
		last = &jobspec.Invocation{}
	}
	file, err := last.SpiderFile(spiderPath)
	if err != nil {
		return nil, err
	}
	if len(opts.Outputs) == 0 {
		if opts.Outputs, err = last.OutputsWith(file); err != nil {
			return nil, err
		}
	}
	if opts.After == nil && file != nil && (spiderPath != "" || file.After == last.After) {
		opts.After = &file.After
	}
	// A command that cannot be run here stays due, for the job's next crawl.
	opts.DueCommand = last.After
	crawl, err := r.publish(ctx, job, opts)
	command := r.AfterCommand(opts)
	if errors.Is(err, engine.ErrPublished) && command != nil {
		result, dueErr := command.RunDue(ctx, job)
		if dueErr != nil {
			return nil, dueErr
		}
		if result != nil && result.Exit != 0 {
			return nil, ErrCommandFailed
		}
	}
	return crawl, err
}

// ErrCommandFailed reports that the command of a run that was published earlier has failed.
var ErrCommandFailed = errors.New("the run is published, but its --after command has failed")

// PublishSpec is Publish for a server, which has the job's spec and outputs.
func (r *Runner) PublishSpec(ctx context.Context, spec jobspec.Spec, opts jobspec.Options) (*Crawl, error) {
	opts, err := spec.Merge(opts)
	if err != nil {
		return nil, err
	}
	return r.publish(ctx, spec.Name, opts)
}

// publish gives the run to the outputs in opts, and records a command as due.
func (r *Runner) publish(ctx context.Context, job string, opts jobspec.Options) (_ *Crawl, err error) {
	c := &Crawl{command: r.AfterCommand(opts), ctx: ctx}
	cfg := engine.Config{Store: r.store.Handle(), Logger: opts.Logger, KeepRuns: opts.KeepRuns, After: opts.RecordedCommand()}
	cfg.Sinks, err = connect.Sinks(ctx, opts.Outputs, opts.Stdout, &c.closers)
	if err == nil {
		c.Job, err = engine.Publish(ctx, job, cfg)
	}
	if err != nil {
		c.closers.CloseAll()
		return nil, err
	}
	return c, nil
}
