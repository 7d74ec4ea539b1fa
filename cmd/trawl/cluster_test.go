//go:build unix

package main

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/testing/testserver"
	"github.com/trawl/trawl/internal/testing/testsite"
)

// cluster is a shell whose commands share a store on Redis.
type cluster struct{ *shell }

func newCluster(t *testing.T, store string) cluster {
	sh := newShell(t)
	sh.env = []string{"TRAWL_STORE=" + store}
	return cluster{sh}
}

func (c cluster) worker(args ...string) *process {
	return c.start(append([]string{"worker"}, args...)...)
}

// willSay waits for a text on standard error.
func (p *process) willSay(text string) *process {
	p.t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !strings.Contains(p.stderr.String(), text); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			p.t.Fatalf("trawl %q never said %q:\n%s", p.Args[1:], text, &p.stderr)
		}
	}
	return p
}

// until waits for a job's status to meet a condition.
func (c cluster) until(job, what string, condition func(engine.Status) bool) (status engine.Status) {
	c.Helper()
	testsite.Eventually(c, what, func() bool {
		if status = c.status(job); condition(status) {
			return true
		}
		time.Sleep(300 * time.Millisecond) // each look is a process
		return false
	})
	return status
}

// await holds a request until a channel is closed, or the test has failed.
func await(t *testing.T, closed <-chan struct{}) {
	select {
	case <-closed:
	case <-t.Context().Done():
	}
}

// sourceOf tells nodes apart, by the last number of their --source.
func sourceOf(r *http.Request) int {
	host, _, _ := net.SplitHostPort(r.RemoteAddr)
	return int(net.ParseIP(host).To4()[3])
}

func TestOneNodeIsKilledAndOneFrozenWhileTwoJobsShareAHost(t *testing.T) {
	t.Parallel()
	const pages, laxPages, perHost, delay = 300, 60, 3, 10 * time.Millisecond
	const killed, frozen = 2, 3
	c := newCluster(t, testserver.Redis(t).URL()+"?partitions=4")

	// Each victim's first page hangs until the victim is struck. What it then gets
	// must never show, and nor may the page that it links to.
	var caught [4]atomic.Pointer[string]
	struck, bothRun := make(chan struct{}), make(chan struct{})
	site := testsite.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		page, _ := strconv.Atoi(r.URL.Path[1:])
		if node := sourceOf(r); page > 1 && node > 1 && caught[node].CompareAndSwap(nil, &r.URL.Path) {
			await(t, struck)
			testsite.Page("stale", "/ghost")(w, r)
			return
		}
		if page >= 10 {
			await(t, bothRun)
		}
		time.Sleep(3 * delay) // so that the delay alone would allow more than perHost
		testsite.Tree(pages)(w, r)
	}))
	victims := map[int]*process{}
	for _, node := range []int{killed, frozen} {
		victims[node] = c.worker("--source", fmt.Sprint("127.0.0.", node), "--concurrency", "1").willSay("waiting for jobs")
	}
	// The lease is long enough that only the victims' lapse, however busy the machine.
	began := time.Now()
	strict := c.start("crawl", site.URL+"/0", "--job", "strict", "-o", "strict.jsonl", "--lease", "12s", "--timeout", "5m",
		"--per-host", fmt.Sprint(perHost), "--delay", delay.String(), "--concurrency", "1")
	testsite.Eventually(t, "both victims to fetch", func() bool { return caught[killed].Load() != nil && caught[frozen].Load() != nil })
	victims[killed].kill()
	// A signal takes a moment, in which the node could still use its answer.
	if _, err := syscall.Wait4(victims[frozen].signal(syscall.SIGSTOP).Process.Pid, nil, syscall.WUNTRACED, nil); err != nil {
		t.Fatal(err)
	}
	close(struck)
	lax := c.start("crawl", site.URL+"/0", "--job", "lax", "-o", "lax.jsonl", "--timeout", "5m", "--per-host", "50", "--delay", "0", "--max-pages", fmt.Sprint(laxPages))
	c.worker().willSay("joined strict").willSay("joined lax")
	close(bothRun)

	lax.exits(0)
	c.until("strict", "the frozen node's page to be done again", func(engine.Status) bool {
		return strings.Contains(c.run(0, "why", "strict", site.URL+*caught[frozen].Load(), "--json").stdout.String(), `"failed_attempts":1`) &&
			site.Count(*caught[frozen].Load()) >= 2
	})
	victims[frozen].signal(syscall.SIGCONT)
	strict.exits(0)
	victims[frozen].willSay("left strict").signal(syscall.SIGTERM).exits(0)

	wholeTree(t, site, pages, c.read("strict.jsonl"))
	if got := len(titles(t, c.read("lax.jsonl"))); got != laxPages {
		t.Errorf("the other job has %d items", got)
	}
	if status := c.status("strict"); status.Counts != (engine.Counts{Done: pages, Items: pages}) || site.Count("/ghost") > 0 {
		t.Errorf("the late commit was taken: %+v", status.Counts)
	}
	hits := site.Hits()
	for i, hit := range hits {
		// A busy machine can bring two requests closer, but none can come early.
		if hit.InFlight > perHost || hit.At.Sub(began) < time.Duration(i)*delay {
			t.Fatalf("request %d, for %s, came after %v with %d in flight", i, hit.Target, hit.At.Sub(began), hit.InFlight)
		}
	}
	if want := pages + laxPages + 2 + 2; len(hits) < want { // with each job's robots.txt, and the victims' pages
		t.Errorf("%d requests, want %d", len(hits), want)
	}
}

func TestWorkersGoOnWithoutTheProcessThatBeganTheCrawl(t *testing.T) {
	t.Parallel()
	const pages = 200
	server, site := testserver.Redis(t), newGatedTree(t, pages)
	c := newCluster(t, server.URL())
	worker, crawl := c.worker("--concurrency", "4"), site.crawl("-o", "out.jsonl", "--lease", "5s")
	first := c.start(crawl...)
	worker.willSay("joined tree")
	site.pass(t, 50, 0)
	c.run(1, crawl...).says("already being run by the process", fmt.Sprint(":", first.Process.Pid))
	both := regexp.MustCompile(fmt.Sprintf(`:(%d .* pages/s|%d .*it will publish)`, worker.Process.Pid, first.Process.Pid))
	testsite.Eventually(t, "the status to list both nodes", func() bool {
		shown := c.run(0, "status", "tree").stdout.String()
		return strings.Contains(shown, "running") && len(both.FindAllString(shown, -1)) == 2
	})
	first.kill()
	site.open()
	worker.willSay("left tree")
	c.until("tree", "the workers to finish", func(s engine.Status) bool { return s.State == "interrupted" && s.Counts.Done == pages })
	if asked := site.asked.Load(); c.exists("out.jsonl") || c.run(0, crawl...) == nil || site.asked.Load() != asked {
		t.Error("the output was published early, or pages were fetched again")
	}
	wholeTree(t, site.Site, pages, c.read("out.jsonl"))
	wholeTree(t, site.Site, pages, c.run(0, "items", "tree").stdout.String())

	// An idle worker is told of the next job, and does not ask for it.
	calls := func() int {
		n, _ := strconv.Atoi(regexp.MustCompile(`total_commands_processed:(\d+)`).FindStringSubmatch(server.Do(t, "INFO stats"))[1])
		return n
	}
	testsite.Eventually(t, "a second with at most 20 commands", func() bool {
		before := calls()
		time.Sleep(time.Second)
		return calls()-before <= 20
	})
	c.run(0, "delete", "tree")
	testsite.Eventually(t, "the job's keys to go", func() bool { return server.Do(t, "KEYS *") == "trawl:{jobs}:layout" })
}

func TestJobCommandsReachEveryNode(t *testing.T) {
	t.Parallel()
	c := newCluster(t, testserver.Redis(t).URL())
	var mu sync.Mutex
	var byNode [4]int
	var mended atomic.Bool
	site := testsite.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		byNode[sourceOf(r)]++
		mu.Unlock()
		if r.URL.Path == "/2" && !mended.Load() {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		testsite.Tree(1e6)(w, r)
	}))
	workers := []*process{c.worker("--source", "127.0.0.2"), c.worker("--source", "127.0.0.3")}
	crawl := c.start("crawl", site.URL+"/0", "--job", "tree", "--delay", "20ms", "-o", "out.jsonl")
	for _, worker := range workers {
		worker.willSay("joined tree")
	}
	// A node that stalls misses its share of one stretch, but not of all.
	testsite.Eventually(t, "90 requests of which each node makes a sixth", func() bool {
		mu.Lock()
		defer mu.Unlock()
		all := byNode[1] + byNode[2] + byNode[3]
		if all < 90 {
			return false
		}
		defer clear(byNode[:])
		return slices.Min(byNode[1:]) >= all/6
	})

	c.run(0, "pause", "tree")
	var asked int
	c.until("tree", "all nodes to rest", func(s engine.Status) bool {
		settled := asked == len(site.Hits())
		asked = len(site.Hits())
		return settled && s.State == "paused" && s.Counts.Active == 0 && len(s.Nodes) == 3
	})
	c.run(0, "why", "tree", site.URL+"/7").prints(site.URL+"/0", site.URL+"/1")
	c.run(0, "pages", "tree", "--state", "failed").prints("HTTP 403")
	testsite.Eventually(t, "a second of the pause with no request", func() bool {
		asked = len(site.Hits())
		time.Sleep(time.Second)
		return len(site.Hits()) == asked
	})
	c.run(0, "resume", "tree")
	testsite.Eventually(t, "more pages", func() bool { return len(site.Hits()) > asked })
	c.run(0, "stop", "tree")
	crawl.exits(1).says("stopped")
	for _, worker := range workers {
		worker.willSay("left tree")
	}

	mended.Store(true)
	retry := c.start("retry", "tree")
	testsite.Eventually(t, "the workers to join again", func() bool { return strings.Count(workers[0].stderr.String(), "joined tree") == 2 })
	c.until("tree", "the failed page to be done", func(s engine.Status) bool { return s.Counts.Failed == 0 && site.Count("/2") == 2 })
	retry.signal(syscall.SIGINT).exits(130)
}

func TestASlowStartEndsNoNodeAndSIGTERMHandsItBack(t *testing.T) {
	t.Parallel()
	c := newCluster(t, testserver.Redis(t).URL())
	answer := make(chan struct{})
	site := testsite.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/0" {
			select {
			case <-answer:
			case <-r.Context().Done():
			}
		}
		testsite.Tree(20)(w, r)
	}))
	asked := func(n int) {
		testsite.Eventually(t, "the start URL to be asked for", func() bool { return site.Count("/0") == n })
	}
	// With this lease, only a page that is handed back is ever seen again.
	crawl := []string{"crawl", site.URL + "/0", "--job", "tree", "--delay", "0", "--lease", "1h", "--timeout", "5m"}
	first := c.start(crawl...)
	asked(1)
	worker := c.worker().willSay("joined tree")
	first.signal(syscall.SIGTERM).exits(143)
	asked(2)
	owner := c.start(crawl...).willSay("continuing")
	c.worker().willSay("joined tree")
	worker.signal(syscall.SIGTERM).exits(0)
	c.worker().willSay("joined tree")
	time.Sleep(5 * time.Second)
	c.until("tree", "three nodes that still wait for the start URL", func(s engine.Status) bool {
		return s.State == "running" && len(s.Nodes) == 3 && s.Counts == engine.Counts{Active: 1}
	})
	close(answer)
	wholeTree(t, site, 20, owner.exits(0).stdout.String())
}

func TestNodesShareALoginAndReadOnlyAllowedSecrets(t *testing.T) {
	t.Parallel()
	const pages = 80
	server := testserver.Redis(t)
	c := newCluster(t, server.URL())
	c.env = append(c.env, "SHOP_PASSWORD=open-sesame")
	var logins, served atomic.Int64
	joined, shared := make(chan struct{}), make(chan struct{})
	share := sync.OnceFunc(func() { close(shared) })
	site := testsite.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		session, _ := r.Cookie("session")
		switch {
		case r.URL.Path == "/robots.txt":
			await(t, joined)
		case r.Method == http.MethodPost && r.FormValue("password") == "open-sesame":
			http.SetCookie(w, &http.Cookie{Name: "session", Value: fmt.Sprint(logins.Add(1))})
			testsite.Page("welcome")(w, r)
		case session == nil || session.Value != fmt.Sprint(logins.Load()) || session.Value == "1" && served.Add(1) > pages/2:
			testsite.Body("text/html", `<form method=post action=/login><input type=password name=password></form>`)(w, r)
		default:
			// Once the host's slow start is over, the crawl's one fetcher waits for the worker to be let in.
			if sourceOf(r) == 2 {
				share()
			} else if page, _ := strconv.Atoi(r.URL.Path[1:]); page > 5 {
				await(t, shared)
			}
			testsite.Tree(pages)(w, r)
		}
	}))
	c.write("shop.yaml", fmt.Sprintf(`
login: {url: "%[1]s/login", form: {password: "${env:SHOP_PASSWORD}"}}
retry_if: input[type=password]
start: %[1]s/0
limits: {delay: 5ms, timeout: 5m}
parsers:
  page: {items: {type: page, fields: {title: title}}, follow: {css: a}}
`, site.URL))
	crawl := c.start("crawl", "shop.yaml", "--concurrency", "1")
	c.worker("--source", "127.0.0.2", "--allow-env", "SHOP_PASSWORD").willSay("joined shop")
	c.worker().willSay("leaving shop to other nodes: the spider needs the environment variable SHOP_PASSWORD")
	close(joined)
	wholeTree(t, site, pages, crawl.exits(0).stdout.String())
	if logins.Load() != 2 {
		t.Errorf("%d logins, want one and one for the lapse", logins.Load())
	}
	if stored := server.Stored(t); strings.Contains(stored, "open-sesame") || !strings.Contains(stored, site.URL) {
		t.Error("the password is in the store, or the pages are not")
	}
}

func TestAWorkerKeepsItsShareOfAnArchive(t *testing.T) {
	t.Parallel()
	const pages = 40
	c, site := newCluster(t, testserver.Redis(t).URL()), newGatedTree(t, pages)
	crawl := c.start(site.crawl("--archive", "all", "--concurrency", "1")...)
	c.worker().willSay("leaving tree to other nodes: it is archived, and this worker has no --archive")
	worker := c.worker("--archive", "share").willSay("joined tree")
	site.pass(t, 2, 0) // robots.txt, and the page that links to others
	c.until("tree", "the worker to fetch", func(s engine.Status) bool {
		return slices.ContainsFunc(s.Nodes, func(n engine.Node) bool { return !n.Owner && n.Active > 0 })
	})
	site.open()
	crawl.exits(0)
	worker.willSay("left tree").signal(syscall.SIGTERM).exits(0)

	replay := []string{"crawl", site.URL + "/0", "--job", "replay", "--replay", "all"}
	if p := c.start(replay...); p.Wait() == nil && len(titles(t, p.stdout.String())) == pages {
		t.Error("the owner's archive has every page")
	}
	files, _ := filepath.Glob(c.path("share/tree/*.warc*"))
	for _, file := range files {
		if err := os.Rename(file, c.path("all/"+filepath.Base(file))); err != nil {
			t.Fatal(err)
		}
	}
	wholeTree(t, site.Site, pages, c.run(0, replay...).stdout.String())
}

func TestWorkerUsage(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	sh.run(2, "worker").says("--store redis://")
	sh.run(2, "status", "job", "--store", "redis://:s3cr3t@127.0.0.1:1/0?partition=2").says(`unknown option "partition"`, ":xxxxx@")
	sh.run(2, "crawl", "127.0.0.1:1", "--lease", "10ms").says("at least 1s")
}
