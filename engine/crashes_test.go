package engine_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/testing/testsite"
	"github.com/trawl/trawl/store/sqlite"
)

func overflowStack(n int) {
	if n < 0 {
		panic("the stack did not overflow")
	}
	overflowStack(n + 1)
}

// crawlWithFatalPage is the child process. No recover stops a stack overflow.
func crawlWithFatalPage(t *testing.T, path, site string) {
	debug.SetMaxStack(1 << 20)
	store, err := sqlite.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	spider := trawl.NewSpider(trawl.ParserFunc(func(_ context.Context, page *trawl.Response, _ *trawl.Output) error {
		if strings.HasSuffix(page.URL, "/c") {
			overflowStack(0)
		}
		return nil
	}))
	spider.Name, spider.IgnoreRobots = "job", true
	for _, name := range "abcde" {
		spider.Start = append(spider.Start, trawl.Request{URL: site + "/" + string(name)})
	}
	status, err := engine.Run(t.Context(), spider, engine.Config{Store: store})
	if status.State != "finished" || status.Counts.Done != 4 || status.Failures["process crash"] != 1 {
		t.Errorf("%+v, %v", status, err)
	}
}

func TestAPageThatKillsTheProcessEndsAsFailed(t *testing.T) {
	if path := os.Getenv("TEST_FATAL_STORE"); path != "" {
		crawlWithFatalPage(t, path, os.Getenv("TEST_FATAL_SITE"))
		return
	}
	t.Parallel()
	site := testsite.Serve(t, testsite.Page(strings.Repeat("large ", 20_000)))
	env := append(os.Environ(), "TEST_FATAL_STORE="+filepath.Join(t.TempDir(), "trawl.db"), "TEST_FATAL_SITE="+site.URL)
	// Three deaths, unless a loaded machine is so slow that they come late in the parse.
	for deaths := range 8 {
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = env
		output, err := child.CombinedOutput()
		if err == nil && deaths >= 3 {
			return
		}
		if !strings.Contains(string(output), "stack overflow") {
			t.Fatalf("after %d deaths: %v\n%s", deaths, err, output)
		}
	}
	t.Error("the run never finished")
}
