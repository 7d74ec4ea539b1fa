package engine_test

import (
	"context"
	"log/slog"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/testing/testsite"
)

// sharedSink makes a sink a destination that nodes can share.
type sharedSink struct{ trawl.Sink }

func (sharedSink) String() string { return "db" }
func (sharedSink) Shared() bool   { return true }

// emptySink has none of what its checkpoints speak of.
type emptySink struct{ sharedSink }

func (emptySink) Begin(context.Context, trawl.Delivery) (bool, error) { return false, nil }
func (emptySink) Checkpoint() []byte                                  { return nil }

func (r *rig) mustNotWrite() trawl.Sink {
	return trawl.SinkFunc(func(_ context.Context, items []trawl.Item) error {
		r.Errorf("a node delivered %d items", len(items))
		return nil
	})
}

func (r *rig) info() frontier.Info {
	run, err := frontier.Latest(r.Context(), frontier.Unwrap(r.cfg.Store), r.spider.Name)
	if err != nil {
		r.Fatal(err)
	}
	info, err := run.Info(r.Context())
	if err != nil {
		r.Fatal(err)
	}
	return info
}

// own starts the rig's job, and returns a function that interrupts it.
func (r *rig) own() (interrupt func()) {
	ctx, cancel := context.WithCancel(r.Context())
	job, err := engine.Start(ctx, r.spider, r.cfg)
	interrupt = func() { cancel(); _, _ = job.Wait() }
	if err != nil {
		r.Fatal(err)
	}
	r.Cleanup(interrupt)
	return interrupt
}

func loggingTo(log *logText) *slog.Logger { return slog.New(slog.NewTextHandler(log, nil)) }

func TestNodesOnRedisDeliverAndTrimWithoutTheOwner(t *testing.T) {
	t.Parallel()
	const pages = 100
	r, gone := newRig(t), make(chan struct{})
	r.spider.Start = []trawl.Request{{URL: testsite.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if len(req.URL.Path) == len("/10") {
			select {
			case <-gone:
			case <-req.Context().Done():
			}
		}
		testsite.Tree(pages)(w, req)
	})).URL + "/0"}}
	r.spider.Limits.Timeout, r.spider.Limits.PerHost = time.Hour, 100
	r.spider.Check = func(run trawl.Yield, _ *trawl.Yield) error {
		r.equal("the items that the check sees", run.Items, map[string]int64{"page": pages})
		return nil
	}
	r.cfg.Sinks, r.cfg.Trim = []trawl.Sink{sharedSink{r.cfg.Sinks[0]}}, true
	interrupt := r.own()
	testsite.Eventually(t, "the first items to be trimmed", func() bool { return r.info().Trimmed > 0 })
	interrupt()
	close(gone)

	var log logText
	r.work(engine.Worker{Config: engine.Config{Logger: loggingTo(&log), Sinks: []trawl.Sink{emptySink{sharedSink{r.mustNotWrite()}}}}})
	log.await(t, `leaving the output to other nodes" job=job output=db error="it lacks the items`)
	r.work(engine.Worker{Config: engine.Config{Sinks: r.cfg.Sinks}})
	r.work(engine.Worker{Config: engine.Config{Sinks: r.cfg.Sinks}})
	testsite.Eventually(t, "all items to be trimmed", func() bool { return r.info().Trimmed == pages })
	r.equal("outputs", r.run(nil).Outputs, []engine.Output{{Name: "db", Delivered: pages}})
	r.delivered(numbers(pages)...)
}

func TestAHeldSinkOnRedisIsLeftToTheOwner(t *testing.T) {
	t.Parallel()
	var log logText
	r := newRig(t, "http://site.test/0").inMemory(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		log.await(t, `the job does not share the output" job=job output=db`)
		testsite.Tree(30)(w, req)
	}))
	r.cfg.Sinks, r.cfg.Hold, r.spider.Limits.Timeout = []trawl.Sink{sharedSink{r.cfg.Sinks[0]}}, true, time.Hour
	r.work(engine.Worker{Config: engine.Config{Logger: loggingTo(&log), Sinks: []trawl.Sink{sharedSink{r.mustNotWrite()}}}})
	r.run(nil)
	r.delivered(numbers(30)...)
}

// stalled is a fetcher whose requests end only when they are cut off.
type stalled struct{ began, ended atomic.Int64 }

func (s *stalled) Fetch(ctx context.Context, _ *trawl.Request) (*trawl.Response, error) {
	s.began.Add(1)
	<-ctx.Done()
	s.ended.Add(1)
	return nil, ctx.Err()
}

func TestANodeOnRedisKeepsItsPagesUnlessTheSettingsChange(t *testing.T) {
	t.Parallel()
	r := newRig(t, "http://a.test/", "http://b.test/")
	var worker stalled
	r.cfg.Fetcher, r.cfg.Lease = &stalled{}, time.Hour
	r.spider.IgnoreRobots, r.spider.Limits.Timeout, r.spider.Limits.Concurrency = true, time.Hour, 1
	spider, sign := *r.spider, *r.spider
	sign.Name = "other"
	var log logText
	r.own()()
	r.work(engine.Worker{Config: engine.Config{Fetcher: &worker, Logger: loggingTo(&log)}, Spiders: []*trawl.Spider{&spider}})
	testsite.Eventually(t, "the worker to have both pages", func() bool { return worker.began.Load() == 2 })

	version := func() string {
		v, err := engine.SettingsVersion(t.Context(), r.cfg.Store, r.spider.Name)
		if err != nil || v == "" {
			t.Fatalf("the version of the settings is %q: %v", v, err)
		}
		return v
	}
	before := version()
	r.spider.Limits.Concurrency = 2
	r.own()()
	// A worker reads the jobs in order, so by the time it speaks of the next it has seen this one.
	next := &rig{T: t, spider: &sign, cfg: r.cfg}
	next.own()()
	log.await(t, "leaving other to other nodes")
	r.equal("the version of the settings", version(), before) // a node leaves only if it changes
	r.equal("requests cut off", worker.ended.Load(), int64(0))

	r.spider.Limits.Retries = new(7)
	r.own()()
	testsite.Eventually(t, "the worker to fetch with the new settings", func() bool { return worker.began.Load() == 4 })
}
