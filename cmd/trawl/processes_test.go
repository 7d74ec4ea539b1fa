//go:build unix

package main

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/trawl/trawl/internal/testing/testsite"
)

func TestFiveProcessesOnOneStoreKeepTheDefaultLimits(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	var active, peak, requests int
	site := testsite.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		active++
		requests++
		peak = max(peak, active)
		slow := requests <= 8 // so that first the number in flight is the limit, and then the delay
		mu.Unlock()
		if slow {
			time.Sleep(700 * time.Millisecond)
		}
		mu.Lock()
		active--
		mu.Unlock()
		testsite.Tree(6)(w, r)
	}))
	sh, began := newShell(t), time.Now()
	var crawls []*process
	for i := range 5 {
		crawls = append(crawls, sh.start("crawl", site.URL+"/0", "--job", fmt.Sprint("job", i)))
	}
	for _, crawl := range crawls {
		wholeTree(t, site, 6, crawl.exits(0).stdout.String())
	}
	mu.Lock()
	defer mu.Unlock()
	if took := time.Since(began); peak > 2 || took < time.Duration(requests-1)*250*time.Millisecond {
		t.Errorf("%d requests in %v, %d at once", requests, took, peak)
	}
}

func TestAKilledProcessFreesItsHost(t *testing.T) {
	t.Parallel()
	var hanging, killed atomic.Bool
	site := testsite.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/hang" {
			hanging.Store(true)
			<-r.Context().Done()
			return
		}
		if hanging.Load() && !killed.Load() {
			t.Errorf("%s was asked for while the only request allowed was in flight", r.URL)
		}
		testsite.Tree(3)(w, r)
	}))
	sh := newShell(t)
	first := sh.start("crawl", site.URL+"/hang", "--job", "first", "--per-host", "1", "--timeout", "10m")
	testsite.Eventually(t, "the first request", hanging.Load)
	second := sh.start("crawl", site.URL+"/0", "--job", "second", "--delay", "0")
	testsite.Eventually(t, "the second job to run", func() bool {
		return strings.Count(sh.run(0, "jobs").stdout.String(), "running") == 2
	})
	killed.Store(true)
	first.kill()
	wholeTree(t, site, 3, second.exits(0).stdout.String())
}
