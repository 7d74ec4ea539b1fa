package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/trawl/trawl/internal/testing/testserver"
)

func TestMCPWithThePythonClient(t *testing.T) {
	t.Parallel()
	python := testserver.Find(t, filepath.Join(testserver.ToolsDir(), "mcp-python/bin/python"))
	script, err := filepath.Abs("testdata/mcp_client.py")
	if err != nil {
		t.Fatal(err)
	}
	for _, scenario := range []string{"spider", "large", "restrictions", "resume"} {
		t.Run(scenario, func(t *testing.T) {
			t.Parallel()
			p := newShell(t).command()
			p.Path, p.Args = python, []string{python, script, p.Path, scenario}
			p.start().exits(0)
		})
	}
}

func TestMCPEndsDuringACall(t *testing.T) {
	t.Parallel()
	for _, cause := range []string{"end of input", "signal"} {
		t.Run(cause, func(t *testing.T) {
			t.Parallel()
			requested := make(chan struct{}, 1)
			site := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
				if r.URL.Path == "/" {
					requested <- struct{}{}
					<-r.Context().Done()
				}
			}))
			t.Cleanup(site.Close)
			sh := newShell(t)
			p := sh.command("mcp", "--allow-private", "--verbose")
			input, err := p.StdinPipe()
			if err != nil {
				t.Fatal(err)
			}
			p.start()
			fmt.Fprintf(input, `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"test","version":"1"}}}
{"jsonrpc":"2.0","method":"notifications/initialized"}
{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"run_job","arguments":{"name":"slow","urls":[%q],"wait_seconds":50}}}
`, site.URL)
			<-requested
			if cause == "signal" {
				p.signal(syscall.SIGTERM)
			} else if err := input.Close(); err != nil {
				t.Fatal(err)
			}
			p.exits(0).says("job=slow").prints(`"protocolVersion":"2025-06-18"`)
			for _, message := range decodeLines[map[string]any](t, p.stdout.String()) {
				if message["jsonrpc"] != "2.0" {
					t.Errorf("standard output has %v", message)
				}
			}
			if state := sh.status("slow").State; state != "interrupted" {
				t.Errorf("the job is %s", state)
			}
		})
	}
}
