package service

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/limits/openfiles"
)

const (
	// sampleEvery is how often a run's progress is read.
	sampleEvery = time.Second
	// windDown is how long a move waits for a run that has ended to let go of its job.
	windDown = 30 * time.Second
)

var errNewLimits = errors.New("the limits have changed")

// shift is one stretch of this server's work on a run.
type shift struct {
	crawl     *Crawl
	run       frontier.Run
	terms     *terms
	journal   *journal
	log       *slog.Logger
	interrupt context.CancelCauseFunc
	counted   engine.Counts // as the meter last heard them
	// following is closed when the command that follows the run begins, and over
	// when the shift is.
	following, over chan struct{}
}

func (sh *shift) outdated(now trawl.Limits) bool {
	return !reflect.DeepEqual(now, sh.terms.Recipe.Limits)
}

func (s *Supervisor) shiftOf(job string) *shift {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.shifts[job]
}

// launchMode says what is done with a run.
type launchMode int

const (
	continueRun launchMode = iota
	retryRun               // reopen it for its failed pages
	publishRun             // accept it although it failed the quality gate
)

// launch sets a job's latest run going in this process. The caller is moving the job.
func (s *Supervisor) launch(ctx context.Context, run frontier.Run, t *terms, mode launchMode) error {
	job, recipe, opts := t.Recipe.Name, t.Recipe, s.cfg.Options
	opts.Continue = mode != retryRun
	if err := s.await(job); err != nil {
		return err
	}
	s.mu.Lock()
	running := len(s.shifts)
	s.mu.Unlock()
	if err := checkOpenFiles(running); err != nil {
		return err
	}
	before, err := s.Service.Status(ctx, job)
	if err != nil {
		return err
	}
	sh := &shift{run: run, terms: t, counted: before.Counts, following: make(chan struct{}), over: make(chan struct{})}
	if !opts.Continue {
		sh.counted.Failed = 0
	}
	if sh.journal, err = openJournal(ctx, run); err != nil {
		return err
	}
	sh.log = slog.New(slog.NewMultiHandler(sh.journal.handler(), s.log.With("job", job, "run", before.Run).Handler()))
	opts.Logger = sh.log
	if recipe.Submitted {
		opts.Outputs, err = s.destinations(t)
	} else {
		opts.Outputs, err = s.fromFile(&recipe)
	}
	if err != nil {
		return err
	}
	spider, err := s.spiderOf(t)
	if err != nil {
		return err
	}
	recipe.Limits.Concurrency = spider.Limits.Concurrency
	recipe.PublicOnly = recipe.PublicOnly || recipe.Submitted && !s.cfg.AllowPrivate

	ctx, sh.interrupt = context.WithCancelCause(ctx)
	if mode == publishRun {
		sh.crawl, err = s.publishRecipe(ctx, recipe, opts)
	} else {
		// Only as a retry does the engine go on with other parsers than a run began with.
		sh.crawl, err = s.start(ctx, recipe, opts, mode == retryRun || t.Mended)
	}
	if err != nil {
		sh.interrupt(err)
		return err
	}
	if before.State == string(frontier.Created) {
		sh.log.Info("started")
	}
	sh.journal.sample(time.Now(), sh.counted)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.shifts[job] = sh
	s.working.Go(func() { s.attend(job, sh) })
	return nil
}

// checkOpenFiles refuses another job if the locks and outputs of so many could
// leave no descriptors for requests. No job would then ever end.
func checkOpenFiles(running int) error {
	limit := openfiles.Limit()
	if running < limit/4 && openfiles.Check() == nil {
		return nil
	}
	return &ConflictError{Text: fmt.Sprintf("%d jobs are running, and a limit of %d open files has no room for another; wait for one to end, or %s", running, limit, openfiles.Advice)}
}

// attend keeps a shift's journal until it is over.
func (s *Supervisor) attend(job string, sh *shift) {
	storing := context.WithoutCancel(s.life)
	for status := range sh.crawl.Watch(storing, sampleEvery) {
		s.record(sh, status)
		_ = sh.journal.save(storing, false) // it is tried again, and last below
		// Another server may have been asked to change the limits.
		var now *trawl.Limits
		if err := frontier.GetJSON(storing, sh.run, limitsKey, &now); err == nil && now != nil && sh.outdated(*now) {
			sh.interrupt(errNewLimits)
		}
	}
	status, err := sh.crawl.End()

	interrupted := errors.Is(err, ErrClosing) || errors.Is(err, errNewLimits)
	halted := !interrupted && !frontier.State(status.State).Final()
	switch counts := []any{"done", status.Counts.Done, "failed", status.Counts.Failed, "items", status.Counts.Items}; {
	case interrupted:
		sh.log.Info(err.Error())
	case halted:
		sh.log.Error("halted", "error", err)
	case err == nil || errors.Is(err, engine.ErrStopped):
		sh.log.Info(status.State, counts...)
	default:
		sh.log.Warn(status.State+": "+err.Error(), counts...)
	}
	if !interrupted && s.cfg.Meter != nil {
		s.cfg.Meter.Ended(status.State)
	}
	if err == nil && sh.crawl.command != nil {
		s.follow(sh)
	}
	sh.interrupt(nil)
	s.saveJournal(sh)
	s.noteEnd(job, halted)
	s.mu.Lock()
	if s.shifts[job] == sh {
		delete(s.shifts, job)
	}
	s.mu.Unlock()
	close(sh.over)
	if errors.Is(err, errNewLimits) {
		s.takeUp(job)
	}
}

// follow runs the command that follows a published run, which may take hours.
func (s *Supervisor) follow(sh *shift) {
	close(sh.following)
	s.saveJournal(sh)
	if status, _ := sh.crawl.Wait(); status.After.Exit == 0 {
		sh.log.Info("the command has ended")
	} else {
		sh.log.Error("the command has failed", "exit_status", status.After.Exit)
	}
}

func (s *Supervisor) saveJournal(sh *shift) {
	if err := sh.journal.save(context.WithoutCancel(s.life), true); err != nil {
		s.log.Warn("the run's log could not be kept", "job", sh.terms.Recipe.Name, "error", err)
	}
}

func (s *Supervisor) record(sh *shift, status engine.Status) {
	if status.Run == 0 {
		return // the store could not be read
	}
	sh.journal.sample(time.Now(), status.Counts)
	if s.cfg.Meter != nil {
		s.cfg.Meter.Progressed(sh.counted, status.Counts)
	}
	sh.counted = status.Counts
}

// await waits for the end of the job's shift, which is ending if there is one.
func (s *Supervisor) await(job string) error {
	sh := s.shiftOf(job)
	if sh == nil {
		return nil
	}
	for following, late := sh.following, time.After(windDown); ; following = nil {
		select {
		case <-sh.over:
			return nil
		case <-late:
			return &ConflictError{Text: "the last run of " + job + " is still ending; try again"}
		case <-following:
		}
		// The store decides, since one who has seen the command end there must not be refused.
		var command engine.Command
		if err := frontier.GetJSON(s.life, sh.run, frontier.AfterKey, &command); err != nil {
			return err
		} else if command.Ended.IsZero() {
			return errCommandRunning(job)
		}
	}
}
