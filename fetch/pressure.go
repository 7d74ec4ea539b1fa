package fetch

import (
	"net"
	"sync/atomic"

	"github.com/trawl/trawl/internal/openfiles"
)

// pressure counts a client's connections that were made while descriptors were scarce.
// While it has any, the client keeps no idle connection. So the idle connections of all
// clients in the process together stay within half of the limit on open files.
type pressure struct{ conns atomic.Int64 }

// track returns a function to call when conn is closed.
func (p *pressure) track(conn net.Conn) (untrack func()) {
	if !openfiles.IsHigh(conn) {
		return func() {}
	}
	p.conns.Add(1)
	return func() { p.conns.Add(-1) }
}

func (p *pressure) high() bool { return p.conns.Load() > 0 }
