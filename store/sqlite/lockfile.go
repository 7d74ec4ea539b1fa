package sqlite

import (
	"errors"
	"os"
	"runtime"

	"github.com/gofrs/flock"
)

// Only the holder of a lock removes its file. Another process may have opened the file
// before that, and get its lock afterwards. So whoever gets a lock checks that the path
// still leads to the locked file. Otherwise two processes could each hold "the" lock.

// tryLock takes the lock of the file at lock's path, and reports whether it did.
func tryLock(lock *flock.Flock) (bool, error) {
	for {
		taken, err := lock.TryLock()
		if !taken || err != nil {
			return false, err
		}
		current, err := unlockIfRemoved(lock)
		if current || err != nil {
			return current, err
		}
	}
}

// waitForLock is tryLock, but waits for the holder.
func waitForLock(lock *flock.Flock) error {
	for {
		if err := lock.Lock(); err != nil {
			return err
		}
		current, err := unlockIfRemoved(lock)
		if current || err != nil {
			return err
		}
	}
}

// unlockIfRemoved keeps a lock only if its file is still at its path, and reports whether it is.
func unlockIfRemoved(lock *flock.Flock) (current bool, err error) {
	locked, errLocked := lock.Stat()
	named, err := os.Stat(lock.Path())
	if errLocked == nil && err == nil && os.SameFile(locked, named) {
		return true, nil
	}
	if errors.Is(err, os.ErrNotExist) {
		err = nil
	}
	return false, errors.Join(errLocked, err, lock.Unlock())
}

// removeLock removes the file of a lock that the caller holds, and releases the lock.
func removeLock(lock *flock.Flock) error {
	if runtime.GOOS == "windows" {
		err := lock.Unlock()
		_ = os.Remove(lock.Path()) // Windows refuses if another process has opened it since
		return err
	}
	return errors.Join(os.Remove(lock.Path()), lock.Unlock())
}

// isLocked reports whether any process holds the lock of a file.
func isLocked(path string) (bool, error) {
	lock := flock.New(path, flock.SetFlag(os.O_RDONLY))
	free, err := lock.TryRLock()
	if errors.Is(err, os.ErrNotExist) {
		return false, nil
	}
	return !free, errors.Join(err, lock.Unlock())
}
