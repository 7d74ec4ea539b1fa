package engine_test

import (
	"context"
	"errors"
	"path/filepath"
	"testing"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/testing/testsite"
	"github.com/trawl/trawl/store/sqlite"
)

func TestACreatedRunIsContinuedOnce(t *testing.T) {
	store, err := sqlite.Open(filepath.Join(t.TempDir(), "trawl.db"))
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	site := testsite.Serve(t, testsite.Tree(1))
	spider := trawl.NewSpider(trawl.ParserFunc(func(context.Context, *trawl.Response, *trawl.Output) error { return nil }), site.URL+"/0")
	spider.Name, spider.IgnoreRobots = "a", true
	cfg := engine.Config{Store: store, Continue: true}

	if _, err := engine.Run(t.Context(), spider, cfg); err == nil {
		t.Error("a job that does not exist was continued")
	}
	if first, second := engine.Create(t.Context(), spider, store), engine.Create(t.Context(), spider, store); first != nil || !errors.Is(second, engine.ErrUnfinished) {
		t.Fatalf("creating it twice: %v, %v", first, second)
	}
	_, first := engine.Run(t.Context(), spider, cfg)
	_, second := engine.Run(t.Context(), spider, cfg)
	if runs, err := engine.History(t.Context(), store, "a"); first != nil || second == nil || len(runs) != 1 || len(site.Hits()) != 1 {
		t.Errorf("continuing it twice: %v, %v; runs: %+v, %v", first, second, runs, err)
	}
}
