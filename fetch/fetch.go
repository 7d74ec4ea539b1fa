// Package fetch is trawl's HTTP fetcher: HTTP/1.1 and HTTP/2 with keep-alive,
// proxies, content codings removed, and a body that is whole or an error. It keeps
// no state about a crawl. Redirects, cookies, retries and timeouts are the engine's.
package fetch

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/fetch/internal/certs"
	"github.com/trawl/trawl/internal/limits/openfiles"
	"github.com/trawl/trawl/internal/web/weburl"
)

// Config sets up a Client. The zero value is ready.
type Config struct {
	// Proxies are used in rotation. Each is a URL with the scheme http, https or
	// socks5, and may hold a user name and password. If there are none,
	// HTTP_PROXY, HTTPS_PROXY, ALL_PROXY and NO_PROXY apply.
	Proxies []string
	// Sources are addresses of this machine to connect from, in rotation.
	Sources []netip.Addr
	// CACerts names files of certificates to trust besides the system's.
	CACerts []string
	// Insecure accepts any certificate, old ciphers, and TLS from version 1.0.
	Insecure bool
	// PublicOnly refuses hosts with a loopback, private, link-local or other address
	// that is not on the public internet. The addresses that are checked are the ones
	// that are dialled. A proxy may have any address; the hosts that are asked of it are
	// checked as this machine resolves them, so it needs rules of its own as well.
	PublicOnly bool
	// AllowPrivate lets every request connect to a private address, whatever its
	// [trawl.Request.Private] says. Without it, a crawl reaches such an address only
	// for a start URL's host, or from a page that is private too. PublicOnly overrides it.
	AllowPrivate bool
}

// Client is a [trawl.Fetcher] over HTTP.
type Client struct {
	publicOnly, allowPrivate bool
	proxied                  *proxiedHosts
	// proxyHidesNames says that a proxy is socks5h, whose user wants no DNS query from here.
	proxyHidesNames bool

	dialer   *dialer
	tls      *tls.Config
	verifier *certs.Verifier
	direct   *route
	// guarded is the direct route for requests that must stay public. It has connections
	// of its own, so none that leads to a private address is ever reused for them.
	guarded *route
	routes  []*route // the direct ones and each proxy's
	// proxiesFor returns the proxies for a URL, or nil for none.
	proxiesFor func(*url.URL) *proxyPool
}

// New returns a client. Close it when it is no longer needed.
func New(cfg Config) (*Client, error) {
	c := &Client{publicOnly: cfg.PublicOnly, allowPrivate: cfg.AllowPrivate, proxied: newProxiedHosts()}
	var err error
	if c.dialer, err = newDialer(cfg.Sources, c.closeIdle); err != nil {
		return nil, err
	}
	if c.tls, err = tlsConfig(cfg); err != nil {
		return nil, err
	}
	c.verifier = certs.NewVerifier(c.tls.RootCAs)
	if cfg.PublicOnly {
		c.direct = c.newRoute(nil, c.dialer.resolver.resolvePublic)
		c.guarded = c.direct
	} else {
		c.direct = c.newRoute(nil, c.dialer.resolver.resolve)
		c.guarded = c.newRoute(nil, c.dialer.resolver.resolveGuarded)
	}
	if len(cfg.Proxies) > 0 {
		err = c.useProxies(cfg.Proxies)
	} else {
		err = c.useEnvironment()
	}
	if err != nil {
		return nil, err
	}
	return c, nil
}

// Close closes the connections that are idle.
func (c *Client) Close() error {
	c.closeIdle()
	return nil
}

func (c *Client) closeIdle() {
	for _, r := range c.routes {
		for _, t := range r.transports {
			t.CloseIdleConnections()
		}
	}
}

// Fetch makes the request. The body of a response that is not 2xx is cut at
// 64 KiB, since it is only a message.
func (c *Client) Fetch(ctx context.Context, req *trawl.Request) (*trawl.Response, error) {
	if len(req.Actions) > 0 || req.Capture != "" {
		return nil, &trawl.Error{Reason: "no browser", Err: errors.New("actions and capture need the fetcher of package fetch/browser")}
	}
	resp, err := fetchWith(ctx, c.send, req)
	if c.dialer.pressure.high() || openfiles.Exhausted(err) {
		c.closeIdle()
	}
	return resp, err
}

func fetchWith(ctx context.Context, send func(*http.Request) (*http.Response, error), req *trawl.Request) (*trawl.Response, error) {
	access := &access{Context: ctx, allowed: req.Private}
	out, err := newRequest(access, req)
	if err != nil {
		return nil, &trawl.Error{Reason: "bad request", Err: err}
	}
	in, err := send(out)
	if err != nil {
		return nil, explain(err)
	}
	defer in.Body.Close()
	body, err := readBody(ctx, req, in)
	if err != nil {
		return nil, err
	}
	return &trawl.Response{
		Request: req, URL: req.URL, Status: in.StatusCode, Header: in.Header, Body: body, FetchedAt: time.Now(),
		Private: access.dialledPrivate || access.proxiedPrivate,
	}, nil
}

func (c *Client) send(req *http.Request) (*http.Response, error) {
	proxies := c.proxiesFor(req.URL)
	if proxies == nil && c.allowed(req) == trawl.PrivateNone {
		return c.guarded.send(req)
	}
	if proxies == nil {
		return c.direct.send(req)
	}
	if err := c.checkProxied(req); err != nil {
		return nil, err
	}
	return proxies.send(req)
}

var defaultHeader = http.Header{
	"Accept":          {"text/html,application/xhtml+xml,*/*;q=0.8"},
	"Accept-Encoding": {"gzip, deflate, br, zstd"},
	"User-Agent":      {"trawl/" + trawl.Version},
}

func newRequest(ctx context.Context, req *trawl.Request) (*http.Request, error) {
	u, err := weburl.Parse(req.URL)
	if err != nil {
		return nil, err
	}
	out := http.Request{Method: req.Method, URL: wireURL(u), Header: make(http.Header, len(defaultHeader)+len(req.Header))}
	for name, values := range defaultHeader {
		out.Header[name] = values
	}
	for name, values := range req.Header {
		out.Header[http.CanonicalHeaderKey(name)] = values
	}
	out.Host = out.Header.Get("Host")
	if len(req.Body) > 0 {
		out.ContentLength = int64(len(req.Body))
		out.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(req.Body)), nil }
		out.Body, _ = out.GetBody()
	}
	return out.WithContext(ctx), nil
}

// wireURL returns a URL that net/http sends byte for byte. With a Path, it would
// refuse "/100%" and escape "/a|b", where browsers do neither.
func wireURL(u weburl.URL) *url.URL {
	wire := &url.URL{
		Scheme: u.Scheme(), Host: u.Host(), Opaque: u.Path(),
		RawQuery: strings.TrimPrefix(u.Query(), "?"), ForceQuery: u.Query() == "?",
	}
	if strings.HasPrefix(u.Path(), "//") { // as Opaque, it would be taken for a host
		wire.Opaque, wire.RawPath = "", u.Path()
		wire.Path, _ = url.PathUnescape(u.Path())
		if wire.EscapedPath() != u.Path() {
			wire.Opaque = "//" + u.Host() + u.Path()
		}
	}
	return wire
}
