package budget

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestLargeBodiesWaitWithTheClockStopped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool := NewPool(2 * FreeBuffer)
		grow := func(size int) (context.Context, *Account) {
			ctx, account := pool.Open(t.Context(), time.Second)
			if buf, err := account.Grow(ctx, nil, size); err != nil || cap(buf) < size {
				t.Errorf("got %d bytes of %d, %v", cap(buf), size, err)
			}
			return ctx, account
		}
		began := time.Now()
		_, within := grow(3 * FreeBuffer)
		_, overdrawn := grow(5 * FreeBuffer)
		_, small := grow(FreeBuffer)
		if time.Since(began) > 0 {
			t.Error("the first bodies had to wait")
		}
		time.AfterFunc(time.Minute, overdrawn.Close)
		ctx, waiting := grow(2 * FreeBuffer)
		<-ctx.Done()
		if took := time.Since(began); took != time.Minute+time.Second || !errors.Is(context.Cause(ctx), ErrTimeout) {
			t.Errorf("it ended after %v with %v", took, context.Cause(ctx))
		}
		for _, account := range []*Account{within, small, waiting} {
			account.Close()
		}
		if pool.free != 2*FreeBuffer || pool.overdrawn != nil {
			t.Errorf("%d bytes are free at the end", pool.free)
		}
	})
}

func TestGrowKeepsTheContents(t *testing.T) {
	ctx, account := NewPool(0).Open(t.Context(), time.Hour)
	defer account.Close()
	buf, _ := account.Grow(ctx, nil, 1)
	buf = append(buf, "body"...)
	for size := minBuffer + 1; size < 8*FreeBuffer; size *= 2 {
		if buf, _ = account.Grow(ctx, buf, size); string(buf) != "body" || cap(buf) < size {
			t.Fatalf("at %d: %q with room for %d", size, buf, cap(buf))
		}
	}
}
