package sqlite

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/trawl/trawl/internal/frontier"
)

// These follow the name of a job's lock, in the names of its other files.
const (
	ownerSuffix    = ".owner"
	crashLogSuffix = ".parsing"
)

// lockPath names a job's lock by a hash, since file systems may fold case.
func (s *store) lockPath(job string) string {
	return filepath.Join(s.path+"-locks", frontier.NewKey(job).String())
}

func (s *store) Claim(ctx context.Context, job string) (func(), error) {
	path := s.lockPath(job)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(path)
	if taken, err := s.take(ctx, lock, job); err != nil {
		return nil, err
	} else if !taken {
		busy := &frontier.BusyError{Job: job, Owner: "another process"}
		if owner, err := os.ReadFile(path + ownerSuffix); err == nil && len(owner) > 0 {
			busy.Owner = string(owner)
		}
		return nil, busy
	}
	// The note only improves a message, and a full disk must not block a delete.
	_ = os.WriteFile(path+ownerSuffix, fmt.Appendf(nil, "process %d, since %s", os.Getpid(), time.Now().Format(time.DateTime)), 0o600)
	return func() {
		_ = os.Remove(path + ownerSuffix)
		_ = lock.Unlock() // the lock goes with the process at the latest
	}, nil
}

// take gives an owner that is ending a moment to let go. Whoever only asks if the job
// is live holds the lock too, and is waited for however long a busy machine stalls it.
func (s *store) take(ctx context.Context, lock *flock.Flock, job string) (bool, error) {
	for refusals := 0; refusals < 30; {
		if taken, err := tryLock(lock); taken || err != nil {
			return taken, err
		}
		if owned, err := s.claimed(job); err != nil {
			return false, err
		} else if owned {
			refusals++
		}
		if frontier.Sleep(ctx, nil, time.Now().Add(10*time.Millisecond)); ctx.Err() != nil {
			return false, ctx.Err()
		}
	}
	return false, nil
}

// claimed reports whether any process holds the job's lock.
func (s *store) claimed(job string) (bool, error) { return isLocked(s.lockPath(job)) }
