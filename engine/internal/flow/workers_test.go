package flow

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestIdleWorkersEndAndOthersStartLater(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var handled atomic.Int32
		w := NewWorkers(8, 2, func(d time.Duration) bool {
			time.Sleep(d)
			handled.Add(1)
			return false
		})
		running := func() int {
			synctest.Wait()
			w.mu.Lock()
			defer w.mu.Unlock()
			return w.running
		}
		for range 2 {
			w.Submit(time.Minute)
			for range 20 {
				w.Submit(time.Millisecond)
			}
			if n := running(); n != 8 {
				t.Errorf("%d goroutines run for 21 tasks, want 8", n)
			}
			time.Sleep(3 * idleTimeout)
			if n := running(); n != 1 {
				t.Errorf("%d goroutines run for one task", n)
			}
			time.Sleep(time.Minute)
			if n := running(); n != 0 {
				t.Errorf("%d goroutines run for no task", n)
			}
		}
		w.Close()
		if handled.Load() != 42 {
			t.Errorf("%d of 42 tasks were handled", handled.Load())
		}
	})
}
