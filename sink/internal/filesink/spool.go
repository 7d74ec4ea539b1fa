package filesink

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// tailSize is how much of a spool's end its mark vouches for.
const tailSize = 4096

// spool is a file of JSON Lines that grows during a run, and can be cut back to
// any length that it was marked at.
type spool struct {
	file *os.File
	lock *flock.Flock
	mark mark
}

// mark tells a spool from one that another run has written since.
type mark struct {
	Size int64  `json:"size"`
	Tail uint32 `json:"tail"`
}

// openSpool opens or makes the spool at path, and cuts it back to checkpoint.
// If it is not the file that the checkpoint came from, it is emptied.
func openSpool(path string, checkpoint []byte) (s *spool, resumed bool, err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return nil, false, fmt.Errorf("cannot make its folder: %w", err)
	}
	// The lock is a file of its own, since on Windows a lock bars writing.
	s = &spool{lock: flock.New(path + ".lock")}
	if ok, err := s.lock.TryLock(); err != nil {
		if cause := errors.Unwrap(err); cause != nil {
			err = cause
		}
		return nil, false, fmt.Errorf("cannot write in %s: %w", filepath.Dir(path), err)
	} else if !ok {
		return nil, false, ErrBusy
	}
	if s.file, err = os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o666); err != nil {
		return nil, false, errors.Join(err, s.unlock())
	}
	var want mark
	if json.Unmarshal(checkpoint, &want) == nil {
		if got, err := s.markAt(want.Size); err == nil && got == want {
			s.mark, resumed = want, true
		}
	}
	if err := s.file.Truncate(s.mark.Size); err != nil {
		return nil, false, errors.Join(err, s.close())
	}
	return s, resumed, nil
}

func (s *spool) markAt(size int64) (mark, error) {
	tail := make([]byte, min(size, tailSize))
	_, err := s.file.ReadAt(tail, size-int64(len(tail)))
	return mark{size, crc32.ChecksumIEEE(tail)}, err
}

// append adds lines, and syncs them so that no checkpoint is ahead of the disk.
func (s *spool) append(lines []byte) error {
	if _, err := s.file.WriteAt(lines, s.mark.Size); err != nil {
		return err
	}
	if err := s.file.Sync(); err != nil {
		return err
	}
	next, err := s.markAt(s.mark.Size + int64(len(lines)))
	if err == nil {
		s.mark = next
	}
	return err
}

func (s *spool) checkpoint() []byte {
	return fmt.Appendf(nil, `{"size":%d,"tail":%d}`, s.mark.Size, s.mark.Tail)
}

// each calls visit with every line, which it may not keep.
func (s *spool) each(ctx context.Context, visit func(line []byte) error) error {
	lines := bufio.NewScanner(io.NewSectionReader(s.file, 0, s.mark.Size))
	lines.Buffer(make([]byte, bufferSize), math.MaxInt)
	for lines.Scan() {
		if err := cmp.Or(context.Cause(ctx), visit(lines.Bytes())); err != nil {
			return err
		}
	}
	return lines.Err()
}

// finish closes the spool and does away with it, while it is still locked.
func (s *spool) finish(dispose func(path string) error) error {
	err := s.file.Close()
	if err == nil {
		err = dispose(s.file.Name())
	}
	return errors.Join(err, s.unlock())
}

func (s *spool) close() error { return errors.Join(s.file.Close(), s.unlock()) }

func (s *spool) unlock() error {
	if os.Remove(s.lock.Path()) != nil {
		// Windows removes only a file that no one has open. One left behind does no harm.
		defer func() { _ = os.Remove(s.lock.Path()) }()
	}
	return s.lock.Unlock()
}
