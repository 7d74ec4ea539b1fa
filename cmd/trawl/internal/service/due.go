package service

import (
	"cmp"
	"context"
	"log/slog"
	"sync"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/frontier"
)

// dueCommands runs, for a server, the commands that a kill or a shutdown has left due.
type dueCommands struct {
	sup     *Supervisor
	running sync.Map // by job
}

// start runs a job's due commands in the background, and reports whether any is running.
// Only the operator's own spiders have commands. The caller is moving the job.
func (d *dueCommands) start(ctx context.Context, job string) (running bool, err error) {
	s := d.sup
	if _, running := d.running.Load(job); running {
		return true, nil
	}
	path := s.fileOf(job)
	if path == "" || s.shiftOf(job) != nil {
		return false, nil
	}
	due, err := s.dueRuns(ctx, job)
	if err != nil || len(due) == 0 {
		return false, err
	}
	source, err := ReadSource(path, nil)
	if err != nil {
		return false, err
	}
	opts := s.cfg.Options
	opts.After, opts.Logger = cmp.Or(opts.After, &source.Loaded.After), s.log.With(slog.String("job", job))
	command := s.afterCommand(opts)
	if command == nil {
		return false, nil
	}
	d.running.Store(job, true)
	s.working.Go(func() {
		defer d.running.Delete(job)
		if result, _ := command.runDue(s.life, job); result != nil && result.Exit != 0 { // after an error it is still due
			opts.Logger.Error("the command has failed", slog.Int("exit_status", result.Exit))
		}
	})
	return true, nil
}

// check starts the command of a job's latest run, if that is due.
func (d *dueCommands) check(ctx context.Context, job string, latest frontier.Run) error {
	if d.sup.fileOf(job) == "" {
		return nil
	}
	var command *engine.Command
	if err := frontier.GetJSON(ctx, latest, frontier.AfterKey, &command); err != nil || command == nil || !command.Ended.IsZero() {
		return err
	}
	return d.sup.moving(ctx, job, func(ctx context.Context) error {
		_, err := d.start(ctx, job)
		return err
	})
}

func errCommandRunning(job string) error {
	return &ConflictError{frontier.Finished, "the command that follows the last run of " + job + " is still running"}
}
