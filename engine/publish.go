package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine/internal/plan"
	"github.com/trawl/trawl/internal/frontier"
)

// acceptedKey says that the user has accepted a run that failed the quality gate.
const acceptedKey = "accepted"

// ErrPublished is the error of Publish for a run that is published already.
var ErrPublished = errors.New("the run is already published")

// Publish accepts a job's latest run although it was not good. It crawls nothing: it
// gives the run's items to cfg.Sinks, and the run becomes the baseline of the quality gate.
// If that is interrupted or halted, Publish or Start continues it.
func Publish(ctx context.Context, job string, cfg Config) (*Job, error) {
	if cfg.Store == nil || cfg.Restart || cfg.Retry || cfg.History != nil {
		return nil, invalidError{errors.New("to publish a run needs its Store, and no Restart, Retry or History")}
	}
	if err := errors.Join(checkSinks(cfg.Sinks), checkTrim(cfg)); err != nil {
		return nil, invalidError{err}
	}
	open := func(ctx context.Context, cfg Config) (*activeRun, error) {
		r := newActiveRun(&plan.Plan{Spider: &trawl.Spider{}, Name: job}, cfg)
		return r, r.prepare(ctx, r.openStore, r.openFailedRun, r.openHistory, r.openAcceptingSinks, r.accept)
	}
	return startJob(ctx, cfg, open, func(ctx context.Context, r *activeRun, _ func()) error { return r.finisher().endRun(ctx) })
}

// openFailedRun finds the run to publish.
func (r *activeRun) openFailedRun(ctx context.Context) (err error) {
	if r.stored, err = frontier.Latest(ctx, r.store, r.plan.Name); err != nil {
		return err
	}
	info, err := r.stored.Info(ctx)
	if err != nil {
		return err
	}
	accepted, err := isAccepted(ctx, r.stored)
	switch {
	case err != nil:
		return err
	case info.State == frontier.Finished:
		return fmt.Errorf("run %d of %s: %w", info.Number, info.Job, ErrPublished)
	case info.State != frontier.Failed && (!accepted || info.State.Final()):
		if err := frontier.CheckWrites(ctx, r.stored); err != nil {
			return err
		}
		info.Live = false // this process has its claim
		return &frontier.StateError{Is: info.Shown(), Wanted: frontier.Finished}
	case info.StartsDone == 0:
		return invalidError{fmt.Errorf("run %d of %s has nothing to publish: no start URL gave a page", info.Number, info.Job)}
	}
	return adoptScope(ctx, r.plan, r.stored, info)
}

func (r *activeRun) openAcceptingSinks(ctx context.Context) error {
	cfg := r.outputsConfig()
	cfg.Accepting = true
	return invalidIfTrimmed(r.outputs.Open(ctx, cfg))
}

// accept makes the run unfinished again, so that a kill from here on leaves it to be continued.
func (r *activeRun) accept(ctx context.Context) error {
	if err := withdrawClusterSpec(ctx, r.store, r.stored); err != nil {
		return err
	}
	if err := frontier.PutJSON(ctx, r.stored, acceptedKey, true); err != nil {
		return err
	}
	_, err := r.stored.Move(ctx, append(frontier.Unfinished(), frontier.Failed), frontier.Running, "")
	return err
}

func isAccepted(ctx context.Context, run frontier.Run) (accepted bool, err error) {
	err = frontier.GetJSON(ctx, run, acceptedKey, &accepted)
	return accepted, err
}
