package parquet_test

import (
	"encoding/json"
	"errors"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/testing/sinktest"
	"github.com/trawl/trawl/sink/parquet"
)

func TestTypesNeverNarrowOrChangeSilently(t *testing.T) {
	read := pyarrow(t)
	nights := []struct {
		job, price  string
		published   bool
		want, warns string
	}{
		{"shop", `20`, true, "int64", ""},
		{"shop", `19.99`, true, "double", "from=int64 to=double"},
		{"shop", `20`, true, "double", ""},
		{"shop", `null`, true, "double", ""},
		{"shop", `"blocked"`, false, "", ""},
		{"shop", `21`, true, "double", ""},
		{"shop", `"ask"`, true, "string", "from=double to=string"},
		{"shop", `22`, true, "string", "stays text"},
		{"other", `22`, true, "int64", ""},
	}
	for _, name := range []string{"shop.parquet", "shop-{run}.parquet", "out/{date}/{type}.parquet"} {
		path := filepath.Join(t.TempDir(), name)
		for i, night := range nights {
			var log strings.Builder
			sink, err := parquet.Config{Logger: slog.New(slog.NewTextHandler(&log, nil))}.Open(path)
			if err == nil {
				_, err = sink.Begin(t.Context(), trawl.Delivery{Job: night.job, Run: i + 1, Started: time.Date(2026, 1, i+1, 12, 0, 0, 0, time.UTC)})
			}
			if err != nil {
				t.Fatal(err)
			}
			items := sinktest.Items(0, 1)
			items[0].Data = json.RawMessage(`{"price":` + night.price + `}`)
			if err := errors.Join(sink.Write(t.Context(), items), sink.Publish(t.Context(), trawl.Outcome{Published: night.published})); err != nil {
				t.Fatal(err)
			}
			if !strings.Contains(log.String(), night.warns) || night.warns == "" && log.Len() > 0 {
				t.Errorf("%s, night %d: the log has %q, want %q", name, i+1, log.String(), night.warns)
			}
			if !night.published {
				continue
			}
			if got := read(t, sink.Files()[0], "").Types["price"]; got != night.want {
				t.Errorf("%s, night %d: the column is %s, want %s", name, i+1, got, night.want)
			}
		}
	}
}
