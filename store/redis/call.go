package redis

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/trawl/trawl/internal/frontier"
)

// replicaWait is how long a write waits for the replicas to confirm it.
const replicaWait = 2 * time.Second

// eval runs a script once. Like every call to the server, it belongs inside withRetry.
func (s *store) eval(ctx context.Context, script string, keys []string, args ...any) (any, error) {
	reply, err := s.scripts[script].Run(ctx, s.client, keys, args...).Result()
	return reply, scriptError(err)
}

var (
	errReplicas = errors.New("too few replicas have confirmed a write")
	errGone     = fmt.Errorf("%w: the run was deleted, or Redis has lost it", frontier.ErrNoJob)
)

// evalDurably is eval, but with ?replicas=N it returns only after N replicas have
// everything that the script wrote or read.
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
	// WAIT covers only the writes of its own connection, so the pipeline must make one.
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

// scriptError converts the error codes that the scripts return to Go errors.
func scriptError(err error) error {
	if _, ok := errors.AsType[goredis.Error](err); !ok {
		return err
	}
	code, rest, _ := strings.Cut(err.Error(), " ")
	switch code {
	case "GONE":
		return errGone
	case "TRIMMED":
		return frontier.ErrTrimmed
	case "PACKED":
		return errPacked
	case "LOST":
		return frontier.ErrLostWrites
	case "BEHIND":
		return errBehind
	case "CHANGED":
		return frontier.ErrTableChanged
	case "CLAIMED":
		return errClaimLost(rest)
	}
	return err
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

// These read the parts of a reply. A missing part reads as zero.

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
