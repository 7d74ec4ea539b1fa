package main

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/cmd/trawl/internal/server/apitest"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/testing/testserver"
	"github.com/trawl/trawl/internal/testing/testsite"
)

// A fixture, VERSION-KIND.zip, is the working folder that a release left when it was
// killed on the second night of a job. Fixtures never change, and so neither may the
// pages of storedSite that they have seen.
const fixtures = "testdata/stored"

const storedSpider = `name: books
start: http://books.test/
limits: {delay: 0s, per_host: 1, depth: 3, timeout: 10m}
incremental: true
archive: warc
output: [books.csv, books.db, "-"]
parsers:
  list:
    follow: [{css: a, parser: book, args: {label: {}}}]
  book:
    items:
      - type: book
        key: [title]
        fields: {title: {arg: label}, price: {css: p, as: int}}
`

// storedSite is the proxy through which books.test is read, so that its URLs need no
// port. With hang, it never answers for the book "e".
func storedSite(t *testing.T, night int, hang bool) *testsite.Site {
	prices := map[int]map[string]int{
		1: {"a": 1, "b": 2, "c": 3, "f": 6, "w": 9},
		2: {"a": 10, "b": 2, "d": 4, "e": 5, "f": 6, "w": 9},
	}[night]
	return testsite.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := r.URL.Path[1:]
		_, noCookie := r.Cookie("seen")
		switch {
		case name == "robots.txt":
			testsite.Body("text/plain", "User-agent: *\nDisallow: /private")(w, r)
		case name == "":
			w.Header().Set("Set-Cookie", "seen=1; Domain=books.test")
			list := `<a href=/private>p</a><a href=/gone>g</a><a href=//www.books.test/w>w</a><a href=/old>a</a>`
			for _, book := range strings.Fields("b c d e f") {
				if prices[book] > 0 {
					list += fmt.Sprintf("<a href=/%s>%[1]s</a>", book)
				}
			}
			testsite.Body("text/html", list)(w, r)
		case noCookie != nil:
			w.WriteHeader(http.StatusForbidden)
		case name == "old":
			testsite.Redirect("/a")(w, r)
		case name == "e" && hang:
			<-r.Context().Done()
		case prices[name] == 0:
			http.NotFound(w, r)
		default:
			testsite.Body("text/html", fmt.Sprintf("<p>%d</p>", prices[name]))(w, r)
		}
	}))
}

// storedShell has the same absolute paths wherever it is, and its store in its folder.
type storedShell struct {
	*shell
	redis *testserver.RedisServer
}

// openStored unpacks a fixture, if it is given one.
func openStored(t *testing.T, kind, fixture string) storedShell {
	sh := storedShell{shell: newShell(t)}
	sh.env = []string{"PWD=/proc/self/cwd"}
	if fixture != "" {
		files, err := zip.OpenReader(fixture)
		if err == nil {
			err = errors.Join(os.CopyFS(sh.dir, files), files.Close())
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if kind == "redis" {
		sh.redis = testserver.Redis(t, "dir "+sh.dir, "appendonly no")
		sh.env = append(sh.env, "TRAWL_STORE="+sh.redis.URL()+"?partitions=4")
	}
	return sh
}

func TestWhatWasStoredGoesOn(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"sqlite", "redis"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			current := filepath.Join(fixtures, trawl.Version+"-"+kind+".zip")
			if _, err := os.Stat(current); err != nil && *promise {
				openStored(t, kind, "").leave(current)
			} else if err != nil {
				t.Errorf(`%v; run "scripts/promise stores"`, err)
			}
			all, _ := filepath.Glob(filepath.Join(fixtures, "*-"+kind+".zip")) // the pattern is good
			for _, fixture := range all {
				t.Run(filepath.Base(fixture), func(t *testing.T) {
					sh := openStored(t, kind, fixture)
					sh.continueNight(fixture == current)
					sh.startServedJob()
					sh.deleteJobs()
				})
			}
		})
	}
}

// leave writes a fixture: a job of a server's that has not begun, a published run,
// and a run that is killed with one page in flight and one queued.
func (sh storedShell) leave(fixture string) {
	server := sh.serve("--allow-private")
	server.Create(`{"name":"served","urls":["http://books.test/"],"limits":{"depth":0,"delay":"0s"},"start":false}`)
	server.Do(http.StatusOK, "PUT /v1/schedules/served", `{"cron":"0 2 29 2 *","timezone":"Asia/Shanghai"}`)
	server.signal(syscall.SIGTERM).exits(0)

	sh.write("books.yaml", storedSpider)
	sh.run(0, "crawl", "books.yaml", "--proxy", storedSite(sh.T, 1, false).URL)
	site := storedSite(sh.T, 2, true)
	// With the delay, the hop from /old is queued before the book e takes the only slot.
	crawl := sh.start("crawl", "books.yaml", "--proxy", site.URL, "--lease", "5s", "--delay", "200ms")
	testsite.Eventually(sh.T, "all that comes before the book e", func() bool {
		s := sh.status("books")
		return site.Count("http://books.test/e") > 0 && s.Counts.Items == 4 && len(s.Outputs) == 3 &&
			!slices.ContainsFunc(s.Outputs, func(o engine.Output) bool { return o.Delivered < 4 && !strings.Contains(o.Name, "books.db") }) // that one waits for the gate
	})
	crawl.kill()
	if sh.redis != nil {
		sh.redis.Await(sh.T, "EXISTS trawl:{jobs}:claim:books", "0")
		sh.redis.Do(sh.T, "SAVE")
	}

	var packed bytes.Buffer
	files := zip.NewWriter(&packed)
	if err := errors.Join(files.AddFS(os.DirFS(sh.dir)), files.Close(), os.WriteFile(fixture, packed.Bytes(), 0o644)); err != nil {
		sh.Fatal(err)
	}
}

// continueNight checks the unfinished run, and what it becomes. Only the version that
// parsed a page may leave it unparsed the next night.
func (sh storedShell) continueNight(sameVersion bool) {
	equal := func(what string, got, want any) {
		sh.Helper()
		if fmt.Sprint(got) != fmt.Sprint(want) {
			sh.Errorf("%s:\n%v\nwant:\n%v", what, got, want)
		}
	}
	books := func(text string) string {
		return strings.NewReplacer(` {"title":"`, " ", `","price":`, "=", "}", "", "\n", ",").Replace(changesIn(sh.T, text))
	}
	const all = " a=10, b=2, d=4, e=5, f=6, w=9"
	before := sh.status("books")
	equal("before", []any{before.State, before.Run, before.Counts.Done, before.Counts.Items}, "[interrupted 2 5 4]")

	site := storedSite(sh.T, 2, false)
	crawl := sh.run(0, "crawl", "books.yaml", "--proxy", site.URL)
	asked := slices.DeleteFunc(site.Targets(), func(url string) bool { return strings.HasSuffix(url, "/robots.txt") })
	equal("requests", slices.Sorted(slices.Values(asked)), "[http://books.test/e http://books.test/f]")
	equal("the stream", books(crawl.stdout.String()), " e=5, f=6")
	after := sh.status("books")
	equal("after", []any{after.State, after.Run, after.Counts}, []any{"finished", 2, engine.Counts{Done: 7, Missing: 1, Skipped: 1, Items: 6}})
	if sameVersion {
		equal("unchanged pages", after.Unchanged, 3)
	}
	equal("items", books(sh.run(0, "items", "books").stdout.String()), all)
	equal("changes", books(sh.run(0, "items", "books", "--changes").stdout.String()), "added d=4,added e=5,changed a=10 price,removed c=3")
	sh.run(0, "why", "books", "http://books.test/private").prints("robots.txt", "http://books.test/\n")

	sh.run(0, "items", "books", "-o", "whole.csv")
	sorted := func(name string) []string { return slices.Sorted(strings.Lines(sh.read(name))) }
	equal("the file", sorted("books.csv"), sorted("whole.csv"))
	equal("the table", query(sh.T, "sqlite", sh.path("books.db"), "SELECT title || '=' || price FROM book"), "[a=10 b=2 c=3 d=4 e=5 f=6 w=9]")
	equal("the replay", books(sh.run(0, "crawl", "books.yaml", "--replay", "warc", "--job", "replay", "-o", "-").stdout.String()), all)
}

func (sh storedShell) startServedJob() {
	server := sh.serve("--allow-private", "--proxy", storedSite(sh.T, 2, false).URL)
	if got := server.Do(http.StatusOK, "GET /v1/schedules/served", "").Text; !strings.Contains(got, `"cron":"0 2 29 2 *","timezone":"Asia/Shanghai"`) {
		sh.Errorf("the schedule is %s", got)
	}
	server.Move("served", "start")
	server.Await("served", "finished")
	// The first run, since by now the schedule may owe another.
	first := apitest.Get[struct{ Items []trawl.Item }](server.API, "/v1/jobs/served/items?run=1")
	if got := apitest.URLs(first.Items); !slices.Equal(got, []string{"http://books.test/"}) {
		sh.Errorf("the server's job found %q", got)
	}
	server.signal(syscall.SIGTERM).exits(0)
}

// deleteJobs checks that nothing is left of the jobs.
func (sh storedShell) deleteJobs() {
	for _, job := range []string{"books", "replay", "served"} {
		sh.run(0, "delete", job)
	}
	if sh.redis != nil {
		testsite.Eventually(sh.T, "all keys but the layout to go", func() bool {
			isReceipt := func(key string) bool { return strings.Contains(key, ":receipt:") } // of the schedule's removal; it expires
			return slices.Equal(slices.DeleteFunc(strings.Fields(sh.redis.Do(sh.T, "KEYS *")), isReceipt), []string{"trawl:{jobs}:layout"})
		})
		return
	}
	if locks, _ := filepath.Glob(sh.path(".trawl/trawl.db-locks/[0-9a-f]*")); len(locks) > 0 { // the pattern is good
		sh.Errorf("lock files are left: %q", locks)
	}
	if free := query(sh.T, "sqlite", sh.path(".trawl/trawl.db"), "PRAGMA freelist_count"); fmt.Sprint(free) != "[0]" {
		sh.Errorf("the store has %v unused pages", free)
	}
}
