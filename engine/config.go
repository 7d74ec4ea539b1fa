package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine/internal/plan"
	"github.com/trawl/trawl/internal/deliver"
	"github.com/trawl/trawl/internal/frontier"
)

// newPlan checks a spider and a Config, and reads the spider's starts.
func newPlan(ctx context.Context, spider *trawl.Spider, cfg Config) (*plan.Plan, error) {
	switch {
	case cfg.KeepRuns < 0:
		return nil, errors.New("the number of runs to keep is negative")
	case cfg.Hold && cfg.Stream:
		return nil, errors.New("the sinks cannot both be held and stream")
	case cfg.Restart && cfg.Retry:
		return nil, errors.New("a run cannot be both restarted and retried")
	}
	if err := checkLease(cfg.Lease); err != nil {
		return nil, err
	}
	if err := cmp.Or(checkSinks(cfg.Sinks), checkTrim(cfg)); err != nil {
		return nil, err
	}
	p, err := plan.New(spider)
	if err == nil && cfg.Trim && spider.Gate.ByHost {
		err = errors.New("items cannot be trimmed when they are checked for each start host")
	}
	if err == nil && cfg.Trim && p.Identity.Any() {
		err = errors.New("items cannot be trimmed with dedupe or accumulate, which read them again when the run has ended")
	}
	if err == nil && (!cfg.Retry || p.Name == "") {
		err = p.ScanStarts(ctx)
	}
	if err != nil {
		return nil, err
	}
	if player, ok := cfg.Fetcher.(interface{ Replays() string }); ok { // pages of an archive and of the web must not mix
		p.Identity.Replay = player.Replays()
	}
	return p, frontier.CheckName(p.Name)
}

func checkLease(lease time.Duration) error {
	if lease != 0 && lease < time.Second {
		return fmt.Errorf("a lease of %v is too short to be renewed; give at least 1s", lease)
	}
	return nil
}

func checkSinks(sinks []trawl.Sink) error {
	names := map[string]bool{}
	for i, sink := range sinks {
		name := deliver.Name(sink, i)
		if sink == nil || names[name] {
			return fmt.Errorf("the output %s is nil or given twice", name)
		}
		names[name] = true
	}
	return nil
}

// checkTrim refuses to trim items that the run itself may need again.
func checkTrim(cfg Config) error {
	if !cfg.Trim {
		return nil
	}
	var shared bool
	if cfg.Store != nil {
		_, shared = frontier.Unwrap(cfg.Store).(frontier.Shared)
	}
	switch {
	case !shared:
		return errors.New("items are trimmed only from a store that keeps them in memory, such as redis://HOST/0")
	case cfg.Changes:
		return errors.New("items cannot be trimmed when changes are delivered, since the next run is compared with them")
	case len(cfg.Sinks) == 0:
		return errors.New("items cannot be trimmed with no output to keep them")
	}
	for i, sink := range cfg.Sinks {
		if _, resumes := sink.(trawl.Resumer); resumes && !deliver.Shareable(sink) {
			return fmt.Errorf("items cannot be trimmed with the output %s, which may have to be written anew from the store; give only database servers and streams", deliver.Name(sink, i))
		}
	}
	return nil
}

// invalidIfTrimmed makes a request for trimmed items an ErrInvalid, since a retry
// cannot help.
func invalidIfTrimmed(err error) error {
	if errors.Is(err, frontier.ErrTrimmed) {
		return invalidError{err}
	}
	return err
}

// checkStore refuses a server that could lose pages.
func checkStore(ctx context.Context, store frontier.Store, log *slog.Logger) error {
	shared, ok := store.(frontier.Shared)
	if !ok {
		return nil
	}
	warnings, err := shared.Check(ctx)
	for _, warning := range warnings {
		log.Warn(warning)
	}
	return err
}

// withStoreRetry returns a context whose calls wait for a store that is unavailable, until
// ctx ends or stopRetrying is called.
func withStoreRetry(ctx context.Context, log *slog.Logger) (_ context.Context, stopRetrying func()) {
	waiting, stopRetrying := context.WithCancel(ctx)
	return frontier.WithRetryPolicy(ctx, frontier.RetryPolicy{Until: waiting.Done(), Log: log}), stopRetrying
}
