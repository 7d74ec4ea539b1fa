//go:build linux

package main

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/trawl/trawl/internal/testing/testserver"
	"github.com/trawl/trawl/internal/testing/testsite"
)

// browserProcess is an entry of the process table.
type browserProcess struct{ command, status, environment string }

// renderAndListProcesses renders a page, and returns the descendants of trawl that
// belonged to the browser meanwhile.
func renderAndListProcesses(sh *shell, args ...string) (*process, []browserProcess) {
	sh.Helper()
	var rendering atomic.Bool
	listed := make(chan struct{})
	site := testsite.Serve(sh.T, testsite.Routes{
		"/": testsite.Body("text/html", `<script>fetch("/data").then(() => document.title = "Rendered")</script>`),
		"/data": func(_ http.ResponseWriter, r *http.Request) {
			rendering.Store(true)
			select {
			case <-listed:
			case <-r.Context().Done():
			}
		},
	})
	p := sh.start(append([]string{"crawl", site.URL, "--render", "--timeout", "5m"}, args...)...)
	testsite.Eventually(sh.T, "the page's script", func() bool { return rendering.Load() || strings.Contains(p.stderr.String(), "trawl: ") })
	processes := descendants(fmt.Sprint(p.Process.Pid))
	close(listed)
	return p.exits(0).prints(`"title":"Rendered"`), processes
}

func descendants(parent string) (found []browserProcess) {
	read := func(dir, name string) string {
		content, _ := os.ReadFile(filepath.Join(dir, name))
		return string(content)
	}
	dirs, _ := filepath.Glob("/proc/[0-9]*")
	for _, dir := range dirs {
		status, command := read(dir, "status"), read(dir, "cmdline")
		if strings.Contains(status, "\nPPid:\t"+parent+"\n") && !strings.Contains(command, "trawl-guard") {
			found = append(found, browserProcess{command, status, read(dir, "environ")})
			found = append(found, descendants(filepath.Base(dir))...)
		}
	}
	return found
}

// kernelAllowsSandbox reports whether an unprivileged user can make the namespaces of the sandbox.
func kernelAllowsSandbox() bool {
	cmd := exec.Command("unshare", "--user", "--map-root-user", "--pid", "--net", "--fork", "true")
	if os.Geteuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
	}
	return cmd.Run() == nil
}

func checkUnprivileged(t *testing.T, processes []browserProcess) (renderer browserProcess) {
	t.Helper()
	rootID := regexp.MustCompile(`(?m)^(Uid|Gid|Groups):.*\b0\b`)
	for _, p := range processes {
		if os.Geteuid() == 0 && (rootID.MatchString(p.status) || strings.Contains(p.environment, "s3cr3t")) {
			t.Errorf("%.80s has an ID or a secret of root:\n%s", p.command, p.status)
		}
		if strings.Contains(p.command, "--type=renderer") {
			renderer = p
		}
	}
	if renderer.command == "" {
		t.Fatalf("no renderer among %d processes", len(processes))
	}
	return renderer
}

func TestTheBrowserIsUnprivilegedAndSandboxed(t *testing.T) {
	t.Parallel()
	testserver.Chromium(t)
	sh := newShell(t)
	sh.env = []string{"PASSWORD=s3cr3t"}
	if os.Geteuid() == 0 {
		sh.env = append(sh.env, "TMPDIR="+sh.dir) // only root can enter it
	}
	p, processes := renderAndListProcesses(sh)
	renderer := checkUnprivileged(t, processes)
	// In the sandbox, a renderer has a second process ID, in a namespace of its own.
	sandboxed := regexp.MustCompile(`NSpid:\t\d+\t\d+`).MatchString(renderer.status) && !strings.Contains(renderer.command, "--no-sandbox")
	if warned := strings.Contains(p.stderr.String(), "without its sandbox"); warned == sandboxed || !sandboxed && kernelAllowsSandbox() {
		t.Errorf("sandboxed: %v\n%s", sandboxed, &p.stderr)
	}
}

func writeBrowser(t *testing.T, dir, flags string) string {
	path := filepath.Join(dir, "browser")
	script := fmt.Sprintf("#!/bin/sh\nexec %s %s \"$@\"\n", testserver.Chromium(t), flags)
	if err := os.WriteFile(path, []byte(script), 0o755); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestABrowserWithNoUsableSandboxRunsWithAWarning(t *testing.T) {
	t.Parallel()
	browser := writeBrowser(t, testserver.Dir(t), "--disable-namespace-sandbox --disable-setuid-sandbox")
	p, processes := renderAndListProcesses(newShell(t), "--browser", browser)
	checkUnprivileged(t, processes)
	p.says("without its sandbox")
}

func TestABrowserThatOnlyRootCanReachIsRefused(t *testing.T) {
	t.Parallel()
	if os.Geteuid() != 0 {
		t.Skip("it needs root")
	}
	sh, site := newShell(t), testsite.Serve(t, testsite.Tree(1))
	if err := os.Chmod(sh.dir, 0o700); err != nil {
		t.Fatal(err)
	}
	browser := writeBrowser(t, sh.dir, "")
	sh.run(2, "crawl", site.URL, "--render", "--browser", browser).says(browser, "permission denied", "the user nobody")
}
