//go:build unix

package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/trawl/trawl/internal/testing/testserver"
	"github.com/trawl/trawl/internal/testing/testsite"
)

// programShell has the spider sub/s.yaml, whose program runs code for each page of a site.
func programShell(t *testing.T, code string) (sh *shell, edit func(code string)) {
	testserver.Find(t, "python3")
	sh = newShell(t)
	if err := os.Mkdir(sh.path("sub"), 0o755); err != nil {
		t.Fatal(err)
	}
	site := testsite.Serve(t, testsite.Tree(3))
	sh.write("sub/s.yaml", "start: "+site.URL+"/0\nlimits: {delay: 0, timeout: 5m}\nparsers: {p: {follow: a, program: python3 p.py}}")
	edit = func(code string) {
		sh.write("sub/p.py", fmt.Sprintf(`
import json, sys, time
for line in sys.stdin:
    task = json.loads(line)
    n = int(task["request"]["url"][-1])
    %s
    print(json.dumps({"version": 1, "id": task["id"], "output": {"items": [{"type": "t", "data": {"n": n}}]}}))
`, code))
	}
	edit(code)
	return sh, edit
}

func TestAProgramIsFixedAndRetried(t *testing.T) {
	t.Parallel()
	sh, edit := programShell(t, "1 / (n - 2)")
	sh.run(0, "try", "sub/s.yaml").prints(`t {"n": 0}`)
	sh.run(3, "crawl", "sub/s.yaml", "-o", "out.jsonl", "--incremental").says("1 program failed", "ZeroDivisionError")

	spider := sh.read("sub/s.yaml")
	sh.write("sub/s.yaml", strings.Replace(spider, "python3 p.py", "python3 -u p.py", 1))
	sh.run(2, "retry", "s").says("never takes a command from the store")
	sh.write("sub/s.yaml", spider)
	edit("pass")
	sh.run(0, "retry", "s").says("3 done")

	edit("n += 10")
	sh.run(0, "crawl", "sub/s.yaml", "--incremental").prints(`{"n":10}`, `{"n":11}`, `{"n":12}`)

	if err := os.Remove(sh.path("sub/p.py")); err != nil {
		t.Fatal(err)
	}
	sh.run(0, "check", "sub/s.yaml").says("note", "there is no file")
	sh.run(2, "crawl", "sub/s.yaml").says("there is no file", "sub/p.py")
}

func TestAProgramEndsWhenTrawlIsKilled(t *testing.T) {
	t.Parallel()
	sh, _ := programShell(t, `held = open("fifo", "w"); time.sleep(1000)`)
	if err := syscall.Mkfifo(sh.path("sub/fifo"), 0o600); err != nil {
		t.Fatal(err)
	}
	sh.run(0, "check", "sub/s.yaml")
	crawl := sh.start("crawl", "sub/s.yaml")
	held, err := os.Open(sh.path("sub/fifo")) // it waits for the program
	if err != nil {
		t.Fatal(err)
	}
	defer held.Close()
	crawl.kill()
	if _, err := io.ReadAll(held); err != nil { // it waits for the program's end
		t.Error(err)
	}
}
