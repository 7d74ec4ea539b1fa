package jsonrpc_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/testing/sinktest"
	"github.com/trawl/trawl/remote"
	"github.com/trawl/trawl/remote/jsonrpc"
	"github.com/trawl/trawl/sink/sqlite"
)

func beginSaving(t *testing.T, addr string) *jsonrpc.Sink {
	t.Helper()
	sink, err := jsonrpc.OpenSink(t.Context(), "jsonrpc+http://"+addr, "")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = sink.Close() })
	if _, err := sink.Begin(t.Context(), trawl.Delivery{Job: "suite", Run: 1}); err != nil {
		t.Fatal(err)
	}
	return sink
}

func TestSaverWithADatabase(t *testing.T) {
	path := filepath.Join(t.TempDir(), "items.db?removals=delete")
	sink := beginSaving(t, serve(t, "", remote.Worker{Sink: func(ctx context.Context) (trawl.Sink, error) { return sqlite.Open(ctx, path) }}))
	sinktest.ExpectHas(t, sink, "suite", "", false)
	if !sink.DeletesRemoved() {
		t.Error("the saver's removals=delete was not passed on")
	}
	items := sinktest.Items(0, 1500)
	if err := sink.Write(t.Context(), items); err != nil {
		t.Fatal(err)
	}
	sinktest.ExpectHas(t, sink, "suite", sinktest.Type, true)
	sinktest.ExpectList(t, sink, "suite", sinktest.Type, items, nil)
	if err := sink.Delete(t.Context(), items[5:]); err != nil {
		t.Fatal(err)
	}
	sinktest.ExpectList(t, sink, "suite", sinktest.Type, items[:5], nil)
}

func TestSaverWithoutADatabase(t *testing.T) {
	stream := serve(t, "", remote.Worker{Sink: func(context.Context) (trawl.Sink, error) {
		return trawl.SinkFunc(func(context.Context, []trawl.Item) error { return nil }), nil
	}})
	onlySaves := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		fmt.Fprint(w, `{"jsonrpc":"2.0","id":1,"result":{"version":1,"capacity":1,"methods":["save"]}}`)
	}))
	defer onlySaves.Close()
	for _, addr := range []string{stream, strings.TrimPrefix(onlySaves.URL, "http://")} {
		sink := beginSaving(t, addr)
		if _, err := sink.Has(t.Context(), "suite", ""); !errors.Is(err, errors.ErrUnsupported) {
			t.Errorf("Has gave %v", err)
		}
		if err := sink.Write(t.Context(), sinktest.Items(0, 1)); err != nil {
			t.Errorf("Write gave %v", err)
		}
	}
}
