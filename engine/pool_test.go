package engine_test

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/limits/budget"
	"github.com/trawl/trawl/internal/testing/testsite"
)

// slowWeb has endless sites that answer in a second, and counts what they are asked.
type slowWeb struct {
	mu             sync.Mutex
	inFlight, most int
	starts         map[string][]time.Time // by host
}

func (web *slowWeb) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	web.mu.Lock()
	web.inFlight++
	web.most = max(web.most, web.inFlight)
	web.starts[r.Host] = append(web.starts[r.Host], time.Now())
	web.mu.Unlock()
	time.Sleep(time.Second)
	web.mu.Lock()
	web.inFlight--
	web.mu.Unlock()
	testsite.Tree(1<<30)(w, r)
}

func (web *slowWeb) asked(host string) []time.Time {
	web.mu.Lock()
	defer web.mu.Unlock()
	return web.starts[host]
}

func pooledRig(t *testing.T, concurrency int) (*rig, *slowWeb) {
	web := &slowWeb{starts: map[string][]time.Time{}}
	r := newRig(t).inMemory(web)
	r.cfg.Pool, r.cfg.Sinks = engine.NewPool(concurrency), nil
	return r, web
}

func (r *rig) startOn(name, host string, perHost int, delay time.Duration) {
	r.spider = trawl.NewSpider(trawl.ParserFunc(titleAndLinks), "http://"+host+"/0")
	r.spider.Name, r.spider.IgnoreRobots = name, true
	r.spider.Limits = trawl.Limits{PerHost: perHost, Delay: &delay, Timeout: 2 * time.Second, Retries: new(0)}
	r.start()
}

func TestThreeHundredJobsShareOnePool(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const jobs, concurrency = 300, 100
		r, web := pooledRig(t, concurrency)
		before := runtime.NumGoroutine()
		for i := range jobs {
			r.startOn(fmt.Sprint("job", i), fmt.Sprint(i, ".test"), 64, 0)
		}
		time.Sleep(5500 * time.Millisecond)
		for i := range jobs { // 600 requests have begun
			if n := len(web.asked(fmt.Sprint(i, ".test"))); n < 1 || n > 3 {
				t.Errorf("job %d made %d requests, want about 2", i, n)
			}
		}
		if each := (runtime.NumGoroutine() - before) / jobs; each > 12 {
			t.Errorf("a job has %d goroutines", each)
		}
		web.mu.Lock()
		defer web.mu.Unlock()
		r.equal("the most in flight", web.most, concurrency)
	})
}

func TestAJobThatWaitsForItsHostHoldsNoSlot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const concurrency = 4
		r, web := pooledRig(t, concurrency)
		for i := range 2 * concurrency {
			r.startOn(fmt.Sprint("polite", i), fmt.Sprint(i, ".test"), 2, time.Hour)
		}
		time.Sleep(5 * time.Second)
		r.startOn("busy", "busy.test", 64, 0)
		time.Sleep(10500 * time.Millisecond)
		r.equal("requests of the busy job", len(web.asked("busy.test")), 1+10*concurrency)
	})
}

func TestTheDelayHoldsBetweenJobsThatWaitForSlots(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const delay = 300 * time.Millisecond
		r, web := pooledRig(t, 6)
		r.startOn("busy", "busy.test", 64, 0)
		time.Sleep(3100 * time.Millisecond)
		for i := range 3 {
			r.startOn(fmt.Sprint("polite", i), "shared.test", 8, delay)
		}
		time.Sleep(20 * time.Second)
		starts := web.asked("shared.test")
		if len(starts) < 15 {
			t.Errorf("only %d requests", len(starts))
		}
		for i := 1; i < len(starts); i++ {
			if gap := starts[i].Sub(starts[i-1]); gap < delay-25*time.Millisecond {
				t.Errorf("request %d came after %v", i, gap)
			}
		}
	})
}

func TestOurOwnWaitsDoNotSlowAHost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, "http://site.test/0").inMemory(testsite.Tree(20))
		direct := r.cfg.Fetcher
		r.cfg.Fetcher = trawl.FetcherFunc(func(ctx context.Context, req *trawl.Request) (*trawl.Response, error) {
			time.Sleep(time.Millisecond)
			if strings.Contains(req.URL, "/1") { // /1, and /10 to /19
				defer budget.From(ctx).Pause()()
				time.Sleep(time.Minute)
			}
			return direct.Fetch(ctx, req)
		})
		r.spider.Limits.PerHost, r.spider.Limits.Retries = 1, new(0)
		began := time.Now()
		r.equal("done", r.run(nil).Counts.Done, int64(20))
		r.equal("time", time.Since(began).Truncate(time.Second), 11*time.Minute)
	})
}

func TestALackOfDescriptorsFailsNoPage(t *testing.T) {
	for shortage, wantHalt := range map[time.Duration]bool{time.Minute: false, time.Hour: true} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t, "http://site.test/0").inMemory(testsite.Tree(6))
			direct, until := r.cfg.Fetcher, time.Now().Add(shortage)
			r.cfg.Fetcher = trawl.FetcherFunc(func(ctx context.Context, req *trawl.Request) (*trawl.Response, error) {
				if strings.HasSuffix(req.URL, "/3") && time.Now().Before(until) {
					return nil, &net.OpError{Op: "dial", Err: os.NewSyscallError("socket", syscall.EMFILE)}
				}
				return direct.Fetch(ctx, req)
			})
			r.spider.Limits.Retries = new(0)
			if wantHalt {
				r.equal("failed", r.run(syscall.EMFILE).Counts.Failed, int64(0))
				until = time.Now()
			}
			r.equal("done", r.run(nil).Counts.Done, int64(6))
		})
	}
}
