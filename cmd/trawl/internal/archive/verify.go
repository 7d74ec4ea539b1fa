package archive

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// ErrGone reports that what a Writer has written is no longer in its place.
// It is also an fs.ErrNotExist.
var ErrGone error = goneError{}

type goneError struct{}

func (goneError) Error() string { return "was deleted, moved or replaced during the run" }
func (goneError) Unwrap() error { return fs.ErrNotExist }

// Verify returns ErrGone if the folder, or the file that is being written, is no longer
// at its path. Writing to either would still succeed. Complete files may be moved away.
func (w *Writer) Verify() error {
	if err := checkInPlace("the folder", w.folder, 0); err != nil {
		return err
	}
	w.files.mu.Lock()
	defer w.files.mu.Unlock()
	if f := w.files.current; f != nil {
		return checkInPlace("the open file", f.File, f.size)
	}
	return nil
}

// checkInPlace checks that an open file's path leads to it, and that it has minSize bytes.
func checkInPlace(what string, f *os.File, minSize int64) error {
	held, err := f.Stat()
	if err != nil {
		return err
	}
	found, err := os.Stat(f.Name())
	if err == nil && os.SameFile(held, found) && found.Size() >= minSize {
		return nil
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return fmt.Errorf("%s %s %w, so the archive lacks pages that were already fetched. "+
		"If you can, put it back before you continue. If not, the same command archives only the remaining pages, "+
		"and --restart fetches and archives all of them", what, filepath.Base(f.Name()), ErrGone)
}

// abandon closes the open file without completing it. If it is put back, the next
// Open completes it.
func (r *rotation) abandon() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if f := r.current; f != nil {
		_ = f.Sync() // the run has been halted, with the reason
		_ = f.Close()
		unlock(f.lock)
		r.current = nil
	}
}
