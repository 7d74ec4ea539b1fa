package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine/internal/gate"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/lib/setting"
)

// finish ends a run whose loop has ended with end, and returns the run's error.
func (c *crawl) finish(ctx context.Context, end error) error {
	var err error
	switch {
	case reachedEnd(end):
		err = c.skipRest(context.WithoutCancel(ctx), end)
	case !errors.Is(end, ErrStopped):
		return c.halted(ctx, end)
	}
	if err = errors.Join(err, c.queue.Close()); err != nil {
		return c.halted(ctx, err)
	}
	return c.endRun(ctx)
}

// endRun applies the quality gate, publishes, and returns the run's error. The state changes
// last: a kill before that leaves a run that the same command finishes again.
func (c *crawl) endRun(ctx context.Context) error {
	storing := context.WithoutCancel(ctx)
	run, err := gate.Load(storing, c.run)
	if err != nil {
		return c.halted(ctx, err)
	}
	state, reason, result := frontier.Stopped, "", ErrStopped
	if run.State != frontier.Stopped {
		problem, err := c.applyGate(ctx, run)
		if err != nil {
			return c.halted(ctx, err)
		}
		state, result = frontier.Finished, nil
		if problem != nil {
			state, reason, result = frontier.Failed, problem.Error(), fmt.Errorf("%w: %w", ErrNotGood, problem)
		}
	}
	if reason != "" && run.StartsDone > 0 && !c.outputs.trial {
		reason += "\nIf this result is right, accept it with: trawl publish " + c.plan.name
	}
	if err := c.publish(ctx, state, reason); err != nil {
		return c.halted(ctx, err)
	}
	// A stop that comes during publishing is too late.
	if _, err := c.run.Move(storing, append(frontier.Unfinished(), frontier.Stopped), state, reason); err != nil {
		return err
	}
	if err := prune(ctx, c.store, c.plan.name, c.keepRuns, c.outputs.positions.NeededRuns()); err != nil && ctx.Err() == nil {
		c.log.Warn("old runs could not be removed: " + err.Error())
	}
	return result
}

// applyGate returns why the run is not good, or nil, and delivers what follows from that.
func (c *crawl) applyGate(ctx context.Context, run *gate.Run) (problem, err error) {
	if err := frontier.CheckComplete(ctx, c.run); err != nil {
		return nil, err
	}
	accepted, err := isAccepted(ctx, c.run)
	if err != nil {
		return nil, err
	}
	v := newVerdict(c.plan, run, c.outputs.history)
	if !accepted {
		if problem, err = v.problem(ctx); err != nil {
			return nil, err
		}
	}
	if problem == nil && c.beforePublish != nil {
		if err := c.beforePublish(); err != nil {
			return nil, err
		}
	}
	if err := v.saveEmptyHosts(ctx, c.outputs.history); err != nil {
		return nil, err
	}
	if err := (release{c.outputs, run.Number, c.plan.scope}).deliver(ctx, problem == nil); err != nil {
		return nil, err
	}
	// The store may have lost items while the outputs were reading them.
	return problem, frontier.CheckComplete(ctx, c.run)
}

// publish tells the sinks how the run ends. With a run that is to be published it stores
// its files and its command, which is therefore due as soon as the state has changed.
func (c *crawl) publish(ctx context.Context, state frontier.State, reason string) error {
	storing := context.WithoutCancel(ctx)
	outcome, err := c.outcome(storing, string(state), reason)
	if err != nil {
		return err
	}
	if err := c.outputs.publish(ctx, outcome); err != nil || !outcome.Published {
		return err
	}
	if err := frontier.PutJSON(storing, c.run, filesKey, c.outputs.files()); err != nil || c.after == "" {
		return err
	}
	return frontier.PutJSON(storing, c.run, frontier.AfterKey, Command{Command: c.after, Started: time.Now().UTC(), Exit: -1})
}

func (c *crawl) outcome(ctx context.Context, state, reason string) (trawl.Outcome, error) {
	s, err := c.status(ctx)
	return trawl.Outcome{
		Job: c.plan.name, Run: s.Run, Started: s.Started,
		Published: state == string(frontier.Finished), State: state, Reason: reason,
		Done: s.Counts.Done, Missing: s.Counts.Missing, Failed: s.Counts.Failed, Skipped: s.Counts.Skipped,
		Items: s.Counts.Items, Rejected: s.Rejected,
	}, err
}

// halted notes why the run cannot go on for now, unless it was only interrupted.
func (c *crawl) halted(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return err
	}
	// If it is the store that failed, these may fail too; err says enough.
	reason := clip(err.Error())
	_, _ = c.run.Move(ctx, []frontier.State{frontier.Running}, frontier.Running, reason)
	outcome, _ := c.outcome(ctx, "halted", reason)
	c.outputs.reportHalt(ctx, outcome)
	return err
}

// skipRest gives an outcome to the pages that a limit left in the queue.
func (c *crawl) skipRest(ctx context.Context, end error) error {
	switch {
	case errors.Is(end, errMaxTime):
		return c.queue.SkipRest(ctx, frontier.MaxTime)
	case c.plan.limits.MaxPages > 0:
		return c.queue.SkipRest(ctx, frontier.MaxPages)
	}
	return nil
}

// noteTrouble keeps what holds up the fetcher, which it forgets with its requests.
func (c *crawl) noteTrouble() {
	if c.trouble != nil {
		c.heldUp.Store(new(c.trouble()))
	}
}

// close frees what the crawl holds, and returns its last status and its error.
func (c *crawl) close(end error) (Status, error) {
	if c.queue != nil {
		_ = c.queue.Close() // where it matters, finish has reported this error
	}
	status, err := c.status(context.Background())
	if status.Name = c.plan.name; !frontier.State(status.State).Final() {
		status.State = string(frontier.Interrupted)
	}
	status.Trouble = setting.Or(c.heldUp.Load(), nil)
	if err = errors.Join(err, c.cleanUp()); err != nil {
		c.log.Warn("closing the job: " + err.Error())
	}
	return status, end
}
