package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine/internal/gate"
	"github.com/trawl/trawl/internal/frontier"
)

const (
	// alwaysTolerated is how many failed pages never hold a run back.
	alwaysTolerated = 10
	// emptyHostsKey has a run's Status.EmptyHosts.
	emptyHostsKey = "empty hosts"
	// maxEmptyHosts is how many of them are named.
	maxEmptyHosts = 100
)

var errNoStartPage = errors.New("no start URL gave a page")

// verdict decides whether a run that has reached its end is good.
type verdict struct {
	plan    *plan
	run     *gate.Run
	history gate.History
}

func newVerdict(p *plan, run *gate.Run, h *history) verdict {
	v := verdict{plan: p, run: run}
	if !run.Published { // a retry only adds to what has been accepted
		v.history = gate.HistoryOf(run, h.earlier)
	}
	return v
}

// problem returns why the run is not good, or nil.
func (v verdict) problem(ctx context.Context) (problem, err error) {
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
	if limit := v.plan.limits.maxFailed; failed > alwaysTolerated && float64(failed) > limit*float64(tried) {
		problems = append(problems, fmt.Sprintf("%d of %d pages failed, which is over the limit of %.4g%%", failed, tried, 100*limit))
	}
	own, err := v.spiderCheck(ctx)
	if err != nil {
		return nil, err
	}
	broken, err := gate.Check(ctx, v.run, v.history, gate.Rules{Gate: v.plan.Gate, MaxDrop: v.plan.Limits.MaxDrop})
	problems = slices.Concat(problems, own, broken)
	if len(problems) == 0 {
		return nil, err
	}
	return errors.New(strings.Join(problems, "\n")), err
}

// spiderCheck returns the message of the spider's Check, if that fails.
func (v verdict) spiderCheck(ctx context.Context) (problems []string, err error) {
	if v.plan.Check == nil {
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

func (v verdict) yield(ctx context.Context, run *gate.Run) (_ *trawl.Yield, err error) {
	if run == nil {
		return nil, nil
	}
	yield := yieldOf(run.Info)
	if v.plan.Gate.ByHost {
		yield.Hosts, err = gate.ByHost(ctx, run, v.plan.scope)
	}
	return &yield, err
}

func (v verdict) callCheck(run trawl.Yield, lastGood *trawl.Yield) (err error) {
	defer recovered("check panic", &err)
	return v.plan.Check(run, lastGood)
}

// saveEmptyHosts records the start hosts that have stopped giving items.
func (v verdict) saveEmptyHosts(ctx context.Context, h *history) error {
	hosts, err := gate.EmptyHosts(ctx, v.run, gate.HistoryOf(v.run, h.earlier).Similar, v.plan.scope)
	if err != nil {
		return err
	}
	return frontier.PutJSON(ctx, v.run.Stored, emptyHostsKey, hosts[:min(len(hosts), maxEmptyHosts)])
}
