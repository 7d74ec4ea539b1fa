//go:build unix

package main

import (
	"bytes"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/trawl/trawl/internal/testing/testserver"
	"github.com/trawl/trawl/internal/testing/testsite"
)

// withOpenFiles makes a process that has not been started run under a limit.
func (p *process) withOpenFiles(limit int) *process {
	p.Path = "/bin/sh"
	p.Args = append([]string{"sh", "-c", fmt.Sprintf(`ulimit -n %d && exec "$@"`, limit), "sh"}, p.Args...)
	return p
}

func TestDrippingHostsDoNotHoldUpAHealthyOne(t *testing.T) {
	t.Parallel()
	const large, pages = 25 << 20, 12
	padding := bytes.Repeat([]byte(" "), large)
	var dripping sync.WaitGroup
	dripping.Add(3)
	var served atomic.Int64
	allDripping, healthyDone := make(chan struct{}), make(chan struct{})
	go func() { dripping.Wait(); close(allDripping) }()
	wait := func(r *http.Request, until <-chan struct{}) {
		select {
		case <-until:
		case <-r.Context().Done():
		}
	}
	healthy := testsite.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		wait(r, allDripping)
		testsite.Tree(pages)(w, r)
		_, _ = w.Write(padding[:2<<20])
		if r.URL.Path != "/robots.txt" && served.Add(1) == pages {
			close(healthyDone)
		}
	}))
	args := []string{"crawl", healthy.URL + "/0", "--job", "drip", "--delay", "0", "--timeout", "1h", "-o", "out.jsonl"}
	for range 3 { // each sends its end only when the healthy host has been crawled
		site := testsite.Serve(t, testsite.Routes{"/": func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "text/html")
			w.Header().Set("Content-Length", strconv.Itoa(large))
			_, _ = w.Write(padding[:large/2])
			dripping.Done()
			wait(r, healthyDone)
			_, _ = w.Write(padding[large/2:])
		}})
		args = append(args, site.URL)
	}
	sh := newShell(t)
	sh.run(0, args...)
	if counts := sh.status("drip").Counts; counts.Done != pages+3 {
		t.Errorf("%+v", counts)
	}
}

func TestAFreezeIsNotChargedToTheHost(t *testing.T) {
	t.Parallel()
	for _, store := range []string{"SQLite", "Redis"} {
		t.Run(store, func(t *testing.T) {
			t.Parallel()
			sh := newShell(t)
			if store == "Redis" {
				sh.env = []string{"TRAWL_STORE=" + testserver.Redis(t).URL()}
			}
			// Four requests are in flight during the freeze. The site gives up on two of them.
			// /1 is answered, since a host may get one request at a time until then.
			var held atomic.Int64
			frozen := make(chan struct{})
			site := testsite.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if len(r.URL.Path) == 2 && r.URL.Path >= "/2" && r.URL.Path <= "/5" && held.Add(1) <= 4 {
					select {
					case <-frozen:
					case <-r.Context().Done():
					}
					switch r.URL.Path {
					case "/3":
						testsite.Raw("HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Length: 99\r\n\r\ncut")(w, r)
						return
					case "/2":
						w.WriteHeader(http.StatusRequestTimeout)
						return
					}
				}
				testsite.Tree(12)(w, r)
			}))
			crawl := sh.start("crawl", site.URL+"/0", "--job", "tree", "--delay", "0", "--per-host", "16",
				"--retries", "0", "--max-outage", "0", "--timeout", "4s", "-o", "out.jsonl")
			testsite.Eventually(t, "four requests in flight", func() bool { return held.Load() == 4 })
			crawl.signal(syscall.SIGSTOP)
			time.Sleep(5 * time.Second) // the length of the freeze, which is past the timeout
			close(frozen)
			crawl.signal(syscall.SIGCONT).exits(0)
			if counts := sh.status("tree").Counts; counts.Done != 12 {
				t.Errorf("%+v", counts)
			}
			if said := crawl.stderr.String(); strings.Contains(said, "backing off") {
				t.Error(said)
			}
		})
	}
}

func TestALowLimitOnOpenFilesFailsNoPage(t *testing.T) {
	t.Parallel()
	// The idle connections to so many hosts would be too many as well.
	const hosts, pages, limit = 150, 6, 128
	args := []string{"crawl", "--job", "wide", "--concurrency", "1000", "--per-host", "8", "--delay", "0", "--retries", "0", "--timeout", "5m", "-o", "out.jsonl"}
	for range hosts {
		args = append(args, testsite.Serve(t, testsite.Tree(pages)).URL+"/0")
	}
	sh := newShell(t)
	sh.command(args...).withOpenFiles(limit).start().exits(0).says("the concurrency is lowered", "ulimit -n")
	if counts := sh.status("wide").Counts; counts.Done != hosts*pages {
		t.Errorf("%+v", counts)
	}
}
