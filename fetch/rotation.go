package fetch

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/fetch/internal/transport"
	"github.com/trawl/trawl/internal/lib/cache"
	"github.com/trawl/trawl/internal/limits/openfiles"
)

// errNoProxy reports that every proxy has failed, and that none has worked lately.
var errNoProxy = errors.New("no proxy works")

const (
	// A failing proxy is set aside for a time that doubles with each failure.
	minBackoff = 5 * time.Second
	maxBackoff = 5 * time.Minute
	// maxProxyOutage is how long a proxy that has worked gets to come back.
	maxProxyOutage = 30 * time.Second
	// maxProxiesPerURL is how many proxies a URL fails through before that is its own fault.
	maxProxiesPerURL = 3
)

// proxyPool rotates proxies, and keeps their failures from being charged to pages.
type proxyPool struct {
	proxies []*proxy

	mu      sync.Mutex
	next    int
	unclear *cache.Map[[]unclearFailure] // by URL
}

// unclearFailure is a failure that may be the proxy's or the site's.
type unclearFailure struct {
	proxy *proxy
	at    time.Time
	err   error
}

func newProxyPool(proxies ...*proxy) *proxyPool {
	return &proxyPool{proxies: proxies, unclear: cache.New[[]unclearFailure](4 << 20)}
}

// send goes on to the next proxy at once if the site was never asked. Otherwise
// another try needs a new slot for the host, which only the engine can get.
func (pool *proxyPool) send(req *http.Request) (*http.Response, error) {
	ctx, url := req.Context(), req.URL.Host+req.URL.RequestURI()
	var tried []*proxy
	for ctx.Err() == nil {
		p, proven := pool.pick(url, tried)
		if p == nil {
			break
		}
		resp, verdict, err := p.try(req, proven)
		if err != nil && errors.Is(context.Cause(ctx), context.Canceled) || openfiles.Exhausted(err) {
			return nil, err
		}
		if verdict == broken {
			pool.noteBroken(p, err)
			tried = append(tried, p)
			continue
		}
		failure := err
		if err != nil {
			failure = fmt.Errorf("through the proxy %s: %w", p, err)
		}
		if verdict == worked {
			pool.noteWorked(p, url)
			return resp, failure
		}
		if err == nil {
			err = &transport.TunnelError{Status: resp.StatusCode}
		}
		// A timeout after a broken proxy has had part of the time is not the page's either.
		if !pool.noteUnclear(url, unclearFailure{p, time.Now(), err}) && (len(tried) == 0 || ctx.Err() == nil) {
			return resp, failure
		}
		if resp != nil {
			_ = resp.Body.Close()
		}
		return nil, proxyFailure(fmt.Errorf("%s: %w", p, err))
	}
	if len(tried) == 0 {
		return nil, context.Cause(ctx)
	}
	return nil, proxyFailure(pool.outage(tried[0]))
}

func proxyFailure(err error) error {
	return &trawl.Error{Reason: "proxy failure", Err: err, Blameless: true, Halt: errors.Is(err, errNoProxy)}
}

// pick returns the next proxy that is not set aside, if it can one that the URL has
// not failed through. When all are set aside, a request still tries one.
func (pool *proxyPool) pick(url string, tried []*proxy) (p *proxy, proven bool) {
	pool.mu.Lock()
	defer pool.mu.Unlock()
	unclear, _ := pool.unclear.Get(url)
	now := time.Now()
	for _, fits := range []func(*proxy) bool{
		func(p *proxy) bool { return p.canTry(unclear, now) },
		func(p *proxy) bool { return !now.Before(p.backoffUntil) },
		func(*proxy) bool { return len(tried) == 0 },
	} {
		for i := range pool.proxies {
			at := (pool.next + i) % len(pool.proxies)
			if p := pool.proxies[at]; fits(p) && !slices.Contains(tried, p) {
				pool.next = at + 1
				return p, !p.lastWorked.IsZero()
			}
		}
	}
	return nil, false
}

// canTry reports whether the proxy is available, and has not failed for a URL.
func (p *proxy) canTry(unclear []unclearFailure, now time.Time) bool {
	return !now.Before(p.backoffUntil) && !slices.ContainsFunc(unclear, func(d unclearFailure) bool { return d.proxy == p })
}

func (pool *proxyPool) noteBroken(p *proxy, err error) {
	pool.mu.Lock()
	defer pool.mu.Unlock()
	p.backOff(err)
}

func (p *proxy) backOff(err error) {
	now := time.Now()
	if p.failures == 0 {
		p.failingSince = now
	}
	p.failure = err
	if p.failures == 0 || !now.Before(p.backoffUntil) { // once for the requests that failed together
		p.backoffUntil = now.Add(min(minBackoff<<min(p.failures, 10), maxBackoff))
		p.failures++
	}
}

// noteWorked clears a proxy, and sets aside those that failed the same URL and
// have carried nothing since.
func (pool *proxyPool) noteWorked(p *proxy, url string) {
	pool.mu.Lock()
	defer pool.mu.Unlock()
	p.lastWorked, p.failures, p.backoffUntil = time.Now(), 0, time.Time{}
	unclear, _ := pool.unclear.Get(url)
	for _, d := range unclear {
		if d.proxy != p && d.proxy.lastWorked.Before(d.at) {
			d.proxy.backOff(d.err)
		}
	}
	if unclear != nil {
		pool.unclear.Put(url, nil, len(url))
	}
}

// noteUnclear reports whether another proxy should try the URL before it is charged.
func (pool *proxyPool) noteUnclear(url string, d unclearFailure) bool {
	pool.mu.Lock()
	defer pool.mu.Unlock()
	unclear, _ := pool.unclear.Get(url)
	if len(unclear) >= maxProxiesPerURL {
		return false
	}
	unclear = append(unclear, d)
	pool.unclear.Put(url, unclear, len(url)+200*len(unclear))
	return len(unclear) < maxProxiesPerURL && slices.ContainsFunc(pool.proxies, func(p *proxy) bool { return p.canTry(unclear, d.at) })
}

// outage describes the failure of p. It is an errNoProxy if no proxy may still recover.
func (pool *proxyPool) outage(p *proxy) error {
	pool.mu.Lock()
	defer pool.mu.Unlock()
	err := fmt.Errorf("%s: %w", p, p.failure)
	for _, p := range pool.proxies {
		if p.failures == 0 || !p.lastWorked.IsZero() && time.Since(p.failingSince) < maxProxyOutage {
			return err
		}
	}
	if others := len(pool.proxies) - 1; others > 0 {
		return fmt.Errorf("%w: %w; %d more failed too", errNoProxy, err, others)
	}
	return fmt.Errorf("%w: %w", errNoProxy, err)
}
