package politeness

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/trawl/trawl/internal/frontier"
)

// Wait is a host that the run is waiting for.
type Wait struct {
	Host       string
	Why        string
	Seconds    float64 // between its requests, or what is left of a pause
	OutageLeft float64 // seconds until a host that is down is given up
}

// Waits returns the first of the hosts that are waited for, and how many there are. Those
// that are down come first. The store does not list one whose only page is leased for a probe.
func (c *Controller) Waits(ctx context.Context, limit int) ([]Wait, int, error) {
	listed, total, err := c.sites.Queue.Waits(ctx, limit)
	if err != nil {
		return nil, 0, err
	}
	for _, host := range c.sites.down.sorted() {
		if total < limit && !slices.ContainsFunc(listed, func(w frontier.Wait) bool { return w.Host == host }) {
			listed = append(listed, frontier.Wait{Host: host, Why: whyOutage})
			total++
		}
	}
	var down, others []Wait
	for _, w := range listed {
		wait := Wait{Host: w.Host, Why: w.Why, Seconds: w.Pace.Seconds()}
		if w.Why == whyOutage {
			wait.OutageLeft = c.outageLeft(ctx, w.Host).Seconds()
		}
		if wait.OutageLeft > 0 {
			down = append(down, wait)
		} else {
			others = append(others, wait)
		}
	}
	return append(down, others...), total, nil
}

// outageLeft returns how much longer a host will be waited for, whichever node probes it.
func (c *Controller) outageLeft(ctx context.Context, host string) time.Duration {
	h := newOutageState(c.sites.Queue, host)
	if err := h.Load(ctx, false); err != nil || !h.Down() { // the pipeline gets the error too
		c.sites.down.remove(host)
		return 0
	}
	return max(0, time.Until(h.Deadline(c.sites.Plan.Limits.MaxOutage)))
}

// hostSet is a set of hosts. The zero value is ready.
type hostSet struct {
	mu    sync.Mutex
	hosts map[string]bool
}

func (set *hostSet) add(host string) {
	set.mu.Lock()
	defer set.mu.Unlock()
	if set.hosts == nil {
		set.hosts = map[string]bool{}
	}
	set.hosts[host] = true
}

func (set *hostSet) remove(host string) {
	set.mu.Lock()
	defer set.mu.Unlock()
	delete(set.hosts, host)
}

func (set *hostSet) sorted() []string {
	set.mu.Lock()
	defer set.mu.Unlock()
	return slices.Sorted(maps.Keys(set.hosts))
}
