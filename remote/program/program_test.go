//go:build unix

package program

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/testing/leaktest"
	"github.com/trawl/trawl/internal/testing/testserver"
)

func TestMain(m *testing.M) { leaktest.Main(m) }

// script runs each page's body as Python, and then replies with what that has left in "reply".
const script = `
import base64, json, os, subprocess, sys, time
for line in sys.stdin:
    task = json.loads(line)
    code = base64.b64decode(task["response"].get("body", "")).decode()
    reply = {"version": 1, "id": task["id"], "output": {"items": [{"type": "t", "data": {"pid": os.getpid()}}]}}
    exec(code)
    print(json.dumps(reply))
`

func write(t *testing.T, path, text string, mode os.FileMode) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), mode); err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, cfg Config, args ...string) *Parser {
	t.Helper()
	dir := t.TempDir()
	write(t, filepath.Join(dir, "parser.py"), script, 0o644)
	if args == nil {
		args = []string{testserver.Find(t, "python3"), "parser.py"}
	}
	if cfg.Logger == nil {
		cfg.Logger = slog.New(slog.DiscardHandler)
	}
	p, err := New(Command{Args: args, Dir: dir}, cfg)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = p.Close() })
	return p
}

func parse(ctx context.Context, p *Parser, code string) (out trawl.Output, err error) {
	page := &trawl.Response{
		Request: &trawl.Request{Parser: "shop", Args: []byte(`{"city":"云溪"}`)}, URL: "http://h.test/a", Status: http.StatusOK,
		Header: http.Header{"Content-Type": {"text/plain; charset=gbk"}}, Body: []byte(code),
	}
	err = p.Parse(ctx, page, &out)
	return out, err
}

// pid parses a page, and returns the process that did it.
func pid(t *testing.T, p *Parser, code string) int {
	t.Helper()
	out, err := parse(t.Context(), p, code)
	if err != nil {
		t.Fatal(err)
	}
	var data struct{ Pid int }
	if err := json.Unmarshal(out.Items[0].Data, &data); err != nil {
		t.Fatal(err)
	}
	return data.Pid
}

func wantFailure(t *testing.T, err error, reason, detail string) {
	t.Helper()
	if e, ok := errors.AsType[*trawl.Error](err); !ok || e.Reason != reason || e.Blameless || !strings.Contains(err.Error(), detail) {
		t.Errorf("got %v, want %q with %q", err, reason, detail)
	}
}

func TestTaskHasThePageInUTF8(t *testing.T) {
	t.Parallel()
	p := open(t, Config{Timeout: time.Minute})
	out, err := parse(t.Context(), p, `reply["output"] = {"items": [{"type": "t", "data": {"text": "`+"\xd6\xd0\xce\xc4"+`" == "\u4e2d\u6587",
		"url": task["request"]["url"], "city": task["parse"]["args"]["city"] == "\u4e91\u6eaa"}}], "requests": [{"url": "b"}]}`)
	if err != nil || string(out.Items[0].Data) != `{"text": true, "url": "http://h.test/a", "city": true}` || out.Requests[0].URL != "b" {
		t.Errorf("got %+v, %v", out, err)
	}
}

func TestAFaultFailsOnlyItsPage(t *testing.T) {
	t.Parallel()
	var log bytes.Buffer
	mask := strings.NewReplacer("hunter2", "***").Replace
	p := open(t, Config{Timeout: time.Minute, Logger: slog.New(slog.NewTextHandler(&log, nil)), Mask: mask})
	if first, second := pid(t, p, ""), pid(t, p, "print()"); first != second {
		t.Errorf("two pages needed the processes %d and %d", first, second)
	}
	for _, c := range []struct{ code, reason, detail string }{
		{`{}["hunter2"]`, reasonFailed, `(exit status 1): File "`},
		{`{}["hunter2"]`, reasonFailed, `KeyError: '***'`},
		{`os.kill(os.getpid(), 9)`, reasonFailed, "signal: killed"},
		{`print("at hunter2")`, reasonBadReply, "printed `at ***`: it is not a JSON object with"},
		{`print(reply)`, reasonBadReply, "standard error"},
		{`reply["id"] = "0"`, reasonBadReply, "one reply for each task"},
		{`del reply["output"]`, reasonBadReply, `neither "output" nor "error"`},
		{`reply["output"]["items"] = {}`, reasonBadReply, "cannot be a JSON object"},
		{`reply["error"] = {"kind": "unavailable", "reason": "no database"}`, "no database", ""},
	} {
		_, err := parse(t.Context(), p, c.code)
		wantFailure(t, err, c.reason, c.detail)
	}
	if err := syscall.Kill(pid(t, p, ""), syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	pid(t, p, "") // it is not this page's fault that the idle process died
	_ = p.Close()
	if !strings.Contains(log.String(), "Traceback") || strings.Contains(log.String(), "hunter2") {
		t.Errorf("the log lacks the traceback, or has the secret:\n%s", &log)
	}
}

func TestAProgramThatHangsIsEnded(t *testing.T) {
	t.Parallel()
	p := open(t, Config{Timeout: time.Millisecond}, "sh", "-c", "sleep 1000; true")
	_, err := parse(t.Context(), p, strings.Repeat("more than a pipe holds", 10_000))
	wantFailure(t, err, reasonTimeout, "gave no reply in 1ms")

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := parse(ctx, open(t, Config{}, "sleep", "1000"), ""); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v after the context has ended", err)
	}
}

func TestOutputThatIsNotFlushed(t *testing.T) {
	t.Parallel()
	// sed keeps what it writes to a pipe until its buffer is full.
	p := open(t, Config{Timeout: time.Millisecond}, "sed", `s/,"request".*/,"output":{}}/`)
	for range maxHeldBack + 1 {
		_, err := parse(t.Context(), p, "")
		wantFailure(t, err, reasonTimeout, "flush its output")
	}
	if sent := p.lastID.Load(); sent != maxHeldBack {
		t.Errorf("%d pages waited for the timeout", sent)
	}
}

func TestCloseEndsTheProgramsChildren(t *testing.T) {
	t.Parallel()
	p := open(t, Config{Timeout: time.Minute})
	fifo := filepath.Join(p.command.Dir, "fifo")
	if err := syscall.Mkfifo(fifo, 0o600); err != nil {
		t.Fatal(err)
	}
	held, err := os.OpenFile(fifo, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer held.Close()
	pid(t, p, `subprocess.Popen(["sleep", "1000"], stdout=open("fifo", "w"), stderr=subprocess.DEVNULL)`)
	_ = p.Close()
	_ = held.SetDeadline(time.Now().Add(time.Minute))
	if _, err := io.ReadAll(held); err != nil {
		t.Errorf("the child still runs: %v", err)
	}
}

func TestCommandCheckAndDigest(t *testing.T) {
	dir := t.TempDir()
	write(t, filepath.Join(dir, "plain.py"), "", 0o644)
	write(t, filepath.Join(dir, "tool"), "", 0o755)
	command := func(text string) Command { return Command{Args: strings.Fields(text), Dir: dir} }
	for text, want := range map[string]string{
		"tool": "", "./tool": "", "sh plain.py": "", "plain.py": "is not executable", "no-such-program x": "not installed",
		"sh gone.py": "there is no file " + dir + "/gone.py", "bin/gone": "there is no file", "": "empty",
	} {
		if err := command(text).Check(); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
	for _, c := range []struct {
		command, edited string
		changes         bool
	}{{"sh plain.py cache.db", "plain.py", true}, {"sh plain.py cache.db", "cache.db", false}, {"./tool x", "tool", true}} {
		before := command(c.command).Digest()
		write(t, filepath.Join(dir, c.edited), "edited", 0o644)
		if changed := command(c.command).Digest() != before; changed != c.changes {
			t.Errorf("%s: after an edit of %s, changed is %v", c.command, c.edited, changed)
		}
	}
}
