package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine/internal/flow"
	"github.com/trawl/trawl/engine/internal/gate"
	"github.com/trawl/trawl/engine/internal/history"
	"github.com/trawl/trawl/engine/internal/outputs"
	"github.com/trawl/trawl/engine/internal/plan"
	"github.com/trawl/trawl/engine/internal/task"
	"github.com/trawl/trawl/internal/corpus"
	"github.com/trawl/trawl/internal/deliver/changes"
	"github.com/trawl/trawl/internal/frontier"
)

// defaultKeepRuns is the default of Config.KeepRuns.
const defaultKeepRuns = 3

// finisher ends a run after its pipeline has stopped. It applies the quality gate, publishes
// the outputs, sets the final state and removes old runs.
type finisher struct {
	plan    *plan.Plan
	cfg     Config
	log     *slog.Logger
	store   frontier.Store
	stored  frontier.Run
	queue   frontier.Queue // nil for Publish
	history *history.Runs
	outputs *outputs.Set
	status  func(context.Context) (Status, error)
}

func (r *activeRun) finisher() *finisher {
	return &finisher{
		plan: r.plan, cfg: r.cfg, log: r.log, store: r.store, stored: r.stored, queue: r.queue,
		history: r.history, outputs: r.outputs, status: r.status,
	}
}

// finish ends a run whose pipeline has ended with end, and returns the run's error.
func (f *finisher) finish(ctx context.Context, end error) error {
	var err error
	switch {
	case reachedEnd(end):
		err = f.skipRest(context.WithoutCancel(ctx), end)
	case !errors.Is(end, ErrStopped):
		return f.recordHalt(ctx, end)
	}
	err = errors.Join(err, f.queue.Close())
	if err != nil {
		return f.recordHalt(ctx, err)
	}
	return f.endRun(ctx)
}

// endRun applies the quality gate, publishes, and returns the run's error. The state changes
// last: a kill before that leaves a run that the same command finishes again.
func (f *finisher) endRun(ctx context.Context) error {
	storing := context.WithoutCancel(ctx)
	run, err := gate.Load(storing, f.stored)
	if err != nil {
		return f.recordHalt(ctx, err)
	}
	state, reason, result := frontier.Stopped, "", ErrStopped
	if run.State != frontier.Stopped {
		problem, err := f.applyGate(ctx, run)
		if err != nil {
			return f.recordHalt(ctx, err)
		}
		state, result = frontier.Finished, nil
		if problem != nil {
			state, reason = frontier.Failed, problem.Error()
			result = fmt.Errorf("%w: %w", ErrNotGood, problem)
		}
	}
	if reason != "" && run.StartsDone > 0 && f.cfg.History == nil {
		reason += "\nIf this result is right, accept it with: trawl publish " + f.plan.Name
	}
	if state != frontier.Stopped {
		f.countChanges(ctx)
	}
	if err := f.publish(ctx, state, reason); err != nil {
		return f.recordHalt(ctx, err)
	}
	// A stop that comes during publishing is too late.
	if _, err := f.stored.Move(storing, append(frontier.Unfinished(), frontier.Stopped), state, reason); err != nil {
		return err
	}
	err = history.Prune(ctx, f.store, f.plan.Name, cmp.Or(f.cfg.KeepRuns, defaultKeepRuns), f.outputs.NeededRuns())
	if err != nil && ctx.Err() == nil {
		f.log.Warn("old runs could not be removed or compacted", slog.Any("error", err))
	}
	return result
}

// applyGate returns why the run is not good, or nil, and delivers what follows from that.
func (f *finisher) applyGate(ctx context.Context, run *gate.Run) (problem, err error) {
	if err := frontier.CheckComplete(ctx, f.stored); err != nil {
		return nil, err
	}
	accepted, err := isAccepted(ctx, f.stored)
	if err != nil {
		return nil, err
	}
	check := newGateCheck(f.plan, run, f.history)
	if !accepted {
		if problem, err = check.problem(ctx); err != nil {
			return nil, err
		}
	}
	if problem == nil && f.cfg.BeforePublish != nil {
		if err := f.cfg.BeforePublish(); err != nil {
			return nil, err
		}
	}
	isTrial := f.cfg.History != nil
	if problem == nil && !accepted && !isTrial {
		if err := check.postpone(ctx, f.history); err != nil {
			return nil, err
		}
	}
	if err := check.saveEmptyHosts(ctx, f.history); err != nil {
		return nil, err
	}
	if err := f.outputs.Release(ctx, run.Number, f.plan.Scope, problem == nil); err != nil {
		return nil, err
	}
	// The store may have lost items while the outputs were reading them.
	return problem, frontier.CheckComplete(ctx, f.stored)
}

// countChanges records how the run differs from the last published one, unless delivering
// the changes has done so. The counts are only a report, so the run does not depend on them.
func (f *finisher) countChanges(ctx context.Context) {
	if f.history.Last == nil || f.cfg.History != nil {
		return
	}
	settled, err := changes.Stored(ctx, f.stored)
	if err != nil || settled != nil {
		return
	}
	err = corpus.RecordChanges(ctx, f.store, f.plan.Name, f.stored, f.history.Last)
	if err != nil && ctx.Err() == nil && !errors.Is(err, frontier.ErrTrimmed) {
		f.log.Warn("the run's changes could not be counted", slog.Any("error", err))
	}
}

// publish tells the sinks how the run ends. With a run that is to be published it stores
// its files and its command, which is therefore due as soon as the state has changed.
func (f *finisher) publish(ctx context.Context, state frontier.State, reason string) error {
	storing := context.WithoutCancel(ctx)
	outcome, err := f.outcome(storing, string(state), reason)
	if err != nil {
		return err
	}
	if err := f.outputs.Publish(ctx, outcome); err != nil || !outcome.Published {
		return err
	}
	if err := frontier.PutJSON(storing, f.stored, filesKey, f.outputs.Files()); err != nil || f.cfg.After == "" {
		return err
	}
	return frontier.PutJSON(storing, f.stored, frontier.AfterKey, Command{Command: f.cfg.After, Started: time.Now().UTC(), Exit: -1})
}

func (f *finisher) outcome(ctx context.Context, state, reason string) (trawl.Outcome, error) {
	s, err := f.status(ctx)
	return trawl.Outcome{
		Job: f.plan.Name, Run: s.Run, Started: s.Started,
		Published: state == string(frontier.Finished), State: state, Reason: reason,
		Done: s.Counts.Done, Missing: s.Counts.Missing, Failed: s.Counts.Failed, Skipped: s.Counts.Skipped,
		Items: s.Counts.Items, Rejected: s.Rejected,
	}, err
}

// recordHalt records why the run cannot go on for now, unless it was only interrupted.
func (f *finisher) recordHalt(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return err
	}
	// If it is the store that failed, these may fail too; err says enough.
	reason := task.Clip(err.Error())
	_, _ = f.stored.Move(ctx, []frontier.State{frontier.Running}, frontier.Running, reason)
	outcome, _ := f.outcome(ctx, "halted", reason)
	f.outputs.ReportHalt(ctx, outcome)
	return err
}

// skipRest gives an outcome to the pages that a limit left in the queue.
func (f *finisher) skipRest(ctx context.Context, end error) error {
	switch {
	case errors.Is(end, flow.ErrMaxTime):
		return f.queue.SkipRest(ctx, frontier.MaxTime)
	case f.plan.Limits.MaxPages > 0:
		return f.queue.SkipRest(ctx, frontier.MaxPages)
	}
	return nil
}
