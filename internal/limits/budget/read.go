package budget

import (
	"context"
	"io"
	"os"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/limits/openfiles"
)

// ReadAll reads r to its end or to limit bytes, into the account in ctx. size is how
// long r claims to be, or negative.
//
// A body for which the pool has no room goes to a temporary file until it is whole.
// So a slow server holds no memory that another fetch waits for.
func ReadAll(ctx context.Context, r io.Reader, size, limit int64) ([]byte, error) {
	b := body{account: From(ctx)}
	defer b.closeFile()
	var err error
	for b.length() < limit && err == nil {
		if len(b.buf) == cap(b.buf) {
			if err := b.makeRoom(ctx, size, limit); err != nil {
				return nil, err
			}
		}
		var n int
		n, err = r.Read(b.buf[len(b.buf):cap(b.buf)])
		b.buf = b.buf[:len(b.buf)+n]
	}
	if err == io.EOF { //nolint:errorlint // a wrapped EOF is a cut stream
		err = nil
	}
	if err == nil && b.spilled > 0 {
		err = b.load(ctx, int(b.length()))
	}
	b.account.hold(b.buf)
	return b.buf, err
}

// body is what has been read so far: first the bytes in the file, then those in buf.
type body struct {
	account *Account
	buf     []byte

	file     *os.File
	unlinked bool
	spilled  int64
	noDisk   bool // the file could not be made or written
}

func (b *body) length() int64 { return b.spilled + int64(len(b.buf)) }

// makeRoom is called when buf is full.
func (b *body) makeRoom(ctx context.Context, size, limit int64) error {
	next := max(2*b.length(), 32<<10)
	if b.length() < FreeBuffer/4 { // fewer copies, while the memory is small
		next = max(next, 4*b.length())
	}
	if size >= b.length() { // one byte more, to see the end without growing
		next = size + 1
	}
	if b.length() < FreeBuffer { // a claim alone gets no share of the pool
		next = min(next, FreeBuffer)
	}
	next = min(next, limit)
	if b.spilled == 0 {
		var grown bool
		b.buf, grown = b.account.tryGrow(b.buf, int(next))
		if grown {
			return nil
		}
	}
	if !b.noDisk && b.spill() == nil {
		return nil
	}
	b.noDisk = true // waiting for memory is slower, but loses nothing
	return b.load(ctx, int(next))
}

// spill empties buf into the file.
func (b *body) spill() error {
	defer b.account.Pause()()
	if b.file == nil {
		if err := openfiles.Check(); err != nil {
			return err
		}
		file, err := os.CreateTemp("", "trawl-body-")
		if err != nil {
			return err
		}
		b.file = file
		b.unlinked = os.Remove(file.Name()) == nil // so a kill leaves nothing; Windows refuses
	}
	if _, err := b.file.Write(b.buf); err != nil {
		return err
	}
	b.spilled += int64(len(b.buf))
	b.buf = b.buf[:0]
	return nil
}

// load waits for a buffer with room for size bytes, and moves the whole body there.
func (b *body) load(ctx context.Context, size int) error {
	defer b.account.Pause()()
	grown, err := b.account.Grow(ctx, b.buf, size)
	if err != nil {
		return err
	}
	b.buf = grown
	if b.spilled == 0 {
		return nil
	}
	b.buf = grown[:b.length()]
	copy(b.buf[b.spilled:], grown)
	if _, err := b.file.ReadAt(b.buf[:b.spilled], 0); err != nil {
		return &trawl.Error{Reason: "temporary file error", Err: err, Halt: true}
	}
	b.spilled = 0
	b.closeFile()
	return nil
}

func (b *body) closeFile() {
	if b.file == nil {
		return
	}
	_ = b.file.Close() // its contents are no longer needed
	if !b.unlinked {
		_ = os.Remove(b.file.Name())
	}
	b.file = nil
}
