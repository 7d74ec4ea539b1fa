// Package gunzip reads gzip as browsers do: junk after a whole stream is ignored,
// and a stream that is cut is an error.
package gunzip

import (
	"bufio"
	"io"
	"strings"
	"sync"

	"github.com/klauspost/compress/gzip"
)

// Magic is what gzip starts with.
const Magic = "\x1f\x8b"

type reader struct {
	source *bufio.Reader
	gzip   gzip.Reader
}

var readers = sync.Pool{New: func() any { return &reader{source: bufio.NewReaderSize(nil, 16<<10)} }}

// Open returns what r inflates to. Call release once, even after an error.
func Open(r io.Reader) (inflated io.Reader, release func(), _ error) {
	g := readers.Get().(*reader)
	g.source.Reset(r)
	err := g.nextStream()
	if err == io.EOF { //nolint:errorlint // only a bare EOF means an empty body
		return strings.NewReader(""), g.release, nil
	}
	return g, g.release, err
}

func (g *reader) nextStream() error {
	err := g.gzip.Reset(g.source)
	g.gzip.Multistream(false)
	return err
}

func (g *reader) Read(p []byte) (int, error) {
	n, err := g.gzip.Read(p)
	if err != io.EOF { //nolint:errorlint // as io.Reader defines it
		return n, err
	}
	magic, err := g.source.Peek(len(Magic))
	if string(magic) == Magic {
		return n, g.nextStream()
	}
	if err == nil {
		err = io.EOF
	}
	return n, err
}

func (g *reader) release() {
	g.source.Reset(nil)
	readers.Put(g)
}
