//go:build !unix

package transport

import "net"

func newPollable(c net.Conn) pollable { return portableConn{c} }
