package sqlite

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/trawl/trawl/internal/conn/sqlitefile"
	"github.com/trawl/trawl/internal/frontier"
)

const (
	// A store that has more data than this is rewritten only if a tenth of its file is
	// free, since other jobs wait while that is done.
	quickVacuumBytes = 256 << 20
	// checkpointTries is how often Reclaim tries to empty the log, for a moment each time.
	checkpointTries = 100
	lockPoll        = 50 * time.Millisecond
)

var errLogInUse = errors.New("another program keeps reading the store")

// Reclaim removes the job's lock file last. So that file shows that there is work left, after
// a kill or an error.
func (s *store) Reclaim(ctx context.Context, job string) error {
	path := s.lockPath(job)
	if _, err := os.Stat(path); errors.Is(err, os.ErrNotExist) {
		return nil
	}
	lock := flock.New(path)
	taken, err := s.take(ctx, lock, job)
	if err != nil || !taken { // the job has been started again
		return err
	}
	defer func() { _ = lock.Unlock() }() // the lock goes with the process at the latest
	if _, err := s.Runs(ctx, job); !errors.Is(err, frontier.ErrNoJob) {
		return err
	}
	if err := s.sweepAll(ctx); err != nil {
		return err
	}
	if err := s.shrink(ctx); err != nil {
		return err
	}
	removeDeadMembers(membersFolder(s.coordinator.folder))
	for _, suffix := range []string{ownerSuffix, crashLogSuffix} {
		if err := os.Remove(path + suffix); err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
	}
	return removeLock(lock)
}

// vacuumLockPath is locked while a process shrinks the store at path.
func vacuumLockPath(path string) string { return filepath.Join(path+"-locks", "vacuum") }

// shrink gives the free pages of the file, and the write-ahead log, back to the file system.
//
// It uses VACUUM, which is one transaction and so is safe to kill. Unlike auto_vacuum, that
// costs inserts nothing, and works on a store that any version of trawl has made.
func (s *store) shrink(ctx context.Context) error {
	lock := flock.New(vacuumLockPath(s.path))
	for {
		taken, err := tryLock(lock)
		if err != nil {
			return err
		}
		if taken {
			break
		}
		frontier.Sleep(ctx, nil, time.Now().Add(lockPoll))
		if ctx.Err() != nil {
			return ctx.Err()
		}
	}
	err := s.vacuum(ctx)
	if err == nil {
		err = s.truncateLog(ctx)
	}
	return errors.Join(failure("shrinking", s.path, err), removeLock(lock))
}

func (s *store) vacuum(ctx context.Context) error {
	var free, all int64
	err := s.each(ctx, into(&free, &all), `
		SELECT freelist_count * page_size, page_count * page_size
		FROM pragma_freelist_count, pragma_page_count, pragma_page_size`)
	if err != nil || free == 0 || all-free > quickVacuumBytes && free < all/10 {
		return err
	}
	// Not the writer's connection, which an interrupted statement would close.
	if _, err := s.db.ExecContext(ctx, "VACUUM"); err != nil {
		return fmt.Errorf("%w (it needs %d MB of free space beside the store, and as much for temporary files)", err, (all-free)>>20+1)
	}
	return nil
}

// truncateLog moves the write-ahead log into the file, which is when that shrinks. Writers
// wait while a checkpoint waits for readers, so each try is short.
func (s *store) truncateLog(ctx context.Context) error {
	db, err := sqlitefile.Open(s.path, "busy_timeout(250)")
	if err != nil {
		return err
	}
	defer db.Close()
	for range checkpointTries {
		var busy bool
		var logged, moved int64
		err := db.QueryRowContext(ctx, "PRAGMA wal_checkpoint(TRUNCATE)").Scan(&busy, &logged, &moved)
		if err != nil || !busy {
			return err
		}
		frontier.Sleep(ctx, nil, time.Now().Add(lockPoll))
	}
	return errLogInUse
}
