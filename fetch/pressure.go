package fetch

import (
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/trawl/trawl/internal/limits/openfiles"
)

// pressureCheckEvery is how often a client looks at the process's descriptors.
const pressureCheckEvery = 250 * time.Millisecond

// pressure tells a client to keep no idle connection while half of the process's
// descriptors are in use, by this client or by anything else.
type pressure struct {
	conns atomic.Int64 // open ones that were made in that state

	mu      sync.Mutex
	checked time.Time
}

// track returns a function to call when conn is closed.
func (p *pressure) track(conn net.Conn) (untrack func()) {
	if !openfiles.IsHigh(conn) {
		return func() {}
	}
	p.conns.Add(1)
	return func() { p.conns.Add(-1) }
}

// high reports whether idle connections should be closed now.
func (p *pressure) high() bool {
	if p.conns.Load() > 0 {
		return true
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if time.Since(p.checked) < pressureCheckEvery {
		return false
	}
	p.checked = time.Now()
	return openfiles.HalfUsed()
}
