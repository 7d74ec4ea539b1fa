package transport

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"time"

	"github.com/trawl/trawl/fetch/internal/http1"
	"github.com/trawl/trawl/internal/lib/lazyctx"
)

// conn is an HTTP/1 connection. It has no goroutine: whoever takes it from the pool
// does the reading and writing.
type conn struct {
	stream
	pool *pool
	to   endpoint
	r    *bufio.Reader
	w    *bufio.Writer

	opened time.Time
	used   bool
	sweeps int // of the pool, since it was put there
}

// mayBeStale reports whether the server has had reason to close the connection.
func (c *conn) mayBeStale() bool { return c.used || time.Since(c.opened) > time.Second }

// isQuiet reports whether the connection is open and has nothing to read. Bytes that
// nobody asked for mean that the last response was longer than it said.
func (c *conn) isQuiet() bool {
	c.socket.polling = true
	_, err := c.r.Peek(1)
	c.socket.polling = false
	return errors.Is(err, os.ErrDeadlineExceeded)
}

func (c *conn) abort() { _ = c.socket.Close() }

// exchange sends a request and reads the response's head. again is set if the server
// had closed the connection and it is safe to send the request on another.
func (c *conn) exchange(req *http.Request) (_ *http.Response, again bool, _ error) {
	stale := c.mayBeStale()
	c.used = true
	stop := lazyctx.AfterFunc(req.Context(), c.abort)
	writeErr := c.write(req)
	// A server may answer and hang up before it has read the whole request.
	if _, err := c.r.Peek(1); err != nil {
		stop()
		c.abort()
		return nil, stale && isIdempotent(req), cmp.Or(writeErr, err)
	}
	resp, err := http1.ReadResponse(c.r, req)
	if err != nil {
		stop()
		c.abort()
		return nil, false, err
	}
	b := &body{r: resp.Body, ctx: req.Context(), conn: c, stop: stop, reusable: !resp.Close && writeErr == nil}
	if resp.Body == http.NoBody {
		b.finish(io.EOF)
	} else {
		resp.Body = b
	}
	return resp, false, nil
}

func (c *conn) write(req *http.Request) error {
	var err error
	if c.to == (endpoint{}) {
		err = req.WriteProxy(c.w)
	} else {
		err = http1.WriteRequest(c.w, req)
	}
	if err != nil {
		// The server may have nothing to answer, so don't wait long for it.
		_ = c.socket.SetReadDeadline(time.Now().Add(time.Second))
		return err
	}
	return c.w.Flush()
}

func isIdempotent(req *http.Request) bool {
	switch req.Method {
	case "", http.MethodGet, http.MethodHead, http.MethodOptions, http.MethodTrace:
		return true
	}
	return req.Header["Idempotency-Key"] != nil || req.Header["X-Idempotency-Key"] != nil
}

// body returns its connection to the pool once it has been read to its end.
type body struct {
	r        io.Reader
	ctx      context.Context
	conn     *conn
	stop     func() bool // stops watching ctx
	reusable bool
	err      error
}

func (b *body) Read(p []byte) (int, error) {
	if b.err != nil {
		return 0, b.err
	}
	n, err := b.r.Read(p)
	if err != nil {
		if !errors.Is(err, io.EOF) && b.ctx.Err() != nil {
			err = context.Cause(b.ctx)
		}
		b.finish(err)
	}
	return n, err
}

func (b *body) Close() error {
	if b.err == nil {
		b.finish(http.ErrBodyReadAfterClose)
	}
	return nil
}

func (b *body) finish(err error) {
	b.err = err
	open := b.stop()
	if open && b.reusable && err == io.EOF && b.conn.r.Buffered() == 0 { //nolint:errorlint // a wrapped EOF is a cut stream
		b.conn.pool.put(b.conn)
	} else {
		b.conn.abort()
	}
}
