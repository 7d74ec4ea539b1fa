package schedule

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
)

// file is a spider that this server was given.
type file struct {
	path string
	read os.FileInfo // as it was when last read
	job  string      // whose schedule it sets; guarded by Scheduler.mu
}

// fileOf returns the path of the file that sets a job's schedule, or "".
func (s *Scheduler) fileOf(job string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.IndexFunc(s.files, func(f *file) bool { return f.job == job }); i >= 0 {
		return s.files[i].path
	}
	return ""
}

// load returns the schedule of a file, which no other file may have set.
func (s *Scheduler) load(f *file) (Schedule, error) {
	sch, err := s.cfg.Load(f.path)
	sch.File = f.path
	if err != nil || sch.Cron == "" {
		return sch, err
	}
	if other := s.fileOf(sch.Job); other != "" && other != f.path {
		return sch, fmt.Errorf("%s and %s both schedule the job %s", other, f.path, sch.Job)
	}
	if err := sch.Check(); err != nil {
		return sch, fmt.Errorf("%s: %w", f.path, err)
	}
	return sch, nil
}

// FileError is a spider file that a server cannot start with.
type FileError struct{ error }

func (e FileError) Unwrap() error { return e.error }

// openFiles stores nothing unless every file is good.
func (s *Scheduler) openFiles(ctx context.Context) error {
	var schedules []Schedule
	var mistakes error
	for _, path := range s.cfg.Files {
		f := &file{path: path}
		f.read, _ = os.Stat(path) // Load reports it
		sch, err := s.load(f)
		if err != nil {
			mistakes = errors.Join(mistakes, err)
			continue
		}
		s.files = append(s.files, f)
		if sch.Cron == "" {
			s.cfg.Logger.Warn("the spider has no schedule, so it runs only when it is started", slog.String("file", path))
			continue
		}
		f.job = sch.Job
		schedules = append(schedules, sch)
	}
	if mistakes != nil {
		return FileError{mistakes}
	}
	for _, sch := range schedules {
		if err := s.put(ctx, sch); err != nil {
			return err
		}
	}
	return nil
}

// rereadFiles reloads the schedules of the files that have changed. A file that
// has gone or has a mistake keeps its times, so that its next scheduled run reports it.
func (s *Scheduler) rereadFiles(ctx context.Context) error {
	for _, f := range s.files {
		now, err := os.Stat(f.path)
		if err != nil || f.read != nil && os.SameFile(now, f.read) && now.ModTime().Equal(f.read.ModTime()) && now.Size() == f.read.Size() {
			continue
		}
		if sch, err := s.load(f); err != nil {
			s.cfg.Logger.Error("the changed spider cannot be run", slog.Any("error", err))
		} else if err := s.replace(ctx, f, sch); err != nil {
			return err
		}
		f.read = now
	}
	return nil
}

func (s *Scheduler) replace(ctx context.Context, f *file, sch Schedule) error {
	if sch.Cron == "" {
		sch.Job = ""
	} else if err := s.put(ctx, sch); err != nil {
		return err
	}
	if f.job != "" && f.job != sch.Job {
		if err := s.update(ctx, f.job, func(*entry) (*entry, error) { return nil, nil }); err != nil {
			return err
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	f.job = sch.Job
	return nil
}
