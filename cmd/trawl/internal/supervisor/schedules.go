package supervisor

import (
	"context"
	"errors"

	"github.com/trawl/trawl/cmd/trawl/internal/invalid"
	"github.com/trawl/trawl/cmd/trawl/internal/jobs"
	"github.com/trawl/trawl/cmd/trawl/internal/jobspec"
	"github.com/trawl/trawl/cmd/trawl/internal/schedule"
	"github.com/trawl/trawl/internal/lib/setting"
	"github.com/trawl/trawl/internal/lib/timetable"
	"github.com/trawl/trawl/spider"
)

// Schedules reads and changes the schedules of a server's jobs.
type Schedules struct {
	store     *jobs.Store
	tasks     *taskGroup
	files     *spiderFiles
	scheduler *schedule.Scheduler
}

// startFunc adapts a function to schedule.Jobs.
type startFunc func(context.Context, schedule.Schedule) error

func (f startFunc) Start(ctx context.Context, sch schedule.Schedule) error { return f(ctx, sch) }

// open creates the scheduler, with the schedules in the operator's spider files.
func (s *Schedules) open(ctx context.Context, cfg Config, start startFunc) (err error) {
	if err := jobspec.CheckSpiderFiles(cfg.Files); err != nil {
		return err
	}
	s.scheduler, err = schedule.New(ctx, schedule.Config{
		Store: s.store.Frontier(), Jobs: start, Files: cfg.Files, Load: s.loadFile, Logger: cfg.Options.Log(), Now: cfg.Now,
		StoreOnly: cfg.NoScheduledRuns,
	})
	if _, badFile := errors.AsType[schedule.FileError](err); badFile {
		return invalid.Input(err)
	}
	return err
}

func (s *Schedules) loadFile(path string) (schedule.Schedule, error) {
	served, err := s.files.load(s.tasks.ctx, path)
	if err != nil {
		return schedule.Schedule{}, err
	}
	timing := setting.Or(served.Spec.Loaded.Schedule, spider.Schedule{})
	return scheduleOf(served.Spec.Name, timing), nil
}

func scheduleOf(job string, timing spider.Schedule) schedule.Schedule {
	return schedule.Schedule{Job: job, Cron: timing.Cron, Timezone: timing.Timezone, OnStart: timing.OnStart}
}

// setFromSpider sets the schedule in a submitted spider. If it has none, the schedule
// of the spider that it replaces is removed. replaced may be nil.
func (s *Schedules) setFromSpider(ctx context.Context, served, replaced *jobspec.Served) error {
	if timing := served.Schedule(); timing != nil {
		_, err := s.scheduler.Set(ctx, scheduleOf(served.Spec.Name, *timing))
		return err
	}
	if replaced.Schedule() == nil {
		return nil
	}
	err := s.scheduler.Remove(ctx, served.Spec.Name)
	if errors.Is(err, schedule.ErrNone) {
		return nil
	}
	return err
}

// List returns every schedule in the store.
func (s *Schedules) List(ctx context.Context) ([]schedule.Status, error) {
	return s.scheduler.List(ctx)
}

// Get returns a job's schedule.
func (s *Schedules) Get(ctx context.Context, job string) (schedule.Status, error) {
	return s.scheduler.Get(ctx, job)
}

// Set adds or replaces the schedule of a submitted job.
func (s *Schedules) Set(ctx context.Context, job string, timing spider.Schedule) (status schedule.Status, err error) {
	_, err = timetable.Parse(timing.Cron, timing.Timezone)
	if errors.Is(err, timetable.ErrZone) {
		return status, invalid.Field("timezone", err)
	}
	if err != nil {
		return status, invalid.Field("cron", err)
	}
	err = s.tasks.withLock(ctx, job, func(ctx context.Context) error {
		snap, err := s.store.Snapshot(ctx, job)
		switch {
		case err != nil:
			return err
		case s.files.pathOf(job) != "" || snap.Served != nil && !snap.Served.Spec.Submitted:
			return schedule.ErrFromFile
		case snap.Served == nil:
			return snap.NotServedError()
		}
		status, err = s.scheduler.Set(ctx, scheduleOf(job, timing))
		return err
	})
	return status, err
}

// Remove removes a job's schedule. The job stays.
func (s *Schedules) Remove(ctx context.Context, job string) error {
	return s.scheduler.Remove(ctx, job)
}
