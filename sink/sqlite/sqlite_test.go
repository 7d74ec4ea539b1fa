package sqlite_test

import (
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/testing/sinktest"
	"github.com/trawl/trawl/sink/internal/outbox/outboxtest"
	"github.com/trawl/trawl/sink/internal/sqlsink/sqltest"
	"github.com/trawl/trawl/sink/sqlite"
	store "github.com/trawl/trawl/store/sqlite"
)

var open = outboxtest.Opener(sqlite.Open)

func TestMain(m *testing.M) { sinktest.Main(m, open) }

var database = sqltest.Database{
	Backend: sinktest.Backend{
		Open:  open,
		Fresh: func(t *testing.T) string { return filepath.Join(t.TempDir(), "100% 项目#.db") },
		Types: []string{"BOOLEAN", "INTEGER", "REAL", "TEXT", "TEXT"},
	},
	Untyped: true, IgnoresCase: true,
	Connect: func(path string) (*sql.DB, error) { return sql.Open("sqlite", path) },
}

func TestConformance(t *testing.T) { sqltest.Run(t, database) }

func TestWideningKeepsIndexesViewsAndUntypedColumns(t *testing.T) {
	path, items := database.Fresh(t), sinktest.Items(0, 2)
	sink, _ := database.Begin(t, path, nil)
	outboxtest.Deliver(t, sink, items[:1], nil)
	database.Exec(t, path, "CREATE INDEX by_n ON page (n)", "CREATE VIEW numbers AS SELECT n FROM page",
		"ALTER TABLE page ADD COLUMN code", "UPDATE page SET code = '007'")
	items[1].Data = json.RawMessage(`{"n":"007","code":1}`)
	outboxtest.Deliver(t, sink, items[1:], nil)

	db, _ := database.Connect(path) // it connects on first use
	defer db.Close()
	var got string
	err := db.QueryRow("SELECT (SELECT group_concat(n ORDER BY n) FROM numbers) || ' ' || code FROM page INDEXED BY by_n WHERE n = '0'").Scan(&got)
	if got != "0,007 007" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestWideningNeverDropsAConstraint(t *testing.T) {
	path, items := database.Fresh(t), sinktest.Items(0, 1)
	sink, _ := database.Begin(t, path, nil)
	database.Exec(t, path, "CREATE TABLE page (id TEXT PRIMARY KEY, url TEXT, job TEXT, fetched_at TEXT, n INTEGER CHECK (n != 13))")
	items[0].Data = json.RawMessage(`{"n":"007"}`)
	if err := sink.Write(t.Context(), items); !strings.Contains(fmt.Sprint(err), "change its type to TEXT yourself") {
		t.Errorf("got %v", err)
	}
	items[0].Data = json.RawMessage(`{"n":13}`)
	if err := sink.Write(t.Context(), items); !errors.As(err, new(trawl.Rejections)) {
		t.Errorf("the constraint is gone: %v", err)
	}
}

func TestAFileThatIsDeletedInMidRunIsNoSuccess(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("an open file cannot be deleted")
	}
	path := database.Fresh(t)
	sink, _ := database.Begin(t, path, nil)
	outboxtest.Deliver(t, sink, sinktest.Items(0, 1), nil)
	checkpoint := sink.(trawl.Resumer).Checkpoint()
	if err := os.RemoveAll(filepath.Dir(path)); err != nil {
		t.Fatal(err)
	}
	for _, err := range []error{
		sink.Write(t.Context(), sinktest.Items(1, 1)), sink.(trawl.Publisher).Publish(t.Context(), trawl.Outcome{Published: true}),
	} {
		if !strings.Contains(fmt.Sprint(err), "deleted") {
			t.Errorf("got %v", err)
		}
	}
	if _, resumed := database.Begin(t, path, checkpoint); resumed {
		t.Error("the sink goes on as if it had the items")
	}
}

func TestFilesThatAreNotForItems(t *testing.T) {
	dir := t.TempDir()
	jobs, text := filepath.Join(dir, "trawl.db"), filepath.Join(dir, "text.db")
	s, err := store.Open(jobs)
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	if err := os.WriteFile(text, []byte("this is no database, and is long enough to show it"), 0o644); err != nil {
		t.Fatal(err)
	}
	outboxtest.Malformed(t, open, map[string]string{
		jobs: "trawl store", filepath.Join(dir, "{type}.db"): "a table for each type",
		text + "?removals=yes": "keep, delete", text + "?split=1GB": "unknown option",
	})
	outboxtest.Unusable(t, open, map[string]string{text: "not a database"})
}

func BenchmarkWrite(b *testing.B) {
	sinktest.Benchmark(b, open, filepath.Join(b.TempDir(), "items.db"))
}
