package fetch

import (
	"context"
	"crypto/x509"
	"net"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/trawl/trawl/fetch/internal/transport"
)

const (
	// A connection that is still being made may outlive the request that began it,
	// so it has limits of its own. A proxy is expected to be near.
	connectTimeout      = time.Minute
	proxyConnectTimeout = 10 * time.Second
)

// route is a way to the web, direct or through one proxy. It has a transport
// for each source address, since HTTP/2 would otherwise keep to the first
// connection that it made to a host.
type route struct {
	transports []*transport.Transport
	turn       atomic.Uint32
}

// newRoute returns a route that dials the addresses that resolve gives.
func (c *Client) newRoute(proxy *url.URL, resolve resolveFunc) *route {
	r := &route{}
	onConn := noteConnection
	timeout, issuers := connectTimeout, issuerDownloader{send: c.send}
	if proxy != nil {
		timeout = proxyConnectTimeout
		c.proxyHidesNames = c.proxyHidesNames || proxy.Scheme == "socks5h"
		onConn = nil // the proxy's address says nothing about the site's
		// Not c.send, which would go direct if only https has a proxy.
		issuers.send = func(req *http.Request) (*http.Response, error) {
			if err := c.checkProxied(req); err != nil {
				return nil, err
			}
			return r.send(req)
		}
	}
	for source := range max(len(c.dialer.sources), 1) {
		r.transports = append(r.transports, transport.New(transport.Config{
			Dial: func(ctx context.Context, addr string) (net.Conn, error) {
				ctx, cancel := context.WithTimeout(ctx, timeout)
				defer cancel()
				return c.dialer.dial(ctx, source, addr, resolve)
			},
			OnConn: onConn,
			Proxy:  proxy,
			TLS:    c.tls,
			Verify: func(ctx context.Context, conn net.Conn, host string, chain []*x509.Certificate) error {
				issuers := issuers.forSite(ctx, proxy == nil && isPrivateConn(conn))
				return c.verifier.Verify(ctx, host, chain, issuers.download)
			},
		}))
	}
	c.routes = append(c.routes, r)
	return r
}

func (r *route) send(req *http.Request) (*http.Response, error) {
	var i uint32
	if n := uint32(len(r.transports)); n > 1 {
		i = (r.turn.Add(1) - 1) % n
	}
	return r.transports[i].RoundTrip(req)
}
