package supervisor

import (
	"cmp"
	"context"
	"log/slog"
	"sync"

	"github.com/trawl/trawl/cmd/trawl/internal/jobs"
	"github.com/trawl/trawl/cmd/trawl/internal/jobspec"
	"github.com/trawl/trawl/cmd/trawl/internal/runner"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/frontier"
)

// dueCommands runs, for a server, the commands that a kill or a shutdown has left due.
type dueCommands struct {
	opts    jobspec.Options
	runner  *runner.Runner
	tasks   *taskGroup
	files   *spiderFiles
	runs    *launcher
	running sync.Map // by job
}

// start runs a job's due commands in the background, and reports whether any is running.
// Only the operator's own spiders have commands. The caller holds the job's lock.
func (d *dueCommands) start(ctx context.Context, job string) (running bool, err error) {
	if _, running := d.running.Load(job); running {
		return true, nil
	}
	path := d.files.pathOf(job)
	if path == "" || d.runs.activeRun(job) != nil {
		return false, nil
	}
	due, err := d.runner.DueRuns(ctx, job)
	if err != nil || len(due) == 0 {
		return false, err
	}
	source, err := jobspec.ReadSource(path, nil)
	if err != nil {
		return false, err
	}
	opts := d.opts
	opts.After = cmp.Or(opts.After, &source.Loaded.After)
	opts.Logger = opts.Log().With(slog.String("job", job))
	command := d.runner.AfterCommand(opts)
	if command == nil {
		return false, nil
	}
	d.running.Store(job, true)
	d.tasks.wg.Go(func() {
		defer d.running.Delete(job)
		result, _ := command.RunDue(d.tasks.ctx, job) // after an error it is still due
		if result != nil && result.Exit != 0 {
			opts.Logger.Error("the after command has failed", slog.Int("exit_status", result.Exit))
		}
	})
	return true, nil
}

// check starts the command of a job's latest run, if that is due.
func (d *dueCommands) check(ctx context.Context, job string, latest frontier.Run) error {
	if d.files.pathOf(job) == "" {
		return nil
	}
	var command *engine.Command
	err := frontier.GetJSON(ctx, latest, frontier.AfterKey, &command)
	if err != nil || command == nil || !command.Ended.IsZero() {
		return err
	}
	return d.tasks.withLock(ctx, job, func(ctx context.Context) error {
		_, err := d.start(ctx, job)
		return err
	})
}

func errCommandRunning(job string) error {
	return &jobs.ConflictError{State: frontier.Finished, Text: "the after command for the last run of " + job + " is still running"}
}
