package budget

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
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
