package jobspec

import (
	"context"
	"errors"
	"slices"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/cmd/trawl/internal/connect"
	"github.com/trawl/trawl/cmd/trawl/internal/invalid"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/spider"
)

// The run keys under which specs are stored.
const (
	invocationKey = "order"
	servedKey     = "served"
	// servedLimitsKey holds a copy of a served run's limits. The server reads them
	// every second, and the whole spec may have many start URLs.
	servedLimitsKey = "served limits"
)

// Invocation records how a run was last started, for retry and publish.
type Invocation struct {
	Spec    Spec     `json:"recipe"`
	Outputs []string `json:"outputs"`
	// Withheld names the outputs whose secrets were not stored.
	Withheld []string `json:"withheld,omitempty"`
	// After is the run's after command. It is compared and shown, but never run.
	After string `json:"after,omitempty"`
}

// Invocation returns the job as it is stored, without passwords.
func (job *Resolved) Invocation() *Invocation {
	inv := &Invocation{Spec: job.Spec, After: job.Options.RecordedCommand()}
	inv.Spec.Starts = job.Spec.withoutPasswords()
	for _, destination := range job.Options.Outputs {
		if stored, ok := connect.Storable(destination); ok {
			inv.Outputs = append(inv.Outputs, stored)
		} else {
			inv.Withheld = append(inv.Withheld, stored)
		}
	}
	return inv
}

// LoadInvocation returns nil for a run that a Go program started.
func LoadInvocation(ctx context.Context, run frontier.Run) (inv *Invocation, err error) {
	err = frontier.GetJSON(ctx, run, invocationKey, &inv)
	return inv, err
}

// Save stores the invocation with a run.
func (inv *Invocation) Save(ctx context.Context, run frontier.Run) error {
	return frontier.PutJSON(ctx, run, invocationKey, inv)
}

// SpiderFile reads the file at path or, if that is "", the one that the run began with.
// It returns nil if the run's own file is gone or invalid.
func (inv *Invocation) SpiderFile(path string) (*spider.Definition, error) {
	if path != "" {
		source, err := ReadSource(path, inv.Spec.Vars)
		return source.Loaded, err
	}
	if inv.Spec.Path == "" || inv.Spec.Submitted {
		return nil, nil
	}
	source, _ := ReadSource(inv.Spec.Path, inv.Spec.Vars) // the caller reports what is missing
	return source.Loaded, nil
}

// OutputsWith returns the run's outputs, with the secrets that a spider's file has for
// them. file may be nil.
func (inv *Invocation) OutputsWith(file *spider.Definition) ([]string, error) {
	outputs := slices.Clone(inv.Outputs)
	var named []string
	if file != nil && len(inv.Withheld) > 0 {
		var err error
		if named, err = file.Outputs(); err != nil {
			return nil, invalid.Input(err)
		}
	}
	for _, withheld := range inv.Withheld {
		i := slices.IndexFunc(named, func(destination string) bool {
			shown, _ := connect.Storable(destination)
			return shown == withheld
		})
		if i < 0 {
			return nil, invalid.Errorf("the secret of the output %s is not in the store; give each output again", withheld)
		}
		outputs = append(outputs, named[i])
	}
	return outputs, nil
}

// Served is what a server needs to resume a run. Any server on the store may resume
// a run that has it.
type Served struct {
	Spec Spec `json:"recipe"`
	// Outputs are the operator's names for destinations.
	Outputs []string `json:"outputs,omitempty"`
	// ParsersChanged says that a retry replaced the run's parsers.
	ParsersChanged bool `json:"mended,omitempty"`
	// NextSpider, if set, replaces the spider in the job's next run or retry.
	NextSpider string `json:"next_spider,omitempty"`
}

// LoadServed returns nil for a run that no server started.
func LoadServed(ctx context.Context, run frontier.Run) (served *Served, err error) {
	err = frontier.GetJSON(ctx, run, servedKey, &served)
	return served, err
}

// LoadServedLimits returns a served run's current limits, or nil.
func LoadServedLimits(ctx context.Context, run frontier.Run) (limits *trawl.Limits, err error) {
	err = frontier.GetJSON(ctx, run, servedLimitsKey, &limits)
	return limits, err
}

// Save stores s with a run. If s is nil, the run is no longer served.
func (s *Served) Save(ctx context.Context, run frontier.Run) error {
	err := frontier.PutJSON(ctx, run, servedKey, s)
	if err != nil || s == nil {
		return err
	}
	return frontier.PutJSON(ctx, run, servedLimitsKey, s.Spec.Limits)
}

// Schedule returns the schedule in the spider, or nil. s may be nil.
func (s *Served) Schedule() *spider.Schedule {
	if s == nil || s.Spec.Spider == "" {
		return nil
	}
	def, err := s.Spec.Definition(nil)
	if err != nil {
		return nil // it was validated when it was submitted
	}
	return def.Schedule
}

// Latest returns the spec of a job's newest run that has one, or nil.
func Latest(ctx context.Context, store frontier.Store, job string) (*Spec, error) {
	runs, err := store.Runs(ctx, job)
	if errors.Is(err, frontier.ErrNoJob) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var spec *Spec
	_, err = frontier.FindRun(runs, func(run frontier.Run) (found bool, err error) {
		spec, err = specOf(ctx, run)
		return spec != nil, err
	})
	return spec, err
}

// specOf returns the spec that is stored with a run, or nil.
func specOf(ctx context.Context, run frontier.Run) (*Spec, error) {
	for _, key := range []string{invocationKey, servedKey} {
		var stored struct {
			Spec *Spec `json:"recipe"`
		}
		err := frontier.GetJSON(ctx, run, key, &stored)
		if err != nil || stored.Spec != nil {
			return stored.Spec, err
		}
	}
	return nil, nil
}
