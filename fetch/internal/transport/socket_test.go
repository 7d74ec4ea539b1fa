//go:build unix

package transport

import (
	"bytes"
	"errors"
	"io"
	"net"
	"os"
	"strings"
	"testing"
	"time"
)

func connectedPair(t *testing.T) (ours, theirs *net.TCPConn) {
	t.Helper()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	if ours, err = net.DialTCP("tcp", nil, listener.Addr().(*net.TCPAddr)); err == nil {
		theirs, err = listener.AcceptTCP()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = ours.Close(), theirs.Close() })
	return ours, theirs
}

func TestASocketFailsAsPackageNetDoes(t *testing.T) {
	read := func(c net.Conn) error { _, err := c.Read(make([]byte, 1)); return err }
	write := func(c net.Conn) error { _, err := c.Write(make([]byte, 64<<20)); return err }
	reset := func(_, theirs *net.TCPConn) { _, _ = theirs.SetLinger(0), theirs.Close() }
	expire := func(ours, _ *net.TCPConn) { _ = ours.SetDeadline(time.Now().Add(10 * time.Millisecond)) }
	closeOurs := func(ours, _ *net.TCPConn) { _ = ours.Close() }
	for name, c := range map[string]struct {
		event func(ours, theirs *net.TCPConn)
		use   func(net.Conn) error
	}{
		"the end":         {func(_, theirs *net.TCPConn) { _ = theirs.Close() }, read},
		"a reset":         {reset, read},
		"a late read":     {expire, read},
		"a late write":    {expire, write},
		"a read, closed":  {closeOurs, read},
		"a write, closed": {closeOurs, write},
	} {
		var texts []string
		for _, wrap := range []func(net.Conn) net.Conn{func(c net.Conn) net.Conn { return c }, func(c net.Conn) net.Conn { return newSocket(c) }} {
			ours, theirs := connectedPair(t)
			conn := wrap(ours)
			c.event(ours, theirs)
			err := c.use(conn)
			if err == nil {
				t.Fatalf("%s: no error", name)
			}
			texts = append(texts, strings.Replace(err.Error(), ours.LocalAddr().String()+"->"+ours.RemoteAddr().String(), "", 1))
		}
		if texts[0] != texts[1] {
			t.Errorf("%s: got %q, want %q", name, texts[1], texts[0])
		}
	}
}

func TestASocketCarriesMoreThanItsBuffersHold(t *testing.T) {
	ours, theirs := connectedPair(t)
	s, want := newSocket(ours), bytes.Repeat([]byte("0123456789a"), 2<<20)
	go func() { _, _ = io.Copy(theirs, struct{ io.Reader }{theirs}) }()
	written := make(chan error)
	go func() {
		_, err := s.Write(want)
		written <- err
	}()
	got := make([]byte, len(want))
	_, err := io.ReadFull(s, got)
	if err = errors.Join(err, <-written); err != nil || !bytes.Equal(got, want) {
		t.Errorf("the bytes came back changed, with the error %v", err)
	}
	if _, err := s.poll(got); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("a poll with nothing to read gives %v", err)
	}
}
