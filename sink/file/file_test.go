package file_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/testing/sinktest"
	"github.com/trawl/trawl/sink/file"
)

func open(_ context.Context, path string) (trawl.Sink, error) { return file.Open(path) }

func TestMain(m *testing.M) { sinktest.Main(m, open) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// content returns what a file holds, decompressed.
func content(t *testing.T, path string) []byte {
	t.Helper()
	raw, err := os.ReadFile(path)
	must(t, err)
	switch filepath.Ext(path) {
	case ".gz":
		r, err := gzip.NewReader(bytes.NewReader(raw))
		must(t, err)
		raw, err = io.ReadAll(r)
		must(t, err)
	case ".zst":
		raw, err = zstd.DecodeTo(nil, raw)
		must(t, err)
	}
	return raw
}

func readJSON(t *testing.T, path string) (items []trawl.Item) {
	t.Helper()
	if !strings.Contains(filepath.Base(path), ".jsonl") {
		must(t, json.Unmarshal(content(t, path), &items))
		return items
	}
	for line := range bytes.Lines(content(t, path)) {
		var item trawl.Item
		must(t, json.Unmarshal(line, &item))
		items = append(items, item)
	}
	return items
}

var escaped = regexp.MustCompile(`^'[=+@-]`)

func readCSV(t *testing.T, path, _ string) sinktest.Table {
	t.Helper()
	records, err := csv.NewReader(bytes.NewReader(bytes.TrimPrefix(content(t, path), []byte("\ufeff")))).ReadAll()
	must(t, err)
	table := sinktest.Table{Types: map[string]string{}}
	for _, record := range records[1:] {
		row := map[string]string{}
		for i, cell := range record {
			if table.Types[records[0][i]] = ""; escaped.MatchString(cell) {
				cell = cell[1:]
			}
			if cell != "" {
				row[records[0][i]] = cell
			}
		}
		table.Rows = append(table.Rows, row)
	}
	return table
}

func TestConformance(t *testing.T) {
	for name, b := range map[string]sinktest.Backend{"items.jsonl": {Read: readJSON}, "items.csv": {Table: readCSV}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b.Open, b.Fresh = open, func(t *testing.T) string { return filepath.Join(t.TempDir(), name) }
			sinktest.Run(t, b)
		})
	}
}

// begin starts run 7, on the 2nd of January, and writes the items.
func begin(t *testing.T, config file.Config, path string, items []trawl.Item) *file.Sink {
	t.Helper()
	sink, err := config.Open(path)
	must(t, err)
	t.Cleanup(func() { must(t, sink.Close()) })
	_, err = sink.Begin(t.Context(), trawl.Delivery{Run: 7, Started: time.Date(2026, 1, 2, 23, 59, 0, 0, time.Local)})
	must(t, err)
	must(t, sink.Write(t.Context(), items))
	return sink
}

// publish makes a whole run, and returns its files.
func publish(t *testing.T, config file.Config, path string, items []trawl.Item) []string {
	t.Helper()
	sink := begin(t, config, path, items)
	must(t, sink.Publish(t.Context(), trawl.Outcome{Published: true}))
	return sink.Files()
}

// holds checks that a folder has just these files, in order.
func holds(t *testing.T, dir string, want ...string) {
	t.Helper()
	var got []string
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			got = append(got, path)
		}
		return err
	}))
	if !slices.Equal(got, want) {
		t.Errorf("the folder holds %q, want %q", got, want)
	}
}

func TestEachFormatCompressedEmptyAndSplit(t *testing.T) {
	const limit = 2000
	for _, format := range []string{".jsonl", ".json", ".csv"} {
		for _, compression := range []string{"", ".gz", ".zst"} {
			dir, extension := t.TempDir(), format+compression
			path := filepath.Join(dir, "items"+extension)
			ids := func(path string) (ids []string) {
				if format == ".csv" {
					for _, row := range readCSV(t, path, "").Rows {
						ids = append(ids, row["id"])
					}
					return ids
				}
				for _, item := range readJSON(t, path) {
					ids = append(ids, item.ID)
				}
				return ids
			}
			if publish(t, file.Config{}, path, nil); len(ids(path)) > 0 {
				t.Errorf("%s is not empty", path)
			}

			items := sinktest.Items(0, 40)
			items[39].Data = fmt.Appendf(nil, `{"late":%q}`, strings.Repeat("x", limit))
			parts := publish(t, file.Config{Split: limit}, path, items)
			var got []string
			for i, part := range parts {
				text := content(t, part)
				if got = append(got, ids(part)...); filepath.Base(part) != fmt.Sprintf("items-%05d%s", i+1, extension) {
					t.Errorf("part %d is %s", i+1, part)
				}
				if last := len(parts) - 1; i < last && len(text) > limit || i < last-1 && len(text) < limit-200 {
					t.Errorf("%s has %d bytes", part, len(text))
				}
				if format == ".csv" && !bytes.Contains(text, []byte(",n,title,late\r\n")) {
					t.Errorf("%s lacks a column", part)
				}
			}
			if !slices.EqualFunc(got, items, func(id string, item trawl.Item) bool { return id == item.ID }) {
				t.Errorf("the parts of %s hold %q", path, got)
			}

			publish(t, file.Config{Split: limit}, path, items[:1])
			holds(t, dir, ".items"+extension+".files", "items-00001"+extension)
			publish(t, file.Config{}, path, items)
			holds(t, dir, "items"+extension)
		}
	}
}

func TestCSVForSpreadsheets(t *testing.T) {
	items := sinktest.Items(0, 1)
	items[0].Data = json.RawMessage(`{"名称":"中文","=f":"=1+1","p":"+1","m":"-1","at":"@a","tab":"\t=1","n":-1.5,"empty":"","null":null,"lines":"a\nb\r\n\"","list":[1,"a"]}`)
	const envelope = "page,00000000000000000000000000000000,http://localhost/0,suite,2026-01-02T03:04:05Z,"
	want := "\ufefftype,id,url,job,fetched_at,名称,'=f,p,m,at,tab,n,empty,null,lines,list\r\n" +
		envelope + "中文,'=1+1,'+1,'-1,'@a,\"'\t=1\",-1.5,\"\",,\"a\nb\r\n\"\"\",\"[1,\"\"a\"\"]\"\r\n"
	for _, raw := range []bool{false, true} {
		if got := content(t, publish(t, file.Config{RawCSV: raw}, filepath.Join(t.TempDir(), "a.CSV"), items)[0]); string(got) != want {
			t.Errorf("got  %q\nwant %q", got, want)
		}
		want = strings.ReplaceAll(want, "'", "")
	}
}

func TestAFieldGivesWayToTheColumnsOfChanges(t *testing.T) {
	items := sinktest.Items(0, 2)
	items[0].Data = json.RawMessage(`{"change":-2}`)
	items[1].Change = "added"
	table := readCSV(t, publish(t, file.Config{}, filepath.Join(t.TempDir(), "a.csv"), items)[0], "")
	if table.Rows[0]["data_change"] != "-2" || table.Rows[1]["change"] != "added" {
		t.Errorf("the rows are %v", table.Rows)
	}
}

func TestPlaceholders(t *testing.T) {
	dir, items := t.TempDir(), sinktest.Items(0, 24)
	types := []string{"a", "b", "c", "d", "e", "商品", "A", "../up", "", "nul", `x","id":"`, "x"}
	for i := range items {
		items[i].Type = types[i%len(types)]
	}
	path := filepath.Join(dir, "{date}", "{type}", "run{run}.jsonl")
	files := publish(t, file.Config{}, path, items)
	folded := map[string]bool{}
	for _, name := range files {
		folded[strings.ToLower(name)] = true
		got := readJSON(t, name)
		if filepath.Dir(filepath.Dir(name)) != filepath.Join(dir, "2026-01-02") || len(got) != 2 || got[0].Type != got[1].Type {
			t.Errorf("%s holds %v", name, got)
		}
	}
	if len(folded) != len(types) {
		t.Errorf("%d types are in %q", len(types), files)
	}

	// A type that is gone takes its file along, but the user's files stay.
	must(t, os.MkdirAll(filepath.Join(dir, "2026-01-02", "mine"), 0o777))
	must(t, os.WriteFile(filepath.Join(dir, "2026-01-02", "mine", "run7.jsonl"), nil, 0o644))
	publish(t, file.Config{}, path, items[5:6])
	holds(t, filepath.Join(dir, "2026-01-02"), ".{type}_run7.jsonl.files", "mine/run7.jsonl", "商品/run7.jsonl")

	if _, err := file.Open("{day}/items.csv"); !strings.Contains(fmt.Sprint(err), "unknown placeholder {day}") {
		t.Errorf("got %v", err)
	}
}

func TestOnlyPublishingReplacesAFile(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "items.json")
	publish(t, file.Config{}, path, sinktest.Items(0, 3))
	must(t, os.Chmod(path, 0o600))
	before, err := os.Stat(path)
	must(t, err)

	sink := begin(t, file.Config{}, path, sinktest.Items(0, 1))
	rival, _ := file.Open(path) // it has just been opened
	if _, err := rival.Begin(t.Context(), trawl.Delivery{}); !strings.Contains(fmt.Sprint(err), "another crawl") {
		t.Errorf("a second writer got %v", err)
	}
	must(t, sink.Publish(t.Context(), trawl.Outcome{}))
	holds(t, dir, "items.json")

	sink = begin(t, file.Config{}, path, sinktest.Items(0, 2))
	checkpoint := sink.Checkpoint()
	interrupted, cancel := context.WithCancel(t.Context())
	if cancel(); sink.Publish(interrupted, trawl.Outcome{Published: true}) == nil || len(readJSON(t, path)) != 3 {
		t.Fatal("the last good file is gone")
	}
	if resumed, err := sink.Begin(t.Context(), trawl.Delivery{Checkpoint: checkpoint}); !resumed {
		t.Fatalf("an interrupted publishing cannot be repeated: %v", err)
	}
	must(t, sink.Publish(t.Context(), trawl.Outcome{Published: true}))
	if after, err := os.Stat(path); err != nil || after.Mode() != before.Mode() || len(readJSON(t, path)) != 2 {
		t.Errorf("the new file is %v, %v", after, err)
	}
	if resumed, _ := sink.Begin(t.Context(), trawl.Delivery{Checkpoint: checkpoint}); resumed {
		t.Error("it resumed from a spool that is gone")
	}
}

func TestADamagedSpoolIsNotPublished(t *testing.T) {
	path := filepath.Join(t.TempDir(), "items.csv")
	sink := begin(t, file.Config{}, path, sinktest.Items(0, 2))
	must(t, os.WriteFile(path+".partial", bytes.Replace(content(t, path+".partial"), []byte(`"n":`), []byte{0, 0, 0, 0}, 1), 0o644))
	if err := sink.Publish(t.Context(), trawl.Outcome{Published: true}); !strings.Contains(fmt.Sprint(err), "damaged") {
		t.Errorf("got %v", err)
	}
	holds(t, filepath.Dir(path), "items.csv.partial")
}
