package politeness

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine/internal/task"
	"github.com/trawl/trawl/internal/frontier"
)

const ms = time.Millisecond

// An event is something that happens to a pacer. delay is the user's.
type event func(p *pacer, delay time.Duration)

// attempts returns n events, each an attempt that begins after the one before has ended.
func attempts(n int, a task.Attempt) []event {
	return slices.Repeat([]event{func(p *pacer, delay time.Duration) {
		a.Began = time.Now()
		time.Sleep(ms)
		p.observe(a, delay)
	}}, n)
}

func status(code int) task.Attempt {
	return task.Attempt{Response: &trawl.Response{Status: code}, Took: 10 * ms}
}

func TestPacer(t *testing.T) {
	ok, tooMany, unavailable := status(200), status(429), status(503)
	slow, frozen, retried := ok, ok, unavailable
	slow.Took = time.Second
	frozen.Took, frozen.Stalled = time.Second, true
	retried.IsRetry = true
	timeout := task.Attempt{Failure: &trawl.Error{Retry: true}}
	ownFault := task.Attempt{Failure: &trawl.Error{Retry: true, Blameless: true}}
	blockPage := task.Attempt{Failure: &trawl.Error{Blocked: true}}
	healthy := []event{(*pacer).markHealthy}
	together := []event{func(p *pacer, delay time.Duration) {
		a := tooMany
		a.Began = time.Now()
		time.Sleep(ms)
		for range 8 {
			p.observe(a, delay)
		}
	}}
	backingOff := func(d time.Duration) frontier.Pace { return frontier.Pace{Delay: d, Why: whyBackOff} }
	probing := frontier.Pace{PerHost: 1, Why: whyOutage}

	for _, c := range []struct {
		name              string
		delay, crawlDelay time.Duration
		events            []event
		want              frontier.Pace
		want429           int
	}{
		{name: "good responses set no limit", events: attempts(9, ok)},
		{name: "a 429 starts the backoff", events: attempts(1, tooMany), want: backingOff(100 * ms), want429: 1},
		{name: "each 429 doubles it", events: attempts(3, tooMany), want: backingOff(400 * ms), want429: 3},
		{name: "it has a maximum", events: attempts(20, tooMany), want: backingOff(30 * time.Second), want429: 20},
		{name: "it starts above the user's delay", delay: time.Second, events: attempts(1, tooMany), want: backingOff(2 * time.Second), want429: 1},
		{name: "requests in flight together count once", events: together, want: backingOff(100 * ms), want429: 1},
		{name: "a good response takes a quarter off", events: slices.Concat(attempts(1, tooMany), attempts(1, ok)), want: backingOff(75 * ms)},
		{name: "a small backoff ends", events: slices.Concat(attempts(1, tooMany), attempts(6, ok))},
		{name: "a longer Crawl-delay applies", crawlDelay: time.Second, events: attempts(1, tooMany), want: frontier.Pace{Delay: time.Second, Why: whyCrawlDelay}, want429: 1},
		{name: "a 503 starts the backoff", events: attempts(1, unavailable), want: backingOff(100 * ms)},
		{name: "a 503 for a retry does not", events: attempts(1, retried)},
		{name: "a block page does", events: attempts(1, blockPage), want: backingOff(100 * ms)},
		{name: "four timeouts need no probe", events: attempts(4, timeout)},
		{name: "five do", events: attempts(5, timeout), want: probing},
		{name: "five gateway errors do", events: attempts(5, status(502)), want: probing},
		{name: "a good response ends the streak", events: slices.Concat(attempts(4, timeout), attempts(1, ok), attempts(4, timeout))},
		{name: "our own faults do not count", events: attempts(9, ownFault)},
		{name: "after a healthy probe nine need none", events: slices.Concat(attempts(5, timeout), healthy, attempts(9, timeout))},
		{name: "and ten do", events: slices.Concat(attempts(5, timeout), healthy, attempts(10, timeout)), want: probing},
		{name: "two slow responses change nothing", events: slices.Concat(attempts(1, ok), attempts(2, slow))},
		{name: "three start the backoff", events: slices.Concat(attempts(1, ok), attempts(3, slow)), want: backingOff(1500 * ms)},
		{name: "unless this process was frozen", events: slices.Concat(attempts(1, ok), attempts(3, frozen))},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				p := pacer{crawlDelay: c.crawlDelay}
				for _, apply := range c.events {
					apply(&p, c.delay)
				}
				if got := p.pace(); got != c.want || p.consecutive429 != c.want429 {
					t.Errorf("got %+v after %d rounds of 429, want %+v after %d", got, p.consecutive429, c.want, c.want429)
				}
			})
		})
	}
}
