package service

import (
	"cmp"
	"context"
	"errors"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/cmd/trawl/internal/schedule"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/frontier"
)

// Status returns where a job stands, with what only its process knows if that is this one.
func (s *Supervisor) Status(ctx context.Context, job string) (engine.Status, error) {
	if sh := s.shiftOf(job); sh != nil {
		status, err := sh.crawl.Status(ctx)
		if state := frontier.State(status.State); err == nil && (state == frontier.Running || state == frontier.Paused) {
			return status, nil
		}
	}
	status, err := s.status(ctx, job, standing.servedState)
	if errors.Is(err, frontier.ErrNoJob) && s.fileOf(job) != "" { // startFile may be replacing its only run
		err = s.moving(ctx, job, func(ctx context.Context) (err error) {
			status, err = s.status(ctx, job, standing.servedState)
			return err
		})
	}
	return status, err
}

// Jobs returns the status of each job.
func (s *Supervisor) Jobs(ctx context.Context) ([]engine.Status, error) {
	return s.eachJob(ctx, s.Status)
}

// Check returns the name of the job that Submit would make, or why it would not.
func (s *Supervisor) Check(ctx context.Context, sub Submission) (job string, err error) {
	t, err := s.termsFor(ctx, sub)
	if err != nil {
		return "", err
	}
	return t.Recipe.Name, nil
}

// Submit makes a job. If it fails, nothing has changed.
func (s *Supervisor) Submit(ctx context.Context, sub Submission) (engine.Status, error) {
	t, err := s.termsFor(ctx, sub)
	if err != nil {
		return engine.Status{}, err
	}
	job := t.Recipe.Name
	return s.moved(ctx, job, func(ctx context.Context) error {
		at, err := s.standing(ctx, job)
		switch {
		case s.fileOf(job) != "":
			return &ConflictError{at.servedState(), "the name " + job + " belongs to one of the server's own spiders"}
		case errors.Is(err, frontier.ErrNoJob):
		case err != nil:
			return err
		case !at.State.Final():
			return &ConflictError{at.servedState(), "there is a job named " + job + " already, and it is " + string(at.servedState())}
		case !sub.Replace:
			return &ConflictError{at.State, "there is a job named " + job + ` already; start it again, delete it, or set "replace"`}
		}
		if err := s.newRun(ctx, t, sub.Start == nil || *sub.Start); err != nil {
			return err
		}
		return s.scheduleAsAsked(ctx, t, at.terms)
	})
}

// newRun adds a run to a job that has none unfinished, and takes it back if it
// cannot be started.
func (s *Supervisor) newRun(ctx context.Context, t *terms, start bool) error {
	spider, err := s.spiderOf(t)
	if err != nil {
		return err
	}
	if err := s.await(t.Recipe.Name); err != nil {
		return err
	}
	if err := engine.Create(ctx, spider, s.handle); err != nil {
		return err
	}
	storing := context.WithoutCancel(ctx)
	run, err := frontier.Latest(storing, s.store, t.Recipe.Name)
	if err != nil {
		return err
	}
	if err = t.keep(storing, run); err == nil && start {
		err = s.launch(ctx, run, t, continueRun)
	}
	if err == nil || overtaken(err) {
		return nil
	}
	return errors.Join(err, run.Delete(storing))
}

// Steer starts, pauses, resumes, stops or publishes a job. To start one that has ended is to
// begin its next run.
func (s *Supervisor) Steer(ctx context.Context, job string, action Action) (engine.Status, error) {
	if path := s.fileOf(job); action == Start && path != "" {
		return s.moved(ctx, job, func(ctx context.Context) error { return s.startFile(ctx, job, path) })
	}
	return s.act(ctx, job, action, func(ctx context.Context, at standing) error {
		switch {
		case action == Start && at.State != frontier.Running && !at.terms.Recipe.Submitted:
			return errNoFile(job)
		case action == Start && at.State.Final():
			next := *at.terms
			next.Mended = false
			return s.newRun(ctx, &next, true)
		case action == Start && at.State == frontier.Created:
			return s.launch(ctx, at.run, at.terms, continueRun)
		case action == Publish:
			return s.launch(ctx, at.run, at.terms, publishRun)
		}
		if err := at.steer(ctx, action); err != nil {
			return err
		}
		switch sh := s.shiftOf(job); {
		case action == Stop:
			_ = s.await(job) // it is stopped, however long it takes to let go
		case sh == nil:
			return s.goOn(ctx, job)
		case action == Pause: // so that no request starts after the answer
			_ = sh.crawl.Pause(ctx) // if it has ended, none does
		}
		return nil
	})
}

// Retry reopens a job's latest run for its failed pages.
func (s *Supervisor) Retry(ctx context.Context, job string, change Amendment) (engine.Status, error) {
	return s.act(ctx, job, Retry, func(ctx context.Context, at standing) error {
		t, err := s.amended(ctx, at, change)
		if err != nil {
			return err
		}
		if err = s.relaunch(ctx, at, t, retryRun); change.Spider != "" {
			return blame("spider", err)
		}
		return err
	})
}

// relaunch is launch on new terms, which are taken back if it fails.
func (s *Supervisor) relaunch(ctx context.Context, at standing, t *terms, mode launchMode) error {
	if err := t.keep(ctx, at.run); err != nil {
		return err
	}
	err := s.launch(ctx, at.run, t, mode)
	if err != nil {
		err = errors.Join(err, at.terms.keep(context.WithoutCancel(ctx), at.run))
	}
	return err
}

// SetLimits changes a job's limits, for its present run and those that follow.
// The engine's limits are fixed, so a run that is going is interrupted and continued.
func (s *Supervisor) SetLimits(ctx context.Context, job string, limits Limits) (engine.Status, error) {
	return s.moved(ctx, job, func(ctx context.Context) error {
		at, err := s.standing(ctx, job)
		if err != nil {
			return err
		}
		t, err := s.amended(ctx, at, Amendment{Limits: limits})
		if err != nil {
			return err
		}
		if err := t.keep(ctx, at.run); err != nil {
			return err
		}
		if sh := s.shiftOf(job); sh != nil && !at.State.Final() && sh.outdated(t.Recipe.Limits) {
			if sh.interrupt(errNewLimits); s.await(job) != nil {
				return nil // the shift hands over by itself
			}
		}
		return s.goOn(ctx, job)
	})
}

// spiderOf makes a job's spider, with no more concurrency than the server allows.
func (s *Supervisor) spiderOf(t *terms) (*trawl.Spider, error) {
	spider, err := t.Recipe.spider(s.cfg.Options)
	if err == nil {
		spider.Limits.Concurrency = min(cmp.Or(spider.Limits.Concurrency, s.cfg.Concurrency), s.cfg.Concurrency)
	}
	return spider, err
}

// Delete removes a job that is not running or paused, with all its runs and the
// schedule that was set for it.
func (s *Supervisor) Delete(ctx context.Context, job string) error {
	return s.moving(ctx, job, s.checked(job, Delete, func(ctx context.Context, _ standing) error {
		if err := s.await(job); err != nil {
			return err
		}
		s.noteEnd(job, false)
		if err := s.schedules.Remove(ctx, job); err != nil && !errors.Is(err, schedule.ErrNone) && !errors.Is(err, schedule.ErrFromFile) {
			return err
		}
		return s.Service.Delete(ctx, job)
	}))
}

// act does an action if the state machine allows it and there is anything to do.
func (s *Supervisor) act(ctx context.Context, job string, action Action, do func(context.Context, standing) error) (engine.Status, error) {
	return s.moved(ctx, job, s.checked(job, action, do))
}

func (s *Supervisor) checked(job string, action Action, do func(context.Context, standing) error) func(context.Context) error {
	return func(ctx context.Context) error {
		at, err := s.standing(ctx, job)
		if err != nil {
			return err
		}
		if needed, err := at.check(action); !needed {
			return err
		}
		return do(ctx, at)
	}
}

// moved returns a job's status after a move.
func (s *Supervisor) moved(ctx context.Context, job string, move func(context.Context) error) (engine.Status, error) {
	if err := s.moving(ctx, job, move); err != nil {
		return engine.Status{}, err
	}
	return s.Status(ctx, job)
}
