// Package corpus makes a run's result from its item log: without copies, with the items
// of the job's earlier runs, or both.
//
// The log itself never changes, so the quality gate sees what was crawled. When a run has
// passed the gate, [Update] writes to a table of the store, and a [View] then reads the
// log through that table. Accumulated items are in the job's table, together with their
// index of copies. Otherwise the index is in the run's own table.
package corpus

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/trawl/trawl/internal/frontier"
)

const summaryKey = "corpus"

// Settings say how a run's result differs from its log. They are a part of the run's spec.
type Settings struct {
	Dedupe     bool `json:"dedupe,omitempty"`
	Accumulate bool `json:"accumulate,omitempty"`
}

// Any reports whether the result may differ from the log.
func (s Settings) Any() bool { return s.Dedupe || s.Accumulate }

func settingsOf(info frontier.Info) (s Settings, err error) {
	if err := json.Unmarshal(info.Spec, &s); err != nil {
		return s, fmt.Errorf("reading run %d of %s: %w", info.Number, info.Job, err)
	}
	return s, nil
}

// Summary counts a run's result.
type Summary struct {
	Items  int64 `json:"items"`
	Copies int64 `json:"copies"` // left out of Items
	// The rest compares an accumulated result with that of the last published run.
	Accumulated bool  `json:"accumulated"`
	Added       int64 `json:"added"`
	Changed     int64 `json:"changed"`
	Removed     int64 `json:"removed"`
}

// Stored returns the summary that Update has stored with a run, or nil.
func Stored(ctx context.Context, run frontier.Run) (summary *Summary, err error) {
	err = frontier.GetJSON(ctx, run, summaryKey, &summary)
	return summary, err
}
