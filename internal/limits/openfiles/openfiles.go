// Package openfiles keeps connections from using up the process's file descriptors,
// and recognizes the errors of a machine that has run out of them or of local ports.
//
// It counts nothing. A new descriptor gets the lowest free number (POSIX), so a high
// number shows that all below it are in use, whichever part of the program has them.
// Connections may not have the highest numbers, which stay free for the store and outputs.
package openfiles

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"slices"
	"sync/atomic"
	"syscall"
)

const (
	// Reason is the reason of a failure that is [Exhausted].
	Reason = "out of open files or ports"
	// Advice tells the user how to get more descriptors.
	Advice = "raise the limit on open files (ulimit -n, or LimitNOFILE in a systemd unit)"
)

var (
	errReserved = errors.New("too many open files: the rest are kept for the store and outputs")
	errNoPorts  = errors.New("no local port is free")
)

// MaxRequests returns how many requests the limit has room for. One may need two
// descriptors at a time: for two DNS queries, two addresses, or a socket and a file.
func MaxRequests() int { return max(1, Limit()/4) }

// WarnLowered tells the user that the concurrency was lowered to MaxRequests.
func WarnLowered(log *slog.Logger, asked, allowed int) {
	log.Warn("the concurrency is lowered; for more, "+Advice,
		slog.Int("asked", asked), slog.Int("concurrency", allowed), slog.Int("open_files", Limit()))
}

// Exhausted reports whether err says that this machine lacks descriptors or ports.
func Exhausted(err error) bool {
	if err == nil {
		return false
	}
	is := func(target error) bool { return errors.Is(err, target) }
	return is(errReserved) || is(errNoPorts) || slices.ContainsFunc(exhaustedErrors, is)
}

// refuseReserved returns an error if a descriptor is among those that are kept free.
func refuseReserved(descriptor int) error {
	limit := Limit()
	reserved := min(max(limit/8, 32), limit/2)
	if descriptor >= limit-reserved {
		return errReserved
	}
	return nil
}

// IsHigh reports whether half of all descriptors were in use when conn was made.
func IsHigh(conn net.Conn) bool {
	system, ok := conn.(syscall.Conn)
	if !ok {
		return false
	}
	raw, err := system.SyscallConn()
	return err == nil && number(raw) >= Limit()/2
}

// Check returns an Exhausted error if only reserved descriptors are left, or none.
func Check() error { return refuseReserved(nextNumber()) }

// HalfUsed reports whether half of all descriptors are in use.
func HalfUsed() bool { return nextNumber() >= Limit()/2 }

// nextNumber returns the number that a new descriptor gets, or zero if that is not known.
func nextNumber() int {
	file, err := os.Open(os.DevNull)
	if Exhausted(err) {
		return Limit()
	}
	if err != nil {
		return 0
	}
	defer file.Close()
	raw, err := file.SyscallConn()
	if err != nil {
		return 0
	}
	return number(raw)
}

// Dial is dialer.DialContext, but leaves the reserved descriptors free.
func Dial(ctx context.Context, dialer net.Dialer, network, addr string) (net.Conn, error) {
	guarded := dialer
	guarded.Control = func(network, addr string, raw syscall.RawConn) error {
		if err := refuseReserved(number(raw)); err != nil || dialer.Control == nil {
			return err
		}
		return dialer.Control(network, addr, raw)
	}
	conn, err := guarded.DialContext(ctx, network, addr)
	if errors.Is(err, errAddrInUse) || errors.Is(err, errAddrNotAvailable) && hasRoute(dialer.LocalAddr, addr) {
		return nil, fmt.Errorf("%w: %w", errNoPorts, err)
	}
	return conn, err
}

// hasRoute tells a lack of ports from a lack of a local address, such as one for IPv6,
// which gives the same error. UDP has ports of its own, and connecting sends nothing.
func hasRoute(local net.Addr, addr string) bool {
	to, err := netip.ParseAddrPort(addr)
	if err != nil {
		return false
	}
	var from *net.UDPAddr
	if tcp, ok := local.(*net.TCPAddr); ok {
		from = &net.UDPAddr{IP: tcp.IP, Zone: tcp.Zone}
	}
	probe, err := net.DialUDP("udp", from, net.UDPAddrFromAddrPort(to))
	if err != nil {
		return Exhausted(err)
	}
	_ = probe.Close()
	return true
}

// LookupNetIP is that of net.DefaultResolver, but a lack of descriptors gives an
// Exhausted error. Package net reports it as a DNS failure, or even as an unknown name.
func LookupNetIP(ctx context.Context, network, host string) ([]netip.Addr, error) {
	if err := Check(); err != nil {
		return nil, err
	}
	dial := net.DefaultResolver.Dial
	if dial == nil {
		dial = func(ctx context.Context, network, addr string) (net.Conn, error) {
			return Dial(ctx, net.Dialer{}, network, addr)
		}
	}
	var exhausted atomic.Pointer[error]
	resolver := net.Resolver{
		PreferGo:     net.DefaultResolver.PreferGo,
		StrictErrors: net.DefaultResolver.StrictErrors,
		Dial: func(ctx context.Context, network, addr string) (net.Conn, error) {
			conn, err := dial(ctx, network, addr)
			if Exhausted(err) {
				exhausted.Store(&err)
			}
			return conn, err
		},
	}
	addrs, err := resolver.LookupNetIP(ctx, network, host)
	if cause := exhausted.Load(); cause != nil { // an answer may then lack one IP version
		return nil, *cause
	}
	if err != nil {
		// The C library's resolver does not use Dial.
		if cause := Check(); cause != nil {
			return nil, cause
		}
	}
	return addrs, err
}
