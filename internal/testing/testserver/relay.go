package testserver

import (
	"bytes"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"
)

// Relay is a TCP proxy to one server, which a test can make fail.
type Relay struct {
	Addr string

	mu    sync.Mutex
	cut   bool
	conns map[net.Conn]bool
	lose  func(request []byte) bool
}

// NewRelay starts a relay that lasts as long as the test.
func NewRelay(t testing.TB, server string) *Relay {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	r := &Relay{Addr: listener.Addr().String(), conns: map[net.Conn]bool{}}
	var running sync.WaitGroup
	running.Go(func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			running.Go(func() { r.serve(client, server) })
		}
	})
	t.Cleanup(func() { _ = listener.Close(); r.Cut(true); running.Wait() })
	return r
}

// Cut closes all connections and refuses new ones, or takes them again.
func (r *Relay) Cut(cut bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.cut = cut; cut {
		for conn := range r.conns {
			_ = conn.Close()
		}
	}
}

// LoseReplies lets every nth request that holds a text reach the server, and then
// closes its connection in place of the reply. It returns how often it has.
func (r *Relay) LoseReplies(text string, nth int64) (lost func() int64) {
	var seen atomic.Int64
	r.mu.Lock()
	defer r.mu.Unlock()
	earlier := r.lose
	r.lose = func(request []byte) bool {
		return bytes.Contains(request, []byte(text)) && seen.Add(1)%nth == 0 || earlier != nil && earlier(request)
	}
	return func() int64 { return seen.Load() / nth }
}

func (r *Relay) serve(client net.Conn, addr string) {
	defer client.Close()
	r.mu.Lock()
	cut := r.cut
	r.conns[client] = true
	r.mu.Unlock()
	if cut {
		return
	}
	server, err := net.Dial("tcp", addr)
	if err != nil {
		return
	}
	var doomed atomic.Bool
	var replying sync.WaitGroup
	defer replying.Wait()
	defer server.Close()
	replying.Go(func() {
		defer client.Close()
		pump(client, server, func([]byte) bool { return !doomed.Load() })
	})
	pump(server, client, func(request []byte) bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.lose != nil && r.lose(request) {
			doomed.Store(true)
		}
		return true
	})
}

// pump copies for as long as pass allows.
func pump(to io.Writer, from io.Reader, pass func([]byte) bool) {
	for buf := make([]byte, 64<<10); ; {
		n, err := from.Read(buf)
		if err != nil || !pass(buf[:n]) {
			return
		}
		if _, err := to.Write(buf[:n]); err != nil {
			return
		}
	}
}
