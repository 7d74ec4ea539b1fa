// Package redis stores jobs in Redis or Valkey, version 7 or later, where any
// number of equal nodes can crawl them together. Politeness limits hold for all
// nodes and all jobs of a store.
//
// Hosts are spread over partitions, each of which lives in one Cluster slot, and
// every change to a partition is one Lua script that is safe to repeat.
// docs/cluster.md has the addresses, and what a failover can cost.
package redis

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	goredis "github.com/redis/go-redis/v9"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/conn/redact"
	"github.com/trawl/trawl/internal/frontier"
)

// Open connects to the store at an address:
//
//	redis://[USER:PASSWORD@]HOST[:PORT][/DB]
//	redis://[USER:PASSWORD@]HOST[:PORT],HOST[:PORT]           some nodes of a Cluster
//	redis+sentinel://[USER:PASSWORD@]HOST,HOST/MASTER[/DB]    the Sentinels
//
// With "rediss" for "redis" it uses TLS. Open writes nothing: the store is created
// with its first job. A store that a newer trawl created is refused.
func Open(address string) (*trawl.Store, error) {
	s, err := open(address)
	if err != nil {
		shown, _ := redact.URL(address)
		return nil, fmt.Errorf("opening the store %s: %w", shown, redact.Error(err, address))
	}
	return (*trawl.Store)(frontier.Wrap(s)), nil
}

type store struct {
	settings
	client  goredis.UniversalClient
	scripts scripts
	blocks  blockCodec
	name    string // of this process, among the nodes
	events  events
	outages outages
	layout  atomic.Pointer[layout] // nil until the store is known to exist
	// connections counts all that were ever opened. A new one may lead to a server that
	// has lost writes, so anything cached before it may be wrong.
	connections atomic.Int64

	mu     sync.Mutex
	claims map[string]*claim // by job
}

func open(text string) (*store, error) {
	settings, err := parseAddress(text)
	if err != nil {
		return nil, err
	}
	machine, _ := os.Hostname() // the name is only for display
	s := &store{settings: settings, scripts: newScripts(), blocks: newBlockCodec(), name: fmt.Sprintf("%s:%d", machine, os.Getpid()), claims: map[string]*claim{}}
	s.server.OnConnect = func(context.Context, *goredis.Conn) error {
		s.connections.Add(1)
		return nil
	}
	ctx := context.Background()
	s.client, err = s.server.Connect(ctx)
	if err != nil {
		return nil, err
	}
	_, err = s.readLayout(ctx)
	if err != nil && !errors.Is(err, errNoLayout) {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *store) Close() error {
	s.events.close()
	return s.client.Close()
}

func (s *store) Check(ctx context.Context) (warnings []string, err error) {
	check := func(ctx context.Context, server *goredis.Client) error {
		info, err := server.InfoMap(ctx, "memory", "persistence").Result()
		switch policy := info["Memory"]["maxmemory_policy"]; {
		case goredis.HasErrorPrefix(err, "NOPERM"):
			warnings = append(warnings, "this Redis user may not run INFO, so trawl cannot check whether the server evicts keys or loses them in a restart")
		case err != nil:
			return err
		case policy != "noeviction":
			return fmt.Errorf("the maxmemory-policy of Redis is %s, which evicts keys and would lose pages; set it to noeviction", policy)
		case info["Persistence"]["aof_enabled"] != "1":
			warnings = append(warnings, "persistence is off in Redis (appendonly no), so a restart of Redis would lose everything since its last snapshot")
		}
		return nil
	}
	err = s.withRetry(ctx, func(ctx context.Context) error {
		if cluster, ok := s.client.(*goredis.ClusterClient); ok {
			return s.eachMasterInUse(ctx, cluster, check)
		}
		return check(ctx, s.client.(*goredis.Client))
	})
	slices.Sort(warnings)
	return slices.Compact(warnings), err
}

// eachMasterInUse calls f for each master that has, or will have, keys of the store.
// ClusterClient.ForEachMaster would also ask a dead master that a failover has replaced.
func (s *store) eachMasterInUse(ctx context.Context, cluster *goredis.ClusterClient, f func(context.Context, *goredis.Client) error) error {
	l := s.layout.Load()
	if l == nil {
		l = newLayout(cmp.Or(s.partitions, clusterPartitions))
	}
	done := map[*goredis.Client]bool{}
	for _, tag := range append([]string{"jobs"}, l.tags...) {
		master, err := cluster.MasterForKey(ctx, "{"+tag+"}")
		if err == nil && !done[master] {
			done[master] = true
			err = f(ctx, master)
		}
		if err != nil {
			cluster.ReloadState(ctx)
			return err
		}
	}
	return nil
}

func (s *store) Jobs(ctx context.Context) ([]string, error) {
	jobs, err := withRetryValue(ctx, s, func(ctx context.Context) ([]string, error) { return s.client.HKeys(ctx, s.key("jobs")).Result() })
	slices.Sort(jobs)
	return jobs, err
}

func (s *store) Runs(ctx context.Context, job string) (runs []frontier.Run, err error) {
	listed, err := s.field(ctx, s.key("jobs"), job)
	if err != nil {
		return nil, err
	}
	if listed == nil {
		return nil, fmt.Errorf("%w: %q", frontier.ErrNoJob, job)
	}
	layout, err := s.readLayout(ctx) // again, because the store may have been emptied and recreated
	if err != nil {
		return nil, err
	}
	for entry := range strings.FieldsSeq(string(listed)) {
		id, _, _ := strings.Cut(entry, ":")
		runs = append(runs, s.openRun(layout, id, job))
	}
	return runs, nil
}

func (s *store) Create(ctx context.Context, job string, spec []byte) (frontier.Run, error) {
	layout, err := s.ensureLayout(ctx)
	if err != nil {
		return nil, err
	}
	// The ID is random, so that it is never reused after a data loss.
	r := s.openRun(layout, randomID(), job)
	return r, s.withRetry(ctx, func(ctx context.Context) error {
		// The partitions are created first, so a missing one always means data loss.
		err := r.eachPartition(func(p int) error {
			return s.client.HSetNX(ctx, r.partKey(p, "state"), "n", make([]byte, countersSize)).Err()
		})
		if err == nil {
			_, err = s.evalDurably(ctx, "create", []string{s.key("jobs"), r.key("run")}, job, r.id, spec)
		}
		return err
	})
}

func randomID() string {
	var id [6]byte
	_, _ = rand.Read(id[:]) // it never fails
	return hex.EncodeToString(id[:])
}

func (s *store) Value(ctx context.Context, key string) ([]byte, error) {
	return s.field(ctx, s.key("values"), key)
}

func (s *store) Swap(ctx context.Context, key string, old, next []byte) (bool, error) {
	keys := []string{s.key("values"), s.key("receipt:" + randomID())}
	reply, err := withRetryValue(ctx, s, func(ctx context.Context) (any, error) { return s.evalDurably(ctx, "swap", keys, key, old, next) })
	return number(reply) == 1, err
}

func (s *store) Keys(ctx context.Context, prefix string) ([]string, error) {
	keys, err := withRetryValue(ctx, s, func(ctx context.Context) ([]string, error) { return s.client.HKeys(ctx, s.key("values")).Result() })
	slices.Sort(keys)
	return slices.DeleteFunc(keys, func(key string) bool { return !strings.HasPrefix(key, prefix) }), err
}
