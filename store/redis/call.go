package redis

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/trawl/trawl/internal/conn/redisconn"
	"github.com/trawl/trawl/internal/frontier"
)

// How long a call waits for a server that is away or full.
const (
	shortRetryLimit = 5 * time.Second // without frontier.RetryPolicy
	finalRetryLimit = time.Second     // once its Until has come
	// longPatience ends an unattended crawl, so that someone hears of it.
	longRetryLimit = 30 * time.Minute
	maxRetryGap    = 500 * time.Millisecond
	replicaWait    = 2 * time.Second
)

// eval runs a script once. Like every single call to the server, it belongs
// inside persist.
func (s *store) eval(ctx context.Context, script string, keys []string, args ...any) (any, error) {
	reply, err := s.scripts[script].Run(ctx, s.client, keys, args...).Result()
	return reply, scriptError(err)
}

var (
	errReplicas = errors.New("too few replicas have confirmed a write")
	errGone     = fmt.Errorf("%w: the run was deleted, or Redis has lost it", frontier.ErrNoJob)
)

// evalDurably is eval, but with ?replicas=N it returns only once that many have
// all that the script wrote or read.
func (s *store) evalDurably(ctx context.Context, script string, keys []string, args ...any) (any, error) {
	if s.replicas == 0 {
		return s.eval(ctx, script, keys, args...)
	}
	master := s.client
	cluster, clustered := s.client.(*goredis.ClusterClient)
	if clustered {
		node, err := cluster.MasterForKey(ctx, keys[0])
		if err != nil {
			return nil, err
		}
		master = node
	}
	// WAIT answers for the writes of its own connection, so there must be one.
	pipe := master.Pipeline()
	result := s.scripts[script].EvalSha(ctx, pipe, keys, args...)
	s.scripts["mark"].Eval(ctx, pipe, []string{keys[0][:strings.IndexByte(keys[0], '}')] + "}:mark"})
	confirmed := pipe.Do(ctx, "WAIT", s.replicas, replicaWait.Milliseconds())
	_, err := pipe.Exec(ctx)
	switch {
	case goredis.HasErrorPrefix(err, "NOSCRIPT"):
		if err := s.scripts[script].Load(ctx, master).Err(); err != nil {
			return nil, err
		}
		return s.evalDurably(ctx, script, keys, args...)
	case clustered && isTransient(err):
		cluster.ReloadState(ctx)
	case err == nil && number(confirmed.Val()) < int64(s.replicas):
		err = errReplicas
	}
	return result.Val(), scriptError(err)
}

// explain turns the errors that the scripts give into the contract's.
func scriptError(err error) error {
	if _, ok := errors.AsType[goredis.Error](err); !ok {
		return err
	}
	switch code, rest, _ := strings.Cut(err.Error(), " "); code {
	case "GONE":
		return errGone
	case "TRIMMED":
		return frontier.ErrTrimmed
	case "LOST":
		return frontier.ErrLostWrites
	case "BEHIND":
		return errBehind
	case "CLAIMED":
		return errClaimLost(rest)
	}
	return err
}

func isOOM(err error) bool { return goredis.HasErrorPrefix(err, "OOM") }

func isTransient(err error) bool {
	return redisconn.Transient(err) || errors.Is(err, errReplicas) || errors.Is(err, errBehind)
}

// persist calls try until it succeeds, fails for good, or the caller's patience
// ends. No try is cut off, since its reply may hold leases.
func (s *store) withRetry(ctx context.Context, try func(context.Context) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	whole := context.WithoutCancel(ctx)
	err := try(whole)
	if !isTransient(err) {
		return err
	}
	patience, patient := frontier.RetryPolicyOf(ctx)
	limit := shortRetryLimit
	if patient {
		limit = longRetryLimit
	}
	var noted func(mended bool)
	for began, gap := time.Now(), 10*time.Millisecond; isTransient(err); gap = min(2*gap, maxRetryGap) {
		select {
		case <-patience.Until:
			limit = finalRetryLimit
		default:
		}
		if time.Since(began) > limit {
			err = fmt.Errorf("%s: %w", describeOutage(err), err)
			break
		}
		if noted == nil && time.Since(began) > maxRetryGap {
			noted = s.outages.note(err, patience)
		}
		if frontier.Sleep(ctx, nil, time.Now().Add(gap)); ctx.Err() != nil {
			err = ctx.Err()
			break
		}
		err = try(whole)
	}
	if noted != nil {
		noted(err == nil)
	}
	return err
}

// ask is persist for a call with a result.
func withRetryValue[T any](ctx context.Context, s *store, try func(context.Context) (T, error)) (result T, err error) {
	err = s.withRetry(ctx, func(ctx context.Context) (err error) {
		result, err = try(ctx)
		return err
	})
	return result, err
}

// field returns a field of a hash, or nil.
func (s *store) field(ctx context.Context, key, name string) ([]byte, error) {
	return withRetryValue(ctx, s, func(ctx context.Context) ([]byte, error) {
		value, err := s.client.HGet(ctx, key, name).Result()
		if errors.Is(err, goredis.Nil) {
			err = nil
		}
		return bytesOrNil(value), err
	})
}

const (
	outageFull     = "Redis is full"
	outageReplicas = "Redis is short of replicas"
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

// trouble counts the calls that wait, so that a process says so once.
type outages struct {
	mu      sync.Mutex
	waiting map[string]int // by description
}

func (t *outages) note(err error, patience frontier.RetryPolicy) (end func(mended bool)) {
	if patience.Log == nil {
		return func(bool) {}
	}
	what := describeOutage(err)
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.waiting == nil {
		t.waiting = map[string]int{}
	}
	if t.waiting[what]++; t.waiting[what] == 1 && what == outageFull {
		patience.Log.Warn(what + ", so the crawl is paused. It goes on once there is room: raise maxmemory, or delete a job. Its items can still be read.")
	} else if t.waiting[what] == 1 {
		patience.Log.Warn(fmt.Sprintf("%s, so the crawl waits: %v", what, err))
	}
	return func(mended bool) {
		t.mu.Lock()
		defer t.mu.Unlock()
		if t.waiting[what]--; t.waiting[what] == 0 && mended {
			patience.Log.Info("Redis answers again, and the crawl goes on")
		}
	}
}

// current returns what calls are waiting for, if the server could be told.
func (t *outages) current() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, what := range []string{outageFull, outageReplicas} {
		if t.waiting[what] > 0 {
			return "waiting: " + what
		}
	}
	return ""
}

// The parts of a reply. What is absent reads as zero.

func list(reply any) []any   { all, _ := reply.([]any); return all }
func text(reply any) string  { s, _ := reply.(string); return s }
func number(reply any) int64 { n, _ := reply.(int64); return n }

func bytesOrNil(s string) []byte {
	if s == "" {
		return nil
	}
	return []byte(s)
}

func flag(on bool) byte {
	if on {
		return 1
	}
	return 0
}
