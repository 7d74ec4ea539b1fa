package redis

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/trawl/trawl/internal/conn/redisconn"
	"github.com/trawl/trawl/internal/frontier"
)

// How long a call is retried while the server is down or full.
const (
	shortRetryLimit = 5 * time.Second // without a frontier.RetryPolicy
	finalRetryLimit = time.Second     // after the policy's Until is closed
	// longRetryLimit ends an unattended crawl, so that someone notices the problem.
	longRetryLimit = 30 * time.Minute
	minRetryGap    = 10 * time.Millisecond
	maxRetryGap    = 500 * time.Millisecond
)

func isOOM(err error) bool { return goredis.HasErrorPrefix(err, "OOM") }

func isTransient(err error) bool {
	return redisconn.Transient(err) || errors.Is(err, errReplicas) || errors.Is(err, errBehind)
}

// withRetry calls try until it succeeds, fails permanently, or the time limit passes.
// A try is never cancelled, because its reply may contain leases.
func (s *store) withRetry(ctx context.Context, try func(context.Context) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	uncancelled := context.WithoutCancel(ctx)
	err := try(uncancelled)
	if !isTransient(err) {
		return err
	}
	policy, hasPolicy := frontier.RetryPolicyOf(ctx)
	limit := shortRetryLimit
	if hasPolicy {
		limit = longRetryLimit
	}
	var endOutage func(recovered bool)
	began := time.Now()
	for gap := minRetryGap; isTransient(err); gap = min(2*gap, maxRetryGap) {
		select {
		case <-policy.Until:
			limit = finalRetryLimit
		default:
		}
		if time.Since(began) > limit {
			err = fmt.Errorf("%s: %w", describeOutage(err), err)
			break
		}
		if endOutage == nil && time.Since(began) > maxRetryGap {
			endOutage = s.outages.begin(err, policy.Log)
		}
		frontier.Sleep(ctx, nil, time.Now().Add(gap))
		if ctx.Err() != nil {
			err = ctx.Err()
			break
		}
		err = try(uncancelled)
	}
	if endOutage != nil {
		endOutage(err == nil)
	}
	return err
}

// withRetryValue is withRetry for a call that returns a value.
func withRetryValue[T any](ctx context.Context, s *store, try func(context.Context) (T, error)) (result T, err error) {
	err = s.withRetry(ctx, func(ctx context.Context) (err error) {
		result, err = try(ctx)
		return err
	})
	return result, err
}

const (
	outageFull     = "Redis is full"
	outageReplicas = "Redis has too few replicas"
	outageDown     = "Redis is not available"
)

func describeOutage(err error) string {
	switch {
	case isOOM(err):
		return outageFull
	case errors.Is(err, errReplicas) || goredis.HasErrorPrefix(err, "NOREPLICAS"):
		return outageReplicas
	}
	return outageDown
}

// outages counts the calls that are being retried, so that a process logs each outage once.
type outages struct {
	mu      sync.Mutex
	waiting map[string]int // by description
}

// begin counts a call until end is called. With a nil log it does nothing.
func (o *outages) begin(err error, log *slog.Logger) (end func(recovered bool)) {
	if log == nil {
		return func(bool) {}
	}
	outage := describeOutage(err)
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.waiting == nil {
		o.waiting = map[string]int{}
	}
	o.waiting[outage]++
	switch {
	case o.waiting[outage] > 1:
	case outage == outageFull:
		log.Warn(outage + ", so the crawl is paused. To continue, raise maxmemory or delete a job. Its items can still be read.")
	default:
		log.Warn(outage+", so the crawl waits", slog.Any("error", err))
	}
	return func(recovered bool) {
		o.mu.Lock()
		defer o.mu.Unlock()
		o.waiting[outage]--
		if o.waiting[outage] == 0 && recovered {
			log.Info("Redis is available again, and the crawl goes on")
		}
	}
}

// current describes the outage for the list of nodes, or returns "". A server that is
// down is left out, because it could not store the description.
func (o *outages) current() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, outage := range []string{outageFull, outageReplicas} {
		if o.waiting[outage] > 0 {
			return "waiting: " + outage
		}
	}
	return ""
}
