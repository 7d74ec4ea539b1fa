//go:build unix

package openfiles

import (
	"errors"
	"net"
	"os"
	"syscall"
	"testing"
)

// useUp lowers the limit, and opens files until only so many descriptors are free.
func useUp(t *testing.T, free int) {
	var old syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &old); err != nil {
		t.Fatal(err)
	}
	if err := syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: 128, Max: old.Max}); err != nil {
		t.Fatal(err)
	}
	var files []*os.File
	t.Cleanup(func() {
		for _, file := range files {
			_ = file.Close()
		}
		_ = syscall.Setrlimit(syscall.RLIMIT_NOFILE, &old)
	})
	for {
		file, err := os.Open(os.DevNull)
		if err != nil {
			break
		}
		files = append(files, file)
	}
	for _, file := range files[len(files)-free:] {
		_ = file.Close()
	}
}

func listen(t *testing.T) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

func TestConnectionsLeaveTheReserveFree(t *testing.T) {
	addr := listen(t).Addr().String()
	useUp(t, 33)
	conn, err := Dial(t.Context(), net.Dialer{}, "tcp", addr)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if !IsHigh(conn) {
		t.Error("the last connection is not high")
	}
	if _, err := Dial(t.Context(), net.Dialer{}, "tcp", addr); !Exhausted(err) {
		t.Errorf("one more connection gave %v", err)
	}
	file, err := os.CreateTemp(t.TempDir(), "")
	if err != nil {
		t.Fatalf("an output gave %v", err)
	}
	_ = file.Close()
}

func TestALookupWithNoDescriptorsIsNoDNSFailure(t *testing.T) {
	useUp(t, 0)
	_, err := LookupNetIP(t.Context(), "ip", "localhost")
	if _, isDNS := errors.AsType[*net.DNSError](err); isDNS || !Exhausted(err) {
		t.Errorf("got %v", err)
	}
}

func TestOnlyALackOfPortsIsExhausted(t *testing.T) {
	addr := listen(t).Addr()
	if _, err := Dial(t.Context(), net.Dialer{LocalAddr: addr}, "tcp", addr.String()); !Exhausted(err) {
		t.Errorf("a port that is taken gave %v", err)
	}
	foreign := &net.TCPAddr{IP: net.IPv4(192, 0, 2, 1)}
	if _, err := Dial(t.Context(), net.Dialer{LocalAddr: foreign}, "tcp", addr.String()); err == nil || Exhausted(err) {
		t.Errorf("a source that this machine lacks gave %v", err)
	}
}
