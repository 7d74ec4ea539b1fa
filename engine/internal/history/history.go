// Package history reads a job's earlier runs, and removes those that are no longer needed.
package history

import (
	"cmp"
	"context"
	"slices"

	"github.com/trawl/trawl/engine/internal/gate"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/trend"
)

// Runs is the job's runs before the current one.
type Runs struct {
	Earlier []*gate.Run  // the latest first
	Last    frontier.Run // the last published one, or nil

	LastCounters map[string]int64 // those of Last
}

// Load reads a job's runs before one, or all of them if that is nil.
func Load(ctx context.Context, store frontier.Store, job string, before frontier.Run) (*Runs, error) {
	runs, err := gate.LoadAll(ctx, store, job)
	if err != nil {
		return nil, err
	}
	if before != nil {
		info, err := before.Info(ctx)
		if err != nil {
			return nil, err
		}
		runs = slices.DeleteFunc(runs, func(run *gate.Run) bool { return run.Number >= info.Number })
	}
	h := &Runs{Earlier: runs}
	if i := slices.IndexFunc(runs, func(run *gate.Run) bool { return run.Published }); i >= 0 {
		h.Last, h.LastCounters = runs[i].Stored, runs[i].Counters
	}
	return h, nil
}

// Published returns the published run with a number, or nil.
func (h *Runs) Published(number int) *gate.Run {
	for _, run := range h.Earlier {
		if run.Number == number && run.Published {
			return run
		}
	}
	return nil
}

// StoredOrLast returns run if it still has its items, and else the last published run.
func (h *Runs) StoredOrLast(run *gate.Run) frontier.Run {
	if run == nil || run.Trimmed > 0 {
		return h.Last
	}
	return run.Stored
}

// Prune removes a job's runs, except the latest keep, the last published one, the baselines
// of the quality gate, and those that are needed. Unless keep is 1, it also keeps the run that
// the latest was compared with. The job's trend keeps the figures of the others.
// Prune compacts the runs that stay, if a later one is published.
func Prune(ctx context.Context, store frontier.Store, job string, keep int, needed []int) error {
	runs, err := gate.LoadAll(ctx, store, job)
	if err != nil {
		return err
	}
	if len(runs) > keep {
		if err := trend.Keep(ctx, store, job); err != nil {
			return err
		}
	}
	needed = slices.Concat(needed, gate.Baselines(runs))
	if keep > 1 && len(runs) > keep {
		if i := slices.IndexFunc(runs[1:], func(run *gate.Run) bool { return run.Published }); i >= 0 {
			needed = append(needed, runs[1+i].Number)
		}
	}
	var superseded bool
	var errCompact error // it must not keep older runs from being removed
	for i, run := range runs {
		switch {
		case i >= keep && !slices.Contains(needed, run.Number):
			if err := run.Stored.Delete(ctx); err != nil {
				return err
			}
		case superseded && run.State.Final() && len(run.Nodes) == 0:
			errCompact = cmp.Or(errCompact, run.Stored.Compact(ctx))
		}
		superseded = superseded || run.Published
	}
	return errCompact
}
