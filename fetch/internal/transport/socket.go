package transport

import (
	"net"
	"syscall"
	"time"
)

// socket is the bottom layer of a connection. While polling is set, a read that would
// wait fails with os.ErrDeadlineExceeded. crypto/tls survives that error, so an idle
// connection can be checked through all its layers and their buffers.
type socket struct {
	net.Conn
	raw     syscall.RawConn // nil if there is none
	polling bool
}

func newSocket(c net.Conn) *socket {
	s := &socket{Conn: c}
	if system, ok := c.(syscall.Conn); ok {
		s.raw, _ = system.SyscallConn() // poll works without it
	}
	return s
}

func (s *socket) Read(p []byte) (int, error) {
	if s.polling {
		return s.poll(p)
	}
	return s.Conn.Read(p)
}

// pollByDeadline is the portable poll. A deadline in the past would skip the read.
func (s *socket) pollByDeadline(p []byte) (int, error) {
	if err := s.SetReadDeadline(time.Now().Add(100 * time.Microsecond)); err != nil {
		return 0, err
	}
	n, err := s.Conn.Read(p)
	_ = s.SetReadDeadline(time.Time{}) // it fails only on a closed socket
	return n, err
}
