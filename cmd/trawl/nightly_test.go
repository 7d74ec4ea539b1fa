//go:build unix

package main

import (
	"fmt"
	"hash/crc32"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/cmd/trawl/internal/jobs"
	"github.com/trawl/trawl/cmd/trawl/internal/supervisor"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/testing/testserver"
	"github.com/trawl/trawl/internal/testing/testsite"
)

// bookshop is a list of books and a page for each, whose prices and layout change.
type bookshop struct {
	*testsite.Site
	mu         sync.Mutex
	prices     map[string]int
	priceClass string
	downloads  []string
}

func newBookshop(t *testing.T) *bookshop {
	b := &bookshop{prices: map[string]int{"a": 1, "b": 2, "c": 3}, priceClass: "price"}
	b.Site = testsite.Serve(t, b)
	return b
}

func (b *bookshop) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	b.mu.Lock()
	defer b.mu.Unlock()
	var body string
	if name := r.URL.Path[1:]; name == "" {
		for _, name := range slices.Sorted(maps.Keys(b.prices)) {
			body += `<a href="/` + name + `">book</a>`
		}
	} else if price, ok := b.prices[name]; ok {
		body = fmt.Sprintf(`<h1>%s</h1><p class=%s>%d</p>`, name, b.priceClass, price)
	} else {
		http.NotFound(w, r)
		return
	}
	tag := fmt.Sprintf(`"%x"`, crc32.ChecksumIEEE([]byte(body)))
	if w.Header().Set("Etag", tag); r.Header.Get("If-None-Match") == tag {
		w.WriteHeader(http.StatusNotModified)
		return
	}
	b.downloads = append(b.downloads, r.URL.Path)
	testsite.Body("text/html", body)(w, r)
}

// change alters the shop, and returns what was downloaded since the last call.
func (b *bookshop) change(alter func()) string {
	b.mu.Lock()
	defer b.mu.Unlock()
	alter()
	downloads := slices.Sorted(slices.Values(b.downloads))
	b.downloads = nil
	return strings.Join(downloads, " ")
}

func (b *bookshop) spider(priceSelector, more string) string {
	return `name: books
start: [` + b.URL + `/]
limits: {delay: 0s}
incremental: true
parsers:
  list:
    follow: [{css: a, parser: book}]
  book:
    items:
      - type: book
        key: [title]
        fields: {title: h1, price: {css: ` + priceSelector + `, as: int}}
expect:
  book: {min: 2, filled: {price: 0.9}}
` + more
}

// changesIn returns JSON Lines in short, sorted.
func changesIn(t *testing.T, text string) string {
	var lines []string
	for _, item := range decodeLines[trawl.Item](t, text) {
		lines = append(lines, strings.Join(append([]string{item.Change, string(item.Data)}, item.ChangedFields...), " "))
	}
	return strings.Join(slices.Sorted(slices.Values(lines)), "\n")
}

func TestFourNights(t *testing.T) {
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) { playFourNights(t, filepath.Join(t.TempDir(), "trawl.db")) })
	t.Run("redis", func(t *testing.T) { playFourNights(t, testserver.Redis(t).URL()) })
}

func playFourNights(t *testing.T, store string) {
	sh, shop := newShell(t), newBookshop(t)
	nightly := fmt.Sprintf(`schedule: {cron: "0 2 * * *", timezone: Asia/Shanghai}
changes: true
archive: %q
output: [%q]
after: 'echo "$TRAWL_RUN_NUMBER: $TRAWL_RUN_ITEMS +$TRAWL_RUN_ADDED ~$TRAWL_RUN_CHANGED -$TRAWL_RUN_REMOVED $(grep -c . "$TRAWL_RUN_FILES")" | tee -a %q'
`, sh.path("archive"), sh.path("changes.jsonl"), sh.path("trained"))
	sh.write("books.yaml", shop.spider("p.price", nightly))

	svc, err := jobs.Open(store, true)
	if err != nil {
		t.Fatal(err)
	}
	defer svc.Close()
	var clock atomic.Int64
	twoInShanghai := time.Date(2026, 3, 1, 18, 0, 0, 0, time.UTC)
	clock.Store(twoInShanghai.Add(-time.Hour).Unix())
	server, err := supervisor.Start(t.Context(), svc, supervisor.Config{
		Files: []string{sh.path("books.yaml")}, Now: func() time.Time { return time.Unix(clock.Load(), 0) },
	})
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()

	var nights int
	night := func(state, downloads, changes string) (s engine.Status) {
		t.Helper()
		clock.Store(twoInShanghai.AddDate(0, 0, nights).Unix())
		nights++
		testsite.Eventually(t, "the night's run and its command", func() bool {
			s, err = server.Reports.Status(t.Context(), "books")
			return err == nil && s.Run == nights && (s.State == "failed" || s.After != nil && !s.After.Ended.IsZero())
		})
		if got := shop.change(func() {}); s.State != state || got != downloads {
			t.Errorf("night %d: %s (%s) after downloading %q; want %s and %q", nights, s.State, s.Reason, got, state, downloads)
		}
		if got := changesIn(t, sh.read("changes.jsonl")); got != changes {
			t.Errorf("night %d: the file has\n%s\nwant\n%s", nights, got, changes)
		}
		return s
	}

	night("finished", "/ /a /b /c", `added {"title":"a","price":1}
added {"title":"b","price":2}
added {"title":"c","price":3}`)

	shop.change(func() { shop.prices = map[string]int{"a": 1, "b": 20, "d": 4} })
	second := `added {"title":"d","price":4}
changed {"title":"b","price":20} price
removed {"title":"c","price":3}`
	if s := night("finished", "/ /b /d", second); s.After.Output != "2: 3 +1 ~1 -1 3\n" || s.After.Exit != 0 {
		t.Errorf("the run keeps %+v", s.After)
	}

	shop.change(func() { shop.priceClass, shop.prices["a"] = "cost", 10 })
	broken := night("failed", "/a /b /d", second)
	for _, text := range []string{"price", "p.price", "100%", " 0%", shop.URL + "/"} {
		if !strings.Contains(broken.Reason, text) {
			t.Errorf("the gate's message lacks %q: %s", text, broken.Reason)
		}
	}

	// In the morning, the mended spider is tried on what the night has fetched.
	sh.write("books.yaml", shop.spider("p.cost", nightly))
	mended, asked := `changed {"title":"a","price":10} price`, len(shop.Hits())
	testsite.Eventually(t, "the night's archive", func() bool { open, _ := filepath.Glob(sh.path("archive/*.open")); return len(open) == 0 })
	trial := sh.run(0, "crawl", "books.yaml", "--store", store, "--replay", "archive", "--changes").says("1 changed", "since run 2", "nothing was stored")
	if got := changesIn(t, trial.stdout.String()); got != mended || len(shop.Hits()) != asked {
		t.Errorf("the trial made %d requests and showed\n%s", len(shop.Hits())-asked, got)
	}

	night("finished", "/ /a /b /d", mended)
	if got, want := sh.read("trained"), "1: 3 +3 ~0 -0 3\n2: 3 +1 ~1 -1 3\n4: 3 +0 ~1 -0 1\n"; got != want {
		t.Errorf("the command has written\n%swant\n%s", got, want)
	}
	if got := changesIn(t, sh.run(0, "items", "books", "--store", store, "--changes").stdout.String()); got != mended {
		t.Errorf("items --changes gives\n%s", got)
	}
}

func TestAfter(t *testing.T) {
	t.Parallel()
	sh, shop := newShell(t), newBookshop(t)
	sh.write("books.yaml", strings.Replace(shop.spider("p.price", "after: echo the spider\n"), "key: [title]", "", 1))
	const output = "$(touch owned); it's.jsonl"
	p := sh.run(3, "crawl", "books.yaml", "--changes", "-o", output, "--after", `cp "$TRAWL_RUN_FILES" copy; printf 'no \033[2Jdisk\n' >&2; exit 7`)
	if p.says("have no key", "exit status 7"); sh.read("copy") != sh.read(output) || sh.exists("owned") || strings.Contains(p.stderr.String(), "the spider\n") {
		t.Errorf("the command was not run as given:\n%s", &p.stderr)
	}
	if shown := sh.run(0, "status", "books").prints("finished", "exit status 7", "disk").stdout.String(); strings.Contains(shown, "\x1b") {
		t.Errorf("status passes on an escape: %q", shown)
	}
	if p := sh.run(0, "retry", "books"); strings.Contains(p.stderr.String(), "exit status 7") {
		t.Errorf("a retry reports a command that it did not run:\n%s", &p.stderr)
	}
	if p := sh.run(0, "crawl", "books.yaml").says("the spider\n", "4 pages unchanged"); len(decodeLines[trawl.Item](t, p.stdout.String())) != 3 {
		t.Errorf("an unchanged site gave\n%s", &p.stdout)
	}

	if p := sh.run(0, "crawl", "books.yaml", "--after", "", "--incremental=false"); strings.Contains(p.stderr.String(), "the spider") || strings.Contains(p.stderr.String(), "unchanged") {
		t.Errorf("the spider beat the flags:\n%s", &p.stderr)
	}

	p = sh.start("crawl", "books.yaml", "--after", "touch begun; sleep 600; true")
	testsite.Eventually(t, "the command", func() bool { return sh.exists("begun") })
	sh.run(1, "crawl", "books.yaml").says("already being run")
	p.signal(syscall.SIGTERM).exits(143)
}

func TestTheManualsNightlySpider(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../../docs/nightly.md")
	if err != nil {
		t.Fatal(err)
	}
	sh := newShell(t)
	sh.write("books.yaml", strings.TrimPrefix(strings.Split(string(page), "```")[1], "yaml"))
	sh.run(0, "check", "books.yaml")
}

func TestAnArchiveSurvivesKills(t *testing.T) {
	t.Parallel()
	const pages = 300
	sh, site := newShell(t), newGatedTree(t, pages)
	crawl := []string{"crawl", site.URL + "/0", "--job", "tree", "--archive", "warc", "-o", "live.jsonl", "--timeout", "5m"}
	for _, requests := range []int64{20, 60, 60} {
		p := sh.start(append(crawl, "--delay", "10ms")...)
		site.pass(t, requests, 20)
		p.kill()
	}
	site.open()
	replay := []string{"crawl", site.URL + "/0", "--job", "tree", "--replay", "warc", "--delay", "1h"}
	sh.run(2, replay...).says("the source of pages was the web", "--restart")
	sh.run(0, append(crawl, "--delay", "0")...)

	asked := len(site.Hits())
	if live, replayed := titles(t, sh.read("live.jsonl")), titles(t, sh.run(0, replay...).stdout.String()); len(live) != pages || !maps.Equal(live, replayed) || len(site.Hits()) != asked {
		t.Errorf("%d pages live, %d replayed, with %d requests", len(live), len(replayed), len(site.Hits())-asked)
	}
	sh.run(1, "crawl", site.URL+"/elsewhere", "--replay", "warc").says("not in the archive")
	sh.run(2, "crawl", site.URL, "--replay", ".").says("is no archive")

	files, _ := filepath.Glob(sh.path("warc/*.warc.gz*"))
	if len(files) != 4 {
		t.Fatalf("four processes left %q", files)
	}
	t.Run("warcio", func(t *testing.T) {
		if out, err := exec.CommandContext(t.Context(), testserver.Warcio(t), append([]string{"check"}, files...)...).CombinedOutput(); err != nil || len(out) > 0 {
			t.Errorf("warcio check: %v\n%s", err, out)
		}
	})
}
