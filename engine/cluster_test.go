package engine_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/testing/testserver"
	"github.com/trawl/trawl/internal/testing/testsite"
	"github.com/trawl/trawl/store/redis"
	"github.com/trawl/trawl/store/sqlite"
)

// storeFor returns a new store: on Redis if the test's name says so.
func storeFor(t *testing.T) *trawl.Store {
	var store *trawl.Store
	var err error
	if strings.Contains(t.Name(), "OnRedis") {
		store, err = redis.Open(testserver.Redis(t).URL() + "?partitions=3")
	} else {
		store, err = sqlite.Open(filepath.Join(t.TempDir(), "trawl.db"))
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = store.Close() })
	return store
}

func TestTheSameStoriesOnRedis(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]func(*testing.T){
		"accounts": TestEveryURLIsAccountedFor, "ids": TestItemIDs, "max pages": TestMaxPagesIsExact,
		"old runs": TestOldRunsGoButTheLastPublishedStays, "retry": TestRetryFetchesOnlyTheFailedPages,
		"login": TestOneLoginMendsALapseForAllPages, "shared hop": TestPagesMayShareAHop, "twin": TestStartRedirectsToItsTwinAndToHTTPS,
		"sitemaps": TestSitemapsOfEveryKind, "incremental": TestIncremental, "changes": TestChanges,
		"failure": TestNothingIsRemovedByAFailure, "limit": TestNothingIsRemovedByALimit, "changes after a retry": TestChangesAfterARetry,
	} {
		t.Run(name, test)
	}
}

// work starts a node, which has the rig's spider unless w has others.
func (r *rig) work(w engine.Worker) {
	if w.Store = r.cfg.Store; w.Fetcher == nil {
		w.Fetcher = r.cfg.Fetcher
	}
	if w.Spiders == nil {
		w.Spiders = []*trawl.Spider{r.spider}
	}
	var working sync.WaitGroup
	working.Go(func() {
		if err := engine.Work(r.Context(), w); err != nil {
			r.Error(err)
		}
	})
	r.Cleanup(working.Wait)
}

// together holds back a site's answers until a job has so many nodes.
func (r *rig) together(nodes int, site http.Handler) http.Handler {
	joined := sync.OnceFunc(func() {
		testsite.Eventually(r, "the nodes to join", func() bool {
			status, _ := engine.Lookup(r.Context(), r.cfg.Store, r.spider.Name)
			return len(status.Nodes) == nodes
		})
	})
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		joined()
		site.ServeHTTP(w, req)
	})
}

func TestThreeNodesOnRedisGiveWhatTheModelPredicts(t *testing.T) {
	t.Parallel()
	for seed, depth := range []int{-1, 3, 4} {
		t.Run(fmt.Sprint("depth ", depth), func(t *testing.T) {
			t.Parallel()
			site, r := testsite.NewRandom(uint64(seed), 150, 40, 1), newRig(t)
			r.spider.Start = []trawl.Request{{URL: testsite.Serve(t, r.together(3, site)).URL + "/0"}}
			if r.spider.Limits.PerHost, r.spider.Limits.Timeout = 8, time.Minute; depth >= 0 {
				r.spider.Limits.Depth = &depth
			}
			r.work(engine.Worker{})
			r.work(engine.Worker{})
			counts := r.run(nil).Counts
			titles := map[string]string{}
			for _, item := range r.items {
				var data struct{ Title string }
				_ = json.Unmarshal(item.Data, &data)
				titles[item.ID] = data.Title
			}
			r.equal("outcome", testsite.Outcome{Titles: slices.Sorted(maps.Values(titles)), Done: counts.Done, Missing: counts.Missing, Failed: counts.Failed}, site.Predict(depth))
			r.equal("items and trespasses", []any{len(r.items), site.Trespasses()}, []any{len(titles), []string(nil)})
		})
	}
}

// The next hop may go to any node, which must have the cookie of the hop before.
func TestCookiesGoFromNodeToNodeOnRedis(t *testing.T) {
	t.Parallel()
	const pages = 60
	r := newRig(t)
	site := testsite.Serve(t, r.together(3, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		name := "seen" + req.URL.Path[1:]
		if _, err := req.Cookie(name); err != nil && req.URL.Path != "/robots.txt" {
			testsite.Status(http.StatusFound, "Location", req.URL.Path, "Set-Cookie", name+"=1")(w, req)
			return
		}
		testsite.Tree(pages)(w, req)
	})))
	r.spider.Start, r.spider.Limits.PerHost = []trawl.Request{{URL: site.URL + "/0"}}, 6
	r.spider.Limits.Timeout, r.spider.Limits.Concurrency = time.Minute, 2
	r.work(engine.Worker{Concurrency: 2})
	r.work(engine.Worker{Concurrency: 2})
	r.run(nil)
	r.delivered(numbers(pages)...)
	r.equal("requests for pages, and for robots.txt", []int{len(site.Targets()), site.Count("/robots.txt")}, []int{2 * pages, 1})
}

func TestJobsOnRedisShareANodeFairly(t *testing.T) {
	t.Parallel()
	const concurrency = 8
	r := newRig(t)
	var mu sync.Mutex
	inFlight, most, pages := map[string]int{}, 0, 0
	worker := trawl.FetcherFunc(func(ctx context.Context, req *trawl.Request) (*trawl.Response, error) {
		job := req.URL[len("http://"):][:1]
		mu.Lock()
		inFlight[job]++
		most = max(most, inFlight["a"]+inFlight["b"])
		mu.Unlock()
		time.Sleep(50 * time.Millisecond)
		mu.Lock()
		defer mu.Unlock()
		inFlight[job]--
		pages++ // each page links to a new one, so that no job runs out
		return &trawl.Response{Status: http.StatusOK, Body: fmt.Appendf(nil, "<!doctype html><a href=/more/%d>", pages)}, ctx.Err()
	})
	// The owners do none of the work.
	r.cfg.Fetcher = trawl.FetcherFunc(func(ctx context.Context, _ *trawl.Request) (*trawl.Response, error) {
		<-ctx.Done()
		return nil, ctx.Err()
	})
	var spiders []*trawl.Spider
	for _, job := range []string{"a", "b"} {
		spider := trawl.NewSpider(trawl.ParserFunc(titleAndLinks))
		spider.Name, spider.IgnoreRobots = job, true
		spider.Limits = trawl.Limits{Concurrency: 1, PerHost: 100, Delay: new(time.Duration(0)), Timeout: time.Hour}
		for i := range 100 {
			spider.Start = append(spider.Start, trawl.Request{URL: fmt.Sprintf("http://%s.test/%d", job, i)})
		}
		spiders = append(spiders, spider)
	}
	r.work(engine.Worker{Config: engine.Config{Fetcher: worker}, Concurrency: concurrency, Spiders: spiders})
	reaches := func(a, b int) {
		testsite.Eventually(t, fmt.Sprintf("%d requests for a and %d for b", a, b), func() bool {
			mu.Lock()
			defer mu.Unlock()
			return inFlight["a"] == a && inFlight["b"] == b
		})
	}
	r.spider = spiders[0]
	first := r.start()
	reaches(concurrency, 0)
	r.spider = spiders[1]
	r.start()
	reaches(concurrency/2, concurrency/2)
	if err := first.Pause(t.Context()); err != nil {
		t.Fatal(err)
	}
	reaches(0, concurrency)
	mu.Lock()
	defer mu.Unlock()
	r.equal("the most in flight", most, concurrency)
}

type logText struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *logText) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *logText) await(t *testing.T, text string) {
	testsite.Eventually(t, "the log to say "+text, func() bool {
		l.mu.Lock()
		defer l.mu.Unlock()
		return strings.Contains(l.text.String(), text)
	})
}

func TestANodeOnRedisLeavesOtherParsersJobsAlone(t *testing.T) {
	t.Parallel()
	var log logText
	r := newRig(t, "http://site.test/0").inMemory(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		log.await(t, "leaving job to other nodes: its parsers are of another revision")
		testsite.Tree(30)(w, req)
	}))
	other := trawl.NewSpider(trawl.ParserFunc(func(context.Context, *trawl.Response, *trawl.Output) error { return errors.New("wrong parser") }))
	other.Name, other.Revision, r.spider.Limits.Timeout = "job", "older", time.Minute
	r.work(engine.Worker{Config: engine.Config{Logger: slog.New(slog.NewTextHandler(&log, nil))}, Spiders: []*trawl.Spider{other}})
	r.run(nil)
	r.delivered(numbers(30)...)
}

func TestMaxTimeEndsEveryNodeOnRedis(t *testing.T) {
	t.Parallel()
	r := newRig(t, "http://site.test/0")
	r.cfg.Fetcher = trawl.FetcherFunc(func(ctx context.Context, req *trawl.Request) (*trawl.Response, error) {
		if req.URL != "http://site.test/0" {
			<-ctx.Done()
			return nil, ctx.Err()
		}
		return &trawl.Response{Status: http.StatusOK, Body: []byte("<!doctype html><title>home</title><a href=1></a><a href=2></a><a href=3></a><a href=4></a>")}, nil
	})
	r.spider.IgnoreRobots, r.spider.Limits.MaxTime, r.spider.Limits.PerHost, r.spider.Limits.Concurrency = true, 2*time.Second, 3, 1
	r.work(engine.Worker{})
	status, err := engine.Run(t.Context(), r.spider, r.cfg)
	// A busy machine may need longer for the first page.
	for status.Counts.Done == 0 && errors.Is(err, engine.ErrNotGood) && r.spider.Limits.MaxTime < time.Minute {
		r.spider.Limits.MaxTime *= 2
		status, err = engine.Run(t.Context(), r.spider, r.cfg)
	}
	// The pages that hung have failed. The host allows three at a time.
	failed := status.Counts.Failed
	if failed < 1 || failed > 3 {
		t.Errorf("failures: %v", status.Failures)
	}
	r.equal("error, counts and skips", []any{err, status.Counts, status.Skips},
		[]any{nil, engine.Counts{Done: 1, Failed: failed, Skipped: 4 - failed, Items: 1}, map[string]int64{"max time": 4 - failed}})
	r.outcome("/4", frontier.PageSkipped, "max time")
}

func TestABadWorkerIsRefused(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	err := engine.Work(t.Context(), engine.Worker{Config: engine.Config{Store: r.cfg.Store}, Spiders: []*trawl.Spider{r.spider}})
	if !errors.Is(err, engine.ErrInvalid) || !strings.Contains(err.Error(), "redis://") {
		t.Errorf("a worker on SQLite: %v", err)
	}
}

func TestANodeOnRedisThatJoinsAPausedRunWaits(t *testing.T) {
	t.Parallel()
	site := testsite.Serve(t, testsite.Tree(1e6))
	r := newRig(t, site.URL+"/0")
	r.spider.Limits.Delay, r.spider.Limits.PerHost = new(20*time.Millisecond), 8
	job := r.start()
	r.equal("pausing", job.Pause(t.Context()), nil)
	var asked atomic.Int64
	var paused atomic.Bool
	paused.Store(true)
	for range 4 {
		r.work(engine.Worker{Config: engine.Config{Fetcher: trawl.FetcherFunc(func(context.Context, *trawl.Request) (*trawl.Response, error) {
			if paused.Load() {
				asked.Add(1)
			}
			return nil, &trawl.Error{Reason: "not this node", Blameless: true}
		})}})
	}
	testsite.Eventually(t, "the nodes to join", func() bool { status, _ := job.Status(t.Context()); return len(status.Nodes) == 5 })
	paused.Store(false)
	r.equal("stopping", job.Stop(t.Context()), nil)
	r.equal("requests of new nodes", asked.Load(), int64(0))
}

func TestALongRetryAfterHoldsForEveryNodeOnRedis(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	site := testsite.Serve(t, r.together(3, testsite.Routes{
		"/":  testsite.Page("home", "/a?1", "/a?2", "/a?3", "/a?4", "/a?5", "/a?6"),
		"/a": testsite.Status(http.StatusTooManyRequests, "Retry-After", "7200"),
	}))
	r.spider.Start = []trawl.Request{{URL: site.URL}}
	r.spider.Limits.PerHost, r.spider.Limits.Delay, r.spider.Limits.Retries = 1, new(2*time.Second), new(0)
	r.work(engine.Worker{})
	r.work(engine.Worker{})
	r.equal("failed pages", r.run(nil).Counts.Failed, int64(6))
	r.equal("requests", len(site.Targets()), 2)
}
