package engine_test

import (
	"context"
	"errors"
	"path/filepath"
	"testing"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/frontier"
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

func TestHistoryLeavesOutAnEarlierRunThatIsRemovedMeanwhile(t *testing.T) {
	t.Parallel()
	store, err := sqlite.Open(filepath.Join(t.TempDir(), "trawl.db"))
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	for range 3 {
		if _, err := frontier.Unwrap(store).Create(t.Context(), "job", []byte("{}")); err != nil {
			t.Fatal(err)
		}
	}
	history := func(removed int) ([]engine.Status, error) {
		removing := frontier.Wrap(removingStore{frontier.Unwrap(store), removed})
		return engine.History(t.Context(), (*trawl.Store)(removing), "job")
	}
	if all, err := history(1); err != nil || len(all) != 2 || all[0].Run != 3 || all[1].Run != 1 {
		t.Errorf("got %d runs and the error %v, want runs 3 and 1", len(all), err)
	}
	if _, err := history(0); !errors.Is(err, frontier.ErrNoJob) {
		t.Errorf("without the latest run, the error is %v", err)
	}
}
