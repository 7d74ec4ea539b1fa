package service

import (
	"context"
	"errors"
	"fmt"

	"github.com/trawl/trawl/cmd/trawl/internal/schedule"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/lib/timetable"
	"github.com/trawl/trawl/spider"
)

// Timing says when a job runs.
type Timing = spider.Schedule

// openSchedules takes in the operator's spiders. Each that has no job yet gets a
// run in the state created, so that it can be seen and started before its time.
func (s *Supervisor) openSchedules(ctx context.Context) (err error) {
	if err := checkSpiderFiles(s.cfg.Files); err != nil {
		return err
	}
	s.schedules, err = schedule.New(ctx, schedule.Config{
		Store: s.store, Jobs: firings{s}, Files: s.cfg.Files, Logger: s.log, Now: s.cfg.Now,
		Load: func(path string) (schedule.Schedule, error) {
			t, timing, err := s.loadFile(s.life, path)
			if err != nil {
				return schedule.Schedule{}, err
			}
			return scheduleOf(t.Recipe.Name, timing), nil
		},
	})
	if _, mistaken := errors.AsType[schedule.FileError](err); mistaken {
		return InputError{err}
	}
	for _, path := range s.cfg.Files {
		if err == nil {
			err = s.introduce(ctx, path)
		}
	}
	return err
}

func scheduleOf(job string, t Timing) schedule.Schedule {
	return schedule.Schedule{Job: job, Cron: t.Cron, Timezone: t.Timezone, OnStart: t.OnStart}
}

func (s *Supervisor) introduce(ctx context.Context, path string) error {
	t, _, err := s.loadFile(ctx, path)
	if err != nil {
		return err
	}
	if _, err := s.store.Runs(ctx, t.Recipe.Name); !errors.Is(err, frontier.ErrNoJob) {
		return err
	}
	if err := s.newRun(ctx, t, false); !IsConflict(err) { // another server may have been quicker
		return err
	}
	return nil
}

// fileOf returns the path of the operator's spider for a job, or "".
func (s *Supervisor) fileOf(job string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, path := range s.cfg.Files {
		if s.fileJobs[path] == job {
			return path
		}
	}
	return ""
}

// loadFile reads one of the operator's spiders as it is now.
func (s *Supervisor) loadFile(ctx context.Context, path string) (*terms, Timing, error) {
	source, err := ReadSource(path, nil)
	if err != nil {
		return nil, Timing{}, err
	}
	t := &terms{Recipe: Recipe{Source: source}}
	if def, err := t.Recipe.definition(s.cfg.Options.Getenv); err == nil && def.CheckSecrets() != nil {
		return nil, Timing{}, Invalid("%s: %w; a server reads only the variables given to its --allow-env", path, def.CheckSecrets())
	}
	if err := s.checkFile(ctx, &t.Recipe, s.cfg.Protected); err != nil {
		return nil, Timing{}, err
	}
	if t.Recipe.Name, err = s.vet(ctx, t); err != nil {
		return nil, Timing{}, fmt.Errorf("%s: %w", path, err)
	}
	var timing Timing
	if source.Loaded.Schedule != nil {
		timing = *source.Loaded.Schedule
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.fileJobs[path] = t.Recipe.Name
	return t, timing, nil
}

// fromFile adds to the recipe of a file's job what is never stored, since it may
// hold passwords, and returns the file's outputs.
func (s *Supervisor) fromFile(recipe *Recipe) (outputs []string, err error) {
	path := s.fileOf(recipe.Name)
	if path == "" {
		return nil, errNoFile(recipe.Name)
	}
	source, err := ReadSource(path, nil)
	if err != nil {
		return nil, err
	}
	recipe.Loaded = source.Loaded
	return source.Loaded.Outputs()
}

func errNoFile(job string) error {
	return &ConflictError{Text: "the spider of " + job + " is a file that this server was not given"}
}

// scheduleAsAsked sets the schedule that a submitted spider asks for, if any.
// That of a spider which it replaces goes with it.
func (s *Supervisor) scheduleAsAsked(ctx context.Context, t, replaced *terms) (err error) {
	if timing := t.timing(); timing != nil {
		_, err = s.schedules.Set(ctx, scheduleOf(t.Recipe.Name, *timing))
	} else if replaced.timing() != nil {
		if err = s.schedules.Remove(ctx, t.Recipe.Name); errors.Is(err, schedule.ErrNone) {
			return nil
		}
	}
	return err
}

// timing returns the schedule in the spider of terms, which may be nil.
func (t *terms) timing() *Timing {
	if t == nil || t.Recipe.Spider == "" {
		return nil
	}
	def, err := t.Recipe.definition(nil)
	if err != nil {
		return nil // it was checked when it was submitted
	}
	return def.Schedule
}

// startFile starts a job from its file as it is now. An unfinished run goes on
// if the file still fits it, and is abandoned otherwise.
func (s *Supervisor) startFile(ctx context.Context, job, path string) error {
	t, _, err := s.loadFile(ctx, path)
	if err != nil {
		return err
	}
	if t.Recipe.Name != job {
		return Invalid("%s is now the spider of %s", path, t.Recipe.Name)
	}
	if running, err := s.due.start(ctx, job); err != nil {
		return err
	} else if running {
		return errCommandRunning(job)
	}
	switch at, err := s.standing(ctx, job); {
	case errors.Is(err, frontier.ErrNoJob):
	case err != nil:
		return err
	case at.State.Final():
	case at.Owned || at.State == frontier.Paused:
		_, err := at.check(Start)
		return err
	case at.State == frontier.Created:
		if err := at.run.Delete(ctx); err != nil {
			return err
		}
	default:
		if err := s.relaunch(ctx, at, t, continueRun); !errors.Is(err, engine.ErrChanged) {
			return err
		}
		if _, err := at.run.Move(ctx, frontier.Unfinished(), frontier.Stopped, "abandoned, since its spider has changed"); err != nil {
			return err
		}
	}
	return s.newRun(ctx, t, true)
}

// firings starts jobs for the scheduler.
type firings struct{ *Supervisor }

func (f firings) Start(ctx context.Context, sch schedule.Schedule) error {
	_, err := f.Steer(ctx, sch.Job, Start)
	return err
}

// Tick fires the schedules that are due now, and returns once their runs have started.
func (s *Supervisor) Tick(ctx context.Context) error { return s.schedules.Tick(ctx) }

// Schedules returns every schedule in the store.
func (s *Supervisor) Schedules(ctx context.Context) ([]schedule.Status, error) {
	return s.schedules.List(ctx)
}

// Schedule returns a job's schedule.
func (s *Supervisor) Schedule(ctx context.Context, job string) (schedule.Status, error) {
	return s.schedules.Get(ctx, job)
}

// SetSchedule has a served job started at set times.
func (s *Supervisor) SetSchedule(ctx context.Context, job string, t Timing) (status schedule.Status, err error) {
	if _, err := timetable.Parse(t.Cron, t.Timezone); errors.Is(err, timetable.ErrZone) {
		return status, FieldError{"timezone", err}
	} else if err != nil {
		return status, FieldError{"cron", err}
	}
	err = s.moving(ctx, job, func(ctx context.Context) error {
		switch at, err := s.standing(ctx, job); {
		case err != nil:
			return err
		case s.fileOf(job) != "" || at.terms != nil && !at.terms.Recipe.Submitted:
			return schedule.ErrFromFile
		case at.terms == nil:
			return at.notServed()
		}
		status, err = s.schedules.Set(ctx, scheduleOf(job, t))
		return err
	})
	return status, err
}

// RemoveSchedule ends a job's schedule. The job stays.
func (s *Supervisor) RemoveSchedule(ctx context.Context, job string) error {
	return s.schedules.Remove(ctx, job)
}
