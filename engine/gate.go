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
	// lostPagesKey has its Status.LostPages.
	lostPagesKey = "lost pages"
	// maxNamed is how many of either are named.
	maxNamed = 100
)

var errNoStartPage = errors.New("no start URL gave a page")

// gateCheck decides whether a run that has reached its end is good.
type gateCheck struct {
	plan    *plan.Plan
	run     *gate.Run
	history gate.History
}

func newGateCheck(p *plan.Plan, run *gate.Run, h *history.Runs) gateCheck {
	g := gateCheck{plan: p, run: run}
	if !run.Published { // a retry only adds to what has been accepted
		g.history = gate.HistoryOf(run, h.Earlier)
	}
	return g
}

// problem returns why the run is not good, or nil.
func (g gateCheck) problem(ctx context.Context) (problem, err error) {
	if g.run.StartsDone == 0 {
		first, _, err := g.run.Stored.Pages(ctx, "", "", 1)
		if err != nil || len(first) == 0 {
			return errNoStartPage, err
		}
		return fmt.Errorf("%w: %w", errNoStartPage, &frontier.PageError{Page: first[0]}), nil
	}
	failed := g.run.Pages[frontier.PageFailed]
	tried := failed + g.run.Pages[frontier.PageDone] + g.run.Pages[frontier.PageMissing]
	var problems []string
	if limit := g.plan.Limits.MaxFailed; failed > toleratedFailures && float64(failed) > limit*float64(tried) {
		problems = append(problems, fmt.Sprintf("%d of %d pages failed, which is over the limit of %.4g%%", failed, tried, 100*limit))
	}
	own, err := g.spiderCheck(ctx)
	if err != nil {
		return nil, err
	}
	broken, err := gate.Check(ctx, g.run, g.history, gate.Rules{Gate: g.plan.Spider.Gate, MaxDrop: g.plan.Spider.Limits.MaxDrop})
	problems = slices.Concat(problems, own, broken)
	if len(problems) == 0 {
		return nil, err
	}
	return errors.New(strings.Join(problems, "\n")), err
}

// spiderCheck returns the message of the spider's Check, if that fails.
func (g gateCheck) spiderCheck(ctx context.Context) (problems []string, err error) {
	if g.plan.Spider.Check == nil {
		return nil, nil
	}
	now, err := g.yield(ctx, g.run)
	if err != nil {
		return nil, err
	}
	lastGood, err := g.yield(ctx, g.history.Similar)
	if err != nil {
		return nil, err
	}
	if err := g.callCheck(*now, lastGood); err != nil {
		return []string{err.Error()}, nil
	}
	return nil, nil
}

func (g gateCheck) yield(ctx context.Context, run *gate.Run) (_ *trawl.Yield, err error) {
	if run == nil {
		return nil, nil
	}
	yield := yieldOf(run.Info)
	if g.plan.Spider.Gate.ByHost {
		yield.Hosts, err = gate.ByHost(ctx, run, g.plan.Scope)
	}
	return &yield, err
}

func (g gateCheck) callCheck(run trawl.Yield, lastGood *trawl.Yield) (err error) {
	defer task.Recover("check panic", &err)
	return g.plan.Spider.Check(run, lastGood)
}

// saveEmptyHosts records the start hosts that have stopped giving items.
func (g gateCheck) saveEmptyHosts(ctx context.Context, h *history.Runs) error {
	hosts, err := gate.EmptyHosts(ctx, g.run, gate.HistoryOf(g.run, h.Earlier).Similar, g.plan.Scope)
	if err != nil {
		return err
	}
	return frontier.PutJSON(ctx, g.run.Stored, emptyHostsKey, hosts[:min(len(hosts), maxNamed)])
}

// postpone records the changes that the next run must confirm.
func (g gateCheck) postpone(ctx context.Context, h *history.Runs) error {
	postponed, err := gate.Postpone(ctx, g.run, gate.HistoryOf(g.run, h.Earlier), g.plan.Spider.Gate)
	if err != nil {
		return err
	}
	if err := postponed.Store(ctx, g.run.Stored); err != nil {
		return err
	}
	pages := slices.Compact(slices.Sorted(slices.Values(postponed.Lost)))
	return frontier.PutJSON(ctx, g.run.Stored, lostPagesKey, pages[:min(len(pages), maxNamed)])
}
