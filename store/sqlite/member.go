package sqlite

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

const (
	// A member updates its file's modification time this often ...
	memberHeartbeat = time.Second
	// ... and is ignored after this long without, as when it is suspended by Ctrl-Z.
	memberTimeout = 10 * time.Second
)

// member announces that this process is crawling on a store. It is a file, with a
// lock that the system releases when the process dies.
type member struct {
	folder, id string
	lock       *flock.Flock
	lastBeat   time.Time
}

func membersFolder(locks string) string { return filepath.Join(locks, "members") }

func newMember(folder string) (*member, error) {
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return nil, err
	}
	m := &member{folder: folder, id: rand.Text()}
	m.lock = flock.New(filepath.Join(folder, m.id))
	err := waitForLock(m.lock)
	if err == nil {
		err = m.beat(time.Now())
	}
	if err != nil {
		m.leave()
		return nil, err
	}
	return m, nil
}

func (m *member) leave() {
	_ = m.lock.Close()           // the lock goes with the process at the latest
	_ = os.Remove(m.lock.Path()) // or else another member removes it
}

func (m *member) beat(now time.Time) error {
	if now.Sub(m.lastBeat) < memberHeartbeat {
		return nil
	}
	m.lastBeat = now
	return os.Chtimes(m.lock.Path(), now, now)
}

// stalled reports whether others may have begun to ignore this member. It goes by
// the wall clock, as they do.
func (m *member) stalled(now time.Time) bool {
	return now.Round(0).Sub(m.lastBeat).Abs() > memberTimeout/2
}

// others returns the IDs of the other live members. A member takes its lock before
// it first calls this, so of two that start at once, at least one sees the other.
func (m *member) others(now time.Time) (map[string]bool, error) {
	files, err := os.ReadDir(m.folder)
	if err != nil {
		return nil, err
	}
	live := map[string]bool{}
	for _, file := range files {
		if file.Name() == m.id {
			continue
		}
		alive, err := checkMember(filepath.Join(m.folder, file.Name()), now)
		if err != nil && !errors.Is(err, os.ErrNotExist) {
			return nil, err
		}
		if alive {
			live[file.Name()] = true
		}
	}
	return live, nil
}

// checkMember reports whether a member is alive, and removes the file of one that is long dead.
func checkMember(path string, now time.Time) (alive bool, err error) {
	info, err := os.Stat(path)
	if err != nil {
		return false, err
	}
	lock := flock.New(path, flock.SetFlag(os.O_RDONLY))
	free, err := lock.TryRLock()
	if err = errors.Join(err, lock.Close()); err != nil {
		return false, err
	}
	recent := now.Sub(info.ModTime()) < memberTimeout
	if free && !recent { // a new file may be about to be locked
		_ = os.Remove(path) // it is tried again
	}
	return !free && recent, nil
}

// removeDeadMembers removes the files of all members that have died, however recently.
func removeDeadMembers(folder string) {
	files, _ := os.ReadDir(folder) // what stays is removed by a later member
	for _, file := range files {
		lock := flock.New(filepath.Join(folder, file.Name()), flock.SetFlag(os.O_RDWR))
		if dead, _ := tryLock(lock); dead {
			_ = removeLock(lock)
		}
	}
}
