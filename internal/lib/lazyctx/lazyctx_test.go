package lazyctx

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
)

type valueKey struct{}

// play applies steps to a context, and returns all that it saw.
func play(steps []int, derive func(context.Context) (ctx context.Context, cancel func(error), poll func())) (seen []any) {
	parent, endParent := context.WithCancelCause(context.WithValue(context.Background(), valueKey{}, "value"))
	defer endParent(nil)
	ctx, cancel, poll := derive(parent)
	var calls atomic.Int32
	var stops []func() bool
	var children []context.Context
	for i, step := range steps {
		switch step {
		case 0:
			endParent(errors.New("the parent's"))
			poll()
		case 1:
			cancel(fmt.Errorf("step %d", i))
		case 2:
			stops = append(stops, AfterFunc(ctx, func() { calls.Add(1) }))
		case 3:
			for _, stop := range stops {
				seen = append(seen, stop())
			}
		case 4:
			child, endChild := context.WithCancel(ctx)
			defer endChild()
			children = append(children, child)
		case 5:
			select {
			case <-ctx.Done():
				seen = append(seen, "done")
			default:
			}
		case 6:
			seen = append(seen, fmt.Sprint(context.Cause(ctx)), ctx.Err(), ctx.Value(valueKey{}))
		default:
			poll()
		}
		synctest.Wait()
		seen = append(seen, calls.Load())
		for _, child := range children {
			seen = append(seen, fmt.Sprint(context.Cause(child)))
		}
	}
	return seen
}

func TestItBehavesAsTheLibrarysContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := rand.New(rand.NewPCG(1, 2))
		for range 5000 {
			steps := make([]int, 7)
			for i := range steps {
				steps[i] = r.IntN(8)
			}
			got := play(steps, func(parent context.Context) (context.Context, func(error), func()) {
				c := &Context{Parent: parent}
				return c, c.Cancel, c.Poll
			})
			want := play(steps, func(parent context.Context) (context.Context, func(error), func()) {
				ctx, cancel := context.WithCancelCause(parent)
				return ctx, cancel, func() {}
			})
			if !slices.Equal(got, want) {
				t.Fatalf("steps %v:\n got %v\nwant %v", steps, got, want)
			}
		}
	})
}

func TestTheParentsEndIsSeenWithoutAPoll(t *testing.T) {
	cause := errors.New("the parent's")
	parent, endParent := context.WithCancelCause(t.Context())
	asked, cancelled := &Context{Parent: parent}, &Context{Parent: parent}
	endParent(cause)
	cancelled.Cancel(errors.New("too late"))
	for _, c := range []*Context{asked, cancelled} {
		if got := context.Cause(c); !errors.Is(got, cause) {
			t.Errorf("the cause is %v", got)
		}
	}
}
