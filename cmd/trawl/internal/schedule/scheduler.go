package schedule

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/trawl/trawl/internal/frontier"
)

const (
	tick = time.Second
	// claimTTL is when a claim expires, in case its server died or failed to start
	// the run.
	claimTTL = time.Minute
)

// Jobs is what a scheduler drives.
type Jobs interface {
	// Start begins a new run of the schedule's job, and returns once it is under
	// way. The run outlives ctx.
	Start(ctx context.Context, s Schedule) error
}

// Config sets up a Scheduler.
type Config struct {
	Store frontier.Store
	Jobs  Jobs
	// Files are the spiders whose schedules this server keeps. Load reads the
	// schedule of one; its Cron is empty if the spider has none.
	Files []string
	Load  func(path string) (Schedule, error)
	// StoreOnly leaves the firing of every schedule to the store's other schedulers.
	StoreOnly bool

	Logger *slog.Logger
	Now    func() time.Time // time.Now if nil
}

// Scheduler keeps and fires the schedules of a store.
type Scheduler struct {
	cfg Config

	mu       sync.Mutex
	files    []*file
	starting map[string]bool
}

// New stores the schedules of the files, and marks the on_start schedules as
// due. A file with a mistake is a FileError.
func New(ctx context.Context, cfg Config) (*Scheduler, error) {
	if cfg.Now == nil {
		cfg.Now = time.Now
	}
	if cfg.Logger == nil {
		cfg.Logger = slog.New(slog.DiscardHandler)
	}
	s := &Scheduler{cfg: cfg, starting: map[string]bool{}}
	if err := s.openFiles(ctx); err != nil {
		return nil, err
	}
	jobs, err := s.scheduled(ctx)
	for _, job := range jobs {
		err = errors.Join(err, s.update(ctx, job, func(e *entry) (*entry, error) {
			// Servers that start together count as one, and so does a run that is resumed.
			if e == nil || !e.OnStart || !s.canFire(e) || cfg.Now().Sub(e.Fired) < claimTTL {
				return e, nil
			}
			_, busy, err := s.latest(ctx, job)
			e.Pending = e.Pending || !busy
			return e, err
		}))
	}
	return s, err
}

// Run fires schedules until ctx ends.
func (s *Scheduler) Run(ctx context.Context) {
	var rounds sync.WaitGroup
	defer rounds.Wait()
	var lastError string
	for ticker := time.NewTicker(tick); ; {
		// A store that is unreachable is reported once, not at every tick.
		if err := s.round(ctx, &rounds); err == nil {
			lastError = ""
		} else if err.Error() != lastError && ctx.Err() == nil {
			lastError = err.Error()
			s.cfg.Logger.Warn("schedules cannot be checked", slog.Any("error", err))
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
	}
}

// Tick fires what is due now, and waits until the runs have started.
func (s *Scheduler) Tick(ctx context.Context) error {
	var starts sync.WaitGroup
	defer starts.Wait()
	return s.round(ctx, &starts)
}

// round claims what is due. Each run starts in its own goroutine, so that a slow start
// delays no other.
func (s *Scheduler) round(ctx context.Context, starts *sync.WaitGroup) error {
	err := s.rereadFiles(ctx)
	jobs, listErr := s.scheduled(ctx)
	for _, job := range jobs {
		if !s.setStarting(job, true) {
			continue
		}
		claimed, claimErr := s.claim(ctx, job)
		err = errors.Join(err, claimErr)
		if claimed == nil || claimErr != nil {
			s.setStarting(job, false)
			continue
		}
		starts.Go(func() {
			defer s.setStarting(job, false)
			s.fire(ctx, claimed)
		})
	}
	return errors.Join(err, listErr)
}

// setStarting reports whether that was a change.
func (s *Scheduler) setStarting(job string, starting bool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	was := s.starting[job]
	if starting {
		s.starting[job] = true
	} else {
		delete(s.starting, job)
	}
	return was != starting
}

func (s *Scheduler) canFire(e *entry) bool {
	return !s.cfg.StoreOnly && (e.File == "" || s.fileOf(e.Job) != "")
}

// latest returns a job's latest run, and whether a new one must wait.
// A run that nobody works on is no reason to wait, unless somebody paused it.
func (s *Scheduler) latest(ctx context.Context, job string) (info frontier.Info, busy bool, err error) {
	run, err := frontier.Latest(ctx, s.cfg.Store, job)
	if errors.Is(err, frontier.ErrNoJob) {
		return info, false, nil
	} else if err != nil {
		return info, false, err
	}
	info, err = run.Info(ctx)
	return info, info.Live || info.State == frontier.Paused, err
}

// claim returns the job's entry if this server is to start a run now.
func (s *Scheduler) claim(ctx context.Context, job string) (claimed *entry, err error) {
	err = s.update(ctx, job, func(e *entry) (*entry, error) {
		now := s.cfg.Now()
		claimed = nil // update may call this more than once
		if e == nil || !s.canFire(e) || !e.due(now) {
			return e, nil
		}
		if e.Claim != nil && now.Sub(e.Claim.At) < claimTTL {
			return e, nil
		}
		last, busy, err := s.latest(ctx, job)
		switch {
		case err != nil:
		case e.Claim != nil && last.Number > e.Claim.After && last.State != frontier.Created:
			e.markStarted()
		case !busy:
			if last.State == frontier.Created { // it is the run to start
				last.Number--
			}
			e.Claim = &claim{At: now, After: last.Number}
			claimed = e
		}
		return e, err
	})
	return claimed, err
}

// fire starts a run, and records the result.
func (s *Scheduler) fire(ctx context.Context, claimed *entry) {
	log := s.cfg.Logger.With(slog.String("job", claimed.Job))
	sch := claimed.Schedule
	if sch.File != "" {
		sch.File = s.fileOf(sch.Job) // another server may keep it in another place
	}
	failure := s.cfg.Jobs.Start(ctx, sch)
	switch {
	case failure == nil:
		log.Info("started on schedule")
	case ctx.Err() != nil:
		return
	case failure.Error() != claimed.Error:
		log.Error("the scheduled run did not start, and is tried again every minute", slog.Any("error", failure))
	}
	err := s.update(context.WithoutCancel(ctx), claimed.Job, func(e *entry) (*entry, error) {
		switch {
		case e == nil || e.Claim == nil || !e.Claim.At.Equal(claimed.Claim.At):
		case failure == nil:
			e.markStarted()
		default:
			e.Error = failure.Error()
		}
		return e, nil
	})
	if err != nil {
		log.Warn("the scheduled start could not be recorded", slog.Any("error", err))
	}
}
