package transport

import (
	"bufio"
	"context"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/net/proxy"

	"github.com/trawl/trawl/fetch/internal/http1"
)

// ProxyError is a failure to connect to the proxy itself.
type ProxyError struct{ Err error }

func (e *ProxyError) Error() string { return "connecting to the proxy: " + e.Err.Error() }
func (e *ProxyError) Unwrap() error { return e.Err }

// TunnelError is a proxy's refusal of a CONNECT.
type TunnelError struct{ Status int }

func (e *TunnelError) Error() string { return fmt.Sprintf("it answered HTTP %d", e.Status) }

// ProbeTunnel asks the proxy for a tunnel to a URL's host, and closes it unused.
func (t *Transport) ProbeTunnel(ctx context.Context, u *url.URL) error {
	s, err := t.open(ctx, hostPort(u))
	if err != nil {
		return err
	}
	return s.Close()
}

func isSOCKS(u *url.URL) bool { return strings.HasPrefix(u.Scheme, "socks") }

func (t *Transport) dialProxy(ctx context.Context) (stream, error) {
	s, err := t.dial(ctx, hostPort(t.cfg.Proxy))
	if err != nil || t.cfg.Proxy.Scheme != "https" {
		return s, err
	}
	config := t.cfg.TLS.Clone()
	config.ServerName = t.cfg.Proxy.Hostname()
	config.ClientSessionCache = nil // the cache is for sessions that Verify has checked
	secured := tls.Client(s.Conn, config)
	if err := secured.HandshakeContext(ctx); err != nil {
		_ = s.socket.Close()
		return stream{}, err
	}
	s.Conn = secured
	return s, nil
}

// authorize adds the proxy's user name and password to a request for the proxy.
func (t *Transport) authorize(header http.Header) {
	if user := t.cfg.Proxy.User; user != nil {
		password, _ := user.Password()
		header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
}

// tunnel asks the proxy to connect the stream to addr.
func (t *Transport) tunnel(ctx context.Context, s stream, addr string) error {
	if isSOCKS(t.cfg.Proxy) {
		return t.tunnelSOCKS(ctx, s, addr)
	}
	stop := context.AfterFunc(ctx, func() { _ = s.socket.Close() })
	defer stop()
	req := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: addr}, Host: addr, Header: http.Header{}}
	t.authorize(req.Header)
	if err := req.Write(s); err != nil {
		return err
	}
	// The reader can be dropped, since a TLS server says nothing before the client does.
	resp, err := http1.ReadResponse(bufio.NewReader(s), req)
	if err != nil {
		return err
	}
	if resp.StatusCode != http.StatusOK {
		return &TunnelError{Status: resp.StatusCode}
	}
	return nil
}

func (t *Transport) tunnelSOCKS(ctx context.Context, s stream, addr string) error {
	var auth *proxy.Auth
	if user := t.cfg.Proxy.User; user != nil {
		password, _ := user.Password()
		auth = &proxy.Auth{User: user.Username(), Password: password}
	}
	dialer, err := proxy.SOCKS5("tcp", hostPort(t.cfg.Proxy), auth, connected{s})
	if err != nil {
		return err
	}
	_, err = dialer.(proxy.ContextDialer).DialContext(ctx, "tcp", addr)
	return err
}

// connected is a dialer that returns a connection that is already open.
type connected struct{ conn net.Conn }

func (c connected) Dial(_, _ string) (net.Conn, error) { return c.conn, nil }
