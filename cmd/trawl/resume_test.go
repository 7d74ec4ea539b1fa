//go:build unix

package main

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/trawl/trawl/internal/testing/testsite"
)

// gatedTree is a tree that answers only so many requests until it is let go on,
// so that a test can act while a crawl is sure to be unfinished.
type gatedTree struct {
	*testsite.Site
	asked, allowed atomic.Int64
}

func newGatedTree(t *testing.T, pages int) *gatedTree { return gated(t, testsite.Tree(pages)) }

func gated(t *testing.T, site http.Handler) *gatedTree {
	g := &gatedTree{}
	g.Site = testsite.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for n := g.asked.Add(1); n > g.allowed.Load() && r.Context().Err() == nil; {
			time.Sleep(2 * time.Millisecond)
		}
		site.ServeHTTP(w, r)
	}))
	return g
}

// pass lets n more requests through and waits for them, with slack more allowed.
func (g *gatedTree) pass(t *testing.T, n, slack int64) {
	t.Helper()
	until := g.asked.Load() + n
	g.allowed.Store(until + slack)
	testsite.Eventually(t, "the crawl to go on", func() bool { return g.asked.Load() >= until })
}

func (g *gatedTree) open() { g.allowed.Store(1 << 60) }

func (g *gatedTree) crawl(more ...string) []string {
	return append([]string{"crawl", g.URL + "/0", "--job", "tree", "--delay", "0", "--per-host", "8", "--concurrency", "8", "--timeout", "5m"}, more...)
}

func wholeTree(t *testing.T, site *testsite.Site, pages int, items string) {
	t.Helper()
	got := titles(t, items)
	for i := range pages {
		if title := got[fmt.Sprint(site.URL, "/", i)]; title != fmt.Sprint(i) {
			t.Fatalf("page %d has the title %q", i, title)
		}
	}
	if len(got) != pages {
		t.Fatalf("%d items, want %d", len(got), pages)
	}
}

func TestKilledAtRandomMoments(t *testing.T) {
	t.Parallel()
	const pages, kills, inFlight, commitGroup = 2000, 5, 8, 128
	sh, site := newShell(t), newGatedTree(t, pages)
	var moments []int64
	for range kills {
		moments = append(moments, rand.Int64N(300))
		p := sh.start(site.crawl("-o", "pages.jsonl")...)
		site.pass(t, moments[len(moments)-1], 60) // the slack keeps it busy while the kill lands
		p.kill()
		if sh.exists("pages.jsonl") {
			t.Fatal("an unfinished run was published")
		}
	}
	t.Log("killed after so many requests each:", moments)
	site.open()
	sh.run(0, site.crawl("-o", "pages.jsonl")...).says("run 1: finished")
	wholeTree(t, site.Site, pages, sh.read("pages.jsonl"))
	if again := len(site.Targets()) - pages; again > kills*(inFlight+commitGroup) {
		t.Errorf("%d pages were fetched again", again)
	}
	if sh.exists("pages.jsonl.partial") {
		t.Error("the spool was left behind")
	}
}

func TestCleanStopThenResumeThenKill(t *testing.T) {
	t.Parallel()
	sh, site := newShell(t), newGatedTree(t, 400)
	args := site.crawl("-o", "pages.jsonl")
	for sig, exit := range map[os.Signal]int{os.Interrupt: 130, syscall.SIGTERM: 143} {
		p := sh.start(args...)
		site.pass(t, 60, 0)
		p.signal(sig)
		testsite.Eventually(t, "the notice", func() bool { return strings.Contains(p.stderr.String(), "Stopping") })
		site.pass(t, 0, 20)
		p.exits(exit).says("Run the same command again to resume")
	}
	if status := sh.status("tree"); status.State != "interrupted" || status.Counts.Done == 0 {
		t.Errorf("status: %+v", status)
	}
	sh.run(2, append(args, "--depth", "2")...).says("depth was unlimited and is now 2", "--restart")
	sh.run(1, "resume", "tree").says("Run the same command again to resume")

	p := sh.start(args...)
	site.pass(t, 60, 0)
	p.kill()
	p.says("continuing run 1")
	site.open()
	sh.run(0, args...)
	wholeTree(t, site.Site, 400, sh.read("pages.jsonl"))
}

func TestSecondInterruptStopsAtOnce(t *testing.T) {
	t.Parallel()
	sh, site := newShell(t), newGatedTree(t, 10)
	p := sh.start(site.crawl()...)
	site.pass(t, 3, -1)
	// Both are pending when it wakes, so the second cannot come too late.
	p.signal(syscall.SIGSTOP).signal(os.Interrupt).signal(syscall.SIGTERM).signal(syscall.SIGCONT)
	if _ = p.Wait(); p.ProcessState.ExitCode() < 130 || strings.Contains(p.stderr.String(), "interrupted after") {
		t.Errorf("%v, having said:\n%s", p.ProcessState, &p.stderr)
	}
	site.open()
	sh.run(0, site.crawl("-o", "pages.jsonl")...)
	wholeTree(t, site.Site, 10, sh.read("pages.jsonl"))
}

func TestSteeredFromASecondTerminal(t *testing.T) {
	t.Parallel()
	sh, site := newShell(t), newGatedTree(t, 1e6)
	args := site.crawl("-o", "pages.jsonl", "--delay", "20ms")
	p := sh.start(args...)
	site.pass(t, 10, 1<<30)
	sh.run(1, args...).says(fmt.Sprintf("already being run by process %d", p.Process.Pid))
	sh.run(1, "delete", "tree").says("already being run")

	sh.run(0, "pause", "tree").prints("tree is paused")
	testsite.Eventually(t, "the display to show the pause", func() bool { return strings.Contains(p.stderr.String(), "'trawl resume tree' resumes it") })
	var asked int64
	testsite.Eventually(t, "the requests to cease", func() bool {
		asked = site.asked.Load()
		status := sh.status("tree")
		return status.State == "paused" && status.Counts.Done == asked-1 && site.asked.Load() == asked
	})
	sh.run(0, "resume", "tree").prints("tree is running")
	site.pass(t, 5, 1<<30)

	sh.run(0, "stop", "tree").prints("tree is stopped")
	p.exits(1).says("nothing was published", "trawl items tree")
	if sh.exists("pages.jsonl") || sh.exists("pages.jsonl.partial") {
		t.Error("a stopped run left a file")
	}
	if got := len(titles(t, sh.run(0, "items", "tree").says("stopped").stdout.String())); int64(got) < asked-1 {
		t.Errorf("%d items were exported", got)
	}
	sh.run(0, append(args, "--max-pages", "3")...).says("run 2: finished")
}

func TestRestartAbandonsTheUnfinishedRun(t *testing.T) {
	t.Parallel()
	sh, site := newShell(t), newGatedTree(t, 100)
	p := sh.start(site.crawl("-o", "pages.jsonl")...)
	site.pass(t, 50, 0)
	p.kill()
	site.open()
	sh.run(0, site.crawl("-o", "pages.jsonl", "--restart", "--depth", "1")...).says("run 2: finished")
	wholeTree(t, site.Site, 6, sh.read("pages.jsonl"))
}

func TestAFolderThatCannotBeWritten(t *testing.T) {
	t.Parallel()
	sh, site := newShell(t), newGatedTree(t, 10)
	site.open()
	sh.write("out", "a file, which not even root can use as a folder")
	sh.run(1, site.crawl("-o", "out/pages.jsonl")...).says("out/pages.jsonl", "not a directory")
	if len(site.Hits()) > 0 {
		t.Error("it crawled before it found out")
	}
	if err := os.Remove(sh.path("out")); err != nil {
		t.Fatal(err)
	}
	sh.run(0, site.crawl("-o", "out/pages.jsonl")...)
	wholeTree(t, site.Site, 10, sh.read("out/pages.jsonl"))
}

// A limit on the size of files fails writes part-way, as a full disk does.
func TestTheDiskFills(t *testing.T) {
	t.Parallel()
	sh, site := newShell(t), newGatedTree(t, 1000)
	site.open()
	p := sh.command(site.crawl("-o", "pages.jsonl")...)
	p.Path, p.Args = "/bin/sh", append([]string{"sh", "-c", `ulimit -f 1000 && exec "$0" "$@"`}, p.Args...)
	p.start().exits(1).says("writing to the store", "same command")
	if sh.exists("pages.jsonl") {
		t.Error("a halted run was published")
	}
	sh.run(0, site.crawl("-o", "pages.jsonl")...).says("continuing run 1")
	wholeTree(t, site.Site, 1000, sh.read("pages.jsonl"))
}

func TestTheLastGoodFileSurvivesABadNight(t *testing.T) {
	t.Parallel()
	var links []string
	for i := range 500 {
		links = append(links, fmt.Sprint("/", i))
	}
	var dead atomic.Bool
	site := testsite.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/":
			testsite.Page("home", links...)(w, r)
		case dead.Load() && r.URL.Path != "/robots.txt":
			panic(http.ErrAbortHandler)
		default:
			testsite.Page("page")(w, r)
		}
	}))
	sh := newShell(t)
	args := []string{"crawl", site.URL, "--job", "night", "-o", "pages.jsonl", "--delay", "0", "--retries", "0"}
	sh.run(0, args...)
	good := sh.read("pages.jsonl")
	dead.Store(true)
	sh.run(1, args...).says("500 of 501 pages failed", "trawl retry night")
	if sh.read("pages.jsonl") != good {
		t.Error("the good file was replaced")
	}
	dead.Store(false)
	sh.run(0, "retry", "night").says("run 2: finished")
	if got := len(titles(t, sh.read("pages.jsonl"))); got != 501 {
		t.Errorf("%d items after the retry", got)
	}
}

func TestAClosedPipeInterruptsQuietly(t *testing.T) {
	t.Parallel()
	sh, site := newShell(t), newGatedTree(t, 100)
	p := sh.command(site.crawl()...)
	p.Stdout = nil
	pipe, err := p.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	site.allowed.Store(2)
	p.start()
	first, _ := bufio.NewReader(pipe).ReadString('\n')
	if err := pipe.Close(); err != nil {
		t.Fatal(err)
	}
	site.open()
	if said := p.exits(130).stderr.String(); strings.Contains(said, "pipe") || strings.Contains(said, "run 1") {
		t.Errorf("it said: %s", said)
	}
	wholeTree(t, site.Site, 100, first+sh.run(0, site.crawl()...).stdout.String())
}
