package engine_test

import (
	"fmt"
	"net/http"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/testing/testsite"
)

// timeline notes when each request came, on the fake clock.
type timeline struct {
	http.Handler
	mu    sync.Mutex
	began time.Time
	at    []time.Duration
}

func newTimeline(handler http.Handler) *timeline {
	return &timeline{Handler: handler, began: time.Now()}
}

func (tl *timeline) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	tl.mu.Lock()
	tl.at = append(tl.at, time.Since(tl.began))
	tl.mu.Unlock()
	tl.Handler.ServeHTTP(w, r)
}

func (tl *timeline) leastGap() time.Duration {
	least := time.Hour
	for i := range tl.at[1:] {
		least = min(least, tl.at[i+1]-tl.at[i])
	}
	return least
}

func TestTheDefaultDelayHoldsForEveryKindOfRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		site := newTimeline(testsite.Routes{
			"/robots.txt": testsite.Redirect("/rules"),
			"/rules":      testsite.Body("text/plain", "User-agent: *\nDisallow: /no"),
			"/":           testsite.Page("home", "/hop", "/no", "/broken", "/a"),
			"/hop":        testsite.Redirect("/b"),
			"/broken":     testsite.Status(500),
			"/a":          testsite.Page("a"),
			"/b":          testsite.Page("b"),
		})
		r := newRig(t, "http://site.test/").inMemory(site)
		r.spider.Limits.Delay = nil
		r.run(nil)
		r.delivered("home", "a", "b")
		r.equal("requests and least gap", []any{len(site.at), site.leastGap()}, []any{10, 250 * time.Millisecond})
	})
}

func TestJobsOnOneHostShareTheStricterDelay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		site := newTimeline(testsite.Tree(10))
		strict := newRig(t, "http://site.test/0").inMemory(site)
		strict.spider.Limits.Delay = new(time.Second)
		job := strict.start()
		synctest.Wait()
		lax := newRig(t, "http://site.test/1").inMemory(site)
		lax.spider.Name, lax.cfg.Store = "lax", strict.cfg.Store
		lax.run(nil)
		if _, err := job.Wait(); err != nil {
			t.Fatal(err)
		}
		for i := 1; i < 11; i++ { // the strict job alone makes eleven requests
			if gap := site.at[i] - site.at[i-1]; gap < time.Second {
				t.Errorf("request %d came after %v", i, gap)
			}
		}
	})
}

func TestConcurrencyLimits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var mu sync.Mutex
		now, most := map[string]int{}, map[string]int{}
		count := func(host string, n int) {
			mu.Lock()
			defer mu.Unlock()
			for _, key := range []string{host, "all"} {
				now[key] += n
				most[key] = max(most[key], now[key])
			}
		}
		web := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			count(r.Host, 1)
			defer count(r.Host, -1)
			time.Sleep(time.Second)
			testsite.Tree(30)(w, r)
		})
		r := newRig(t, "http://a.test/0", "http://b.test/0", "http://c.test/0").inMemory(web)
		r.spider.Limits.Concurrency = 5
		r.equal("done", r.run(nil).Counts.Done, int64(90))
		r.equal("most in flight", most, map[string]int{"a.test": 2, "b.test": 2, "c.test": 2, "all": 5})
	})
}

func TestRetriesBackOff(t *testing.T) {
	for status, tries := range map[int]int{500: 4, 408: 4, 429: 4, 400: 1} {
		t.Run(fmt.Sprint(status), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				broken := newTimeline(testsite.Status(status))
				r := newRig(t, "http://site.test/").inMemory(testsite.Routes{"/": testsite.Page("home", "/x"), "/x": broken.ServeHTTP})
				r.run(nil)
				r.outcome("/x", frontier.PageFailed, fmt.Sprint("HTTP ", status))
				r.equal("tries", len(broken.at), tries)
				for i := range broken.at[1:] {
					usual := time.Second << i
					if gap := broken.at[i+1] - broken.at[i]; gap < usual*3/4 || gap > usual*5/4+50*time.Millisecond {
						t.Errorf("retry %d came after %v, want about %v", i+1, gap, usual)
					}
				}
			})
		})
	}
}

func TestMaxTimePublishesWhatThereIs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, "http://site.test/0").inMemory(testsite.Tree(100))
		r.spider.Limits.Delay, r.spider.Limits.MaxTime = new(time.Second), 5500*time.Millisecond
		status := r.run(nil)
		r.delivered(numbers(5)...)
		r.equal("skips and queued", []any{status.Skips, status.Counts.Queued}, []any{map[string]int64{"max time": 21}, int64(0)})
	})
}
