// Package schedule starts jobs at set times. Schedules are kept in the store. A
// server claims each scheduled run with a compare-and-swap, so the run starts once
// however many servers there are.
//
// A run is missed if no server is up, the previous run is still active, or the start
// fails. Missed runs are merged into one catch-up run, which starts as soon as it can.
package schedule

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/lib/timetable"
)

const (
	keyPrefix  = "schedule/"
	shownTimes = 3
)

var (
	// ErrNone reports that a job has no schedule.
	ErrNone = errors.New("no such schedule")
	// ErrFromFile reports a change to a schedule that one of this server's spider
	// files sets, and would set again.
	ErrFromFile = errors.New("the schedule comes from a spider file; change it there")
)

// Schedule says when a job runs.
type Schedule struct {
	Job      string `json:"job"`
	Cron     string `json:"cron"`
	Timezone string `json:"timezone,omitempty"` // the server's if empty
	OnStart  bool   `json:"on_start,omitempty"` // also run when a server starts

	// File is the spider to run, on a server that was given it.
	File string `json:"file,omitempty"`
}

// Status is a schedule with its current state.
type Status struct {
	Schedule
	Next  []time.Time `json:"next"`
	Fired time.Time   `json:"fired_at,omitzero"` // when it last started a run
	// Due says that a run is due and has not started yet.
	Due bool `json:"owed,omitempty"`
	// Error is why the last try to start a run failed.
	Error string `json:"error,omitempty"`
	// Elsewhere says that this server was not given the job's file, so only another
	// can start it.
	Elsewhere bool `json:"elsewhere,omitempty"`
}

// entry is a schedule as it is stored.
type entry struct {
	Schedule

	// StartedUntil is the time up to which every scheduled run has been started.
	StartedUntil time.Time `json:"settled"`
	Pending      bool      `json:"wanted,omitempty"` // a run is due that Cron does not account for
	Fired        time.Time `json:"fired,omitzero"`
	Error        string    `json:"error,omitempty"`
	Claim        *claim    `json:"claim,omitempty"`
}

// claim records that a server is starting a run.
type claim struct {
	At time.Time `json:"at"`
	// After is the job's latest run at that time. A later one shows that the run
	// started, even if the server died before it recorded that.
	After int `json:"after"`
}

// due reports whether a run is due.
func (e *entry) due(now time.Time) bool {
	table, err := timetable.Parse(e.Cron, e.Timezone)
	return e.Pending || err == nil && !table.Next(e.StartedUntil).After(now)
}

// markStarted records that the claimed run has started.
func (e *entry) markStarted() {
	if e.Claim.At.After(e.StartedUntil) {
		e.StartedUntil = e.Claim.At
	}
	e.Fired = e.Claim.At
	e.Pending = false
	e.Error = ""
	e.Claim = nil
}

// read returns a job's entry, or nil, and its stored form.
func (s *Scheduler) read(ctx context.Context, job string) (*entry, []byte, error) {
	raw, err := s.cfg.Store.Value(ctx, keyPrefix+job)
	if err != nil || raw == nil {
		return nil, nil, err
	}
	var e entry
	if err := json.Unmarshal(raw, &e); err != nil {
		return nil, raw, fmt.Errorf("reading the schedule of %s: %w", job, err)
	}
	return &e, raw, nil
}

// update stores what change makes of a job's entry; nil is no entry. It calls
// change again if another server was quicker.
func (s *Scheduler) update(ctx context.Context, job string, change func(*entry) (*entry, error)) error {
	for {
		e, old, err := s.read(ctx, job)
		if err != nil {
			return err
		}
		if e, err = change(e); err != nil {
			return err
		}
		var next []byte
		if e != nil {
			if next, err = json.Marshal(e); err != nil {
				return err
			}
		}
		if bytes.Equal(old, next) {
			return nil
		}
		if swapped, err := s.cfg.Store.Swap(ctx, keyPrefix+job, old, next); swapped || err != nil {
			return err
		}
	}
}

// Check returns what is wrong with a schedule's job name, cron expression or zone.
func (sch Schedule) Check() error {
	if err := frontier.CheckName(sch.Job); err != nil {
		return err
	}
	_, err := timetable.Parse(sch.Cron, sch.Timezone)
	return err
}

// put adds or replaces a schedule. New times count from now.
func (s *Scheduler) put(ctx context.Context, sch Schedule) error {
	if err := sch.Check(); err != nil {
		return err
	}
	return s.update(ctx, sch.Job, func(e *entry) (*entry, error) {
		now := s.cfg.Now()
		switch {
		case e == nil:
			e = &entry{StartedUntil: now}
		case e.Cron != sch.Cron || e.Timezone != sch.Timezone:
			e.Pending = e.due(now)
			e.StartedUntil = now
		}
		if e.Error != "" { // the cause may have been fixed, so try again at once
			e.Claim = nil
		}
		e.Schedule = sch
		return e, nil
	})
}

// Set adds or replaces the schedule of a job that has no file on this server.
func (s *Scheduler) Set(ctx context.Context, sch Schedule) (Status, error) {
	if s.fileOf(sch.Job) != "" {
		return Status{}, ErrFromFile
	}
	sch.File = ""
	if err := s.put(ctx, sch); err != nil {
		return Status{}, err
	}
	return s.Get(ctx, sch.Job)
}

// Remove ends a schedule. The job and its runs stay.
func (s *Scheduler) Remove(ctx context.Context, job string) error {
	if s.fileOf(job) != "" {
		return ErrFromFile
	}
	return s.update(ctx, job, func(e *entry) (*entry, error) {
		if e == nil {
			return nil, fmt.Errorf("%w: %q", ErrNone, job)
		}
		return nil, nil
	})
}

// Delete removes a job's schedule from a store, whatever set it, and reports whether there
// was one. A server sets that of a spider file again when it starts or the file changes.
func Delete(ctx context.Context, store frontier.Store, job string) (found bool, err error) {
	for {
		old, err := store.Value(ctx, keyPrefix+job)
		if err != nil || old == nil {
			return false, err
		}
		swapped, err := store.Swap(ctx, keyPrefix+job, old, nil)
		if swapped || err != nil {
			return swapped, err
		}
	}
}

// Get returns a job's schedule, or ErrNone.
func (s *Scheduler) Get(ctx context.Context, job string) (Status, error) {
	e, _, err := s.read(ctx, job)
	if err != nil {
		return Status{}, err
	} else if e == nil {
		return Status{}, fmt.Errorf("%w: %q", ErrNone, job)
	}
	table, err := timetable.Parse(e.Cron, e.Timezone)
	if err != nil {
		return Status{}, err
	}
	at := s.cfg.Now()
	status := Status{Schedule: e.Schedule, Fired: e.Fired, Due: e.due(at), Error: e.Error, Elsewhere: e.File != "" && s.fileOf(job) == ""}
	for range shownTimes {
		at = table.Next(at)
		status.Next = append(status.Next, at)
	}
	return status, nil
}

// List returns every schedule, in the order of their jobs' names.
func (s *Scheduler) List(ctx context.Context) ([]Status, error) {
	jobs, err := s.scheduled(ctx)
	if err != nil {
		return nil, err
	}
	all := make([]Status, 0, len(jobs))
	for _, job := range jobs {
		if status, err := s.Get(ctx, job); err == nil {
			all = append(all, status)
		} else if !errors.Is(err, ErrNone) {
			return nil, err
		}
	}
	return all, nil
}

// scheduled returns the jobs that have a schedule.
func (s *Scheduler) scheduled(ctx context.Context) ([]string, error) {
	keys, err := s.cfg.Store.Keys(ctx, keyPrefix)
	for i, key := range keys {
		keys[i] = strings.TrimPrefix(key, keyPrefix)
	}
	return keys, err
}
