// Package trend keeps a few figures of each of a job's runs, for longer than the runs
// themselves stay in the store.
package trend

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/trawl/trawl/internal/coverage"
	"github.com/trawl/trawl/internal/deliver/changes"
	"github.com/trawl/trawl/internal/frontier"
)

// MaxRuns is how many runs a trend has at most.
const MaxRuns = 90

// key has the points of runs that are no longer in the store.
const key = "trend"

// Point has the figures of a run that has ended.
type Point struct {
	Run     int             `json:"run"`
	State   frontier.State  `json:"state"`
	Started time.Time       `json:"started_at"`
	Ended   time.Time       `json:"ended_at"`
	Items   int64           `json:"items"`
	Failed  int64           `json:"failed"` // pages
	Fields  []Fill          `json:"fields"`
	Changes *changes.Counts `json:"changes,omitempty"`
}

// Fill is how often a spider's field had a value.
type Fill struct {
	Name   string `json:"name"` // "type.field"
	Filled int64  `json:"filled"`
	Tried  int64  `json:"tried"`
}

// Fills returns the fill rates in a run's counters. The list is never nil.
func Fills(counters map[string]int64) []Fill {
	all := []Fill{}
	for _, rate := range coverage.Fields(counters) {
		all = append(all, Fill{rate.Name, rate.Hits, rate.Tries})
	}
	return all
}

// Read returns the points of a job's latest runs, the oldest first. The list is never nil.
func Read(ctx context.Context, store frontier.Store, job string) ([]Point, error) {
	runs, err := store.Runs(ctx, job)
	if err != nil {
		return nil, err
	}
	current, err := frontier.ReadRuns(ctx, runs, pointOf)
	if err != nil {
		return nil, err
	}
	// These are read last, so they have the point of a run that was removed meanwhile.
	kept, err := frontier.ReadRuns(ctx, runs, keptWith)
	if err != nil {
		return nil, err
	}
	byRun := map[int]Point{}
	// A retry may have changed a run since its point was kept, so the newest point counts.
	for _, point := range slices.Concat(current, slices.Concat(kept...)) {
		if _, hasNewer := byRun[point.Run]; !hasNewer {
			byRun[point.Run] = point
		}
	}
	points := []Point{}
	for _, number := range slices.Sorted(maps.Keys(byRun)) {
		if byRun[number].State.Final() {
			points = append(points, byRun[number])
		}
	}
	return points[max(0, len(points)-MaxRuns):], nil
}

// Keep stores a job's trend with its latest run, so that the earlier ones can be removed.
func Keep(ctx context.Context, store frontier.Store, job string) error {
	points, err := Read(ctx, store, job)
	if err != nil {
		return err
	}
	latest, err := frontier.Latest(ctx, store, job)
	if err != nil {
		return err
	}
	return frontier.PutJSON(ctx, latest, key, points)
}

func keptWith(ctx context.Context, run frontier.Run) (points []Point, err error) {
	err = frontier.GetJSON(ctx, run, key, &points)
	return points, err
}

func pointOf(ctx context.Context, run frontier.Run) (Point, error) {
	info, err := run.Info(ctx)
	if err != nil {
		return Point{}, err
	}
	counts, err := changes.Recorded(ctx, run)
	return Point{
		Run: info.Number, State: info.State, Started: info.Started.UTC(), Ended: info.Ended.UTC(),
		Items: info.ItemCount(), Failed: info.Pages[frontier.PageFailed], Fields: Fills(info.Counters), Changes: counts,
	}, err
}
