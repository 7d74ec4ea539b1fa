package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/trawl/trawl/cmd/trawl/internal/schedule"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/fetch"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/lib/backoff"
	"github.com/trawl/trawl/internal/limits/openfiles"
)

// sweepEvery is the least time between two looks for runs that need a server.
const sweepEvery = time.Second

const (
	defaultServerConcurrency = 256
	defaultJobConcurrency    = 64
)

// ErrClosing reports that the server is shutting down.
var ErrClosing = errors.New("the server is shutting down")

// Hosting is what an operator decides for all the jobs of a server.
type Hosting struct {
	// Options are every job's, but for their outputs.
	Options Options
	// Outputs are the destinations that submitted jobs may ask for, by name. In
	// one, {job} stands for the job's name.
	Outputs map[string]string
	// AllowPrivate lets submitted jobs reach private addresses.
	AllowPrivate bool
	// Concurrency is the most requests in flight for all jobs together. If it is
	// zero they have 256, of which one job may have 64.
	Concurrency int
	// Meter, if set, hears what the jobs do.
	Meter Meter

	// Files are the operator's own spiders, which are not confined.
	Files []string
	// Protected are the files that no job's output may replace.
	Protected []ProtectedFile
	// Now is the schedules' clock: time.Now if nil.
	Now func() time.Time
}

// check finds the operator's mistakes now, rather than blame a client for them later.
func (h Hosting) check(ctx context.Context) error {
	var opened closers
	defer func() { opened.close() }()
	client, err := fetch.New(h.Options.Network)
	if err != nil {
		return InputError{err}
	}
	opened = append(opened, client)
	for name, destination := range h.Outputs {
		if strings.Contains(destination, "://") && strings.Contains(destination, "{job}") {
			continue // to open it may be to make a table or a topic
		}
		// An output that is only away may be back when a job wants it.
		_, err := openSinks(ctx, []string{strings.ReplaceAll(destination, "{job}", "job")}, nil, &opened)
		if errors.Is(err, engine.ErrInvalid) {
			return fmt.Errorf("--output %s: %w", name, err)
		} else if err != nil {
			h.Options.log().Warn("the output cannot be opened now", "name", name, "error", err)
		}
	}
	return nil
}

// Meter counts the work of a server's jobs.
type Meter interface {
	// Progressed is given a run's counts at two times.
	Progressed(before, after engine.Counts)
	// Ended is given the state in which a run ended or was halted.
	Ended(state string)
}

// Supervisor runs many jobs at once. What each job should be doing is in the
// store alone, so that any supervisor on the store, now or after a kill, sees to it.
type Supervisor struct {
	*Service
	cfg       Hosting
	log       *slog.Logger
	schedules *schedule.Scheduler
	due       dueCommands

	life    context.Context // of every run
	end     context.CancelCauseFunc
	working sync.WaitGroup

	mu       sync.Mutex
	busy     map[string]chan struct{} // jobs in mid-move; closed when the move is over
	shifts   map[string]*shift
	halts    map[string]halt
	fileJobs map[string]string // the job of each of cfg.Files, when it was last read
}

// halt is how often in a row a job could not go on, and when to try again.
type halt struct {
	count int
	until time.Time
}

// Supervise takes up the store's served runs and fires its schedules, until Close.
func (s *Service) Supervise(ctx context.Context, cfg Hosting) (*Supervisor, error) {
	if err := cfg.check(ctx); err != nil {
		return nil, err
	}
	total := cmp.Or(cfg.Concurrency, defaultServerConcurrency)
	cfg.Options.Pool = engine.NewPool(total)
	if allowed := cfg.Options.Pool.Concurrency(); allowed < total {
		openfiles.WarnLowered(cfg.Options.log(), total, allowed)
	}
	cfg.Concurrency = cmp.Or(cfg.Concurrency, defaultJobConcurrency)
	sup := &Supervisor{
		Service: s, cfg: cfg, log: cfg.Options.log(),
		busy: map[string]chan struct{}{}, shifts: map[string]*shift{}, halts: map[string]halt{}, fileJobs: map[string]string{},
	}
	sup.due.sup = sup
	sup.life, sup.end = context.WithCancelCause(context.Background())
	if err := sup.openSchedules(ctx); err != nil {
		sup.Close()
		return nil, err
	}
	sup.working.Go(sup.watch)
	sup.working.Go(func() { sup.schedules.Run(sup.life) })
	return sup, nil
}

// Close interrupts the jobs, which the next supervisor continues, and waits for
// them. It leaves the Service open.
func (s *Supervisor) Close() {
	s.mu.Lock()
	s.end(ErrClosing)
	s.mu.Unlock()
	s.working.Wait()
}

// Healthy returns an error if the supervisor is closing or cannot read its store.
func (s *Supervisor) Healthy(ctx context.Context) error {
	if _, err := s.store.Runs(ctx, "-"); !errors.Is(err, frontier.ErrNoJob) { // no job has this name
		return err
	}
	return context.Cause(s.life)
}

// watch sweeps until the supervisor closes, in at most a twentieth of its time.
func (s *Supervisor) watch() {
	var failing bool
	for s.life.Err() == nil {
		began := time.Now()
		err := s.sweep(s.life)
		if err != nil && !failing && s.life.Err() == nil {
			s.log.Error("the store cannot be read", "error", err)
		}
		failing = err != nil
		_ = backoff.Sleep(s.life, min(max(sweepEvery, 20*time.Since(began)), 10*sweepEvery))
	}
}

// sweep takes up each served run that should be running and has no owner, and each
// command that is due.
func (s *Supervisor) sweep(ctx context.Context) error {
	jobs, err := s.store.Jobs(ctx)
	for _, job := range jobs {
		s.mu.Lock()
		leave := s.shifts[job] != nil || s.busy[job] != nil || time.Now().Before(s.halts[job].until)
		s.mu.Unlock()
		if leave {
			continue
		}
		switch run, info, e := s.latest(ctx, job); {
		case e == nil && info.State == frontier.Running && !info.Owned:
			s.working.Go(func() { s.takeUp(job) })
		case e == nil && info.State == frontier.Finished && !info.Owned:
			err = cmp.Or(err, s.due.check(ctx, job, run))
		case !errors.Is(e, frontier.ErrNoJob):
			err = cmp.Or(err, e)
		}
	}
	return err
}

func (at standing) abandoned() bool {
	return at.terms != nil && at.State == frontier.Running && !at.Owned
}

// takeUp continues a job's run if it is abandoned. The run is told why if that fails.
func (s *Supervisor) takeUp(job string) {
	_ = s.moving(s.life, job, func(ctx context.Context) error { return s.goOn(ctx, job) })
}

// goOn is takeUp for one who is moving the job.
func (s *Supervisor) goOn(ctx context.Context, job string) error {
	at, err := s.standing(ctx, job)
	if err != nil || !at.abandoned() {
		return err
	}
	err = s.launch(ctx, at.run, at.terms, continueRun)
	if overtaken(err) || err == nil || ctx.Err() != nil {
		return nil
	}
	s.log.Error("the job cannot go on", "job", job, "error", err)
	s.noteEnd(job, true)
	_, err = at.run.Move(ctx, states{frontier.Running}, frontier.Running, err.Error())
	return err
}

// noteEnd puts off the next try of a job that was halted, by up to five minutes.
func (s *Supervisor) noteEnd(job string, halted bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if count := s.halts[job].count + 1; halted {
		s.halts[job] = halt{count, time.Now().Add(8 * backoff.After(count))}
	} else {
		delete(s.halts, job)
	}
}

// moving calls move when no other move of the job is under way. Once begun, a
// move goes on even if whoever asked for it has gone.
func (s *Supervisor) moving(ctx context.Context, job string, move func(context.Context) error) error {
	s.mu.Lock()
	for s.busy[job] != nil {
		other := s.busy[job]
		s.mu.Unlock()
		select {
		case <-other:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		s.mu.Lock()
	}
	if s.life.Err() != nil {
		s.mu.Unlock()
		return ErrClosing
	}
	over := make(chan struct{})
	s.busy[job] = over
	s.working.Add(1)
	s.mu.Unlock()
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.busy, job)
		close(over)
		s.working.Done()
	}()
	err := move(s.life)
	if err != nil && s.life.Err() != nil {
		return ErrClosing
	}
	return err
}
