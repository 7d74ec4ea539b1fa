package transport

import (
	"bufio"
	"slices"
	"sync"
	"time"
)

const (
	idleTimeout = time.Minute
	sweepEvery  = 5 * time.Second
)

// pool holds idle HTTP/1 connections. The zero value is empty. Their number is bounded
// by the transport's owner, through CloseIdleConnections.
type pool struct {
	mu   sync.Mutex
	idle map[endpoint][]*conn // the oldest first
	// sweep runs while there are idle connections. A timer for each would cost every request more.
	sweep *time.Timer
}

func (p *pool) newConn(s stream, to endpoint) *conn {
	return &conn{stream: s, pool: p, to: to, r: bufio.NewReader(s.Conn), w: bufio.NewWriter(s.Conn), opened: time.Now()}
}

func (p *pool) put(c *conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.idle == nil {
		p.idle = map[endpoint][]*conn{}
	}
	c.sweeps = 0
	p.idle[c.to] = append(p.idle[c.to], c)
	if p.sweep == nil {
		p.sweep = time.AfterFunc(sweepEvery, p.closeExpired)
	}
}

// take returns the most recently used connection that is still good, or nil.
func (p *pool) take(to endpoint) *conn {
	for {
		c := p.pop(to)
		if c == nil || !c.mayBeStale() || c.isQuiet() {
			return c
		}
		c.abort()
	}
}

func (p *pool) pop(to endpoint) *conn {
	p.mu.Lock()
	defer p.mu.Unlock()
	conns := p.idle[to]
	if len(conns) == 0 {
		return nil
	}
	last := len(conns) - 1
	c := conns[last]
	p.idle[to] = slices.Delete(conns, last, last+1)
	return c
}

// closeExpired closes the connections that have been idle for about idleTimeout.
func (p *pool) closeExpired() {
	for _, c := range p.takeExpired() {
		_ = c.Close()
	}
}

func (p *pool) takeExpired() (expired []*conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for to, conns := range p.idle {
		var old int
		for _, c := range conns {
			c.sweeps++
			if time.Duration(c.sweeps)*sweepEvery >= idleTimeout {
				old++
			}
		}
		expired = append(expired, conns[:old]...)
		p.idle[to] = slices.Delete(conns, 0, old)
		if old == len(conns) {
			delete(p.idle, to)
		}
	}
	if len(p.idle) > 0 {
		p.sweep.Reset(sweepEvery)
	} else {
		p.sweep = nil
	}
	return expired
}

func (p *pool) closeAll() {
	p.mu.Lock()
	idle := p.idle
	p.idle = nil
	p.mu.Unlock()
	for _, conns := range idle {
		for _, c := range conns {
			_ = c.Close()
		}
	}
}
