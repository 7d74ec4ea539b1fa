// Package testserver starts real servers for tests, each on a free loopback port
// with a folder of its own, and ends them by process id.
//
// A test that needs one runs only if TEST_SERVERS or CI is set, as scripts/test
// does after installing them, so that "go test ./..." is quick and needs only Go.
// With CI=true a missing program is a failure; otherwise it is a skip.
package testserver

import (
	"cmp"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"
)

// ToolsDir is where scripts/setup puts what does not come from the system's packages.
func ToolsDir() string { return cmp.Or(os.Getenv("TEST_TOOLS"), "/var/tmp/trawl-test-tools") }

// Find returns the first of the candidates that exists: a program's name on PATH,
// or a path that may hold wildcards. It skips or fails the test if there is none.
func Find(t testing.TB, candidates ...string) string {
	t.Helper()
	ci := os.Getenv("CI") == "true"
	if !ci && os.Getenv("TEST_SERVERS") == "" {
		t.Skipf("needs %s; scripts/test installs it and runs this test", filepath.Base(candidates[0]))
	}
	for _, candidate := range candidates {
		if !filepath.IsAbs(candidate) {
			if path, err := exec.LookPath(candidate); err == nil {
				return path
			}
		} else if paths, _ := filepath.Glob(candidate); len(paths) > 0 {
			return paths[len(paths)-1]
		}
	}
	if ci {
		t.Fatalf("none of %q is installed; scripts/setup installs it", candidates)
	}
	t.Skipf("none of %q is installed; scripts/setup installs it", candidates)
	return ""
}

// FreeAddr returns a loopback address that nothing listens on, and that no other
// test, in any process, is given until this one ends.
func FreeAddr(t testing.TB) string {
	t.Helper()
	// Below the range that the system gives to clients, so that none takes the
	// port before the server starts or while it restarts.
	for range 1000 {
		addr := "127.0.0.1:" + strconv.Itoa(12000+rand.IntN(20000))
		// The UDP port of the same number stands for the claim, and leaves TCP's free.
		claim, err := net.ListenPacket("udp", addr)
		if err != nil {
			continue
		}
		t.Cleanup(func() { _ = claim.Close() })
		if listener, err := net.Listen("tcp", addr); err == nil && listener.Close() == nil {
			return addr
		}
	}
	t.Fatal("no free port")
	return ""
}

// Port returns the port of an address.
func Port(addr string) string {
	_, port, _ := net.SplitHostPort(addr)
	return port
}

// Dir returns a folder that lasts as long as the test and that an unprivileged
// server may write to.
func Dir(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "trawl-server-")
	if err == nil {
		t.Cleanup(func() { _ = os.RemoveAll(dir) })
		err = giveAway(dir)
	}
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

// Process is a server. Set its fields and call Start.
type Process struct {
	Command []string
	Env     []string // added to the test's own
	// Unprivileged runs it as nobody if the tests run as root.
	Unprivileged bool
	// Addr must take connections, and then Ready, if set, must return nil, before
	// Start returns.
	Addr  string
	Ready func() error

	cmd    *exec.Cmd
	exited chan struct{}
	log    string
}

func (p *Process) command() *exec.Cmd {
	cmd := exec.Command(p.Command[0], p.Command[1:]...)
	cmd.Env, cmd.Dir = append(os.Environ(), p.Env...), os.TempDir()
	isolate(cmd, p.Unprivileged)
	return cmd
}

// Run runs a set-up program to its end.
func (p *Process) Run(t testing.TB) {
	t.Helper()
	if output, err := p.command().CombinedOutput(); err != nil {
		t.Fatalf("%q: %v\n%s", p.Command, err, output)
	}
}

// Start starts the server, or starts it again after Kill. It is killed at the
// end of the test that first started it.
func (p *Process) Start(t testing.TB) {
	t.Helper()
	if p.log == "" {
		p.log = filepath.Join(t.TempDir(), "server.log")
		t.Cleanup(p.Kill)
	}
	log, err := os.Create(p.log)
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	cmd, exited := p.command(), make(chan struct{})
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	p.cmd, p.exited = cmd, exited
	go func() { _ = cmd.Wait(); close(exited) }()

	deadline := time.After(5 * time.Minute)
	for err = p.probe(); err != nil; err = p.probe() {
		select {
		case <-time.After(25 * time.Millisecond):
			continue
		case <-exited:
		case <-deadline:
		}
		output, _ := os.ReadFile(p.log)
		t.Fatalf("%q did not come up: %v\n%s", p.Command, err, output[max(0, len(output)-4000):])
	}
}

func (p *Process) probe() error {
	conn, err := net.Dial("tcp", p.Addr)
	if err != nil {
		return err
	}
	if err := conn.Close(); err != nil || p.Ready == nil {
		return err
	}
	return p.Ready()
}

// Pid returns the running server's process id.
func (p *Process) Pid() int { return p.cmd.Process.Pid }

// Kill ends the server and its children at once, as a crash would.
func (p *Process) Kill() {
	if p.cmd != nil {
		killGroup(p.cmd)
		<-p.exited
		p.cmd = nil
	}
}
