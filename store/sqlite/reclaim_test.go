package sqlite

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/gofrs/flock"

	"github.com/trawl/trawl/internal/frontier"
)

func openStore(t *testing.T, path string) *store {
	s, err := open(path)
	ok(t, err)
	t.Cleanup(func() { ok(t, s.Close()) })
	return s
}

// addLargeJob adds a job of 4 MB that has been run.
func addLargeJob(t *testing.T, s *store, job string) frontier.Run {
	release, err := s.Claim(t.Context(), job)
	ok(t, err)
	defer release()
	run, err := s.Create(t.Context(), job, nil)
	ok(t, err)
	ok(t, run.Put(t.Context(), "large", make([]byte, 4<<20)))
	return run
}

func diskBytes(t *testing.T, path string) (sum int64) {
	for _, name := range []string{path, path + "-wal"} {
		info, err := os.Stat(name)
		ok(t, err)
		sum += info.Size()
	}
	return sum
}

func TestReclaimShrinksAStoreThatIsInUse(t *testing.T) {
	path, ctx := filepath.Join(t.TempDir(), "trawl.db"), t.Context()
	_, running := newQueue(t, path)
	ok(t, running.Add(ctx, pagesOn(3, 10, "")))
	s := openStore(t, path)
	ok(t, addLargeJob(t, s, "large").Delete(ctx))
	before := diskBytes(t, path)
	ok(t, s.Reclaim(ctx, "large"))
	if after := diskBytes(t, path); before < 4<<20 || after > 200<<10 {
		t.Errorf("the store took %d bytes, and now takes %d", before, after)
	}
	leases, err := running.Lease(ctx, 1)
	ok(t, err)
	ok(t, running.Commit(ctx, []frontier.Result{{Key: leases[0].Key, Token: leases[0].Token, State: frontier.PageDone}}))
	info, err := running.Info(ctx)
	ok(t, err)
	if info.Pages[frontier.PageDone] != 1 || info.Pages[frontier.PageQueued] != 9 {
		t.Errorf("the other job has %v", info.Pages)
	}
	if members, _ := os.ReadDir(membersFolder(path + "-locks")); len(members) != 1 {
		t.Errorf("%d members, want the one that is crawling", len(members))
	}
}

func TestReclaimRemovesWhatKilledProcessesLeft(t *testing.T) {
	path, ctx := filepath.Join(t.TempDir(), "trawl.db"), t.Context()
	s := openStore(t, path)
	addLargeJob(t, s, "large")
	ok(t, s.w.write("DELETE FROM runs")) // the first step of Delete
	members := membersFolder(path + "-locks")
	ok(t, os.MkdirAll(members, 0o700))
	for _, name := range []string{s.lockPath("large") + ownerSuffix, s.lockPath("large") + crashLogSuffix, vacuumLockPath(path), filepath.Join(members, "dead")} {
		ok(t, os.WriteFile(name, nil, 0o600))
	}
	ok(t, s.Reclaim(ctx, "large"))
	ok(t, os.Remove(members)) // it fails unless the folder is empty
	if left, _ := os.ReadDir(path + "-locks"); len(left) > 0 || diskBytes(t, path) > 200<<10 {
		t.Errorf("the store takes %d bytes, and has the locks %v", diskBytes(t, path), left)
	}
}

func TestReclaimLeavesAJobThatExists(t *testing.T) {
	s := openStore(t, filepath.Join(t.TempDir(), "trawl.db"))
	addLargeJob(t, s, "large")
	crashLog := s.lockPath("large") + crashLogSuffix
	ok(t, os.WriteFile(crashLog, nil, 0o600))
	ok(t, s.Reclaim(t.Context(), "large"))
	_, err := os.Stat(crashLog)
	ok(t, err)
}

func TestALockWhoseFileWasRemovedIsNotKept(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("an open file cannot be removed")
	}
	path := filepath.Join(t.TempDir(), "lock")
	late := flock.New(path)
	ok(t, late.Lock()) // as if it had opened the file before the removal, and locked it after
	ok(t, errors.Join(os.Remove(path), os.WriteFile(path, nil, 0o600)))
	if current, err := unlockIfRemoved(late); current || err != nil || late.Locked() {
		t.Errorf("current: %v, locked: %v, %v", current, late.Locked(), err)
	}
}

func TestALockHasOneHolderWhileItsFileIsRemoved(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lock")
	var holders atomic.Int32
	var all sync.WaitGroup
	for range 4 {
		all.Go(func() {
			for range 200 {
				lock := flock.New(path)
				if err := waitForLock(lock); err != nil {
					t.Error(err)
					return
				}
				if holders.Add(1) > 1 {
					t.Error("two hold the lock")
				}
				runtime.Gosched()
				holders.Add(-1)
				if err := removeLock(lock); err != nil {
					t.Error(err)
				}
			}
		})
	}
	all.Wait()
}

func TestAWriterWaitsPastItsTimeoutOnlyForAVacuum(t *testing.T) {
	path, ctx := filepath.Join(t.TempDir(), "trawl.db"), t.Context()
	s, other := openStore(t, path), openStore(t, path)
	run := addLargeJob(t, s, "job")
	_, err := s.w.exec("PRAGMA busy_timeout = 1")
	ok(t, err)

	vacuum, written := flock.New(vacuumLockPath(path)), make(chan error, 1)
	impatient := openStore(t, path)
	_, err = impatient.w.exec("PRAGMA busy_timeout = 50")
	ok(t, err)
	ok(t, other.w.transact(func() error {
		if err := run.Put(ctx, "key", []byte("early")); !isBusy(err) {
			t.Errorf("with no vacuum: %v, want a timeout", err)
		}
		ok(t, vacuum.Lock())
		go func() { written <- run.Put(ctx, "key", []byte("late")) }()
		_, err := impatient.w.exec("BEGIN IMMEDIATE") // it outlasts many of the writer's timeouts
		if !isBusy(err) {
			t.Errorf("%v, want a timeout", err)
		}
		return nil
	}))
	ok(t, errors.Join(<-written, vacuum.Unlock()))
}
