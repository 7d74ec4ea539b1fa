package redis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"strconv"

	goredis "github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"

	"github.com/trawl/trawl/internal/conn/address"
)

// The keys, with "trawl" for the prefix:
//
//	trawl:{jobs}:NAME          the store's own: layout, jobs, claims, values, each job's table
//	trawl:{jobs}:RUN:NAME      a run's state, nodes, cursors, cursor leases, notes, writes and table
//	trawl:{TAG}:NAME           a partition's hosts, shared by all runs
//	trawl:{TAG}:RUN:NAME       a run's pages, items and values in the partition
//
// The scripts say what each holds.
const (
	// layoutVersion 2 added packs; see pack.go. A store of version 1 is one without any.
	layoutVersion = 2
	// clusterPartitions is the default on a Cluster. Elsewhere it is one, which
	// makes a whole commit one script.
	clusterPartitions = 16
	clusterSlots      = 16384
)

var errNoLayout = errors.New("the store's layout key is missing")

// layout is how a store is partitioned. It is fixed when the store is created.
type layout struct {
	tags []string // a partition's hash tag
}

// newLayout gives each partition the first number that hashes into its own equal
// range of hash slots, so that each master of a Cluster gets as many partitions.
func newLayout(partitions int) *layout {
	l := &layout{tags: make([]string, partitions)}
	for n, missing := 0, partitions; missing > 0; n++ {
		tag := strconv.Itoa(n)
		if p := hashSlot(tag) * partitions / clusterSlots; l.tags[p] == "" {
			l.tags[p] = tag
			missing--
		}
	}
	return l
}

// hashSlot is CRC-16/XMODEM modulo the number of slots, as in the Cluster specification.
func hashSlot(tag string) int {
	var crc uint16
	for i := range len(tag) {
		crc ^= uint16(tag[i]) << 8
		for range 8 {
			crc = crc<<1 ^ crc>>15*0x1021
		}
	}
	return int(crc) % clusterSlots
}

// partitionOf returns where a host, an item's id or a value's key lives.
func (l *layout) partitionOf(name string) int {
	if len(l.tags) == 1 {
		return 0
	}
	// The product spreads names that differ in a digit or two, which a CRC does not.
	return int(uint64(crc32.ChecksumIEEE([]byte(name))*2654435761) * uint64(len(l.tags)) >> 32)
}

// eachPartition calls f for every partition, several at a time.
func (l *layout) eachPartition(f func(p int) error) error {
	if len(l.tags) == 1 {
		return f(0)
	}
	var group errgroup.Group
	group.SetLimit(8)
	for p := range l.tags {
		group.Go(func() error { return f(p) })
	}
	return group.Wait()
}

func (s *store) key(name string) string { return s.prefix + ":{jobs}:" + name }

// channel includes the database number, because Pub/Sub ignores databases.
func (s *store) channel() string { return s.prefix + ":" + strconv.Itoa(s.server.DB) }

// runKeys says where a run is stored.
type runKeys struct {
	*layout
	store *store
	id    string
	job   string
}

func (r *runKeys) key(name string) string { return r.store.key(r.id + ":" + name) }

func (r *runKeys) partKey(p int, name string) string { return r.hostKey(p, r.id+":"+name) }

func (r *runKeys) hostKey(p int, name string) string {
	return r.store.prefix + ":{" + r.tags[p] + "}:" + name
}

// partKeys returns the keys of partition.lua, and then the named ones.
func (r *runKeys) partKeys(p int, more ...string) []string {
	keys := []string{r.hostKey(p, "hosts"), r.hostKey(p, "idle"), r.hostKey(p, "runs")}
	return append(keys, r.ownKeys(p, append([]string{"state", "pages", "queue", "ready", "later", "leases", "abroad", "parked"}, more...)...)...)
}

func (r *runKeys) ownKeys(p int, names ...string) []string {
	keys := make([]string, len(names))
	for i, name := range names {
		keys[i] = r.partKey(p, name)
	}
	return keys
}

// readLayout returns the store's layout, or errNoLayout.
func (s *store) readLayout(ctx context.Context) (*layout, error) {
	stored, err := withRetryValue(ctx, s, func(ctx context.Context) (string, error) { return s.client.Get(ctx, s.key("layout")).Result() })
	if errors.Is(err, goredis.Nil) {
		return nil, errNoLayout
	}
	if err != nil {
		return nil, err
	}
	var version, partitions int
	_, err = fmt.Sscan(stored, &version, &partitions)
	switch {
	case version > layoutVersion:
		return nil, fmt.Errorf("its key layout is version %d, and this trawl reads up to %d; use a newer trawl", version, layoutVersion)
	case err != nil || partitions < 1 || partitions > maxPartitions:
		return nil, fmt.Errorf("the key %s is not trawl's; choose another database or ?prefix=", s.key("layout"))
	case s.partitions != 0 && s.partitions != partitions:
		return nil, address.Invalid("the store was made with partitions=%d, and that cannot change; leave the option out, or choose another ?prefix=", partitions)
	}
	l := s.layout.Load()
	if l == nil || len(l.tags) != partitions {
		l = newLayout(partitions)
		s.layout.Store(l)
	}
	return l, nil
}

// ensureLayout returns the store's layout. It creates it if the store is new, and raises
// its version if that is older.
func (s *store) ensureLayout(ctx context.Context) (*layout, error) {
	partitions := 1
	if _, ok := s.client.(*goredis.ClusterClient); ok {
		partitions = clusterPartitions
	}
	if l := s.layout.Load(); l != nil { // if the server was emptied, other nodes still use this layout
		partitions = len(l.tags)
	}
	_, err := withRetryValue(ctx, s, func(ctx context.Context) (any, error) {
		return s.eval(ctx, "layout", []string{s.key("layout")}, layoutVersion, cmp.Or(s.partitions, partitions))
	})
	if err != nil {
		return nil, err
	}
	return s.readLayout(ctx)
}
