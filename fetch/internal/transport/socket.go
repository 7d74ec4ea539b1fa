package transport

import (
	"net"
	"time"
)

// socket is the bottom layer of a connection. While polling is set, a read that would
// wait fails with os.ErrDeadlineExceeded. crypto/tls survives that error, so an idle
// connection can be checked through all its layers and their buffers.
type socket struct {
	pollable
	dialled net.Conn // from Config.Dial
	polling bool
}

type pollable interface {
	net.Conn
	// poll reads what has already arrived.
	poll(p []byte) (int, error)
}

func newSocket(c net.Conn) *socket { return &socket{pollable: newPollable(c), dialled: c} }

func (s *socket) Read(p []byte) (int, error) {
	if s.polling {
		return s.poll(p)
	}
	return s.pollable.Read(p)
}

// portableConn polls with a short deadline. One in the past would skip the read.
type portableConn struct{ net.Conn }

func (c portableConn) poll(p []byte) (int, error) {
	if err := c.SetReadDeadline(time.Now().Add(100 * time.Microsecond)); err != nil {
		return 0, err
	}
	n, err := c.Read(p)
	_ = c.SetReadDeadline(time.Time{}) // it fails only on a closed socket
	return n, err
}
