package fetch

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"sync"
	"syscall"
	"time"

	"github.com/trawl/trawl/internal/limits/openfiles"
)

const (
	// spareConnections is how many may be open beyond those in use.
	spareConnections = 512
	// headStart is how long an address has to itself before the next is tried too (RFC 8305).
	headStart = 250 * time.Millisecond
)

// dialer makes all of a client's connections, to sites and to proxies.
type dialer struct {
	sources  []netip.Addr
	resolver *resolver
	// socket is the one place where the package connects to anyone.
	socket func(ctx context.Context, from *net.Dialer, addr string) (net.Conn, error)
	// sweep closes idle connections and abandons those that nobody waits for.
	// It is the only bound on idle connections, for all transports together.
	sweep    func()
	sweeping sync.Mutex // new connections wait for it
	pressure pressure

	mu   sync.Mutex
	open int // those being made included
	low  int // the fewest that were open since the last sweep
}

func newDialer(sources []netip.Addr, sweep func()) (*dialer, error) {
	d := &dialer{resolver: newResolver(), socket: dialTCP, sweep: sweep}
	for _, source := range sources {
		probe, err := net.ListenUDP("udp", net.UDPAddrFromAddrPort(netip.AddrPortFrom(source, 0)))
		if err == nil {
			err = probe.Close()
		}
		if err != nil || !source.IsValid() {
			return nil, fmt.Errorf("the source %s is not an address of this machine", source)
		}
		d.sources = append(d.sources, source.Unmap())
	}
	return d, nil
}

// resolveFunc returns the addresses of a host that may be dialled: at least one, or an error.
type resolveFunc func(ctx context.Context, host string) ([]netip.Addr, error)

// dial connects to a host and port, from the numbered source if there are any.
func (d *dialer) dial(ctx context.Context, source int, hostPort string, resolve resolveFunc) (net.Conn, error) {
	host, port, err := net.SplitHostPort(hostPort)
	if err != nil {
		return nil, err
	}
	addrs, err := resolve(ctx, host)
	if err != nil {
		return nil, err
	}
	d.sweeping.Lock()
	if d.count(1) {
		d.sweep()
	}
	d.sweeping.Unlock()
	conn, err := firstToConnect(ctx, addrs, func(ctx context.Context, addr netip.Addr) (net.Conn, error) {
		conn, err := d.connect(ctx, source, addr, port)
		if err != nil {
			return nil, err
		}
		return &countedConn{Conn: conn, private: leadsToPrivate(host, addrs, addr)}, nil
	})
	if err != nil {
		d.count(-1)
		return nil, err
	}
	untrack := d.pressure.track(conn)
	conn.(*countedConn).closed = sync.OnceFunc(func() { d.count(-1); untrack() })
	return conn, nil
}

func (d *dialer) connect(ctx context.Context, source int, to netip.Addr, port string) (net.Conn, error) {
	var system net.Dialer
	for i := range d.sources { // the first from its turn on that can reach the address
		if from := d.sources[(source+i)%len(d.sources)]; from.Is4() == to.Is4() {
			system.LocalAddr = net.TCPAddrFromAddrPort(netip.AddrPortFrom(from, 0))
			break
		}
	}
	if len(d.sources) > 0 && system.LocalAddr == nil {
		return nil, fmt.Errorf("no source address has the IP version of %s", to)
	}
	return d.socket(ctx, &system, net.JoinHostPort(to.String(), port))
}

func dialTCP(ctx context.Context, from *net.Dialer, addr string) (net.Conn, error) {
	return openfiles.Dial(ctx, *from, "tcp", addr)
}

// count adds to the open connections, and reports whether a sweep is due.
func (d *dialer) count(n int) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.open += n
	if d.low = min(d.low, d.open); d.open-d.low <= spareConnections {
		return false
	}
	d.low = d.open
	return true
}

type countedConn struct {
	net.Conn
	closed  func() // nil unless it was the first to connect
	private bool   // it leads to a private address
}

func (c *countedConn) Close() error {
	if c.closed != nil {
		c.closed()
	}
	return c.Conn.Close()
}

// SyscallConn lets the transport make the socket's system calls itself.
func (c *countedConn) SyscallConn() (syscall.RawConn, error) {
	if system, ok := c.Conn.(syscall.Conn); ok {
		return system.SyscallConn()
	}
	return nil, errors.ErrUnsupported
}

// firstToConnect tries each address when the one before it has failed or had its
// head start. If all fail, it returns the first error.
func firstToConnect(ctx context.Context, addrs []netip.Addr, connect func(context.Context, netip.Addr) (net.Conn, error)) (net.Conn, error) {
	if len(addrs) == 1 {
		return connect(ctx, addrs[0])
	}
	type outcome struct {
		conn net.Conn
		err  error
	}
	ctx, cancel := context.WithCancel(ctx)
	outcomes := make(chan outcome)
	var pending int
	defer func() {
		for cancel(); pending > 0; pending-- {
			if late := <-outcomes; late.err == nil {
				_ = late.conn.Close()
			}
		}
	}()
	var firstErr error
	for len(addrs) > 0 || pending > 0 {
		var next <-chan time.Time
		if len(addrs) > 0 {
			go func(addr netip.Addr) {
				conn, err := connect(ctx, addr)
				outcomes <- outcome{conn, err}
			}(addrs[0])
			addrs, pending, next = addrs[1:], pending+1, time.After(headStart)
		}
		select {
		case <-next:
		case o := <-outcomes:
			if pending--; o.err == nil {
				return o.conn, nil
			}
			if firstErr == nil || openfiles.Exhausted(o.err) { // that address may have worked
				firstErr = o.err
			}
		}
	}
	return nil, firstErr
}
