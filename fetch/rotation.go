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
	firstRest = 5 * time.Second
	mostRest  = 5 * time.Minute
	// outagePatience is how long a proxy that has worked gets to come back.
	outagePatience = 30 * time.Second
	// maxOpinions is how many proxies a URL fails through before that is its own fault.
	maxOpinions = 3
)

// proxyPool rotates proxies, and keeps their failures from being charged to pages.
type proxyPool struct {
	proxies []*proxy

	mu     sync.Mutex
	next   int
	doubts *cache.Map[[]doubt] // by URL
}

// doubt is a failure that may be the proxy's or the site's.
type doubt struct {
	proxy *proxy
	at    time.Time
	err   error
}

func newProxyPool(proxies ...*proxy) *proxyPool {
	return &proxyPool{proxies: proxies, doubts: cache.New[[]doubt](4 << 20)}
}

// send goes on to the next proxy at once if the site was never asked. Otherwise
// another try has to wait for its turn at the host, which is the engine's to give.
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
		if !pool.noteDoubt(url, doubt{p, time.Now(), err}) && (len(tried) == 0 || ctx.Err() == nil) {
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
	doubts, _ := pool.doubts.Get(url)
	now := time.Now()
	for _, fits := range []func(*proxy) bool{
		func(p *proxy) bool { return p.unheard(doubts, now) },
		func(p *proxy) bool { return !now.Before(p.asideUntil) },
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

// unheard reports whether the proxy could give another opinion on a URL.
func (p *proxy) unheard(doubts []doubt, now time.Time) bool {
	return !now.Before(p.asideUntil) && !slices.ContainsFunc(doubts, func(d doubt) bool { return d.proxy == p })
}

func (pool *proxyPool) noteBroken(p *proxy, err error) {
	pool.mu.Lock()
	defer pool.mu.Unlock()
	p.setAside(err)
}

func (p *proxy) setAside(err error) {
	now := time.Now()
	if p.failures == 0 {
		p.failingSince = now
	}
	if p.failure = err; p.failures == 0 || !now.Before(p.asideUntil) { // once for the requests that failed together
		p.asideUntil = now.Add(min(firstRest<<min(p.failures, 10), mostRest))
		p.failures++
	}
}

// noteWorked clears a proxy, and sets aside those that failed the same URL and
// have carried nothing since.
func (pool *proxyPool) noteWorked(p *proxy, url string) {
	pool.mu.Lock()
	defer pool.mu.Unlock()
	p.lastWorked, p.failures, p.asideUntil = time.Now(), 0, time.Time{}
	doubts, _ := pool.doubts.Get(url)
	for _, d := range doubts {
		if d.proxy != p && d.proxy.lastWorked.Before(d.at) {
			d.proxy.setAside(d.err)
		}
	}
	if doubts != nil {
		pool.doubts.Put(url, nil, len(url))
	}
}

// noteDoubt reports whether another proxy should try the URL before it is charged.
func (pool *proxyPool) noteDoubt(url string, d doubt) bool {
	pool.mu.Lock()
	defer pool.mu.Unlock()
	doubts, _ := pool.doubts.Get(url)
	if len(doubts) >= maxOpinions {
		return false
	}
	doubts = append(doubts, d)
	pool.doubts.Put(url, doubts, len(url)+200*len(doubts))
	return len(doubts) < maxOpinions && slices.ContainsFunc(pool.proxies, func(p *proxy) bool { return p.unheard(doubts, d.at) })
}

// outage describes the failure of p. It is an errNoProxy if there is no hope of any.
func (pool *proxyPool) outage(p *proxy) error {
	pool.mu.Lock()
	defer pool.mu.Unlock()
	err := fmt.Errorf("%s: %w", p, p.failure)
	for _, p := range pool.proxies {
		if p.failures == 0 || !p.lastWorked.IsZero() && time.Since(p.failingSince) < outagePatience {
			return err
		}
	}
	if others := len(pool.proxies) - 1; others > 0 {
		return fmt.Errorf("%w: %w; %d more failed too", errNoProxy, err, others)
	}
	return fmt.Errorf("%w: %w", errNoProxy, err)
}
