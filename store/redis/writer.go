package redis

import (
	"encoding/binary"
	"errors"
	"maps"
	"slices"
	"sync"
)

// errBehind is a commit that a partition refused, because it lacks a write that it
// had confirmed to the same writer. The commit is safe to start again.
var errBehind = errors.New("a partition has lost recent writes")

// writer numbers one node's commits to each partition; see audit.go.
// It is guarded by committer.mu, so each partition has one commit in flight at a time.
type writer struct {
	id        string
	sent      []uint64 // by partition: the number of the last commit tried
	confirmed []uint64 // and of the last that succeeded
}

func newWriter(partitions int) *writer {
	return &writer{id: randomID(), sent: make([]uint64, partitions), confirmed: make([]uint64, partitions)}
}

// next numbers a commit to a partition, and returns the argument for commit.lua.
func (w *writer) next(p int) []byte {
	w.sent[p]++
	return append(pack(int64(w.confirmed[p]), int64(w.sent[p])), w.id...)
}

// confirm records that the last commit to a partition succeeded.
func (w *writer) confirm(p int) { w.confirmed[p] = w.sent[p] }

// dependency returns all that has been confirmed to the writer so far.
func (w *writer) dependency() dependency {
	return dependency{writer: w.id, commits: slices.Clone(w.confirmed)}
}

// dependency says that something stored is true only while each partition has a
// writer's commits up to some number.
type dependency struct {
	writer  string
	commits []uint64 // by partition
}

func (d dependency) pack() (buf []byte) {
	for _, n := range d.commits {
		buf = binary.AppendUvarint(buf, n)
	}
	return buf
}

func readDependency(writer, raw string, partitions int) (dependency, error) {
	d := dependency{writer: writer, commits: make([]uint64, partitions)}
	in := reader{rest: raw}
	for p := range d.commits {
		d.commits[p] = in.varint()
	}
	if in.short {
		return d, errDamaged
	}
	return d, nil
}

// startWrites remembers the commits that added start pages, until the run's move to
// running stores them as its dependencies.
type startWrites struct {
	mu       sync.Mutex
	byWriter map[string]dependency
}

func (s *startWrites) add(d dependency) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byWriter == nil {
		s.byWriter = map[string]dependency{}
	}
	s.byWriter[d.writer] = d
}

func (s *startWrites) all() []dependency {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Values(s.byWriter))
}
