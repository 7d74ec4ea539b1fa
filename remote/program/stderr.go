package program

import (
	"bytes"
	"strings"
	"sync"

	"github.com/trawl/trawl/remote/internal/wire"
)

const (
	// maxLogLine is the length at which a line without an end is logged.
	maxLogLine = 64 << 10
	// An error quotes this many lines, each up to this long.
	quotedLines, quotedLength = 4, 160
)

// errorLog is a process's standard error. It passes on each line, and keeps the last few.
type errorLog struct {
	print func(line string)
	mask  func(string) string

	mu      sync.Mutex
	partial []byte
	last    []string
}

func (l *errorLog) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for piece := range bytes.Lines(p) {
		l.partial = append(l.partial, piece...)
		if bytes.HasSuffix(piece, []byte("\n")) || len(l.partial) > maxLogLine {
			l.endLine()
		}
	}
	return len(p), nil
}

// flush passes on a last line that has no end.
func (l *errorLog) flush() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.endLine()
}

func (l *errorLog) endLine() {
	line := l.mask(strings.TrimRight(string(l.partial), " \t\r\n"))
	l.partial = l.partial[:0]
	if line == "" {
		return
	}
	l.print(line)
	// Such lines only point into the line above, or list the frames of a stack.
	if strings.Trim(line, " ^~") == "" || strings.HasPrefix(line, "    at ") {
		return
	}
	l.last = append(l.last, wire.Clip(strings.TrimSpace(line), quotedLength))
	l.last = l.last[max(0, len(l.last)-quotedLines):]
}

// forget drops the lines of earlier tasks.
func (l *errorLog) forget() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.last = nil
}

// tail returns the last lines as one.
func (l *errorLog) tail() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return strings.Join(l.last, " | ")
}
