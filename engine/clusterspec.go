package engine

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine/internal/outputs"
	"github.com/trawl/trawl/engine/internal/plan"
	"github.com/trawl/trawl/internal/frontier"
)

// clusterSpecKey is the run key of a clusterSpec.
const clusterSpecKey = "invitation"

// errSpecChanged is why a node leaves a run that it will join again.
var errSpecChanged = errors.New("the run's settings have changed")

// clusterSpec tells other nodes how to work on a run. The job's owner writes a new one
// whenever it starts, continues or reopens the run.
type clusterSpec struct {
	ID string `json:"id"`
	// Since is the ID of the spec in which the jobSpec last changed.
	Since string `json:"since"`
	jobSpec
}

// jobSpec has the settings that all nodes of a run must share.
type jobSpec struct {
	Parsers  []string      `json:"parsers"`
	Revision string        `json:"revision"`
	Limits   trawl.Limits  `json:"limits"`
	Lease    time.Duration `json:"lease"`
	Recipe   []byte        `json:"recipe,omitempty"`
	Outputs  []string      `json:"outputs,omitempty"` // the sinks that other nodes may feed
	TrimFor  []string      `json:"trim_for,omitempty"`
}

func newJobSpec(p *plan.Plan, cfg Config, sinks *outputs.Set) jobSpec {
	spec := jobSpec{
		Parsers: p.Identity.Parsers, Revision: p.Spider.Revision, Limits: p.Spider.Limits,
		Lease: cfg.Lease, Recipe: cfg.Recipe, TrimFor: sinks.TrimFor(),
	}
	spec.Limits.Concurrency = 0 // each node has its own
	for _, f := range sinks.Feeds() {
		if f.Shared() {
			spec.Outputs = append(spec.Outputs, f.Name())
		}
	}
	return spec
}

func readClusterSpec(ctx context.Context, run frontier.Run) (spec clusterSpec, err error) {
	raw, err := run.Get(ctx, clusterSpecKey)
	if err == nil && len(raw) > 0 {
		err = json.Unmarshal(raw, &spec)
	}
	return spec, err
}

func writeClusterSpec(ctx context.Context, run frontier.Run, spec clusterSpec) error {
	raw, err := json.Marshal(spec)
	if err != nil {
		return err
	}
	return run.Put(ctx, clusterSpecKey, raw)
}

// withdrawClusterSpec keeps nodes from joining a reopened run with its old settings.
func withdrawClusterSpec(ctx context.Context, store frontier.Store, run frontier.Run) error {
	if _, shared := store.(frontier.Shared); !shared {
		return nil
	}
	return run.Put(ctx, clusterSpecKey, nil)
}

// joinableRun returns a job's latest run and its clusterSpec, which has no ID if
// there is nothing to join.
func joinableRun(ctx context.Context, store frontier.Store, job string) (run frontier.Run, spec clusterSpec, err error) {
	if run, err = frontier.Latest(ctx, store, job); err != nil {
		return nil, spec, err
	}
	state, err := run.Await(ctx, "")
	if err != nil || state != frontier.Running && state != frontier.Paused {
		return nil, spec, err
	}
	spec, err = readClusterSpec(ctx, run)
	return run, spec, err
}
