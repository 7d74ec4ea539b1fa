//go:build unix

package transport

import (
	"errors"
	"io"
	"net"
	"os"
	"syscall"
)

// A transfer makes a socket's system calls in one direction, for one goroutine at a time.
type transfer struct {
	name string
	call func(fd uintptr, p []byte) (int, error)
	// await calls its argument whenever the socket may be ready, until that reports true.
	await func(func(fd uintptr) bool) error
	try   func(fd uintptr) bool // tryOnce, which is bound only once

	buf     []byte
	mayWait bool
	n       int
	err     error
}

func (t *transfer) tryOnce(fd uintptr) (done bool) {
	for t.err = syscall.EINTR; errors.Is(t.err, syscall.EINTR); {
		t.n, t.err = t.call(fd, t.buf)
	}
	return !t.mayWait || !errors.Is(t.err, syscall.EAGAIN)
}

// run gives the errors that package net does.
func (t *transfer) run(c net.Conn, p []byte, mayWait bool) (int, error) {
	t.buf, t.mayWait = p, mayWait
	err := t.await(t.try)
	t.buf = nil
	switch {
	case err != nil:
		err = errors.Unwrap(err)
	case t.err == nil:
		return t.n, nil
	case errors.Is(t.err, syscall.EAGAIN):
		return 0, os.ErrDeadlineExceeded
	default:
		err = os.NewSyscallError(t.name, t.err)
	}
	return 0, &net.OpError{Op: t.name, Net: "tcp", Source: c.LocalAddr(), Addr: c.RemoteAddr(), Err: err}
}

// rawConn polls with one system call, and makes the others by [receive] and [send].
type rawConn struct {
	net.Conn
	in, out transfer
}

func newPollable(c net.Conn) pollable {
	system, ok := c.(syscall.Conn)
	if !ok {
		return portableConn{c}
	}
	raw, err := system.SyscallConn()
	if err != nil {
		return portableConn{c}
	}
	r := &rawConn{
		Conn: c,
		in:   transfer{name: "read", call: receive, await: raw.Read},
		out:  transfer{name: "write", call: send, await: raw.Write},
	}
	r.in.try, r.out.try = r.in.tryOnce, r.out.tryOnce
	return r
}

func (r *rawConn) Read(p []byte) (int, error) { return r.read(p, true) }

func (r *rawConn) poll(p []byte) (int, error) { return r.read(p, false) }

func (r *rawConn) read(p []byte, mayWait bool) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	n, err := r.in.run(r.Conn, p, mayWait)
	if n == 0 && err == nil {
		return 0, io.EOF
	}
	return n, err
}

func (r *rawConn) Write(p []byte) (sent int, err error) {
	for sent < len(p) && err == nil {
		var n int
		n, err = r.out.run(r.Conn, p[sent:], true)
		sent += n
	}
	return sent, err
}
