package supervisor

import (
	"cmp"
	"context"
	"errors"

	"github.com/trawl/trawl/cmd/trawl/internal/invalid"
	"github.com/trawl/trawl/cmd/trawl/internal/jobs"
	"github.com/trawl/trawl/cmd/trawl/internal/jobspec"
	"github.com/trawl/trawl/cmd/trawl/internal/schedule"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/lib/setting"
)

// Control creates, changes and deletes a server's jobs.
type Control struct {
	store     *jobs.Store
	tasks     *taskGroup
	policy    *policy
	files     *spiderFiles
	runs      *launcher
	due       *dueCommands
	reports   *Reports
	schedules *Schedules
}

// Offer returns what this server allows.
func (c *Control) Offer() Offer {
	return Offer{Outputs: c.policy.outputNames(), AllowPrivate: c.policy.cfg.AllowPrivate, Concurrency: c.policy.cfg.Concurrency}
}

// Check validates a submission, and returns the name of the job that Submit would create.
func (c *Control) Check(ctx context.Context, sub jobspec.Submission) (job string, err error) {
	served, err := c.policy.accept(ctx, sub)
	if err != nil {
		return "", err
	}
	return served.Spec.Name, nil
}

// Submit creates a job. If it fails, nothing has changed.
func (c *Control) Submit(ctx context.Context, sub jobspec.Submission) (engine.Status, error) {
	served, err := c.policy.accept(ctx, sub)
	if err != nil {
		return engine.Status{}, err
	}
	job := served.Spec.Name
	return c.change(ctx, job, func(ctx context.Context) error {
		snap, err := c.store.Snapshot(ctx, job)
		state := snap.ServerState()
		switch {
		case c.files.pathOf(job) != "":
			return &jobs.ConflictError{State: state, Existing: job, Text: "the name " + job + " belongs to one of the server's own spiders"}
		case errors.Is(err, frontier.ErrNoJob):
		case err != nil:
			return err
		case !snap.State.Final():
			return &jobs.ConflictError{State: state, Existing: job, Text: "there is a job named " + job + " already, and it is " + string(state)}
		case !sub.Replace:
			return &jobs.ConflictError{State: state, Existing: job, Replaceable: true, Text: "there is a job named " + job + ` already; start it again, delete it, or set "replace"`}
		}
		if err := c.runs.newRun(ctx, served, setting.Or(sub.Start, true)); err != nil {
			return err
		}
		return c.schedules.setFromSpider(ctx, served, snap.Served)
	})
}

// Apply starts, pauses, resumes, stops or publishes a job. Starting a job that has
// ended starts its next run.
func (c *Control) Apply(ctx context.Context, job string, action jobs.Action) (engine.Status, error) {
	if path := c.files.pathOf(job); action == jobs.Start && path != "" {
		return c.change(ctx, job, func(ctx context.Context) error { return c.startFile(ctx, job, path) })
	}
	return c.change(ctx, job, c.ifAllowed(job, action, func(ctx context.Context, snap jobs.Snapshot) error {
		switch {
		case action == jobs.Start && snap.State != frontier.Running && !snap.Served.Spec.Submitted:
			return errNoFile(job)
		case action == jobs.Start && snap.State.Final():
			return c.runs.newRun(ctx, snap.Served.ForNextRun(), true)
		case action == jobs.Start && snap.State == frontier.Created:
			return c.runs.launch(ctx, snap.Run, snap.Served, continueRun)
		case action == jobs.Publish:
			return c.runs.launch(ctx, snap.Run, snap.Served, publishRun)
		}
		if err := snap.Apply(ctx, action); err != nil {
			return err
		}
		active := c.runs.activeRun(job)
		switch {
		case action == jobs.Stop:
			_ = c.runs.wait(job) // the run is stopped even if this times out
		case active == nil:
			return c.runs.resume(ctx, job)
		case action == jobs.Pause:
			// No request may start after the reply. An error means that the run has ended.
			_ = active.crawl.Pause(ctx)
		}
		return nil
	}))
}

// Retry reopens a job's latest run for its failed pages.
func (c *Control) Retry(ctx context.Context, job string, change jobspec.Amendment) (engine.Status, error) {
	return c.change(ctx, job, c.ifAllowed(job, jobs.Retry, func(ctx context.Context, snap jobs.Snapshot) error {
		change.Spider = cmp.Or(change.Spider, snap.Served.NextSpider)
		served, err := c.policy.amend(ctx, snap, change)
		if err != nil {
			return err
		}
		err = c.runs.relaunch(ctx, snap, served, retryRun)
		if change.Spider != "" {
			return invalid.DefaultField("spider", err)
		}
		return err
	}))
}

// SetLimits changes a job's limits, for its current run and later ones. The engine's
// limits are fixed, so an active run is interrupted and resumed.
func (c *Control) SetLimits(ctx context.Context, job string, limits jobspec.Limits) (engine.Status, error) {
	return c.change(ctx, job, func(ctx context.Context) error {
		snap, err := c.store.Snapshot(ctx, job)
		if err != nil {
			return err
		}
		served, err := c.policy.amend(ctx, snap, jobspec.Amendment{Limits: limits})
		if err != nil {
			return err
		}
		if err := served.Save(ctx, snap.Run); err != nil {
			return err
		}
		active := c.runs.activeRun(job)
		if active != nil && !snap.State.Final() && active.limitsDiffer(served.Spec.Limits) {
			active.interrupt(errNewLimits)
			if c.runs.wait(job) != nil {
				return nil // the launcher resumes the run once it is released
			}
		}
		return c.runs.resume(ctx, job)
	})
}

// Delete removes a job that is not running or paused, with its runs and its schedule.
// It refuses the job of a spider file, which the server would go on running.
func (c *Control) Delete(ctx context.Context, job string) error {
	if path := c.files.pathOf(job); path != "" {
		return &jobs.ConflictError{Text: job + " comes from " + path + "; to delete it, first start the server without that file"}
	}
	err := c.tasks.withLock(ctx, job, c.ifAllowed(job, jobs.Delete, func(ctx context.Context, _ jobs.Snapshot) error {
		if err := c.runs.wait(job); err != nil {
			return err
		}
		c.runs.resetBackoff(job)
		err := c.schedules.Remove(ctx, job)
		if err != nil && !errors.Is(err, schedule.ErrNone) {
			return err
		}
		return c.store.Delete(ctx, job)
	}))
	if errors.Is(err, frontier.ErrNoJob) { // an earlier call may have been interrupted
		return cmp.Or(c.store.Frontier().Reclaim(ctx, job), err)
	}
	return err
}

// createFileJobs gives each spider file that has no job yet a run in the state
// created, so that the job can be seen and started before its scheduled time.
func (c *Control) createFileJobs(ctx context.Context, paths []string) error {
	for _, path := range paths {
		served, err := c.files.load(ctx, path)
		if err != nil {
			return err
		}
		_, err = c.store.Frontier().Runs(ctx, served.Spec.Name)
		if errors.Is(err, frontier.ErrNoJob) {
			err = c.runs.newRun(ctx, served, false)
		}
		if err != nil && !jobs.IsConflict(err) { // another server may have created it first
			return err
		}
	}
	return nil
}

// startFile starts a job from the current content of its file. An unfinished run is
// resumed if the file still matches it, and is abandoned otherwise.
func (c *Control) startFile(ctx context.Context, job, path string) error {
	served, err := c.files.load(ctx, path)
	if err != nil {
		return err
	}
	if served.Spec.Name != job {
		return invalid.Errorf("%s is now the spider of %s", path, served.Spec.Name)
	}
	running, err := c.due.start(ctx, job)
	if err != nil {
		return err
	}
	if running {
		return errCommandRunning(job)
	}
	snap, err := c.store.Snapshot(ctx, job)
	served.InheritLimits(snap.Served)
	switch {
	case errors.Is(err, frontier.ErrNoJob):
	case err != nil:
		return err
	case snap.State.Final():
	case snap.Owned || snap.State == frontier.Paused:
		_, err := snap.Check(jobs.Start)
		return err
	case snap.State == frontier.Created:
		if err := snap.Run.Delete(ctx); err != nil {
			return err
		}
	default:
		err := c.runs.relaunch(ctx, snap, served, continueRun)
		if !errors.Is(err, engine.ErrChanged) {
			return err
		}
		_, err = snap.Run.Move(ctx, frontier.Unfinished(), frontier.Stopped, "abandoned, since its spider has changed")
		if err != nil {
			return err
		}
	}
	return c.runs.newRun(ctx, served, true)
}

func (c *Control) startScheduled(ctx context.Context, sch schedule.Schedule) error {
	_, err := c.Apply(ctx, sch.Job, jobs.Start)
	return err
}

// ifAllowed returns a change that calls do if the state machine allows the action and
// there is something to do.
func (c *Control) ifAllowed(job string, action jobs.Action, do func(context.Context, jobs.Snapshot) error) func(context.Context) error {
	return func(ctx context.Context) error {
		snap, err := c.store.Snapshot(ctx, job)
		if err != nil {
			return err
		}
		needed, err := snap.Check(action)
		if !needed {
			return err
		}
		return do(ctx, snap)
	}
}

// change calls do with the job's lock held, and then returns the job's status.
func (c *Control) change(ctx context.Context, job string, do func(context.Context) error) (engine.Status, error) {
	if err := c.tasks.withLock(ctx, job, do); err != nil {
		return engine.Status{}, err
	}
	return c.reports.Status(ctx, job)
}
