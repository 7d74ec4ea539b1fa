// Package transport sends requests over HTTP/1.1 or HTTP/2, directly or through one proxy.
//
// net/http speaks HTTP/2, and writes all but the plainest requests. HTTP/1 responses are read by package
// http1 instead, for two reasons. net/http's reader cannot be made to accept what
// browsers accept, and a filter in front of it would have to parse each response in
// full, above TLS and any tunnel, only for net/http to parse it again. And net/http
// passes each HTTP/1 exchange between three goroutines, where this package does it all
// in the caller's.
package transport

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/trawl/trawl/fetch/internal/http1"
)

// Config sets up a Transport.
type Config struct {
	// Dial makes every connection: to the proxy if there is one, or else to the site.
	// Its context has the values of the request that needs the connection.
	Dial func(ctx context.Context, addr string) (net.Conn, error)
	// OnConn, if set, is told which of Dial's connections a request is about to use.
	OnConn func(ctx context.Context, conn net.Conn)
	// Proxy is nil, or has the scheme http, https, socks5 or socks5h.
	Proxy *url.URL
	// TLS is the base of each handshake's configuration.
	TLS *tls.Config
	// Verify checks a site's certificates in place of crypto/tls, unless TLS has
	// InsecureSkipVerify. A proxy's are checked by crypto/tls. conn is from Dial.
	Verify func(ctx context.Context, conn net.Conn, host string, chain []*x509.Certificate) error
}

// Transport is an [http.RoundTripper]. A request with a body must have GetBody.
type Transport struct {
	cfg   Config
	idle  pool            // HTTP/1 connections
	http2 *http.Transport // has the HTTP/2 connections

	needsHTTP1      hostSet
	needsSmallHello hostSet
}

// New returns a transport.
func New(cfg Config) *Transport {
	t := &Transport{cfg: cfg}
	t.http2 = &http.Transport{
		DialTLSContext:         t.dialHTTP2,
		ForceAttemptHTTP2:      true,
		HTTP2:                  &http.HTTP2Config{SendPingTimeout: 15 * time.Second}, // or a dead connection takes every retry
		DisableCompression:     true,
		IdleConnTimeout:        idleTimeout,
		MaxResponseHeaderBytes: http1.MaxHead,
	}
	return t
}

// CloseIdleConnections also abandons connection attempts that no request waits for.
func (t *Transport) CloseIdleConnections() {
	t.http2.CloseIdleConnections()
	t.idle.closeAll()
}

// endpoint is what a connection leads to. Plain HTTP requests that a proxy relays all
// share the zero endpoint.
type endpoint struct {
	addr   string
	secure bool
}

func (t *Transport) endpointOf(u *url.URL) endpoint {
	to := endpoint{addr: hostPort(u), secure: u.Scheme == "https"}
	if !to.secure && t.cfg.Proxy != nil && !isSOCKS(t.cfg.Proxy) {
		return endpoint{}
	}
	return to
}

var defaultPorts = map[string]string{"http": "80", "https": "443", "socks5": "1080", "socks5h": "1080"}

func hostPort(u *url.URL) string {
	if u.Port() != "" {
		return u.Host
	}
	return net.JoinHostPort(u.Hostname(), defaultPorts[u.Scheme])
}

// RoundTrip sends a request and returns its response once the head has arrived.
func (t *Transport) RoundTrip(req *http.Request) (*http.Response, error) {
	if err := validate(req); err != nil {
		return nil, err
	}
	ctx, to := req.Context(), t.endpointOf(req.URL)
	if to == (endpoint{}) {
		req = req.Clone(ctx)
		t.authorize(req.Header)
		if req.URL.Opaque != "" && !strings.HasPrefix(req.URL.Opaque, "//") {
			req.URL.Opaque = "//" + req.URL.Host + req.URL.Opaque // net/http would leave the host out
		}
	}
	for ctx.Err() == nil {
		resp, again, err := t.attempt(req, to)
		if err == nil {
			return resp, nil
		}
		if !again && ctx.Err() == nil {
			return nil, err
		}
		if req.GetBody != nil {
			req = req.Clone(ctx)
			if req.Body, err = req.GetBody(); err != nil {
				return nil, err
			}
		}
	}
	return nil, context.Cause(ctx)
}

// attempt uses one connection. again is set if the request should be sent on another.
func (t *Transport) attempt(req *http.Request, to endpoint) (_ *http.Response, again bool, _ error) {
	if c := t.idle.take(to); c != nil {
		return t.exchange(c, req)
	}
	if !to.secure || t.needsHTTP1.has(to.addr) {
		c, err := t.connect(req.Context(), to, "http/1.1")
		if err != nil {
			return nil, false, err
		}
		return t.exchange(t.idle.newConn(c, to), req)
	}
	resp, err := t.http2.RoundTrip(t.withConnTrace(req))
	if err != nil && requiresHTTP1(err) {
		t.needsHTTP1.add(to.addr)
		return nil, true, err
	}
	return resp, errors.Is(err, errChoseHTTP1), err
}

func (t *Transport) exchange(c *conn, req *http.Request) (_ *http.Response, again bool, _ error) {
	if t.cfg.OnConn != nil {
		t.cfg.OnConn(req.Context(), c.socket.dialled)
	}
	return c.exchange(req)
}

// withConnTrace has net/http report the HTTP/2 connection that it picks for a request.
func (t *Transport) withConnTrace(req *http.Request) *http.Request {
	if t.cfg.OnConn == nil {
		return req
	}
	ctx := req.Context()
	trace := &httptrace.ClientTrace{GotConn: func(info httptrace.GotConnInfo) { t.cfg.OnConn(ctx, dialled(info.Conn)) }}
	return req.WithContext(httptrace.WithClientTrace(ctx, trace))
}

// dialled returns the connection from Config.Dial that lies under c.
func dialled(c net.Conn) net.Conn {
	for {
		switch layer := c.(type) {
		case *tls.Conn:
			c = layer.NetConn()
		case *socket:
			return layer.dialled
		default:
			return c
		}
	}
}

// requiresHTTP1 recognizes the HTTP/2 error code that asks for a retry over HTTP/1.1.
// net/http has no type for it when it comes in a GOAWAY frame.
func requiresHTTP1(err error) bool {
	if _, ok := errors.AsType[connectError](err); ok {
		return false
	}
	return strings.Contains(err.Error(), "HTTP_1_1_REQUIRED")
}

// connectError marks an error from before HTTP/2 began.
type connectError struct{ error }

func (e connectError) Unwrap() error { return e.error }

var errChoseHTTP1 = errors.New("the server chose HTTP/1.1")

// dialHTTP2 connects for net/http. If the server does not choose HTTP/2, the connection
// goes to the HTTP/1 pool, where the request finds it on its next attempt.
func (t *Transport) dialHTTP2(ctx context.Context, _, addr string) (net.Conn, error) {
	to := endpoint{addr: addr, secure: true}
	c, err := t.connect(ctx, to, "h2", "http/1.1")
	if err != nil {
		return nil, connectError{err}
	}
	if c.protocol == "h2" {
		return c.Conn, nil
	}
	t.idle.put(t.idle.newConn(c, to))
	return nil, errChoseHTTP1
}

// validate makes the checks that [http.Request.Write] leaves to a transport.
func validate(req *http.Request) error {
	if req.Method != "" && !httpguts.ValidHeaderFieldName(req.Method) {
		return fmt.Errorf("invalid method %q", req.Method)
	}
	for name, values := range req.Header {
		if !httpguts.ValidHeaderFieldName(name) {
			return fmt.Errorf("invalid header name %q", name)
		}
		for _, value := range values {
			if !httpguts.ValidHeaderFieldValue(value) {
				return fmt.Errorf("invalid value for the header %q", name) // the value may be a secret
			}
		}
	}
	return nil
}
