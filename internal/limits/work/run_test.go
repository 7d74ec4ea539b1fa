package work

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestTimeOffTheCPUIsNotCounted(t *testing.T) {
	if !hasThreadClock {
		t.Skip("this system has no thread clock")
	}
	synctest.Test(t, func(t *testing.T) {
		err := Run(t.Context(), Options{}, func(ctx context.Context) error {
			meter := From(ctx)
			return meter.Do(func() {
				for range 5 {
					time.Sleep(maxCPUTime)
					meter.Check()
				}
			})
		})
		if err != nil {
			t.Error(err)
		}
	})
}

func TestParserThatNeverReturns(t *testing.T) {
	for name, c := range map[string]struct {
		mayWait bool
		want    string
	}{
		"at the limit":   {false, "the parser did not return in 10 minutes"},
		"when cancelled": {true, context.DeadlineExceeded.Error()},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithTimeout(t.Context(), 2*maxWaitTime)
				defer cancel()
				abandoned := make(chan error)
				opts := Options{MayWait: c.mayWait, Abandon: func(reason error) { abandoned <- reason }}
				var reason error
				err := Run(ctx, opts, func(context.Context) error {
					reason = <-abandoned
					panic("too late to matter")
				})
				if !errors.Is(err, ErrAbandoned) || reason.Error() != c.want {
					t.Errorf("got %v, because %v", err, reason)
				}
			})
		})
	}
}

func TestATickerServesEachParserInTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var ticker Ticker
		for _, pause := range []time.Duration{0, tick / 2, time.Hour} { // after the last, its timer has stopped
			time.Sleep(pause)
			ended, cancel := context.WithCancel(t.Context())
			cancel()
			abandoned := make(chan error)
			began := time.Now()
			err := Run(ended, Options{Ticker: &ticker, Abandon: func(reason error) { abandoned <- reason }}, func(context.Context) error {
				return <-abandoned
			})
			if took := time.Since(began); !errors.Is(err, ErrAbandoned) || took < stopTicks*tick || took > (stopTicks+1)*tick {
				t.Errorf("after a pause of %v: %v in %v", pause, err, took)
			}
		}
		time.Sleep(2 * tick)
		synctest.Wait()
		if ticker.timer != nil {
			t.Error("the timer goes on without a parser")
		}
	})
}
