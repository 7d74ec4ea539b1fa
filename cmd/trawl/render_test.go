//go:build linux

package main

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/trawl/trawl/internal/testing/testserver"
)

// browserShell returns a shell with a temporary folder of its own, and a function
// that lists what is left there and the processes that were started for it.
func browserShell(t *testing.T) (sh *shell, traces func() []string) {
	testserver.Chromium(t)
	sh, temp := newShell(t), testserver.Dir(t) // short, since a socket's path must be
	sh.env = []string{"TMPDIR=" + temp}
	return sh, func() []string {
		found, _ := filepath.Glob(temp + "/*")
		commands, _ := filepath.Glob("/proc/[0-9]*/cmdline")
		for _, path := range commands {
			if command, _ := os.ReadFile(path); bytes.Contains(command, []byte(temp)) {
				found = append(found, string(command))
			}
		}
		return found
	}
}

func awaitNone(t *testing.T, traces func() []string) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); len(traces()) > 0; time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("left behind: %q", traces())
		}
	}
}

func TestRenderedCrawl(t *testing.T) {
	t.Parallel()
	sh, traces := browserShell(t)
	elsewhere := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		t.Errorf("%s is out of scope, and was asked for", r.URL)
	}))
	defer elsewhere.Close()
	const delay, parts = time.Second, 200 // which would not arrive within the timeout, if delayed
	content := map[string]string{
		"/robots.txt": "User-agent: *\nDisallow: /private",
		"/": fmt.Sprintf(`<nav><a href=/moved>Moved</a></nav><script>
			Promise.all(Array.from({length: %d}, (_, i) => fetch("/part?" + i).then(r => r.text()))).then(([name]) => {
				document.title = name;
				document.body.innerHTML += "<main><h1>" + name + "</h1><p>See <a href=leaves>one</a> and <a href=sneaks>two</a>.</main>";
			})</script>`, parts),
		"/part":    "商品",
		"/moved":   `<script>location = "/arrived"</script>`,
		"/arrived": `<title>Arrived</title><main>Here</main>`,
		"/leaves":  `<script>location = "` + elsewhere.URL + `"</script>`,
		"/sneaks":  `<script>location.replace("/private")</script>`,
	}
	var mu sync.Mutex
	asked := map[string]int{}
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		asked[r.URL.Path]++
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		fmt.Fprint(w, content[r.URL.Path])
	}))
	defer site.Close()

	sh.run(0, "crawl", site.URL, "--job", "app", "--wait-for", "main", "--markdown", "--delay", delay.String(), "--timeout", "3m", "-o", "pages.jsonl")
	if got := titles(t, sh.read("pages.jsonl")); len(got) != 2 || got[site.URL+"/"] != "商品" || got[site.URL+"/arrived"] != "Arrived" {
		t.Errorf("got the titles %q", got)
	}
	if want := `"markdown":"# 商品\n\nSee [one](` + site.URL + `/leaves) and`; !strings.Contains(sh.read("pages.jsonl"), want) {
		t.Errorf("no %s in\n%s", want, sh.read("pages.jsonl"))
	}
	sh.run(0, "why", "app", site.URL+"/leaves").prints("skipped", "scope", elsewhere.URL)
	sh.run(0, "why", "app", site.URL+"/sneaks").prints("skipped", "robots.txt")
	mu.Lock()
	defer mu.Unlock()
	if want := fmt.Sprintf("map[/:1 /arrived:1 /leaves:1 /moved:1 /part:%d /robots.txt:1 /sneaks:1]", parts); fmt.Sprint(asked) != want {
		t.Errorf("the site was asked for %v, want %s", asked, want)
	}
	awaitNone(t, traces)
}

func TestNavigationWaitsItsTurn(t *testing.T) {
	t.Parallel()
	sh, _ := browserShell(t)
	const delay = time.Second
	var mu sync.Mutex
	asked := map[string]time.Time{}
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		asked[r.URL.Path] = time.Now()
		fmt.Fprint(w, `<!doctype html><script>if (location.pathname != "/xxx") location = location.pathname + "x"</script>`)
	}))
	defer site.Close()
	sh.run(0, "crawl", site.URL, "--render", "--delay", delay.String(), "--timeout", "2m").prints(site.URL + `/xxx"`)
	mu.Lock()
	defer mu.Unlock()
	// The page starts after robots.txt has arrived, so load can only lengthen this.
	if took := asked["/xxx"].Sub(asked["/robots.txt"]); took < 3*delay {
		t.Errorf("three hops took %v", took)
	}
}

func TestNoBrowserOutlivesAKill(t *testing.T) {
	t.Parallel()
	sh, traces := browserShell(t)
	var killed atomic.Bool
	rendering := make(chan struct{})
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/":
			fmt.Fprint(w, `<!doctype html><script>fetch("/data").then(() => document.title = "Rendered")</script>`)
		case "/data":
			if !killed.Swap(true) {
				close(rendering)
				<-r.Context().Done()
			}
		default:
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(site.Close)
	crawl := []string{"crawl", site.URL, "--render", "--timeout", "2m"}
	p := sh.start(crawl...)
	select {
	case <-rendering:
	case <-time.After(3 * time.Minute):
		t.Fatalf("nothing was rendered:\n%s", &p.stderr)
	}
	if running := traces(); !strings.Contains(strings.Join(running, " "), "--type=renderer") {
		t.Fatalf("the browser is not among %q", running)
	}
	p.kill()
	awaitNone(t, traces)
	sh.run(0, crawl...).prints(`"title":"Rendered"`)
	awaitNone(t, traces)
}

func TestContentFlagsAreCheckedFirst(t *testing.T) {
	t.Parallel()
	site := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("%s was asked for", r.URL) }))
	defer site.Close()
	sh := newShell(t)
	sh.run(2, "crawl", site.URL, "--render", "--browser", sh.path("absent")).says("absent", "apt install chromium")
	sh.run(2, "crawl", site.URL, "--render", "--browser", "false").says("did not start as a browser")
	sh.run(2, "crawl", site.URL, "--render", "--tabs", "0").says("--tabs")
}
