package frontiertest

import (
	"context"
	"errors"
	"time"

	"github.com/trawl/trawl/internal/frontier"
)

const pause = 150 * time.Millisecond

var politenessTests = map[string]func(*fixture){
	"a slot is free as soon as it is released": func(f *fixture) {
		c := f.start("job", frontier.Policy{PerHost: 2, MaxDepth: -1}, "h/1", "h/2", "h/3")
		first := c.lease("h/1")
		c.lease("h/2")
		waits, n := c.waitsFor()
		f.equal("waits", []any{waits, n}, []any{[]frontier.Wait{{Host: "h", Why: frontier.WaitPerHost}}, 1})
		c.queue.Release(first.Slot, frontier.Feedback{})
		c.lease("h/3")
	},

	"the delay outlives an empty queue": func(f *fixture) {
		c := f.start("job", frontier.Policy{PerHost: 2, Delay: pause, MaxDepth: -1}, "h/1")
		began := time.Now()
		c.done(c.lease("h/1"), "g/1")
		c.done(c.lease("g/1"), "h/2", "h/3")
		c.lease("h/2")
		f.notBefore(began, pause)
		c.lease("h/3")
		f.notBefore(began, 2*pause)
	},

	"the delay counts from when a late request was sent": func(f *fixture) {
		c := f.start("job", frontier.Policy{PerHost: 2, Delay: pause, MaxDepth: -1}, "h/1", "h/2")
		first := c.lease("h/1")
		time.Sleep(quiet)
		sent := time.Now()
		c.queue.Release(first.Slot, frontier.Feedback{Sent: sent})
		c.lease("h/2")
		f.notBefore(sent, pause)
	},

	"a slow host holds up no other, and an unused slot costs no delay": func(f *fixture) {
		c := f.start("job", frontier.Policy{PerHost: 2, Delay: time.Hour, MaxDepth: -1}, numbered("slow/%d", 100)...)
		c.queue.Release(c.lease("slow/0").Slot, frontier.Feedback{Unused: true, PutBack: true})
		c.done(c.lease("slow/0"), "other/1")
		c.done(c.lease("other/1"))
		waits, _ := c.waitsFor()
		f.equal("waits", waits, []frontier.Wait{{Host: "slow", Why: frontier.WaitDelay, Pace: time.Hour}})
	},

	"hosts are served round-robin": func(f *fixture) {
		c := f.start("job", unlimited, append(numbered("a/%d", 50), numbered("b/%d", 50)...)...)
		leased := map[string]int{}
		for range 20 {
			l := c.lease("")
			leased[l.Host]++
			time.Sleep(2 * time.Millisecond)
			c.done(l)
		}
		if leased["a"] < 5 || leased["b"] < 5 {
			f.Errorf("leases by host: %v", leased)
		}
	},

	"a hold outlasts a restart": func(f *fixture) {
		c := f.start("job", unlimited, "h/1")
		c.queue.Release(c.lease("h/1").Slot, frontier.Feedback{PutBack: true, Hold: time.Hour, HoldWhy: "Retry-After"})
		c.restart()
		waits, _ := c.waitsFor()
		if len(waits) != 1 || waits[0].Why != "Retry-After" || waits[0].Pace < 50*time.Minute {
			f.Errorf("waits: %+v", waits)
		}
	},

	"a delay outlasts a restart, unless it is lowered": func(f *fixture) {
		c := f.start("job", frontier.Policy{PerHost: 2, Delay: time.Hour, MaxDepth: -1}, "h/1")
		first := c.lease("h/1")
		c.waits() // so that the request is late
		c.queue.Release(first.Slot, frontier.Feedback{Sent: time.Now()})
		c.done(first, "g/1")
		c.done(c.lease("g/1"), "h/2")
		c.restart()
		c.waits()
		c.policy.Delay = time.Millisecond
		c.restart()
		c.lease("h/2")
	},

	"a lowered delay does not shorten what the host asked for": func(f *fixture) {
		c := f.start("job", frontier.Policy{PerHost: 2, Delay: 2 * time.Hour, MaxDepth: -1}, "h/1")
		c.queue.Release(c.lease("h/1").Slot, frontier.Feedback{PutBack: true, Hold: time.Hour, HoldWhy: "Retry-After"})
		c.policy.Delay = 0
		c.restart()
		waits, _ := c.waitsFor()
		if len(waits) != 1 || waits[0].Why != "Retry-After" || waits[0].Pace > time.Hour {
			f.Errorf("waits: %+v", waits)
		}
	},

	"a host starts slowly and then keeps its own pace": func(f *fixture) {
		c := f.start("job", frontier.Policy{PerHost: 8, MaxDepth: -1, SlowStart: true}, "h/1", "h/2", "h/3")
		began := time.Now()
		first := c.lease("h/1")
		c.waits()
		c.queue.Release(first.Slot, frontier.Feedback{Pace: frontier.Pace{Delay: pause, Why: "Crawl-delay"}})
		c.lease("h/2")
		c.lease("h/3")
		f.notBefore(began, 2*pause)
	},

	"jobs on one host share its strictest limits": func(f *fixture) {
		strict := f.start("strict", frontier.Policy{PerHost: 1, Delay: pause, MaxDepth: -1}, "h/1", "h/2")
		lax := f.start("lax", unlimited, "h/1", "h/2", "h/3")
		began := time.Now()
		first := strict.lease("h/1")
		f.eventually("the delay to pass, so that only the per-host limit is left", func() bool {
			waits, _ := lax.waitsFor()
			return len(waits) == 1 && waits[0].Why == frontier.WaitPerHost
		})
		lax.waits()
		strict.done(first)
		second := lax.lease("h/1")
		lax.waits()
		lax.done(second)
		lax.done(lax.lease("h/2"))
		f.notBefore(began, 2*pause)
	},

	"a reservation needs no slot, and keeps the longest delay against every job": func(f *fixture) {
		acting := f.start("acting", frontier.Policy{PerHost: 1, MaxDepth: -1}, "h/1")
		other := f.start("other", frontier.Policy{PerHost: 2, Delay: pause, MaxDepth: -1}, "h/1", "h/2")
		began := time.Now()
		other.done(other.lease("h/1"))
		page := acting.lease("h/1")
		reservation, err := acting.queue.Reserve(f.ctx, "h")
		f.ok(err)
		f.notBefore(began, 2*pause)
		f.equal("the delay", reservation.Delay, pause)

		acting.queue.Release(page.Slot, frontier.Feedback{})
		brief, cancel := context.WithTimeout(f.ctx, pause+quiet)
		defer cancel()
		if _, err := other.queue.Reserve(brief, "h"); !errors.Is(err, context.DeadlineExceeded) {
			f.Fatalf("a second reservation: %v", err)
		}
		other.waits()
		released := time.Now()
		reservation.Release()
		reservation.Release()
		other.lease("h/2")
		f.notBefore(released, pause)
	},

	"a host without a delay is not reserved": func(f *fixture) {
		c := f.start("job", unlimited, "h/1")
		reservation, err := c.queue.Reserve(f.ctx, "h")
		f.ok(err)
		f.equal("the delay", reservation.Delay, time.Duration(0))
		c.lease("h/1")
	},

	"a reservation ends with its queue": func(f *fixture) {
		c := f.start("job", frontier.Policy{PerHost: 2, Delay: time.Millisecond, MaxDepth: -1}, "h/1")
		_, err := c.queue.Reserve(f.ctx, "h")
		f.ok(err)
		c.restart()
		c.lease("h/1")
	},

	"AcquireSlot waits for a slot, and takes one": func(f *fixture) {
		c := f.start("job", frontier.Policy{PerHost: 1, MaxDepth: -1}, "h/1", "h/2")
		l := c.lease("h/1")
		brief, cancel := context.WithTimeout(f.ctx, quiet)
		defer cancel()
		if _, err := c.queue.AcquireSlot(brief, "h"); !errors.Is(err, context.DeadlineExceeded) {
			f.Fatalf("a slot at a busy host: %v", err)
		}
		c.done(l)
		slot, err := c.queue.AcquireSlot(f.ctx, "h")
		f.ok(err)
		c.waits()
		c.queue.Release(slot, frontier.Feedback{})
		began := time.Now()
		c.queue.Release(frontier.Slot{Host: "h"}, frontier.Feedback{Hold: pause})
		c.lease("h/2")
		f.notBefore(began, pause)
	},
}
