//go:build unix

package main

import (
	"compress/gzip"
	"database/sql"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/trawl/trawl/internal/testing/testserver"
	"github.com/trawl/trawl/internal/testing/testsite"
)

// csvColumn returns a column of a CSV file, which may be compressed, in sorted order.
func (sh *shell) csvColumn(name, column string) (cells []string) {
	sh.Helper()
	var text io.Reader = strings.NewReader(sh.read(name))
	var err error
	if strings.HasSuffix(name, ".gz") {
		if text, err = gzip.NewReader(text); err != nil {
			sh.Fatal(err)
		}
	}
	records, err := csv.NewReader(text).ReadAll()
	if err != nil {
		sh.Fatal(err)
	}
	for _, record := range records[1:] {
		cells = append(cells, record[slices.Index(records[0], column)])
	}
	slices.Sort(cells)
	return cells
}

// query runs a statement, and returns its only column in sorted order.
func query(t *testing.T, driver, database, statement string) (cells []string) {
	t.Helper()
	db, err := sql.Open(driver, database)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	rows, err := db.Query(statement)
	for err == nil && rows.Next() {
		cells = append(cells, "")
		err = rows.Scan(&cells[len(cells)-1])
	}
	if err != nil || rows.Err() != nil {
		t.Fatalf("%s: %v", statement, err)
	}
	slices.Sort(cells)
	return cells
}

// eachOnce checks sorted titles against those of a tree's pages.
func eachOnce(t *testing.T, where string, got []string, pages int, except ...string) {
	t.Helper()
	var want []string
	for i := range pages {
		if title := fmt.Sprint(i); !slices.Contains(except, title) {
			want = append(want, title)
		}
	}
	if slices.Sort(want); !slices.Equal(got, want) {
		t.Errorf("%s has %d titles, want %d: %q", where, len(got), len(want), got)
	}
}

func TestOutputThatCannotBeUsedIsReportedBeforeTheCrawl(t *testing.T) {
	t.Parallel()
	site, sh := testsite.Serve(t, testsite.Tree(1)), newShell(t)
	server := "://ann:s3cr3t@" + testserver.FreeAddr(t)
	sh.write("file", "")
	for _, c := range []struct {
		destination, says string
		exit              int
	}{
		{"a.parquet.gz", "unknown kind of output", 2},
		{"a.csv?split=100", "with its unit", 2},
		{"a.json?formulas=keep", `unknown option "formulas"`, 2},
		{"{kind}.csv", "unknown placeholder {kind}", 2},
		{".trawl/trawl.db", "trawl store", 2},
		{"oracle" + server, "unknown kind of output", 2},
		{" mysql" + server + "/shop.db", "unknown kind of output", 2},
		{"mysql:" + server[2:] + "/shop.db", "unknown kind of output", 2},
		{"mysql" + server, "and a database", 2},
		{"mysql" + server + "/db", "refused", 1},
		{"POSTGRES" + server + "/db", "refused", 1},
		{"file/a.db", "not a directory", 1},
	} {
		p := sh.run(c.exit, "crawl", site.URL+"/0", "-o", "good.csv", "-o", c.destination).says(c.says)
		if strings.Contains(p.stderr.String(), "s3cr3t") || strings.Count(p.stderr.String(), "\n") != 1 {
			t.Errorf("a secret or a second line shows in %s", &p.stderr)
		}
	}
	if hits := site.Hits(); len(hits) > 0 || sh.exists("good.csv") {
		t.Errorf("it crawled or published: %v", hits)
	}
}

func TestSeveralOutputsAfterAStopAndKills(t *testing.T) {
	t.Parallel()
	const pages = 300
	sh, site := newShell(t), newGatedTree(t, pages)
	args := site.crawl("-o", "pages.csv", "-o", "pages.db", "-o", "out/{type}-{run}.csv.gz?split=10KB")
	for round := range 3 {
		spooled := func() int64 {
			if info, err := os.Stat(sh.path("pages.csv.partial")); err == nil {
				return info.Size()
			}
			return 0
		}
		before, p := spooled(), sh.start(args...)
		site.pass(t, 50, 20)
		testsite.Eventually(t, "a delivery", func() bool { return spooled() > before })
		if round > 0 {
			p.kill()
			continue
		}
		p.signal(os.Interrupt)
		testsite.Eventually(t, "the notice", func() bool { return strings.Contains(p.stderr.String(), "Stopping") })
		site.pass(t, 0, 20)
		p.exits(130)
	}
	site.open()
	sh.run(0, append(args, "-o", "late.jsonl")...).says("300 items to "+sh.path("pages.db"), sh.path("out/page-1-00001.csv.gz"))
	sh.run(0, "status", "tree").prints(" files, from " + sh.path("out/page-1-00001.csv.gz"))
	wholeTree(t, site.Site, pages, sh.read("late.jsonl"))
	eachOnce(t, "the CSV", sh.csvColumn("pages.csv", "title"), pages) // a second header would be a title
	eachOnce(t, "the database", query(t, "sqlite", sh.path("pages.db"), "SELECT title FROM page"), pages)
	var titles []string
	parts, _ := filepath.Glob(sh.path("out/page-1-0000?.csv.gz"))
	for _, part := range parts {
		titles = append(titles, sh.csvColumn("out/"+filepath.Base(part), "title")...)
	}
	if eachOnce(t, "the parts", slices.Sorted(slices.Values(titles)), pages); len(parts) < 3 {
		t.Errorf("the parts are %q", parts)
	}
}

func TestItemsGoSomewhereNewAndTextStaysText(t *testing.T) {
	t.Parallel()
	titles := []string{"\x1b[2J中文", "'); DROP TABLE page; --", "<img onerror=alert(1)>", "=1+1"}
	routes := testsite.Routes{}
	for i, title := range titles {
		routes[fmt.Sprint("/", i)] = testsite.Page(title, fmt.Sprint("/", (i+1)%len(titles)))
	}
	site, sh := testsite.Serve(t, routes), newShell(t)
	if p := sh.run(0, "crawl", site.URL+"/0", "--job", "j", "--delay", "0"); strings.Contains(p.stdout.String(), "\x1b") {
		t.Errorf("an escape reached the terminal: %q", &p.stdout)
	}
	site.Close()
	sh.env = []string{"HOME=" + sh.path("home")}
	sh.run(0, "items", "j", "-o", "~/a.db", "-o", "a.csv", "-o", "raw.csv?formulas=keep", "-o", "a.parquet").says("4 items to " + sh.path("a.parquet"))
	for where, got := range map[string][]string{
		"SQLite": query(t, "sqlite", sh.path("home/a.db"), "SELECT title FROM page"), "raw CSV": sh.csvColumn("raw.csv", "title"),
	} {
		if !slices.Equal(got, titles) {
			t.Errorf("%s has %q", where, got)
		}
	}
	if got := sh.csvColumn("a.csv", "title"); !slices.Contains(got, "'=1+1") || !strings.HasPrefix(sh.read("a.parquet"), "PAR1") {
		t.Errorf("the CSV has %q, or the Parquet file is none", got)
	}
	sh.run(0, "items", "j", "-o", "{type}.csv", "-o", "run{run}.db").says(sh.path("page.csv"), sh.path("run1.db"))
	sh.run(2, "items", "j", "-o", "a.csv", "-o", "./a.csv").says("given twice")
}

func TestDatabaseThatGoesAwayAndRefusesAnItem(t *testing.T) {
	t.Parallel()
	const pages = 200
	server, sh, site := testserver.PostgreSQL(t), newShell(t), newGatedTree(t, pages)
	url := "postgres://" + testserver.AccountInURL + server.Addr + "/postgres"
	query(t, "pgx", url, `CREATE TABLE page (id text PRIMARY KEY, url text, job text, fetched_at timestamptz,
		title text CONSTRAINT unlucky CHECK (title <> '113'))`)
	args := site.crawl("-o", url, "-o", "pages.csv", "--log-file", "log")

	first := sh.start(args...)
	site.pass(t, 40, 20)
	testsite.Eventually(t, "the first rows", func() bool { return len(query(t, "pgx", url, "SELECT id FROM page")) > 0 })
	first.kill()

	p := sh.start(args...)
	site.pass(t, 10, 0)
	server.Kill()
	site.open()
	testsite.Eventually(t, "the display to show it", func() bool {
		return strings.Contains(p.stderr.String(), " behind: database unavailable")
	})
	server.Start(t)
	p.exits(3).says("199 items to postgres://", "200 items to "+sh.path("pages.csv"), site.URL+"/113", "unlucky")
	eachOnce(t, "the database", query(t, "pgx", url, "SELECT title FROM page"), pages, "113")

	if log := sh.read("log"); !strings.Contains(log, "retrying the output postgres://ann:xxxxx@") {
		t.Errorf("the log does not tell of the outage:\n%s", log)
	}
	shown := p.stderr.String() + first.stderr.String() + sh.read("log") + sh.read(".trawl/trawl.db") +
		sh.run(0, "status", "tree").prints("unlucky").stdout.String() +
		sh.run(0, "status", "tree", "--json").prints(`"rejected":1`).stdout.String() +
		sh.run(3, "items", "tree", "-o", url).says("unlucky", "199 items").stderr.String() +
		sh.run(2, "retry", "tree").says("give each output again").stderr.String() +
		sh.run(1, "items", "tree", "-o", strings.Replace(url, "%40ss", "", 1)).says("password authentication failed").stderr.String()
	if strings.Contains(shown, "s3cr3t") {
		t.Error("the password was shown or stored")
	}
}

func TestDownloadFolderThatCannotBeWritten(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	sh.env = []string{"HOME=" + sh.dir}
	var spoil sync.Once
	site := testsite.Serve(t, testsite.Routes{
		"/": testsite.Page("list", "/a.pdf"),
		"/a.pdf": func(w http.ResponseWriter, _ *http.Request) {
			spoil.Do(func() {
				if err := errors.Join(os.RemoveAll(sh.path("files")), os.WriteFile(sh.path("files"), nil, 0o644)); err != nil {
					t.Error(err)
				}
			})
			_, _ = io.WriteString(w, "content")
		},
	})
	sh.write("s.yaml", "start: "+site.URL+"/\nparsers: {list: {follow: [{css: a, parser: file}]}, file: {download: ~/files}}")
	args := []string{"crawl", "s.yaml", "--delay", "0", "--retries", "0"}
	sh.write("files", "")
	if sh.run(1, args...).says("the folder ~/files", "not a directory"); len(site.Hits()) > 0 {
		t.Errorf("it crawled: %v", site.Hits())
	}
	mend := func() {
		if err := os.Remove(sh.path("files")); err != nil {
			t.Fatal(err)
		}
	}
	mend()
	sh.run(1, args...).says("halted", "writing the download")
	mend()
	sh.run(0, args...).says("run 1: finished").prints(sh.path("files/a-"))
}
