package transport

import (
	"bufio"
	"slices"
	"sync"
	"time"
)

const idleTimeout = time.Minute

// pool holds idle HTTP/1 connections. The zero value is empty. Their number is bounded
// by the transport's owner, through CloseIdleConnections.
type pool struct {
	mu   sync.Mutex
	idle map[endpoint][]*conn
}

func (p *pool) newConn(s stream, to endpoint) *conn {
	return &conn{stream: s, pool: p, to: to, r: bufio.NewReaderSize(s.Conn, 16<<10), w: bufio.NewWriter(s.Conn), opened: time.Now()}
}

func (p *pool) put(c *conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.idle == nil {
		p.idle = map[endpoint][]*conn{}
	}
	p.idle[c.to] = append(p.idle[c.to], c)
	if c.expiry == nil {
		c.expiry = time.AfterFunc(idleTimeout, func() { p.expire(c) })
	} else {
		c.expiry.Reset(idleTimeout)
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
	c := conns[len(conns)-1]
	p.remove(c, len(conns)-1)
	return c
}

func (p *pool) remove(c *conn, index int) {
	c.expiry.Stop()
	if rest := slices.Delete(p.idle[c.to], index, index+1); len(rest) > 0 {
		p.idle[c.to] = rest
	} else {
		delete(p.idle, c.to)
	}
}

func (p *pool) expire(c *conn) {
	p.mu.Lock()
	index := slices.Index(p.idle[c.to], c)
	if index >= 0 {
		p.remove(c, index)
	}
	p.mu.Unlock()
	if index >= 0 {
		_ = c.Close()
	}
}

func (p *pool) closeAll() {
	p.mu.Lock()
	idle := p.idle
	p.idle = nil
	p.mu.Unlock()
	for _, conns := range idle {
		for _, c := range conns {
			c.expiry.Stop()
			_ = c.Close()
		}
	}
}
