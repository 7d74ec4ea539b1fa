// Package tempstore opens stores for small crawls that are no job, such as the trial of a
// spider. Their requests can count against the rate limits of another store's jobs.
package tempstore

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/store/sqlite"
)

// Open returns an empty store, which is removed when it is closed. If limits is not nil,
// each request also needs a slot there.
func Open(limits *Limits) (*trawl.Store, error) {
	folder, err := os.MkdirTemp("", "trawl-")
	if err != nil {
		return nil, err
	}
	opened, err := sqlite.Open(filepath.Join(folder, "trawl.db"))
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(folder))
	}
	return (*trawl.Store)(frontier.Wrap(store{Store: frontier.Unwrap(opened), folder: folder, limits: limits})), nil
}

type store struct {
	frontier.Store
	folder string
	limits *Limits
}

func (s store) Close() error { return errors.Join(s.Store.Close(), os.RemoveAll(s.folder)) }

// Create is the only way to a run that is crawled, since none is continued.
func (s store) Create(ctx context.Context, job string, spec []byte) (frontier.Run, error) {
	run, err := s.Store.Create(ctx, job, spec)
	if err != nil || s.limits == nil {
		return run, err
	}
	return limitedRun{Run: run, limits: s.limits}, nil
}

type limitedRun struct {
	frontier.Run
	limits *Limits
}

func (r limitedRun) Queue(ctx context.Context, policy frontier.Policy) (frontier.Queue, error) {
	own, err := r.Run.Queue(ctx, policy)
	if err != nil {
		return nil, err
	}
	shared, err := r.limits.open(ctx, policy)
	if err != nil {
		return nil, errors.Join(err, own.Close())
	}
	return &limitedQueue{Queue: own, shared: shared, slots: map[uint64]frontier.Slot{}}, nil
}
