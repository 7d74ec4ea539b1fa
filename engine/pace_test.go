package engine_test

import (
	"bytes"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/testing/testsite"
)

// onFakeClock runs a test in which waiting takes no time.
func onFakeClock(t *testing.T, name string, test func(*testing.T)) {
	t.Run(name, func(t *testing.T) { synctest.Test(t, test) })
}

// onFakeClockInParallel is for cases that share nothing and cover many minutes, in which
// the store is polled ten times a second.
func onFakeClockInParallel(t *testing.T, name string, test func(*testing.T)) {
	t.Run(name, func(t *testing.T) {
		t.Parallel()
		synctest.Test(t, test)
	})
}

// logged collects what the crawl logs. Read it when the run has ended.
func (r *rig) logged() *bytes.Buffer {
	log := new(bytes.Buffer)
	r.cfg.Logger = slog.New(slog.NewTextHandler(log, nil))
	return log
}

func (r *rig) mentions(text string, parts ...string) {
	r.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			r.Errorf("%q is not in: %s", part, text)
		}
	}
}

// hub is a site whose home page links to n others.
func hub(n int, others http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/" {
			testsite.Page("home", numbers(n)...)(w, r)
		} else {
			others(w, r)
		}
	}
}

func withRobots(robots, rest http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/robots.txt" {
			robots(w, r)
		} else {
			rest(w, r)
		}
	}
}

func silence(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

func (tl *timeline) gaps() (gaps []time.Duration) {
	for i := range tl.at[1:] {
		gaps = append(gaps, tl.at[i+1]-tl.at[i])
	}
	return gaps
}

func TestAStrugglingHostGetsRoomAndRecovers(t *testing.T) {
	const delay = 100 * time.Millisecond
	for name, struggle := range map[string]http.HandlerFunc{
		"429":  testsite.Status(429),
		"503":  testsite.Status(503),
		"slow": func(http.ResponseWriter, *http.Request) { time.Sleep(time.Second) },
	} {
		onFakeClock(t, name, func(t *testing.T) {
			var asked atomic.Int64
			site := newTimeline(hub(60, func(w http.ResponseWriter, r *http.Request) {
				time.Sleep(delay / 10)
				if n := asked.Add(1); n > 10 && n <= 14 {
					struggle(w, r)
				}
			}))
			r := newRig(t, "http://site.test/").inMemory(site)
			r.spider.Limits.Delay, r.spider.Limits.PerHost = new(delay), 1
			r.equal("done", r.run(nil).Counts.Done, int64(61))
			after := site.gaps()[15:] // from the first good answer on
			if after[0] < 5*delay || after[2] <= delay || !slices.IsSortedFunc(after, func(a, b time.Duration) int { return int(b - a) }) {
				t.Errorf("it did not recover by degrees: %v", after)
			}
			r.equal("least and last gap", []time.Duration{site.leastGap(), after[len(after)-1]}, []time.Duration{delay, delay})
		})
	}
}

func TestRetryAfterHoldsTheWholeHost(t *testing.T) {
	for name, value := range map[string]func() string{
		"seconds": func() string { return "2" },
		"a date":  func() string { return time.Now().Add(2 * time.Second).UTC().Format(http.TimeFormat) },
	} {
		onFakeClock(t, name, func(t *testing.T) {
			var refused atomic.Bool
			site := newTimeline(withRobots(http.NotFound, hub(5, func(w http.ResponseWriter, r *http.Request) {
				if !refused.Swap(true) {
					testsite.Status(429, "Retry-After", value())(w, r)
				}
			})))
			r := newRig(t, "http://site.test/").inMemory(site)
			r.spider.Limits.Delay = new(time.Second)
			r.equal("done", r.run(nil).Counts.Done, int64(6))
			r.equal("the gap after the 429", site.gaps()[2], 2*time.Second)
		})
	}
}

func TestCrawlDelay(t *testing.T) {
	for seconds, notice := range map[string]string{"1": "1m40s", "400": "11h6m40s"} {
		onFakeClock(t, seconds, func(t *testing.T) {
			site := newTimeline(withRobots(testsite.Body("text/plain", "User-agent: *\nCrawl-delay: "+seconds), testsite.Tree(1)))
			r := newRig(t, "http://site.test/0").inMemory(site)
			log := r.logged()
			r.run(nil)
			delay, _ := time.ParseDuration(seconds + "s")
			r.equal("gaps", site.gaps(), []time.Duration{delay})
			r.mentions(log.String(), "per_100_pages="+notice)
		})
	}
}

func TestASlowHostHoldsUpNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := withRobots(testsite.Body("text/plain", "User-agent: *\nCrawl-delay: 1"), testsite.Page("a", append(numbers(1000), "http://b.test/0")...))
		b := newTimeline(testsite.Tree(50))
		hosts := http.NewServeMux()
		hosts.Handle("a.test/", a)
		hosts.Handle("b.test/", b)
		r := newRig(t, "http://a.test/").inMemory(hosts)
		r.spider.Scope.Mode, r.spider.Limits.MaxTime = "any", 2500*time.Millisecond
		r.run(nil)
		r.equal("requests to b", len(b.at), 51)
	})
}

func TestDepthDoesNotDependOnTiming(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, "http://site.test/").inMemory(testsite.Routes{
			"/": testsite.Page("home", "/slow", "/q1"), "/q1": testsite.Page("q1", "/q2"), "/q2": testsite.Page("q2", "/far"),
			"/slow": func(w http.ResponseWriter, r *http.Request) {
				time.Sleep(10 * time.Second)
				testsite.Page("slow", "/far")(w, r)
			},
			"/far":   testsite.Page("far", "/child"),
			"/child": testsite.Page("child", "/beyond"), "/beyond": testsite.Page("beyond"),
		})
		r.spider.Limits.Depth = new(3)
		r.run(nil)
		r.delivered("home", "q1", "q2", "slow", "far", "child")
	})
}

func TestADeadHostIsGivenUpAsAWhole(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		dead   http.HandlerFunc
		pages  int
		reason string
	}{
		"silent": {silence, 10_000, "host unreachable"},
		"502":    {testsite.Status(502), 100, "host unreachable"},
		"503":    {testsite.Status(503), 100, "host unreachable"},
		"429":    {testsite.Status(429), 100, "host refuses every request"},
	} {
		onFakeClockInParallel(t, name, func(t *testing.T) {
			dead := newTimeline(c.dead)
			var died atomic.Bool
			r := newRig(t, "http://site.test/").inMemory(hub(c.pages, func(w http.ResponseWriter, r *http.Request) {
				if died.Swap(true) { // it lives for its robots.txt and its home page
					dead.ServeHTTP(w, r)
				}
			}))
			r.spider.Limits.Timeout = time.Second
			status := r.run(engine.ErrNotGood)
			if len(dead.at) > 45 || status.Counts.Failed != int64(c.pages) || status.Failures[c.reason] < int64(c.pages)-5 {
				t.Errorf("%d requests, and the failures %v", len(dead.at), status.Failures)
			}
			if c.pages > 100 {
				return
			}
			r.inMemory(testsite.Page("back")).cfg.Retry = true
			r.equal("done after a retry", r.run(nil).Counts.Done, int64(c.pages+1))
		})
	}
}

func TestBrokenPagesDoNotCondemnTheirHost(t *testing.T) {
	for name, broken := range map[string]http.HandlerFunc{"silent": silence, "502": testsite.Status(502), "503": testsite.Status(503)} {
		onFakeClock(t, name, func(t *testing.T) {
			r := newRig(t, "http://site.test/").inMemory(hub(30, func(w http.ResponseWriter, r *http.Request) {
				if len(r.URL.Path) == len("/0") {
					broken(w, r)
				}
			}))
			r.spider.Limits.Timeout = time.Second
			r.equal("counts", r.run(nil).Counts, engine.Counts{Done: 21, Failed: 10, Items: 21})
		})
	}
}

func TestNothingIsFetchedWithoutRobotsTxt(t *testing.T) {
	for name, trouble := range map[string]http.HandlerFunc{"503": testsite.Status(503), "silent": silence} {
		onFakeClock(t, name, func(t *testing.T) {
			robots, pages := newTimeline(trouble), newTimeline(testsite.Tree(3))
			r := newRig(t, "http://site.test/0").inMemory(withRobots(robots.ServeHTTP, pages.ServeHTTP))
			r.spider.Limits.Timeout = time.Second
			r.run(engine.ErrNotGood)
			r.outcome("/0", frontier.PageFailed, "robots.txt unavailable")
			r.equal("requests for it and for pages", []int{len(robots.at), len(pages.at)}, []int{4, 0})
		})
		onFakeClock(t, name+" at first", func(t *testing.T) {
			var asked atomic.Int64
			r := newRig(t, "http://site.test/0").inMemory(withRobots(func(w http.ResponseWriter, r *http.Request) {
				if asked.Add(1) <= 2 {
					trouble(w, r)
				} else {
					http.Error(w, "User-agent: *\nDisallow: /", http.StatusNotFound)
				}
			}, testsite.Tree(3)))
			r.run(nil)
			r.delivered(numbers(3)...)
		})
	}
}
