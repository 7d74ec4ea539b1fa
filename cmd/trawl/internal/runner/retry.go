package runner

import (
	"context"

	"github.com/trawl/trawl/cmd/trawl/internal/invalid"
	"github.com/trawl/trawl/cmd/trawl/internal/jobspec"
	"github.com/trawl/trawl/internal/frontier"
)

// Retry reopens a job's latest run for its failed pages. amend may change the run's
// spec first. If opts has no outputs, the run's own are used.
func (r *Runner) Retry(ctx context.Context, job string, amend func(*jobspec.Spec) error, opts jobspec.Options) (*Crawl, error) {
	run, err := frontier.Latest(ctx, r.store.Frontier(), job)
	if err != nil {
		return nil, err
	}
	last, err := jobspec.LoadInvocation(ctx, run)
	if err != nil {
		return nil, err
	}
	if last == nil {
		return nil, invalid.Errorf("the spider of %s is not in the store; run the command or program that started it", job)
	}
	if len(opts.Outputs) == 0 {
		opts.Outputs, err = last.OutputsWith(nil)
		if err != nil {
			return nil, err
		}
	}
	if err := amend(&last.Spec); err != nil {
		return nil, err
	}
	last.Spec.Name = job
	if err := inheritAfter(ctx, run, last, &opts); err != nil {
		return nil, err
	}
	inheritPrograms(last)
	opts.Retry = true
	return r.Start(ctx, last.Spec, opts)
}

// inheritAfter gives a retry the after command of a run that was not published. The
// command runs if the spider's file still has it. Otherwise it is only recorded as due.
func inheritAfter(ctx context.Context, run frontier.Run, last *jobspec.Invocation, opts *jobspec.Options) error {
	info, err := run.Info(ctx)
	if err != nil {
		return err
	}
	published, err := frontier.Published(ctx, run, info)
	if err != nil || published || opts.After != nil || last.Spec.Loaded != nil {
		return err
	}
	opts.DueCommand = last.After
	file, err := last.SpiderFile("")
	if file != nil && file.After == last.After {
		opts.After = &file.After
	}
	return err
}
