package sqlite

import (
	"context"
	"path/filepath"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/trawl/trawl/internal/frontier"
)

func TestReservationsKeepTheDelayOfAnotherProcess(t *testing.T) {
	const delay, reservations = 250 * time.Millisecond, 6
	for name, perHost := range map[string]int{"the page has the only slot": 1, "the other process has a slot": 2} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				path := filepath.Join(t.TempDir(), "trawl.db")
				acting := newProcess(t, path, "acting", frontier.Policy{PerHost: perHost})
				other := newProcess(t, path, "other", frontier.Policy{PerHost: 8, Delay: delay})
				time.Sleep(2 * aloneInterval)
				tr := traffic{by: map[string]int{}}
				acting.lease(t)
				tr.request(acting.name, 0)

				ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
				var crawling sync.WaitGroup
				defer crawling.Wait()
				defer cancel()
				crawling.Go(func() { tr.crawl(ctx, 10*time.Millisecond, other) })
				for i := range time.Duration(reservations) {
					time.Sleep(i * delay / 2)
					reservation, err := acting.Reserve(ctx, "host0")
					ok(t, err)
					time.Sleep(i * delay / 2) // it is sent late
					tr.request(acting.name, 0)
					reservation.Release()
				}
				cancel()
				crawling.Wait()

				for i := 1; i < len(tr.starts); i++ {
					if gap := tr.starts[i].Sub(tr.starts[i-1]); gap < delay {
						t.Errorf("request %d came after %v", i, gap)
					}
				}
				if gotSlots := tr.by[other.name] > 0; gotSlots != (perHost > 1) {
					t.Errorf("requests: %v", tr.by)
				}
			})
		})
	}
}
