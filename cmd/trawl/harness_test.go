package main

import (
	"bytes"
	"context"
	"encoding/json"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine"
)

// asTrawl makes the test binary act as the program, so that tests can run, signal
// and kill real processes that have the race detector in them.
const asTrawl = "TEST_AS_TRAWL"

func TestMain(m *testing.M) {
	if os.Getenv(asTrawl) != "" {
		main()
	}
	var err error
	if testHome, err = os.MkdirTemp("", "trawl-home-"); err != nil {
		log.Fatal(err)
	}
	status := m.Run()
	_ = os.RemoveAll(testHome)
	os.Exit(status)
}

// testHome is the home folder of the user who runs trawl in these tests, so that the
// real user's token file is never touched.
var testHome string

// homeAt returns the variables that put the configuration folder in dir.
func homeAt(dir string) []string {
	return []string{"HOME=" + dir, "XDG_CONFIG_HOME=" + dir, "APPDATA=" + dir}
}

// token returns what a server that is started in the shell requires.
func (sh *shell) token() string {
	sh.Helper()
	return strings.TrimSpace(sh.run(0, "token").stdout.String())
}

// shell is a folder in which a test runs trawl.
type shell struct {
	*testing.T
	dir string
	env []string
}

func newShell(t *testing.T) *shell { return &shell{T: t, dir: t.TempDir()} }

// process is a run of trawl.
type process struct {
	*exec.Cmd
	t              *testing.T
	stdout, stderr syncBuffer
}

type syncBuffer struct {
	mu  sync.Mutex
	buf bytes.Buffer
}

func (b *syncBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.Write(p)
}

func (b *syncBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.String()
}

// command returns a process that has not been started.
func (sh *shell) command(args ...string) *process {
	self, err := os.Executable()
	if err != nil {
		sh.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(sh.Context(), 10*time.Minute)
	sh.Cleanup(cancel)
	p := &process{Cmd: exec.CommandContext(ctx, self, args...), t: sh.T}
	p.Dir, p.Stdout, p.Stderr = sh.dir, &p.stdout, &p.stderr
	inherited := slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "TRAWL_") })
	p.Env = slices.Concat(inherited, homeAt(testHome), []string{asTrawl + "=1", "GORACE=atexit_sleep_ms=0 halt_on_error=1"}, sh.env)
	return p
}

func (sh *shell) start(args ...string) *process { return sh.command(args...).start() }

func (p *process) start() *process {
	if err := p.Start(); err != nil {
		p.t.Fatal(err)
	}
	p.t.Cleanup(func() { _ = p.Wait() }) // the test's context has killed it by then
	return p
}

// run runs trawl to its end, and checks its exit status.
func (sh *shell) run(exit int, args ...string) *process {
	sh.Helper()
	return sh.start(args...).exits(exit)
}

func (p *process) exits(want int) *process {
	p.t.Helper()
	if _ = p.Wait(); p.ProcessState.ExitCode() != want {
		p.t.Fatalf("trawl %q: %v, want exit status %d\n%s", p.Args[1:], p.ProcessState, want, &p.stderr)
	}
	return p
}

func (p *process) signal(sig os.Signal) *process {
	p.t.Helper()
	if err := p.Process.Signal(sig); err != nil {
		p.t.Fatalf("%v: %v\n%s", sig, err, &p.stderr)
	}
	return p
}

// kill sends SIGKILL, and checks that the process had not ended by itself.
func (p *process) kill() {
	p.t.Helper()
	p.signal(os.Kill).exits(-1)
}

// says checks that standard error holds each text.
func (p *process) says(texts ...string) *process {
	p.t.Helper()
	return p.holds("standard error", p.stderr.String(), texts)
}

// prints checks that standard output holds each text.
func (p *process) prints(texts ...string) *process {
	p.t.Helper()
	return p.holds("standard output", p.stdout.String(), texts)
}

func (p *process) holds(stream, got string, texts []string) *process {
	p.t.Helper()
	for _, text := range texts {
		if !strings.Contains(got, text) {
			p.t.Errorf("trawl %q: %s lacks %q:\n%s", p.Args[1:], stream, text, got)
		}
	}
	return p
}

func (sh *shell) path(name string) string { return filepath.Join(sh.dir, name) }

func (sh *shell) write(name, content string) {
	sh.Helper()
	if err := os.WriteFile(sh.path(name), []byte(content), 0o644); err != nil {
		sh.Fatal(err)
	}
}

func (sh *shell) read(name string) string {
	sh.Helper()
	content, err := os.ReadFile(sh.path(name))
	if err != nil {
		sh.Fatal(err)
	}
	return string(content)
}

func (sh *shell) exists(name string) bool {
	_, err := os.Stat(sh.path(name))
	return err == nil
}

func (sh *shell) status(job string, args ...string) engine.Status {
	sh.Helper()
	return decodeLines[engine.Status](sh.T, sh.run(0, append([]string{"status", job, "--json"}, args...)...).stdout.String())[0]
}

// decodeLines reads JSON Lines, and fails the test if any line is not whole.
func decodeLines[T any](t *testing.T, text string) (values []T) {
	t.Helper()
	for line := range strings.Lines(text) {
		var value T
		if err := json.Unmarshal([]byte(line), &value); err != nil || !strings.HasSuffix(line, "\n") {
			t.Fatalf("not a line of JSON: %q: %v", line, err)
		}
		values = append(values, value)
	}
	return values
}

// titles returns the title of each page item in JSON Lines, by URL, and fails the
// test if a URL or an id comes twice.
func titles(t *testing.T, text string) map[string]string {
	t.Helper()
	byURL, ids := map[string]string{}, map[string]bool{}
	for _, item := range decodeLines[trawl.Item](t, text) {
		if _, twice := byURL[item.URL]; twice || ids[item.ID] {
			t.Fatalf("%s (%s) was delivered twice", item.URL, item.ID)
		}
		var data struct{ Title string }
		if err := json.Unmarshal(item.Data, &data); err != nil {
			t.Fatal(err)
		}
		byURL[item.URL], ids[item.ID] = data.Title, true
	}
	return byURL
}
