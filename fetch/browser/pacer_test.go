package browser

import (
	"net/http/httptrace"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestPacerCountsTheDelayFromWhenARequestIsSent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const delay, connecting = time.Second, 300 * time.Millisecond
		p, began := newPacer(delay), time.Now()
		sent := make(chan time.Duration)
		for range 3 {
			go func() {
				ctx, _, _ := p.wait(t.Context(), "a:80")
				time.Sleep(connecting)
				httptrace.ContextClientTrace(ctx).WroteHeaders()
				sent <- time.Since(began)
			}()
		}
		for i := range time.Duration(3) {
			if at := <-sent; at != (i+1)*(delay+connecting) {
				t.Errorf("request %d was sent after %v", i, at)
			}
		}
	})
}

func TestClockStandsStillForALimitedNumberOfWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var expired atomic.Bool
		c := newClock(time.Minute, func() { expired.Store(true) })
		wait := func() {
			resume := c.pause()
			time.Sleep(time.Hour)
			resume()
			time.Sleep(time.Second)
		}
		for range maxPauses {
			wait()
		}
		if expired.Load() {
			t.Error("the waits were counted")
		}
		wait()
		if !expired.Load() {
			t.Error("a page could wait for ever")
		}
	})
}
