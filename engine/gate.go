package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine/internal/gate"
	"github.com/trawl/trawl/engine/internal/history"
	"github.com/trawl/trawl/engine/internal/plan"
	"github.com/trawl/trawl/engine/internal/task"
	"github.com/trawl/trawl/internal/frontier"
)

const (
	// toleratedFailures is how many pages may fail whatever Limits.MaxFailed says.
	toleratedFailures = 10
	// emptyHostsKey has a run's Status.EmptyHosts.
	emptyHostsKey = "empty hosts"
	// maxEmptyHosts is how many of them are named.
	maxEmptyHosts = 100
)

var errNoStartPage = errors.New("no start URL gave a page")

// gateCheck decides whether a run that has reached its end is good.
type gateCheck struct {
	plan    *plan.Plan
	run     *gate.Run
	history gate.History
}

func newGateCheck(p *plan.Plan, run *gate.Run, h *history.Runs) gateCheck {
	v := gateCheck{plan: p, run: run}
	if !run.Published { // a retry only adds to what has been accepted
		v.history = gate.HistoryOf(run, h.Earlier)
	}
	return v
}

// problem returns why the run is not good, or nil.
func (v gateCheck) problem(ctx context.Context) (problem, err error) {
	if v.run.StartsDone == 0 {
		first, _, err := v.run.Stored.Pages(ctx, "", "", 1)
		if err != nil || len(first) == 0 {
			return errNoStartPage, err
		}
		return fmt.Errorf("%w: %w", errNoStartPage, &frontier.PageError{Page: first[0]}), nil
	}
	failed := v.run.Pages[frontier.PageFailed]
	tried := failed + v.run.Pages[frontier.PageDone] + v.run.Pages[frontier.PageMissing]
	var problems []string
	if limit := v.plan.Limits.MaxFailed; failed > toleratedFailures && float64(failed) > limit*float64(tried) {
		problems = append(problems, fmt.Sprintf("%d of %d pages failed, which is over the limit of %.4g%%", failed, tried, 100*limit))
	}
	own, err := v.spiderCheck(ctx)
	if err != nil {
		return nil, err
	}
	broken, err := gate.Check(ctx, v.run, v.history, gate.Rules{Gate: v.plan.Spider.Gate, MaxDrop: v.plan.Spider.Limits.MaxDrop})
	problems = slices.Concat(problems, own, broken)
	if len(problems) == 0 {
		return nil, err
	}
	return errors.New(strings.Join(problems, "\n")), err
}

// spiderCheck returns the message of the spider's Check, if that fails.
func (v gateCheck) spiderCheck(ctx context.Context) (problems []string, err error) {
	if v.plan.Spider.Check == nil {
		return nil, nil
	}
	now, err := v.yield(ctx, v.run)
	if err != nil {
		return nil, err
	}
	lastGood, err := v.yield(ctx, v.history.Similar)
	if err != nil {
		return nil, err
	}
	if err := v.callCheck(*now, lastGood); err != nil {
		return []string{err.Error()}, nil
	}
	return nil, nil
}

func (v gateCheck) yield(ctx context.Context, run *gate.Run) (_ *trawl.Yield, err error) {
	if run == nil {
		return nil, nil
	}
	yield := yieldOf(run.Info)
	if v.plan.Spider.Gate.ByHost {
		yield.Hosts, err = gate.ByHost(ctx, run, v.plan.Scope)
	}
	return &yield, err
}

func (v gateCheck) callCheck(run trawl.Yield, lastGood *trawl.Yield) (err error) {
	defer task.Recover("check panic", &err)
	return v.plan.Spider.Check(run, lastGood)
}

// saveEmptyHosts records the start hosts that have stopped giving items.
func (v gateCheck) saveEmptyHosts(ctx context.Context, h *history.Runs) error {
	hosts, err := gate.EmptyHosts(ctx, v.run, gate.HistoryOf(v.run, h.Earlier).Similar, v.plan.Scope)
	if err != nil {
		return err
	}
	return frontier.PutJSON(ctx, v.run.Stored, emptyHostsKey, hosts[:min(len(hosts), maxEmptyHosts)])
}
