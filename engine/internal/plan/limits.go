package plan

import (
	"fmt"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/lib/setting"
	"github.com/trawl/trawl/internal/limits"
)

// Limits are a spider's limits, checked and with their defaults.
type Limits struct {
	frontier.Policy
	MaxTime, Timeout time.Duration
	MaxOutage        time.Duration
	Concurrency      int
	MaxBody          int64
	MaxFailed        float64
}

// MaxConcurrency is the largest concurrency. It catches a typing error that would use all memory.
const MaxConcurrency = 100_000

func newLimits(l trawl.Limits) (Limits, error) {
	for name, negative := range map[string]bool{
		"depth": setting.Or(l.Depth, 0) < 0, "max pages": l.MaxPages < 0, "max time": l.MaxTime < 0,
		"concurrency": l.Concurrency < 0, "per-host": l.PerHost < 0, "delay": setting.Or(l.Delay, 0) < 0,
		"timeout": l.Timeout < 0, "retries": setting.Or(l.Retries, 0) < 0, "max body": l.MaxBody < 0,
		"max outage": setting.Or(l.MaxOutage, 0) < 0,
	} {
		if negative {
			return Limits{}, fmt.Errorf("the %s limit is negative", name)
		}
	}
	l = limits.WithDefaults(l)
	out := Limits{
		Policy:  frontier.Policy{PerHost: l.PerHost, Delay: *l.Delay, MaxDepth: setting.Or(l.Depth, -1), MaxPages: l.MaxPages, Retries: *l.Retries},
		MaxTime: l.MaxTime, Timeout: l.Timeout, Concurrency: l.Concurrency,
		MaxBody: min(l.MaxBody, 1<<40), MaxFailed: *l.MaxFailed,
	}
	if out.Retries > 0 {
		out.MaxOutage = *l.MaxOutage
	}
	if out.Concurrency > MaxConcurrency {
		return out, fmt.Errorf("the concurrency limit is over %d", MaxConcurrency)
	}
	if drop := setting.Or(l.MaxDrop, 0); !(drop >= 0 && drop <= 1) {
		return out, fmt.Errorf("the share by which a count may fall is %v; it lies between 0 and 1", drop)
	}
	if out.MaxFailed >= 0 && out.MaxFailed <= 1 {
		return out, nil
	}
	return out, fmt.Errorf("the share of pages that may fail is %v; it lies between 0 and 1", out.MaxFailed)
}
