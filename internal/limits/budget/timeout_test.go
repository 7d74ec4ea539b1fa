package budget

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/trawl/trawl/internal/lib/lazyctx"
)

func TestStallsAndPausesAreNotCharged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const timeout, frozen, paused = 30 * time.Second, 20 * time.Second, time.Minute
		pool := NewPool(0)
		began := time.Now()
		ctx, account := pool.Open(t.Context(), timeout)
		time.Sleep(time.Second)
		synctest.Wait()
		pool.clock.timer.Reset(frozen) // a frozen process's timer fires late
		time.Sleep(frozen)
		resume := account.Pause()
		time.Sleep(paused)
		resume()
		<-ctx.Done()
		account.Close()
		if took := time.Since(began); took != timeout+frozen+paused-tickEvery || !errors.Is(context.Cause(ctx), ErrTimeout) {
			t.Errorf("it ended after %v with %v", took, context.Cause(ctx))
		}
		if used, stall := account.Used(), account.Stall(); used != timeout || stall != (Stall{Any: true, Freeze: 1}) {
			t.Errorf("it used %v, with %+v", used, stall)
		}

		time.Sleep(time.Hour) // an idle pool is not frozen
		_, account = pool.Open(t.Context(), timeout)
		time.Sleep(time.Second)
		account.Close()
		if used, stall := account.Used(), account.Stall(); used != time.Second || stall != (Stall{}) {
			t.Errorf("the next fetch used %v, with %+v", used, stall)
		}
	})
}

func TestEveryOpenFetchLearnsThatItsCallerHasEnded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool := NewPool(0)
		caller, cancel := context.WithCancel(t.Context())
		var accounts [5]*Account
		var told [len(accounts)]atomic.Bool
		var stops [len(accounts)]func() bool
		for i := range accounts {
			var ctx context.Context
			ctx, accounts[i] = pool.Open(caller, time.Hour)
			stops[i] = lazyctx.AfterFunc(ctx, func() { told[i].Store(true) })
		}
		finished := []int{0, 4, 2} // the first takes the last one's place
		for _, i := range finished {
			stops[i]()
			accounts[i].Close()
		}
		cancel()
		time.Sleep(tickEvery)
		synctest.Wait()
		for i, account := range accounts {
			if told[i].Load() == slices.Contains(finished, i) {
				t.Errorf("fetch %d: told is %t", i, told[i].Load())
			}
			account.Close()
		}
		if len(pool.open.accounts) > 0 {
			t.Errorf("%d accounts are still open", len(pool.open.accounts))
		}
	})
}
