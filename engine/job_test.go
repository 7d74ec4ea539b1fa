package engine_test

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/testing/testsite"
)

// slowTree is a crawl of twenty pages, a second apart, on the fake clock.
func slowTree(t *testing.T) (*rig, *timeline) {
	site := newTimeline(testsite.Tree(20))
	r := newRig(t, "http://site.test/0").inMemory(site)
	r.spider.Limits.Delay = new(time.Second)
	return r, site
}

func TestPauseResumeAndWatch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, _ := slowTree(t)
		job := r.start()
		time.Sleep(3500 * time.Millisecond)
		status, _ := job.Status(t.Context())
		r.equal("waits", status.Waits, []engine.Wait{{Host: "site.test:80", Why: "delay", Seconds: 1}})
		r.equal("pausing twice", errors.Join(job.Pause(t.Context()), job.Pause(t.Context())), nil)
		time.Sleep(10 * time.Second)
		status, _ = job.Status(t.Context())
		r.equal("while paused", []any{status.State, status.Counts.Done}, []any{"paused", int64(3)})

		r.equal("resuming", job.Resume(t.Context()), nil)
		var states []string
		for status = range job.Watch(t.Context(), 10*time.Second) {
			states = append(states, status.State)
		}
		r.equal("states watched", states, []string{"running", "running", "finished"})
		r.delivered(numbers(20)...)
		if err := job.Pause(t.Context()); err == nil {
			t.Error("a finished job was paused")
		}
	})
}

func TestAStoppedRunIsNotContinued(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, _ := slowTree(t)
		sink := &publisher{Sink: r.cfg.Sinks[0]}
		r.cfg.Sinks[0] = sink
		job := r.start()
		time.Sleep(3500 * time.Millisecond)
		r.equal("stopping", job.Stop(t.Context()), nil)
		status, err := job.Wait()
		r.equal("end", []any{err, status.State, status.Counts.Done}, []any{engine.ErrStopped, "stopped", int64(3)})
		r.equal("next run", r.run(nil).Run, 2)
		r.equal("told to the sink", sink.told, []bool{false, true})
	})
}

func TestAnInterruptedRunIsContinuedUnlessItChanged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, site := slowTree(t)
		ctx, cancel := context.WithTimeout(t.Context(), 3500*time.Millisecond)
		defer cancel()
		status, err := engine.Run(ctx, r.spider, r.cfg)
		r.equal("end", []any{err, status.State}, []any{context.DeadlineExceeded, "interrupted"})

		for want, change := range map[string]func(*trawl.Spider){
			"depth was unlimited and is now 2":   func(s *trawl.Spider) { s.Limits.Depth = new(2) },
			"scope was host and is now any":      func(s *trawl.Spider) { s.Scope.Mode = "any" },
			"is now http://site.test/1":          func(s *trawl.Spider) { s.Start = []trawl.Request{{URL: "http://site.test/1"}} },
			"parsers have changed":               func(s *trawl.Spider) { s.Revision = "2" },
			`exclude was empty and is now ["x"]`: func(s *trawl.Spider) { s.Scope.Exclude = []string{"x"} },
		} {
			changed := *r.spider
			change(&changed)
			if _, err := engine.Run(t.Context(), &changed, r.cfg); !errors.Is(err, engine.ErrChanged) || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		}

		var late int
		r.spider.Limits.Delay = new(time.Duration(0))
		r.cfg.Sinks = append(r.cfg.Sinks, trawl.SinkFunc(func(_ context.Context, items []trawl.Item) error {
			late += len(items)
			return nil
		}))
		r.equal("run", r.run(nil).Run, 1)
		r.delivered(numbers(20)...)
		r.equal("requests, and items for the new sink", []int{len(site.at), late}, []int{21, 20})
	})
}

func TestASinkErrorHaltsTheRunAndLosesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, _ := slowTree(t)
		working, errFull := r.cfg.Sinks[0], errors.New("disk full")
		r.cfg.Sinks[0] = trawl.SinkFunc(func(ctx context.Context, items []trawl.Item) error {
			if len(r.items) >= 5 {
				return errFull
			}
			return working.Write(ctx, items)
		})
		status := r.run(errFull)
		r.equal("state and reason", []string{status.State, status.Reason}, []string{"interrupted", "output sink 1: disk full"})
		r.cfg.Sinks[0] = working
		r.equal("run", r.run(nil).Run, 1)
		r.delivered(numbers(20)...)
	})
}

func TestRetryFetchesOnlyTheFailedPages(t *testing.T) {
	t.Parallel()
	var mended atomic.Bool
	site := testsite.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/1" && !mended.Load() {
			w.WriteHeader(http.StatusForbidden)
		} else {
			testsite.Tree(8)(w, r)
		}
	}))
	r := newRig(t, site.URL+"/0")
	r.equal("failed", r.run(nil).Counts.Failed, int64(1))
	mended.Store(true)
	r.cfg.Retry, r.spider.Start = true, nil
	status := r.run(nil)
	r.equal("after the retry", []any{status.Run, status.Counts, len(site.Targets())}, []any{1, engine.Counts{Done: 8, Items: 8}, 9})
	r.delivered(numbers(8)...)
}

func TestOneLoginMendsALapseForAllPages(t *testing.T) {
	t.Parallel()
	var logins, served atomic.Int64
	var token atomic.Value
	site := testsite.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/robots.txt" || r.URL.Path == "/welcome":
		case r.URL.Path == "/login":
			token.Store("id=" + strings.Repeat("x", int(logins.Add(1))))
			testsite.Status(303, "Location", "/welcome", "Set-Cookie", token.Load().(string))(w, r)
		case r.Header.Get("Cookie") != token.Load():
			testsite.Page("please log in")(w, r)
		default:
			if served.Add(1) == 2 {
				token.Store("lapsed")
			}
			testsite.Tree(8)(w, r)
		}
	}))
	r := newRig(t, site.URL+"/0")
	r.spider.Login = func(ctx context.Context, session trawl.Fetcher) error {
		_, err := session.Fetch(ctx, &trawl.Request{Method: "POST", URL: site.URL + "/login"})
		return err
	}
	r.parse(func(ctx context.Context, page *trawl.Response, out *trawl.Output) error {
		if page.Title() == "please log in" {
			return &trawl.Error{Reason: "logged out", Blocked: true}
		}
		return titleAndLinks(ctx, page, out)
	})
	r.run(nil)
	r.delivered(numbers(8)...)
	r.equal("logins", logins.Load(), int64(2))
}
