// Package crashlog finds the page that keeps killing the process, as by running it
// out of memory, and tells it from pages that were in flight at an unrelated kill.
//
// A small file lists the pages that are being parsed. Those that it lists after a
// crash are suspects. A suspect is parsed alone, after a wait in which no page is
// parsed. A crash during that parse counts against it. A crash during the wait
// shows that the kills come from outside, and clears all suspects. A page that
// waits for the network is never listed.
package crashlog

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"sync"

	"github.com/trawl/trawl/internal/frontier"
)

// minListedSize exempts small pages, whose parse takes about as long as a few
// writes. They are listed only in a run that has already ended uncleanly.
const minListedSize = 64 << 10

// ErrKillsProcess is the error of a page that is not parsed again.
var ErrKillsProcess = errors.New("the process died each time that it parsed this page, even alone; it probably ran out of memory")

// Source is a queue that keeps a Log. One on a shared store has no need to, since
// other nodes see its leases expire.
type Source interface {
	CrashLog() *Log
}

// Log is the file of one job.
type Log struct {
	file    *os.File
	gate    *Gate
	unclean bool // the last process did not close it

	mu       sync.Mutex
	suspects map[frontier.Key]entry
	free     []int // slots of the file
	slots    int
}

// Open reads what the last process left, if anything. The caller must own the job.
func Open(path string, gate *Gate) (*Log, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	_, err := os.Stat(path)
	l := &Log{gate: gate, unclean: err == nil, suspects: map[frontier.Key]entry{}}
	l.file, err = os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	content, err := io.ReadAll(l.file)
	if err != nil {
		return nil, errors.Join(err, l.file.Close())
	}
	for _, e := range afterCrash(decode(content)) {
		l.slots++
		l.write(e)
		if e.phase == unused {
			l.free = append(l.free, e.slot)
		} else {
			l.suspects[e.key] = e
		}
	}
	return l, nil
}

// Close records a clean end, after which no page is a suspect.
func (l *Log) Close() {
	_ = l.file.Close()
	_ = os.Remove(l.file.Name()) // if it stays, the next process is only more careful
}

// Begin must be called before a page with a body of a size is parsed, and end afterwards,
// on any goroutine. The page is not to be parsed after an error: ErrKillsProcess, or that of ctx.
func (l *Log) Begin(ctx context.Context, key frontier.Key, size int) (end func(), err error) {
	if e, ok := l.suspect(key); ok {
		return l.beginSuspect(ctx, e)
	}
	l.gate.mu.RLock()
	if !l.unclean && size < minListedSize {
		return l.gate.mu.RUnlock, nil
	}
	e := entry{slot: l.takeSlot(), key: key, phase: parsing}
	l.write(e)
	return func() {
		l.remove(e)
		l.gate.mu.RUnlock()
	}, nil
}

func (l *Log) suspect(key frontier.Key) (entry, bool) {
	if !l.unclean {
		return entry{}, false
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	e, ok := l.suspects[key]
	return e, ok
}

func (l *Log) takeSlot() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.free) == 0 {
		l.slots++
		return l.slots - 1
	}
	slot := l.free[len(l.free)-1]
	l.free = l.free[:len(l.free)-1]
	return slot
}

// remove forgets a page whose parse the process has survived.
func (l *Log) remove(e entry) {
	l.write(entry{slot: e.slot})
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.suspects, e.key)
	l.free = append(l.free, e.slot)
}

// write needs no sync: the system keeps what a dead process wrote.
func (l *Log) write(e entry) {
	encoded := e.encode()
	_, _ = l.file.WriteAt(encoded[:], int64(e.slot)*entrySize) // the store reports a full disk
}
