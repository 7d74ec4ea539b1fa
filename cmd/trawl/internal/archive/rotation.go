package archive

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/trawl/trawl"
)

const (
	filePrefix = "trawl-"
	fileSuffix = ".warc.gz"
	openSuffix = ".open"

	maxFileBytes = 1 << 30 // as the standard's annex advises
	// maxFileCaptures bounds the index of the open file, which is in memory.
	maxFileCaptures = 50_000
	// syncInterval bounds what a power cut can take from a crawl that is under way.
	syncInterval = time.Second
)

// rotation writes records to one file after another.
type rotation struct {
	index    *index
	maxBytes int64

	mu      sync.Mutex
	current *openFile // nil until there is something to write
}

// openFile is a file that this process is writing. Its lock tells others so.
type openFile struct {
	*os.File
	name     string // once it is whole
	lock     *flock.Flock
	size     int64
	synced   time.Time
	captures []capture
}

func lockOf(dir, name string) *flock.Flock { return flock.New(filepath.Join(dir, "."+name+".lock")) }

func unlock(lock *flock.Flock) {
	_ = lock.Close()
	_ = os.Remove(lock.Path()) // its name is never used again
}

func createFile(dir string) (*openFile, error) {
	now := time.Now()
	f := &openFile{name: filePrefix + now.UTC().Format("20060102150405-") + strings.ToLower(rand.Text()[:8]) + fileSuffix, synced: now}
	f.lock = lockOf(dir, f.name)
	err := f.lock.Lock()
	if err == nil {
		f.File, err = os.OpenFile(filepath.Join(dir, f.name+openSuffix), os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o666)
	}
	if err != nil {
		unlock(f.lock)
		return nil, err
	}
	return f, nil
}

// append writes all of records or, as far as readers can tell, none.
func (f *openFile) append(records []byte) error {
	if _, err := f.WriteAt(records, f.size); err != nil {
		return errors.Join(err, f.Truncate(f.size))
	}
	f.size += int64(len(records))
	return nil
}

func (f *openFile) info() []byte {
	info, _ := newRecord("warcinfo", time.Now(), "application/warc-fields")
	info.set("WARC-Filename", f.name)
	info.body = fmt.Appendf(nil, "software: trawl/%s\r\nformat: WARC File Format 1.1\r\n", trawl.Version)
	var buf bytes.Buffer
	info.appendTo(&buf)
	return buf.Bytes()
}

// write adds records, the first of which is c.
func (r *rotation) write(records []byte, c capture) error {
	full, err := r.append(records, c)
	if full != nil { // other fetchers go on meanwhile
		err = errors.Join(err, r.seal(full))
	}
	return err
}

func (r *rotation) append(records []byte, c capture) (full *openFile, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.current == nil {
		if r.current, err = createFile(r.index.dir); err != nil {
			return nil, err
		}
	}
	f := r.current
	if f.size == 0 {
		if err := f.append(f.info()); err != nil {
			return nil, err
		}
	}
	c.File, c.Offset = f.name, f.size
	if err := f.append(records); err != nil {
		return nil, err
	}
	if f.captures = append(f.captures, c); f.size >= r.maxBytes || len(f.captures) >= maxFileCaptures {
		r.current = nil
		return f, nil
	}
	if time.Since(f.synced) >= syncInterval {
		f.synced = time.Now()
		return nil, f.Sync()
	}
	return nil, nil
}

func (r *rotation) seal(f *openFile) error {
	defer unlock(f.lock)
	if err := errors.Join(f.Sync(), f.Close()); err != nil {
		return err
	}
	return r.index.seal(context.Background(), f.name, f.captures)
}

func (r *rotation) close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	f := r.current
	if r.current = nil; f == nil {
		return nil
	}
	return r.seal(f)
}

// salvage completes the open files whose writers have died. What follows a file's
// last whole record was never handed to the engine.
func (x *index) salvage(ctx context.Context) error {
	names, err := x.list(fileSuffix + openSuffix)
	for _, name := range names {
		err = errors.Join(err, x.salvageFile(ctx, strings.TrimSuffix(name, openSuffix)))
	}
	return err
}

func (x *index) salvageFile(ctx context.Context, name string) error {
	lock := lockOf(x.dir, name)
	if locked, err := lock.TryLock(); !locked {
		return err
	}
	defer unlock(lock)
	path := filepath.Join(x.dir, name+openSuffix)
	captures, whole, err := scan(ctx, path, name)
	if errors.Is(err, os.ErrNotExist) {
		return nil // its writer has just completed it
	} else if err != nil && !errors.Is(err, errDamaged) {
		return err
	}
	if err := os.Truncate(path, whole); err != nil {
		return err
	}
	return x.seal(ctx, name, captures)
}
