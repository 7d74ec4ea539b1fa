package engine

import (
	"context"
	"slices"

	"github.com/trawl/trawl/engine/internal/gate"
	"github.com/trawl/trawl/internal/frontier"
)

// history is the job's runs before the current one.
type history struct {
	earlier []*gate.Run  // the latest first
	last    frontier.Run // the last published one, or nil

	lastCounters map[string]int64
}

// loadHistory reads a job's runs before one, or all of them if that is nil.
func loadHistory(ctx context.Context, store frontier.Store, job string, before frontier.Run) (*history, error) {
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
	h := &history{earlier: runs}
	if i := slices.IndexFunc(runs, func(run *gate.Run) bool { return run.Published }); i >= 0 {
		h.last, h.lastCounters = runs[i].Stored, runs[i].Counters
	}
	return h, nil
}

// published returns the published run with a number, or nil.
func (h *history) published(number int) *gate.Run {
	for _, run := range h.earlier {
		if run.Number == number && run.Published {
			return run
		}
	}
	return nil
}

// storedOrLast returns run if it still has its items, and else the last published run.
func (h *history) storedOrLast(run *gate.Run) frontier.Run {
	if run == nil || run.Trimmed > 0 {
		return h.last
	}
	return run.Stored
}

// prune removes a job's runs but the latest keep, the last published one, the baselines
// of the quality gate, and those that are needed.
func prune(ctx context.Context, store frontier.Store, job string, keep int, needed []int) error {
	runs, err := gate.LoadAll(ctx, store, job)
	if err != nil || len(runs) <= keep {
		return err
	}
	needed = slices.Concat(needed, gate.Baselines(runs))
	for _, run := range runs[keep:] {
		if slices.Contains(needed, run.Number) {
			continue
		}
		if err := run.Stored.Delete(ctx); err != nil {
			return err
		}
	}
	return nil
}
