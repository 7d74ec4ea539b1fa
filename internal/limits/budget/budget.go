// Package budget bounds what fetches may use: time for each, and memory for
// all bodies together. The engine opens an Account for a fetch, and the fetcher
// finds it in its context.
package budget

import (
	"context"
	"errors"
	"math/bits"
	"sync"
	"time"

	"github.com/trawl/trawl/internal/lib/lazyctx"
)

// ErrTimeout is the cause of a fetch's context when its time is up.
var ErrTimeout = errors.New("timeout")

// Buffers come in powers of two between these sizes and are reused. They are
// not charged to the pool, so a page of ordinary size never waits for another
// host's huge ones.
const (
	minBuffer  = 1 << 14
	FreeBuffer = 1 << 20
)

// Pool is the memory that bodies over FreeBuffer share.
type Pool struct {
	buffers [7]sync.Pool // of *[]byte, by size
	clock   clock
	open    openAccounts
	// reserve is kept for bodies that have arrived whole. Those wait only for a
	// parser, so no slow server can keep the reserve from others.
	reserve int64

	mu   sync.Mutex
	free int64
	// One account at a time may overdraw. Otherwise bodies that each hold a part
	// could wait for one another for ever.
	overdrawn *Account
	freed     chan struct{}
}

// NewPool returns a pool of so many bytes.
func NewPool(bytes int64) *Pool {
	p := &Pool{free: bytes, reserve: bytes / 2, freed: make(chan struct{})}
	p.clock.onTick = p.open.check
	return p
}

// Account is what one fetch has used. A nil Account has no bounds.
type Account struct {
	pool    *Pool
	ctx     accountContext
	place   int   // in pool.open, which guards it
	charged int64 // guarded by pool.mu

	timeout time.Duration

	mu      sync.Mutex
	opened  reading
	resumed reading       // when the clock last started
	used    time.Duration // before that
	pauses  int
	fetched bool
	stall   Stall // set by Fetched
	bodies  [][]byte
}

type accountKey struct{}

// accountContext is the context of a fetch.
type accountContext struct {
	lazyctx.Context
	account *Account
}

func (c *accountContext) Value(key any) any {
	if key == (accountKey{}) {
		return c.account
	}
	return c.Context.Value(key)
}

// Open starts the clock for a fetch, and returns its context.
func (p *Pool) Open(ctx context.Context, timeout time.Duration) (context.Context, *Account) {
	now := p.clock.start()
	a := &Account{pool: p, timeout: timeout, opened: now, resumed: now}
	a.ctx.Parent, a.ctx.account = ctx, a
	p.open.add(a)
	return &a.ctx, a
}

// From returns the account in ctx, or nil.
func From(ctx context.Context) *Account {
	a, _ := ctx.Value(accountKey{}).(*Account)
	return a
}

// Grow returns buf's contents in a buffer that has room for size bytes, waiting
// for the pool if it must. buf is nil or from Grow, and must not be used again.
func (a *Account) Grow(ctx context.Context, buf []byte, size int) ([]byte, error) {
	if a == nil {
		return append(make([]byte, 0, size), buf...), nil
	}
	if size > FreeBuffer {
		if err := a.charge(ctx, growth(buf, size)); err != nil {
			return nil, err
		}
	}
	return a.move(buf, size), nil
}

// tryGrow is Grow for a body that is still arriving. It neither waits nor uses
// the pool's reserve, and returns buf itself if there is no room.
func (a *Account) tryGrow(buf []byte, size int) (_ []byte, ok bool) {
	if a == nil {
		return append(make([]byte, 0, size), buf...), true
	}
	if size > FreeBuffer && !a.tryCharge(growth(buf, size)) {
		return buf, false
	}
	return a.move(buf, size), true
}

// growth returns what the pool is charged for growing buf to size.
func growth(buf []byte, size int) int64 { return int64(size - max(cap(buf), FreeBuffer)) }

func (a *Account) move(buf []byte, size int) []byte {
	var grown []byte
	if size > FreeBuffer {
		grown = make([]byte, 0, size)
	} else if reused, ok := a.pool.buffers[class(size)].Get().(*[]byte); ok {
		grown = (*reused)[:0]
	} else {
		grown = make([]byte, 0, minBuffer<<class(size))
	}
	grown = append(grown, buf...)
	a.pool.recycle(buf)
	return grown
}

func class(size int) int { return bits.Len(uint(max(size-1, 0) / minBuffer)) }

func (p *Pool) recycle(buf []byte) {
	if cap(buf) >= minBuffer && cap(buf) <= FreeBuffer {
		p.buffers[class(cap(buf))].Put(new(buf))
	}
}

func (a *Account) tryCharge(n int64) bool {
	p := a.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.free-n < p.reserve {
		return false
	}
	p.free -= n
	a.charged += n
	return true
}

func (a *Account) charge(ctx context.Context, n int64) error {
	for p := a.pool; ctx.Err() == nil; {
		p.mu.Lock()
		if p.free < n && p.overdrawn == nil {
			p.overdrawn = a
		}
		if p.free >= n || p.overdrawn == a {
			p.free, a.charged = p.free-n, a.charged+n
			p.mu.Unlock()
			return nil
		}
		freed := p.freed
		p.mu.Unlock()
		resume := a.Pause()
		select {
		case <-freed:
		case <-ctx.Done():
		}
		resume()
	}
	return context.Cause(ctx)
}

// hold takes over a finished body from Grow, to reuse it after Close.
func (a *Account) hold(body []byte) {
	if a != nil {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.bodies = append(a.bodies, body)
	}
}

// Close gives back the account's memory, once nothing reads its bodies.
func (a *Account) Close() {
	a.Fetched()
	a.mu.Lock()
	for _, body := range a.bodies {
		a.pool.recycle(body)
	}
	a.bodies = nil
	a.mu.Unlock()

	p := a.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	if a.charged > 0 {
		p.free, a.charged = p.free+a.charged, 0
		if p.overdrawn == a {
			p.overdrawn = nil
		}
		close(p.freed)
		p.freed = make(chan struct{})
	}
}
