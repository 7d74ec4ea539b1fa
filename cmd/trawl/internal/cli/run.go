package cli

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"
	"time"

	"github.com/spf13/pflag"

	"github.com/trawl/trawl/cmd/trawl/internal/archive"
	"github.com/trawl/trawl/cmd/trawl/internal/jobs"
	"github.com/trawl/trawl/cmd/trawl/internal/jobspec"
	"github.com/trawl/trawl/cmd/trawl/internal/runner"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/lib/plural"
	"github.com/trawl/trawl/internal/limits/quantity"
)

// runFlags are the flags of every command that crawls, which belong to the
// process and not to the job.
type runFlags struct {
	jobspec.Options
	log    logFlags
	remote remoteFlags
	// temporary says that the store is deleted when the command ends, so there are
	// no later commands to suggest.
	temporary bool
}

func (f *runFlags) register(flags *pflag.FlagSet) {
	keepRunsFlag(flags, &f.KeepRuns)
	leaseFlag(flags, &f.Lease, "30s")
	flags.BoolVar(&f.Trim, "trim", false, "delete each item from Redis once every output has it; it cannot be read again")
	networkFlags(flags, &f.Network)
	browserFlags(flags, &f.Browser)
	f.remote.register(flags)
	f.log.register(flags)
}

func keepRunsFlag(flags *pflag.FlagSet, keep *int) {
	value(flags, "keep-runs", "keep the job's last `N` runs in the store (default 3)", quantity.AtLeast(1), func(n int) { *keep = n })
}

// runCrawl starts a crawl, shows its progress, and reports how it ended.
func (a *app) runCrawl(ctx context.Context, store *jobs.Store, run runFlags, start func(context.Context, jobspec.Options) (*runner.Crawl, error)) error {
	logger, closeLog, err := run.log.open(a.screen)
	if err != nil {
		return err
	}
	defer closeLog()
	run.Logger = logger
	run.Stdout = a.stdout
	run.AfterOutput = a.screen.file
	run.Getenv = os.LookupEnv
	if a.screen.terminal && isTerminal(a.stdout) {
		run.Stdout = a.screen.above(a.stdout)
	}
	toFile := context.WithValue(context.Background(), fileOnly{}, true)
	closeWorkers, err := run.remote.open(ctx, &run.Options)
	if err != nil {
		logger.ErrorContext(toFile, "not started", slog.Any("error", err))
		return err
	}
	defer closeWorkers()

	started := time.Now()
	crawl, err := start(ctx, run.Options)
	if err != nil {
		logger.ErrorContext(toFile, "not started", slog.Any("error", err))
		return err
	}
	cancelNotice := context.AfterFunc(ctx, func() { a.screen.printf("Stopping. Press Ctrl-C again to stop immediately; no data is lost.") })
	a.showProgress(crawl.Job)
	status, err := crawl.End()
	cancelNotice()
	which := slog.Int("run", status.Run)
	if run.DryRun() {
		which = slog.Bool("dry_run", true) // its number is that of a temporary store
	}
	logger.LogAttrs(toFile, slog.LevelInfo, "ended", slog.String("job", status.Name), which,
		slog.String("state", status.State), slog.Any("counts", status.Counts), slog.Any("error", err))
	if closedPipe(err) {
		return err
	}
	a.summarize(context.WithoutCancel(ctx), store, status, run.DryRun(), time.Since(started))
	if run.DryRun() {
		a.screen.printf("This was a dry run, and nothing was stored. Without --changes, the replay is published.")
	}
	outcome := a.reportOutcome(status, err, run)
	if errors.Is(err, engine.ErrNotGood) && !run.temporary && status.Counts.Done > 0 {
		if command := a.repairHint(ctx, store, status.Name); command != "" {
			a.screen.printf("If the site has changed, repair the spider: %s", command)
		}
	}
	if earlier := crawl.Earlier; earlier != nil && earlier.Exit != 0 {
		a.screen.printf("The command that was due for an earlier run has failed: %s", clean(describeCommand(earlier)))
		outcome = cmp.Or[error](outcome, exitStatus(exitIncomplete))
	}
	if due := status.After; err == nil && due != nil {
		a.screen.printf("To run that command now: %s", a.command("publish", status.Name, "--after", clean(shellQuote(due.Command))))
		return outcome
	}
	status, _ = crawl.Wait()
	if err != nil || status.After == nil {
		return outcome
	}
	logger.LogAttrs(toFile, slog.LevelInfo, "command ended", slog.Int("exit_status", status.After.Exit))
	a.screen.printf("  after    %s", clean(describeCommand(status.After)))
	if status.After.Ended.IsZero() {
		return context.Cause(ctx)
	}
	if status.After.Exit != 0 {
		a.screen.printf("The run is published. Run the command for it again: %s", a.command("retry", status.Name, "--after", clean(shellQuote(status.After.Command))))
		return cmp.Or[error](context.Cause(ctx), exitStatus(exitIncomplete))
	}
	return outcome
}

// reportOutcome says what a run's end means and what to do next.
func (a *app) reportOutcome(status engine.Status, err error, run runFlags) error {
	advise := func(format string, args ...any) {
		if !run.temporary {
			a.screen.printf(format, args...)
		}
	}
	if status.Counts.Failed > 0 && status.State != "interrupted" {
		advise("List the failed pages: %s\nTry them again:        %s",
			a.command("pages", status.Name, "--state", "failed"), a.command("retry", status.Name))
	}
	if status.Collisions > 0 && status.State != "interrupted" {
		advise("List the dropped items: %s", a.command("items", status.Name, "--dropped"))
	}
	if signal, ok := errors.AsType[exitStatus](err); ok {
		advise("Interrupted. Run the same command again to resume.")
		return signal
	}
	switch {
	case err == nil && status.Incomplete():
		return exitStatus(exitIncomplete)
	case err == nil:
		return nil
	case errors.Is(err, frontier.ErrLostWrites):
		a.screen.printf("trawl: nothing was published: %s", cleanLines(err.Error()))
	case errors.Is(err, frontier.ErrRewound), errors.Is(err, frontier.ErrUnfinished), errors.Is(err, frontier.ErrNoJob):
		a.screen.printf("trawl: halted: %s", cleanLines(err.Error()))
		advise("Run the same command to fetch the lost pages again.")
	case status.State == "interrupted":
		a.screen.printf("trawl: halted: %s", cleanLines(err.Error()))
		if !errors.Is(err, archive.ErrGone) { // that says what is lost, and what to do
			advise("Nothing is lost. Fix the problem, then run the same command again to resume.")
		}
	default:
		a.screen.printf("trawl: nothing was published: %s", cleanLines(err.Error()))
		if status.Counts.Done == 0 && status.Skips[frontier.OutOfScope] > 0 {
			advise("Start from the redirect's target, or allow it with --scope domain or --scope any.")
		}
		if errors.Is(err, engine.ErrNotGood) && status.Counts.Done > 0 {
			advise("If this result is right, accept it: %s", a.command("publish", status.Name))
		}
		if status.Counts.Items > 0 && !run.Trim {
			advise("Export the %s it has: %s", plural.Of(status.Counts.Items, "item"), a.command("items", status.Name, "-o", "items.jsonl"))
		}
	}
	return exitStatus(exitUnpublished)
}
