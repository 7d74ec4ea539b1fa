package engine_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/testing/testsite"
)

// chain is a site of n pages, each of which links to the next. Crawl it from /0.
func chain(n int) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		i, err := strconv.Atoi(r.URL.Path[1:])
		switch {
		case err != nil:
			http.NotFound(w, r)
		case i+1 < n:
			testsite.Page(strconv.Itoa(i), fmt.Sprint("/", i+1))(w, r)
		default:
			testsite.Page(strconv.Itoa(i))(w, r)
		}
	}
}

// downAt is a site that goes down for a time when a path is first asked for.
func downAt(path string, d time.Duration, down, up http.HandlerFunc) http.HandlerFunc {
	var until atomic.Pointer[time.Time]
	return func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == path {
			until.CompareAndSwap(nil, new(time.Now().Add(d)))
		}
		if end := until.Load(); end != nil && time.Now().Before(*end) {
			down(w, r)
		} else {
			up(w, r)
		}
	}
}

// refuse stands for a refused connection in a rig made with refusable.
var refuse = testsite.Status(599)

func (r *rig) refusable(site http.Handler) *rig {
	next := r.inMemory(site).cfg.Fetcher
	r.cfg.Fetcher = trawl.FetcherFunc(func(ctx context.Context, req *trawl.Request) (*trawl.Response, error) {
		resp, err := next.Fetch(ctx, req)
		if resp.Status == 599 {
			return nil, errors.New("connection refused")
		}
		return resp, err
	})
	return r
}

func TestAChainOutlastsAnOutage(t *testing.T) {
	t.Parallel()
	downs := map[string]http.HandlerFunc{"refused": refuse, "silent": silence}
	for _, status := range []int{502, 503, 504, 520, 521, 522, 523, 524, 525, 526, 530} {
		downs[strconv.Itoa(status)] = testsite.Status(status)
	}
	for name, down := range downs {
		for _, ignoreRobots := range []bool{false, true} {
			onFakeClockInParallel(t, fmt.Sprint(name, " ", ignoreRobots), func(t *testing.T) {
				// A front server answers robots.txt throughout.
				site := withRobots(testsite.Body("text/plain", ""), downAt("/5", 2*time.Minute, down, chain(60)))
				r := newRig(t, "http://site.test/0").refusable(site)
				r.spider.IgnoreRobots = ignoreRobots
				r.equal("counts", r.run(nil).Counts, engine.Counts{Done: 60, Items: 60})
				r.equal("attempts", r.page("/5").Attempts, 0)
			})
		}
	}
}

func TestAnOutageBehindACacheIsWaitedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cdn := func(w http.ResponseWriter, r *http.Request) {
			if r.URL.RequestURI() == "/4" {
				w.Header().Set("Cf-Cache-Status", "HIT")
				chain(10)(w, r)
			} else {
				w.WriteHeader(521)
			}
		}
		r := newRig(t, "http://site.test/0").inMemory(downAt("/5", 2*time.Minute, cdn, chain(10)))
		r.equal("counts", r.run(nil).Counts, engine.Counts{Done: 10, Items: 10})
	})
}

func TestOtherHostsGoOnAndTheStatusHasTheTimeLeft(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hosts := http.NewServeMux()
		hosts.Handle("a.test/", downAt("/5", 5*time.Minute, testsite.Status(503), chain(10)))
		hosts.Handle("b.test/", chain(50))
		r := newRig(t, "http://a.test/0", "http://b.test/0").inMemory(hosts)
		r.spider.Limits.Delay = new(time.Second)
		job := r.start()
		time.Sleep(2 * time.Minute)
		status, err := job.Status(t.Context())
		if err != nil || status.Counts.Done != 55 || len(status.Waits) != 1 {
			t.Fatalf("%+v, %v", status, err)
		}
		if w := status.Waits[0]; w.Why != "not answering" || w.OutageLeft < 480 || w.OutageLeft > 500 {
			t.Errorf("the wait is %+v", w)
		}
		status, err = job.Wait()
		r.equal("the end", []any{status.Counts, err}, []any{engine.Counts{Done: 60, Items: 60}, nil})
	})
}

// The upper bounds allow for the jitter of three retries (up to 8.75 s), the delays and a last probe.
func TestHowLongAFailureTakes(t *testing.T) {
	gone := func() http.HandlerFunc { return downAt("/5", time.Hour, testsite.Status(503), chain(10)) }
	brokenPage := func() http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/5" {
				w.WriteHeader(http.StatusBadGateway)
			} else {
				chain(10)(w, r)
			}
		}
	}
	var crashedAt time.Time
	crashingPage := func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/5" {
			crashedAt = time.Now()
		}
		if time.Since(crashedAt) < 20*time.Second {
			w.WriteHeader(http.StatusBadGateway)
		} else {
			chain(10)(w, r)
		}
	}
	for name, c := range map[string]struct {
		site        http.HandlerFunc
		limits      trawl.Limits
		reason      string
		least, most time.Duration
	}{
		"default":       {gone(), trawl.Limits{}, "host unreachable", 10 * time.Minute, 11 * time.Minute},
		"a limit":       {gone(), trawl.Limits{MaxOutage: new(time.Minute)}, "host unreachable", time.Minute, 75 * time.Second},
		"no wait":       {gone(), trawl.Limits{MaxOutage: new(time.Duration(0))}, "HTTP 503", 0, 15 * time.Second},
		"no retries":    {gone(), trawl.Limits{Retries: new(0)}, "HTTP 503", 0, 2 * time.Second},
		"max time":      {gone(), trawl.Limits{MaxTime: time.Minute}, "HTTP 503", time.Minute, 65 * time.Second},
		"a broken page": {brokenPage(), trawl.Limits{}, "HTTP 502", 0, 15 * time.Second},
		"a crash":       {crashingPage, trawl.Limits{}, "HTTP 502", 0, 5 * time.Minute},
	} {
		onFakeClock(t, name, func(t *testing.T) {
			r, began := newRig(t, "http://site.test/0").inMemory(c.site), time.Now()
			r.spider.Limits = c.limits
			r.run(nil)
			r.outcome("/5", frontier.PageFailed, c.reason)
			if took := time.Since(began); took < c.least || took > c.most {
				t.Errorf("it took %v", took)
			}
			if name == "a broken page" {
				r.equal("attempts", r.page("/5").Attempts, 4)
			}
		})
	}
}

func TestAStartThatNeverAnsweredFailsSoon(t *testing.T) {
	for name, site := range map[string]http.HandlerFunc{"refused": refuse, "only robots.txt": withRobots(http.NotFound, testsite.Status(503))} {
		onFakeClock(t, name, func(t *testing.T) {
			began := time.Now()
			newRig(t, "http://site.test/0").refusable(site).run(engine.ErrNotGood)
			if took := time.Since(began); took > 10*time.Second {
				t.Errorf("it took %v", took)
			}
		})
	}
}

func TestAnOutageIsWaitedForAfterAResume(t *testing.T) {
	// The first interruption comes before the outage is known.
	for _, after := range []time.Duration{100 * time.Millisecond, time.Minute} {
		onFakeClock(t, after.String(), func(t *testing.T) {
			r := newRig(t, "http://site.test/0").refusable(downAt("/5", time.Hour+5*time.Minute, refuse, chain(10)))
			ctx, cancel := context.WithTimeout(t.Context(), after)
			defer cancel()
			_, err := engine.Run(ctx, r.spider, r.cfg)
			r.equal("interrupted", errors.Is(err, context.DeadlineExceeded), true)
			time.Sleep(time.Hour)
			r.equal("counts", r.run(nil).Counts, engine.Counts{Done: 10, Items: 10})
		})
	}
}

func TestNodesOnRedisOutlastAnOutage(t *testing.T) {
	t.Parallel()
	var failures atomic.Int64
	r := newRig(t, "http://site.test/0")
	r.inMemory(r.together(3, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if (req.URL.Path == "/5" || failures.Load() > 0) && failures.Add(1) <= 3 {
			w.WriteHeader(http.StatusBadGateway)
		} else {
			chain(20)(w, req)
		}
	})))
	r.spider.Limits.Retries = new(1)
	r.work(engine.Worker{})
	r.work(engine.Worker{})
	r.equal("counts", r.run(nil).Counts, engine.Counts{Done: 20, Items: 20})
}

func TestAHostThatWasGivenUpIsProbedBeforeTheEnd(t *testing.T) {
	for name, late := range map[string]func() http.HandlerFunc{
		"robots.txt": func() http.HandlerFunc { return downAt("/robots.txt", 30*time.Second, testsite.Status(500), chain(10)) },
		"outage":     func() http.HandlerFunc { return downAt("/5", 90*time.Second, testsite.Status(502), chain(10)) },
	} {
		onFakeClock(t, name, func(t *testing.T) {
			hosts := http.NewServeMux()
			hosts.Handle("a.test/", late())
			hosts.Handle("b.test/", chain(100))
			r := newRig(t, "http://a.test/0", "http://b.test/0").inMemory(hosts)
			r.spider.Limits.Delay, r.spider.Limits.MaxOutage = new(time.Second), new(time.Minute)
			log := r.logged()
			r.equal("counts", r.run(nil).Counts, engine.Counts{Done: 110, Items: 110})
			r.mentions(log.String(), `giving up on a host" site=http://a.test`)
		})
	}
}

func TestNodesOnRedisGetThePagesOfAHostThatIsBack(t *testing.T) {
	t.Parallel()
	var asked atomic.Bool
	hosts := http.NewServeMux()
	hosts.Handle("a.test/", withRobots(func(w http.ResponseWriter, _ *http.Request) {
		if !asked.Swap(true) {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}, testsite.Tree(50)))
	hosts.Handle("b.test/", testsite.Tree(10))
	r := newRig(t, "http://a.test/0", "http://b.test/0")
	r.inMemory(r.together(3, hosts)).spider.Limits.Retries = new(0)
	r.work(engine.Worker{})
	r.work(engine.Worker{})
	counts := r.run(nil).Counts
	r.equal("done and failed", []int64{counts.Done, counts.Failed}, []int64{60, 0})
}

func TestMaxTimeFailsThePagesThatTimedOut(t *testing.T) {
	for name, timeout := range map[string]time.Duration{"it hangs": time.Hour, "its retry is in flight": 7 * time.Second, "it waits for a retry": 9900 * time.Millisecond} {
		onFakeClock(t, name, func(t *testing.T) {
			r := newRig(t, "http://site.test/").inMemory(testsite.Routes{"/": testsite.Page("home", "/slow", "/never"), "/slow": silence, "/never": silence})
			r.spider.Limits.MaxTime, r.spider.Limits.Timeout = 10*time.Second, timeout
			status := r.run(nil)
			r.equal("failures", status.Failures, map[string]int64{"timeout": 2})
		})
	}
	onFakeClock(t, "its host is down", func(t *testing.T) {
		r := newRig(t, "http://site.test/").inMemory(downAt("/5", time.Hour, testsite.Status(502), hub(30, testsite.Page("page"))))
		r.spider.Limits.MaxTime, r.spider.Limits.PerHost, r.spider.Limits.MaxFailed = time.Minute, 1, new(1.0)
		r.equal("counts", r.run(nil).Counts, engine.Counts{Done: 6, Failed: 25, Items: 6})
	})
}
