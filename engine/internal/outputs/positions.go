package outputs

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/trawl/trawl/engine/internal/gate"
	"github.com/trawl/trawl/internal/deliver/changes"
	"github.com/trawl/trawl/internal/frontier"
)

// An output's position is the last run that it received. Each run inherits the positions
// from the run before it, so they live as long as the job.

const (
	recordKey = "positions"
	// maxOutputs is how many outputs are remembered, since their names may change every night.
	maxOutputs = 100
	// maxKeptRuns is how many runs stay in the store only for outputs that are behind.
	maxKeptRuns = 4
	// maxPending is how many changes are remembered for an output to be offered again.
	maxPending = 10_000
)

// positionRecord is a run's copy of the positions.
type positionRecord struct {
	run frontier.Run
	// Changes says that the run delivers only changes.
	Changes bool                 `json:"changes,omitempty"`
	Outputs map[string]*position `json:"outputs"`
}

// position is one output's position.
type position struct {
	// Last is the last run before this one that the output received, or 0.
	Last int `json:"last,omitempty"`
	// Pending is what it did not get of that run.
	Pending []changes.Change `json:"pending,omitempty"`
	// Resend says that what the output has is not known, so it must get every item.
	Resend bool `json:"resend,omitempty"`
	// Accumulated says that it received the job's corpus, not only that run's items.
	Accumulated bool `json:"accumulated,omitempty"`
	// Keep is how much it matters that run Last stays in the store.
	Keep keepPriority `json:"keep,omitempty"`

	// The rest is about this run.

	// Streaming says that it is a database which had none of the job's rows when the run began.
	Streaming bool `json:"streaming,omitempty"`
	// Written says that it is a database which this run may have changed.
	Written bool `json:"written,omitempty"`
	// Next is its position if this run is published.
	Next *position `json:"next,omitempty"`
}

// keepPriority orders the outputs whose runs are kept.
type keepPriority int

// The priorities.
const (
	keepNotNeeded keepPriority = iota // the output gets whole runs
	keepFileUsedOnce
	keepRegular
)

// loadPositions returns a run's record. If it has none yet, that is made from the runs before it,
// which are listed the latest first.
func loadPositions(ctx context.Context, run frontier.Run, earlier []*gate.Run) (*positionRecord, error) {
	r := &positionRecord{run: run}
	if err := frontier.GetJSON(ctx, run, recordKey, r); err != nil || r.Outputs != nil {
		return r, err
	}
	r.Outputs = map[string]*position{}
	for _, before := range earlier {
		var stored positionRecord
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

func (r *positionRecord) inherit(from *positionRecord, published bool) {
	for name, was := range from.Outputs {
		switch {
		case r.Outputs[name] != nil:
		case published && was.Next != nil:
			r.Outputs[name] = was.Next
		case was.Last > 0 || was.Written || was.Resend:
			r.Outputs[name] = &position{Last: was.Last, Pending: was.Pending, Keep: was.Keep, Accumulated: was.Accumulated, Resend: was.Resend || was.Written}
		}
	}
	names := r.byImportance()
	for _, name := range names[min(len(names), maxOutputs):] {
		delete(r.Outputs, name)
	}
}

// inheritCursors reads a run of format version 1, which has only each output's cursor.
func (r *positionRecord) inheritCursors(ctx context.Context, run *gate.Run) error {
	if !run.Published {
		return nil
	}
	cursors, err := run.Stored.Cursors(ctx)
	for _, cursor := range cursors {
		if r.Outputs[cursor.Sink] != nil {
			continue
		}
		out := &position{Last: run.Number, Resend: cursor.Rejected > 0}
		if changes.IsPosition(cursor.Position) {
			out.Keep = keepRegular
		}
		r.Outputs[cursor.Sink] = out
	}
	return err
}

// Of returns an output's position, which is empty if it is new to the job.
func (r *positionRecord) Of(name string) *position {
	if r.Outputs[name] == nil {
		r.Outputs[name] = &position{}
	}
	return r.Outputs[name]
}

// Save stores the record with its run.
func (r *positionRecord) Save(ctx context.Context) error {
	return frontier.PutJSON(ctx, r.run, recordKey, r)
}

func (r *positionRecord) byImportance() []string {
	return slices.SortedFunc(maps.Keys(r.Outputs), func(x, y string) int {
		a, b := r.Outputs[x], r.Outputs[y]
		return cmp.Or(cmp.Compare(b.Keep, a.Keep), cmp.Compare(b.Last, a.Last), cmp.Compare(x, y))
	})
}

// NeededRuns returns the numbers of the earlier runs that outputs will be compared with.
func (r *positionRecord) NeededRuns() (numbers []int) {
	for _, name := range r.byImportance() {
		out := r.Outputs[name]
		if out.Keep != keepNotNeeded && len(numbers) < maxKeptRuns && !slices.Contains(numbers, out.Last) {
			numbers = append(numbers, out.Last)
		}
	}
	return numbers
}
