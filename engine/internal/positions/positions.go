// Package positions records, for each output of a job, the last run that it received.
// Each run inherits the record from the run before it, so it lives as long as the job.
package positions

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/trawl/trawl/engine/internal/gate"
	"github.com/trawl/trawl/internal/deliver/changes"
	"github.com/trawl/trawl/internal/frontier"
)

const (
	recordKey = "positions"
	// maxOutputs is how many outputs are remembered, since their names may change every night.
	maxOutputs = 100
	// maxKeptRuns is how many runs stay in the store only for outputs that are behind.
	maxKeptRuns = 4
	// MaxPending is how many changes are remembered for an output to be offered again.
	MaxPending = 10_000
)

// Record is a run's copy of the positions.
type Record struct {
	run frontier.Run
	// Changes says that the run delivers only changes.
	Changes bool               `json:"changes,omitempty"`
	Outputs map[string]*Output `json:"outputs"`
}

// Output is one output's position.
type Output struct {
	// Last is the last run before this one that the output received, or 0.
	Last int `json:"last,omitempty"`
	// Pending is what it did not get of that run.
	Pending []changes.Change `json:"pending,omitempty"`
	// Resend says that what the output has is not known, so it must get every item.
	Resend bool `json:"resend,omitempty"`
	// Keep is how much it matters that run Last stays in the store.
	Keep Priority `json:"keep,omitempty"`

	// The rest is about this run.

	// Streaming says that it is a database which had none of the job's rows when the run began.
	Streaming bool `json:"streaming,omitempty"`
	// Written says that it is a database which this run may have changed.
	Written bool `json:"written,omitempty"`
	// Next is its position if this run is published.
	Next *Output `json:"next,omitempty"`
}

// Priority orders the outputs whose runs are kept.
type Priority int

// The priorities.
const (
	NotNeeded Priority = iota // the output gets whole runs
	FileUsedOnce
	Regular
)

// Load returns a run's record. If it has none yet, that is made from the runs before it,
// which are listed the latest first.
func Load(ctx context.Context, run frontier.Run, earlier []*gate.Run) (*Record, error) {
	r := &Record{run: run}
	if err := frontier.GetJSON(ctx, run, recordKey, r); err != nil || r.Outputs != nil {
		return r, err
	}
	r.Outputs = map[string]*Output{}
	for _, before := range earlier {
		var stored Record
		if err := frontier.GetJSON(ctx, before.Stored, recordKey, &stored); err != nil {
			return nil, err
		}
		if stored.Outputs != nil {
			r.inherit(&stored, before.Published)
			return r, nil
		}
		if err := r.inheritCursors(ctx, before); err != nil {
			return nil, err
		}
	}
	return r, nil
}

func (r *Record) inherit(from *Record, published bool) {
	for name, was := range from.Outputs {
		switch {
		case r.Outputs[name] != nil:
		case published && was.Next != nil:
			r.Outputs[name] = was.Next
		case was.Last > 0 || was.Written || was.Resend:
			r.Outputs[name] = &Output{Last: was.Last, Pending: was.Pending, Keep: was.Keep, Resend: was.Resend || was.Written}
		}
	}
	names := r.byImportance()
	for _, name := range names[min(len(names), maxOutputs):] {
		delete(r.Outputs, name)
	}
}

// inheritCursors reads a run of format version 1, which has only each output's cursor.
func (r *Record) inheritCursors(ctx context.Context, run *gate.Run) error {
	if !run.Published {
		return nil
	}
	cursors, err := run.Stored.Cursors(ctx)
	for _, cursor := range cursors {
		if r.Outputs[cursor.Sink] != nil {
			continue
		}
		out := &Output{Last: run.Number, Resend: cursor.Rejected > 0}
		if changes.IsPosition(cursor.Position) {
			out.Keep = Regular
		}
		r.Outputs[cursor.Sink] = out
	}
	return err
}

// Of returns an output's position, which is empty if it is new to the job.
func (r *Record) Of(name string) *Output {
	if r.Outputs[name] == nil {
		r.Outputs[name] = &Output{}
	}
	return r.Outputs[name]
}

// Save stores the record with its run.
func (r *Record) Save(ctx context.Context) error { return frontier.PutJSON(ctx, r.run, recordKey, r) }

func (r *Record) byImportance() []string {
	return slices.SortedFunc(maps.Keys(r.Outputs), func(x, y string) int {
		a, b := r.Outputs[x], r.Outputs[y]
		return cmp.Or(cmp.Compare(b.Keep, a.Keep), cmp.Compare(b.Last, a.Last), cmp.Compare(x, y))
	})
}

// NeededRuns returns the numbers of the earlier runs that outputs will be compared with.
func (r *Record) NeededRuns() (numbers []int) {
	for _, name := range r.byImportance() {
		out := r.Outputs[name]
		if out.Keep != NotNeeded && len(numbers) < maxKeptRuns && !slices.Contains(numbers, out.Last) {
			numbers = append(numbers, out.Last)
		}
	}
	return numbers
}
