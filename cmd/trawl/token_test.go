//go:build linux

package main

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/chromedp/chromedp"
	"golang.org/x/sys/unix"

	"github.com/trawl/trawl/cmd/trawl/internal/server/apitest"
	"github.com/trawl/trawl/internal/testing/testserver"
	"github.com/trawl/trawl/internal/testing/testsite"
)

// newUser returns a shell with a configuration folder of its own.
func newUser(t *testing.T) *shell {
	sh := newShell(t)
	sh.env = homeAt(sh.dir)
	return sh
}

func TestOnlyItsOwnUserCanUseAServer(t *testing.T) {
	t.Parallel()
	owner, other := newUser(t), newUser(t)
	s := owner.serve("-v")
	s.Create(apitest.Job("a", s.URL, `"start":false`))
	stranger := apitest.API{T: t, URL: s.URL}
	for _, request := range []string{"POST /v1/jobs", "GET /v1/jobs", "DELETE /v1/jobs/a", "POST /v1/session"} {
		stranger.Do(401, request, "")
	}
	other.run(1, "delete", "a", "--server", s.URL).says("trawl token")
	owner.run(0, "delete", "a", "--server", s.URL)
	if log := s.signal(syscall.SIGTERM).exits(0).stderr.String(); strings.Contains(log, s.Token) || strings.Contains(log, "sign-in") {
		t.Errorf("the log has a secret:\n%s", log)
	}
}

func TestOnlyItsOwnUserCanUseAWorker(t *testing.T) {
	t.Parallel()
	owner, other := newUser(t), newUser(t)
	site, fetcher, saver := testsite.Serve(t, testsite.Tree(3)), testserver.FreeAddr(t), testserver.FreeAddr(t)
	crawl := []string{"crawl", site.URL + "/0", "--delay", "0", "--workers", fetcher}
	early := owner.start(crawl...) // there is no token file yet
	owner.stageWorker("--listen", fetcher)
	owner.stageWorker("--listen", saver, "-o", "saved.jsonl")
	early.exits(0)
	owner.run(0, append(crawl, "-o", "jsonrpc+http://"+saver)...)
	wholeTree(t, site, 3, owner.read("saved.jsonl"))
	other.run(1, crawl...).says("refuses the token")
}

func TestNoToken(t *testing.T) {
	t.Parallel()
	sh := newUser(t)
	s := sh.serve("--no-token")
	apitest.API{T: t, URL: s.URL}.Do(200, "GET /v1/jobs", "")
	sh.run(2, "serve", "--no-token", "--listen", "0.0.0.0:0").says("needs a token", "--no-token")

	// A user with no home folder is told what to do, and can still be a client.
	sh.env = homeAt("")
	sh.run(2, "serve", "--listen", "127.0.0.1:0").says("TRAWL_TOKEN", "XDG_CONFIG_HOME")
	sh.run(0, "jobs", "--server", s.URL)
}

func TestSigningOutEndsTheSessionOnEveryServer(t *testing.T) {
	t.Parallel()
	for name, open := range map[string]func(*testing.T) string{
		"SQLite": func(*testing.T) string { return "trawl.db" },
		"Redis":  func(t *testing.T) string { return testserver.Redis(t).URL() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sh, store := newShell(t), open(t)
			// The servers answer to one name, as they do behind a load balancer.
			signIn := func(s served) *http.Cookie {
				return s.Do(204, "POST /v1/session", "", "Host", "localhost").Cookies()[0]
			}
			ask := func(s served, status int, request string, cookie *http.Cookie) {
				t.Helper()
				apitest.API{T: t, URL: s.URL}.Do(status, request, "", "Host", "localhost", "Cookie", cookie.Name+"="+cookie.Value)
			}
			first, second := sh.serve("--store", store), sh.serve("--store", store)
			ended, kept := signIn(first), signIn(first)
			ask(second, 200, "GET /v1/jobs", ended)
			ask(second, 204, "DELETE /v1/session", ended)
			ask(first, 401, "GET /v1/jobs", ended)

			first.kill()
			restarted := sh.serve("--store", store)
			ask(restarted, 401, "GET /v1/jobs", ended)
			ask(restarted, 200, "GET /v1/jobs", kept)

			sh.env = []string{"TRAWL_TOKEN=another"}
			ask(sh.serve("--store", store), 401, "GET /v1/jobs", kept)
		})
	}
}

// startOnTerminal starts trawl with a pseudo-terminal for its standard error.
func (sh *shell) startOnTerminal(args ...string) *process {
	sh.Helper()
	check := func(err error) {
		if err != nil {
			sh.Fatal(err)
		}
	}
	master, err := os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0)
	check(err)
	sh.Cleanup(func() { _ = master.Close() })
	check(unix.IoctlSetPointerInt(int(master.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(master.Fd()), unix.TIOCGPTN)
	check(err)
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|syscall.O_NOCTTY, 0)
	check(err)
	defer terminal.Close()
	p := sh.command(args...)
	p.Stderr = terminal
	go func() { _, _ = io.Copy(&p.stderr, master) }()
	return p.start()
}

func TestTheSignInLinkWorksOnce(t *testing.T) {
	t.Parallel()
	v, sh := newVisitor(t), newUser(t)
	p := sh.startOnTerminal("serve", "--listen", "127.0.0.1:0", "-v", "--log-file", "serve.log")
	var found []string
	testsite.Eventually(t, "the link", func() bool {
		found = regexp.MustCompile(`(http://\S+)/#/sign-in/(\w+)\s`).FindStringSubmatch(p.stderr.String())
		return found != nil
	})
	link, base, code := strings.TrimSpace(found[0]), found[1], found[2]
	apitest.API{T: t, URL: base, Token: code}.Do(401, "GET /v1/jobs", "")

	v.do(chromedp.Navigate(link))
	v.sees("h1", "No jobs yet")
	if shown := v.eval("location.href"); shown != base+"/#/" {
		t.Errorf("the address bar shows %s", shown)
	}
	v.click("#sign-out")
	v.sees("h1", "Sign in")
	v.eval(fmt.Sprintf("location = %q", link))
	v.sees(".error", "link has been used")
	v.fill("token", sh.token())
	v.click("button[type=submit]")
	v.sees("h1", "No jobs yet")
	if log := sh.read("serve.log"); strings.Contains(log, code) || strings.Contains(log+p.stderr.String(), sh.token()) {
		t.Errorf("a secret was shown:\n%s", &p.stderr)
	}
}

// systemd restarts a service that fails, unless its exit status is in RestartPreventExitStatus.
func TestTheSystemdUnitTellsACrashFromBadUsage(t *testing.T) {
	t.Parallel()
	unit, err := os.ReadFile("../../deploy/trawl.service")
	if err != nil {
		t.Fatal(err)
	}
	for _, line := range []string{"Restart=on-failure", "RestartPreventExitStatus=2", "LimitCORE=0"} {
		if !strings.Contains(string(unit), "\n"+line+"\n") {
			t.Errorf("the unit lacks %s", line)
		}
	}
	sh := newShell(t)
	for _, setting := range regexp.MustCompile(`(?m)^Environment=(.*)$`).FindAllStringSubmatch(string(unit), -1) {
		sh.env = append(sh.env, strings.ReplaceAll(setting[1], "/var/lib/trawl", sh.dir))
	}
	sh.run(2, "serve", "--log-format", "none")

	s := sh.serve()
	if err := unix.Prlimit(s.Process.Pid, unix.RLIMIT_CORE, &unix.Rlimit{}, nil); err != nil {
		t.Fatal(err)
	}
	s.signal(syscall.SIGSEGV).exits(-1) // Go ends as it does after any fatal error
	if got := s.ProcessState.Sys().(syscall.WaitStatus).Signal(); got != syscall.SIGABRT {
		t.Errorf("it ended by %v", got)
	}
}
