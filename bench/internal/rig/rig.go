//go:build unix

// Package rig is what the benchmarks share: it builds programs, serves sites with
// nginx on loopback, and measures what a process uses.
package rig

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// JDKSite is where Debian's openjdk-17-doc has the API documentation.
const JDKSite = "/usr/share/doc/openjdk-17-jre-headless/api"

// Rig is a scratch folder and the servers started in it.
type Rig struct {
	Dir     string
	Repo    string // the checkout's root
	servers []*exec.Cmd
}

// New makes a rig. The working folder must be in the bench module.
func New() (*Rig, error) {
	module, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "trawl-bench-")
	return &Rig{Dir: dir, Repo: filepath.Dir(filepath.Dir(strings.TrimSpace(string(module))))}, err
}

// Close ends the rig's servers and removes its folder.
func (r *Rig) Close() error {
	for _, server := range r.servers {
		_ = server.Process.Kill() // it may have ended already
		_ = server.Wait()
	}
	return os.RemoveAll(r.Dir)
}

// Tool returns the path of a file that scripts/setup has installed.
func Tool(name string) string {
	return filepath.Join(cmp.Or(os.Getenv("TEST_TOOLS"), "/var/tmp/trawl-test-tools"), name)
}

// Python returns the interpreter of an environment that scripts/setup has made.
func Python(env string) string { return Tool(env + "/bin/python") }

// Setup installs the named parts with scripts/setup.
func (r *Rig) Setup(names ...string) error {
	return run(exec.Command(filepath.Join(r.Repo, "scripts", "setup"), names...))
}

// Build builds the program in a folder of the checkout, and returns its path. trawl is
// built by scripts/install, as users build it, unless the caller's flags override its own.
func (r *Rig) Build(folder string, flags ...string) (string, error) {
	program := filepath.Join(r.Dir, filepath.Base(folder))
	if folder == "cmd/trawl" {
		return program, run(exec.Command(filepath.Join(r.Repo, "scripts", "install"), append([]string{r.Dir}, flags...)...))
	}
	cmd := exec.Command("go", slices.Concat([]string{"build", "-o", program}, flags, []string{"."})...)
	cmd.Dir, cmd.Env = filepath.Join(r.Repo, folder), append(os.Environ(), "CGO_ENABLED=0")
	return program, run(cmd)
}

func run(cmd *exec.Cmd) error {
	var output bytes.Buffer
	if cmd.Stderr = &output; cmd.Stdout == nil {
		cmd.Stdout = &output
	}
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, &output)
	}
	return nil
}

// FreeAddr returns a loopback address that nothing listens on.
func FreeAddr() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

// Serve starts a server that lasts as long as the rig, and waits for it to listen.
func (r *Rig) Serve(addr string, cmd *exec.Cmd) (err error) {
	cmd.Stderr = os.Stderr
	if err := cmd.Start(); err != nil {
		return err
	}
	r.servers = append(r.servers, cmd)
	for range 500 {
		var conn net.Conn
		if conn, err = net.Dial("tcp", addr); err == nil {
			return conn.Close()
		}
		time.Sleep(20 * time.Millisecond)
	}
	return fmt.Errorf("%s did not come up: %w", cmd, err)
}

// Nginx serves a folder, and returns its URL without a final slash.
func (r *Rig) Nginx(root string) (string, error) { return r.NginxWith("http", root, "") }

// NginxWith is Nginx with more directives for the server. For https they must
// name a certificate.
func (r *Rig) NginxWith(scheme, root, directives string) (string, error) {
	var ssl string
	if scheme == "https" {
		ssl = "ssl"
	}
	addr, err := FreeAddr()
	if err != nil {
		return "", err
	}
	config := filepath.Join(r.Dir, addr+".conf")
	err = os.WriteFile(config, fmt.Appendf(nil, `daemon off; master_process off; pid %[1]s/%[2]s.pid; error_log stderr crit;
		events { worker_connections 4096; }
		http {
			types { text/html html; } default_type application/octet-stream;
			access_log off; sendfile on; tcp_nopush on; keepalive_requests 1000000;
			client_body_temp_path %[1]s; proxy_temp_path %[1]s; fastcgi_temp_path %[1]s; uwsgi_temp_path %[1]s; scgi_temp_path %[1]s;
			log_format answers '$status $uri';
			server { listen %[2]s %[3]s; root %[4]s; %[5]s }
		}`, r.Dir, addr, ssl, root, directives), 0o644)
	if err != nil {
		return "", err
	}
	nginx, _ := exec.LookPath("nginx")
	return scheme + "://" + addr, r.Serve(addr, exec.Command(cmp.Or(nginx, "/usr/sbin/nginx"), "-e", "stderr", "-c", config))
}

// Usage is what a process took.
type Usage struct {
	CPU, Wall time.Duration // CPU is user and system time
	PeakBytes int64         // resident; only Weigh gives it
}

// Measure runs a process to its end, with the exit status 0 or one that is tolerated.
func Measure(cmd *exec.Cmd, tolerated ...int) (Usage, error) {
	began := time.Now()
	if err := run(cmd); err != nil && !slices.Contains(tolerated, cmd.ProcessState.ExitCode()) {
		return Usage{}, err
	}
	state := cmd.ProcessState
	return Usage{CPU: state.UserTime() + state.SystemTime(), Wall: time.Since(began)}, nil
}

// Weigh is Measure with the peak of memory. GNU time starts the process, since
// Linux counts in a child's peak that of the parent which started it.
func (r *Rig) Weigh(cmd *exec.Cmd, tolerated ...int) (Usage, error) {
	report := filepath.Join(r.Dir, "peak-"+rand.Text()) // one process may be weighed during another
	cmd.Path, cmd.Args = "/usr/bin/time", append([]string{"time", "-q", "-f", "%M", "-o", report}, cmd.Args...)
	usage, err := Measure(cmd, tolerated...)
	if err != nil {
		return usage, err
	}
	text, err := os.ReadFile(report)
	if err != nil {
		return usage, err
	}
	kibibytes, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64)
	usage.PeakBytes = kibibytes << 10
	return usage, err
}

// MedianWall returns the median wall time of some runs.
func MedianWall(runs []Usage) time.Duration {
	sorted := slices.SortedFunc(slices.Values(runs), func(a, b Usage) int { return cmp.Compare(a.Wall, b.Wall) })
	return sorted[len(runs)/2].Wall
}

// Titles reads page items from JSON Lines, and returns the title of each HTML
// page by its URL. A page that comes twice is an error.
func Titles(path string) (map[string]string, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	titles := map[string]string{}
	lines := bufio.NewScanner(file)
	for lines.Scan() {
		var item struct {
			URL  string
			Data struct {
				Title       string
				ContentType string `json:"content_type"`
			}
		}
		if err := json.Unmarshal(lines.Bytes(), &item); err != nil {
			return nil, err
		}
		if _, twice := titles[item.URL]; twice {
			return nil, fmt.Errorf("%s comes twice", item.URL)
		}
		if item.Data.ContentType == "text/html" {
			titles[item.URL] = item.Data.Title
		}
	}
	return titles, lines.Err()
}

// Same returns an error that names a difference between two results, if there is one.
func Same(want, got map[string]string) error {
	if len(want) == 0 {
		return errors.New("no pages were found")
	}
	for url, title := range want {
		if other, ok := got[url]; !ok {
			return fmt.Errorf("%s is missing", url)
		} else if other != title {
			return fmt.Errorf("%s has %q, not %q", url, other, title)
		}
	}
	if len(got) != len(want) {
		return fmt.Errorf("there are %d pages, not %d", len(got), len(want))
	}
	return nil
}
