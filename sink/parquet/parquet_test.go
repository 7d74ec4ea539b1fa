package parquet_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/testing/sinktest"
	"github.com/trawl/trawl/internal/testing/testserver"
	"github.com/trawl/trawl/sink/parquet"
)

func open(_ context.Context, path string) (trawl.Sink, error) { return parquet.Open(path) }

func TestMain(m *testing.M) { sinktest.Main(m, open) }

// pyarrow returns a reader that shares no code with the writer.
func pyarrow(t *testing.T) func(t *testing.T, path, _ string) sinktest.Table {
	python := testserver.Find(t, filepath.Join(testserver.ToolsDir(), "parquet/bin/python"))
	cmd := exec.CommandContext(t.Context(), python, "testdata/read.py")
	cmd.Stderr = os.Stderr
	paths, _ := cmd.StdinPipe() // Start fails if these did
	tables, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
	decoder := json.NewDecoder(tables)
	return func(t *testing.T, path, _ string) (table sinktest.Table) {
		t.Helper()
		fmt.Fprintln(paths, path)
		if err := decoder.Decode(&table); err != nil {
			t.Fatalf("pyarrow could not read %s: %v", path, err)
		}
		return table
	}
}

func TestConformance(t *testing.T) {
	sinktest.Run(t, sinktest.Backend{
		Open: open, Table: pyarrow(t), Types: []string{"bool", "int64", "double", "string", "string"},
		Fresh: func(t *testing.T) string { return filepath.Join(t.TempDir(), "items.parquet") },
	})
}

func TestPartsShareASchemaAndNoItemsMakeAFile(t *testing.T) {
	read, items := pyarrow(t), sinktest.Items(0, 50)
	items[49].Data = json.RawMessage(`{"n":0.5,"late":true}`)
	want := map[string]string{"type": "string", "id": "string", "url": "string", "job": "string", "fetched_at": "timestamp[us, tz=UTC]"}
	for _, items := range [][]trawl.Item{nil, items} {
		sink, err := parquet.Config{Split: 2000}.Open(filepath.Join(t.TempDir(), "items.parquet"))
		if err == nil {
			_, err = sink.Begin(t.Context(), trawl.Delivery{})
		}
		if err = errors.Join(err, sink.Write(t.Context(), items), sink.Publish(t.Context(), trawl.Outcome{Published: true})); err != nil {
			t.Fatal(err)
		}
		rows := 0
		for _, part := range sink.Files() {
			table := read(t, part, "")
			if rows += len(table.Rows); !maps.Equal(table.Types, want) {
				t.Errorf("%s has the columns %v", part, table.Types)
			}
		}
		if rows != len(items) || len(sink.Files()) != 1+len(items)/25 {
			t.Errorf("%d of %d items are in %q", rows, len(items), sink.Files())
		}
		maps.Copy(want, map[string]string{"n": "double", "title": "string", "late": "bool"})
	}
}
