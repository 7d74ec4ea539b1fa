package engine_test

import (
	"context"
	"errors"
	"path/filepath"
	"testing"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/trend"
	"github.com/trawl/trawl/store/sqlite"
)

// removingStore deletes one run just after it has listed them, as another process may.
type removingStore struct {
	frontier.Store
	place int
}

func (s removingStore) Runs(ctx context.Context, job string) ([]frontier.Run, error) {
	runs, err := s.Store.Runs(ctx, job)
	if err != nil {
		return nil, err
	}
	return runs, runs[s.place].Delete(ctx)
}

// threeRuns returns a store whose job has three published runs, and loses one at each listing.
func threeRuns(t *testing.T, removed int) frontier.Store {
	t.Helper()
	handle, err := sqlite.Open(filepath.Join(t.TempDir(), "trawl.db"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = handle.Close() })
	store := frontier.Unwrap(handle)
	for range 3 {
		run, err := store.Create(t.Context(), "job", []byte("{}"))
		if err != nil {
			t.Fatal(err)
		}
		if _, err := run.Move(t.Context(), []frontier.State{frontier.Created}, frontier.Finished, ""); err != nil {
			t.Fatal(err)
		}
	}
	if err := trend.Keep(t.Context(), store, "job"); err != nil {
		t.Fatal(err)
	}
	return removingStore{store, removed}
}

func TestHistoryLeavesOutAnEarlierRunThatIsRemovedMeanwhile(t *testing.T) {
	t.Parallel()
	history := func(removed int) ([]engine.Status, error) {
		return engine.History(t.Context(), (*trawl.Store)(frontier.Wrap(threeRuns(t, removed))), "job")
	}
	if all, err := history(1); err != nil || len(all) != 2 || all[0].Run != 3 || all[1].Run != 1 {
		t.Errorf("got %d runs and the error %v, want runs 3 and 1", len(all), err)
	}
	if _, err := history(0); !errors.Is(err, frontier.ErrNoJob) {
		t.Errorf("without the latest run, the error is %v", err)
	}
}

func TestATrendHasARunThatIsRemovedMeanwhile(t *testing.T) {
	t.Parallel()
	if points, err := trend.Read(t.Context(), threeRuns(t, 2), "job"); err != nil || len(points) != 3 {
		t.Errorf("got %d points and the error %v, want 3", len(points), err)
	}
}

func TestTheLastPublishedRunIsNotOneThatIsRemovedMeanwhile(t *testing.T) {
	t.Parallel()
	store := threeRuns(t, 1)
	latest, err := frontier.Latest(t.Context(), store.(removingStore).Store, "job")
	if err != nil {
		t.Fatal(err)
	}
	run, err := frontier.LastPublished(t.Context(), store, "job", latest)
	if err != nil || run == nil {
		t.Fatalf("got the run %v and the error %v", run, err)
	}
	if info, err := run.Info(t.Context()); err != nil || info.Number != 1 {
		t.Errorf("got run %d and the error %v, want run 1", info.Number, err)
	}
}
