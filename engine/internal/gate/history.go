package gate

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/frontier"
)

// pageLimitKey has a run's page limit. It is not in the run's spec, since it may change
// while the run is unfinished.
const pageLimitKey = "page limit"

// Run is a run as the gate sees it.
type Run struct {
	Stored frontier.Run
	frontier.Info
	settings
	Published bool
	pageLimit int64
}

// settings is the part of a run's spec that the gate reads.
type settings struct {
	Starts     string      `json:"starts"`
	StartURLs  string      `json:"start_urls"`
	StartCount int64       `json:"start_count"`
	OneHost    bool        `json:"one_host"`
	Sitemaps   bool        `json:"sitemaps"`
	Scope      trawl.Scope `json:"scope"`
	MaxDepth   int         `json:"depth"`
	Revision   string      `json:"revision"`
}

// SavePageLimit records a run's page limit, which is zero if it has none.
func SavePageLimit(ctx context.Context, run frontier.Run, limit int64) error {
	return run.Put(ctx, pageLimitKey, strconv.AppendInt(nil, limit, 10))
}

// Load reads a run.
func Load(ctx context.Context, stored frontier.Run) (*Run, error) {
	info, err := stored.Info(ctx)
	if err != nil {
		return nil, err
	}
	run := &Run{Stored: stored, Info: info}
	if err := json.Unmarshal(info.Spec, &run.settings); err != nil {
		return nil, fmt.Errorf("reading run %d of %s: %w", info.Number, info.Job, err)
	}
	run.Published, err = frontier.Published(ctx, stored, info)
	if err != nil {
		return nil, err
	}
	limit, err := stored.Get(ctx, pageLimitKey)
	if err != nil {
		return nil, err
	}
	if len(limit) > 0 {
		run.pageLimit, err = strconv.ParseInt(string(limit), 10, 64)
	} else if run.endedBy(frontier.MaxPages) {
		run.pageLimit = info.Pages[frontier.PageDone] + info.Pages[frontier.PageMissing] + info.Pages[frontier.PageFailed]
	}
	return run, err
}

// LoadAll reads a job's runs, the latest first.
func LoadAll(ctx context.Context, store frontier.Store, job string) ([]*Run, error) {
	stored, err := store.Runs(ctx, job)
	if errors.Is(err, frontier.ErrNoJob) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return frontier.ReadRuns(ctx, stored, Load)
}

func (r *Run) endedBy(limit string) bool { return r.Reasons[frontier.PageSkipped][limit] > 0 }

func (r *Run) sameStarts(other *Run) bool {
	sameURLs := r.Starts == other.Starts || r.StartURLs != "" && r.StartURLs == other.StartURLs
	return sameURLs && r.Sitemaps == other.Sitemaps
}

// sameLimits compares scope, depth and page limit. Page limits that neither run reached
// make no difference.
func (r *Run) sameLimits(other *Run) bool {
	a, b := r.Scope, other.Scope
	sameScope := a.Mode == b.Mode && sameSet(a.Include, b.Include) && sameSet(a.Exclude, b.Exclude) && sameSet(a.DropParams, b.DropParams)
	reached := r.endedBy(frontier.MaxPages) || other.endedBy(frontier.MaxPages)
	return sameScope && r.MaxDepth == other.MaxDepth && (r.pageLimit == other.pageLimit || !reached)
}

func sameSet(a, b []string) bool {
	return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
}

// History has the published runs that a run is compared with. Each may be nil.
type History struct {
	// Baseline is the last one with the same start URLs, scope, depth and page limit.
	Baseline *Run
	// Similar is Baseline or, if there is none, the last one that differs only in its starts.
	Similar *Run
	// Closest is Similar or, if there is none, the last one.
	Closest *Run
}

// HistoryOf picks a run's history from earlier runs, which are listed the latest first.
func HistoryOf(run *Run, earlier []*Run) (h History) {
	for _, other := range slices.Backward(earlier) {
		if !other.Published {
			continue
		}
		h.Closest = other
		if run.sameLimits(other) {
			h.Similar = other
		}
		if run.sameLimits(other) && run.sameStarts(other) {
			h.Baseline = other
		}
	}
	h.Similar = cmp.Or(h.Baseline, h.Similar)
	h.Closest = cmp.Or(h.Similar, h.Closest)
	return h
}

// Baselines returns the numbers of the runs that a later run may need as its baseline.
// runs is a job's runs, the latest first.
//
// A published run is needed until a later one has the same settings, or is as large. So
// trial runs never push a full run out. If the start URLs differ, half the size is enough,
// so that a job whose start list changes every night keeps few runs.
func Baselines(runs []*Run) (numbers []int) {
	for i, run := range runs {
		replaced := slices.ContainsFunc(runs[:i], func(later *Run) bool {
			if !later.sameStarts(run) {
				return later.Published && 2*later.ItemCount() >= run.ItemCount()
			}
			return later.Published && (later.sameLimits(run) || later.ItemCount() >= run.ItemCount())
		})
		if run.Published && !replaced {
			numbers = append(numbers, run.Number)
		}
	}
	return numbers
}
