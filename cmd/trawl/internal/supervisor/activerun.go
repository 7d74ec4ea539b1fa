package supervisor

import (
	"context"
	"errors"
	"log/slog"
	"reflect"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/cmd/trawl/internal/jobs"
	"github.com/trawl/trawl/cmd/trawl/internal/jobspec"
	"github.com/trawl/trawl/cmd/trawl/internal/runner"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/frontier"
)

const (
	// sampleInterval is how often a run's progress is read.
	sampleInterval = time.Second
	// releaseTimeout is how long to wait for a run that has ended to release its job.
	releaseTimeout = 30 * time.Second
)

var errNewLimits = errors.New("the limits have changed")

// activeRun is a run that this server is working on.
type activeRun struct {
	crawl     *runner.Crawl
	run       frontier.Run
	served    *jobspec.Served
	journal   *journal
	log       *slog.Logger // writes to the journal and to serverLog
	serverLog *slog.Logger
	meter     Meter // may be nil
	interrupt context.CancelCauseFunc
	counted   engine.Counts // as last reported to the meter

	commandStarted chan struct{} // closed when the after command starts
	done           chan struct{} // closed when the server has released the run
}

func (a *activeRun) limitsDiffer(current trawl.Limits) bool {
	return !reflect.DeepEqual(current, a.served.Spec.Limits)
}

// monitor records the run's progress until it ends, and then runs its after command.
// halted reports that an error left the run unfinished.
func (a *activeRun) monitor(ctx context.Context) (halted bool, err error) {
	for status := range a.crawl.Watch(ctx, sampleInterval) {
		a.record(status)
		_ = a.journal.save(ctx, false) // the final save reports a failure
		// Another server may have been asked to change the limits.
		current, err := jobspec.LoadServedLimits(ctx, a.run)
		if err == nil && current != nil && a.limitsDiffer(*current) {
			a.interrupt(errNewLimits)
		}
	}
	status, err := a.crawl.End()

	interrupted := errors.Is(err, ErrClosing) || errors.Is(err, errNewLimits)
	halted = !interrupted && !frontier.State(status.State).Final()
	counts := []any{slog.Int64("done", status.Counts.Done), slog.Int64("failed", status.Counts.Failed), slog.Int64("items", status.Counts.Items)}
	switch {
	case interrupted:
		a.log.Info(err.Error())
	case halted:
		a.log.Error("halted", slog.Any("error", err))
	case err == nil || errors.Is(err, engine.ErrStopped):
		a.log.Info(status.State, counts...)
	default:
		a.log.Warn(status.State+": "+err.Error(), counts...)
	}
	if !interrupted && a.meter != nil {
		a.meter.Ended(status.State)
	}
	if err == nil && a.crawl.HasCommand() {
		a.runCommand(ctx)
	}
	a.interrupt(nil)
	a.saveJournal(ctx)
	return halted, err
}

// runCommand runs the after command, which may take hours.
func (a *activeRun) runCommand(ctx context.Context) {
	close(a.commandStarted)
	a.saveJournal(ctx)
	status, _ := a.crawl.Wait() // End returned no error
	if status.After.Exit == 0 {
		a.log.Info("the after command has ended")
	} else {
		a.log.Error("the after command has failed", slog.Int("exit_status", status.After.Exit))
	}
}

func (a *activeRun) saveJournal(ctx context.Context) {
	if err := a.journal.save(ctx, true); err != nil {
		a.serverLog.Warn("the run's log could not be saved", slog.Any("error", err))
	}
}

func (a *activeRun) record(status engine.Status) {
	if status.Run == 0 {
		return // the store could not be read
	}
	a.journal.sample(time.Now(), status.Counts)
	if a.meter != nil {
		a.meter.Progressed(a.counted, status.Counts)
	}
	a.counted = status.Counts
}

// wait waits until a run that is ending has been released. It does not wait for a
// running after command, but returns a conflict.
func (a *activeRun) wait(ctx context.Context) error {
	job := a.served.Spec.Name
	timeout := time.After(releaseTimeout)
	commandStarted := a.commandStarted
	for {
		select {
		case <-a.done:
			return nil
		case <-timeout:
			return &jobs.ConflictError{Text: "the last run of " + job + " is still ending; try again"}
		case <-commandStarted:
			commandStarted = nil
		}
		// Ask the store, because a client that saw the command end there must not be refused.
		var command engine.Command
		if err := frontier.GetJSON(ctx, a.run, frontier.AfterKey, &command); err != nil {
			return err
		}
		if command.Ended.IsZero() {
			return errCommandRunning(job)
		}
	}
}
