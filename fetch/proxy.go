package fetch

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpproxy"

	"github.com/trawl/trawl/fetch/internal/transport"
)

// proxy is one proxy and its record.
type proxy struct {
	*route
	url *url.URL

	// Guarded by its pool's lock.
	lastWorked   time.Time
	failures     int // in a row
	failure      error
	failingSince time.Time
	backoffUntil time.Time
}

// String leaves out the user name too, which is often a key.
func (p *proxy) String() string { return p.url.Scheme + "://" + p.url.Host }

// parseProxy reads a proxy's URL. Its errors quote nothing that could be a password.
func parseProxy(raw string) (*url.URL, error) {
	scheme, rest, ok := strings.Cut(strings.TrimSpace(raw), "://")
	if !ok {
		scheme, rest = "http", scheme
	}
	// People paste passwords as they are, with "#", "/" or "@" in them.
	at := strings.LastIndexByte(rest, '@')
	u, err := url.Parse(scheme + "://" + rest[at+1:])
	if err != nil || u.Hostname() == "" || strings.Count(u.Host, ":") > 1 && u.Host[0] != '[' || strings.Trim(u.RequestURI(), "/") != "" {
		return nil, errors.New("write it as SCHEME://HOST:PORT or SCHEME://USER:PASSWORD@HOST:PORT")
	}
	if !slices.Contains([]string{"http", "https", "socks5", "socks5h"}, u.Scheme) {
		return nil, errors.New("its scheme is not http, https or socks5")
	}
	if at >= 0 {
		user, password, _ := strings.Cut(rest[:at], ":")
		u.User = url.UserPassword(unescape(user), unescape(password))
	}
	return u, nil
}

func unescape(s string) string {
	if plain, err := url.PathUnescape(s); err == nil {
		return plain
	}
	return s
}

func (c *Client) useProxies(urls []string) error {
	pool := newProxyPool()
	for i, raw := range urls {
		u, err := parseProxy(raw)
		if err != nil {
			return fmt.Errorf("proxy %d of %d: %w", i+1, len(urls), err)
		}
		pool.proxies = append(pool.proxies, &proxy{route: c.newRoute(u, c.dialer.resolver.resolve), url: u})
	}
	c.proxiesFor = func(*url.URL) *proxyPool { return pool }
	return nil
}

func (c *Client) useEnvironment() error {
	pools := map[string]*proxyPool{}
	for _, scheme := range []string{"http", "https"} {
		name, raw := firstSet(scheme+"_proxy", "all_proxy")
		if raw == "" {
			continue
		}
		u, err := parseProxy(raw)
		if err != nil {
			return fmt.Errorf("the proxy in %s: %w", name, err)
		}
		pools[scheme] = newProxyPool(&proxy{route: c.newRoute(u, c.dialer.resolver.resolve), url: u})
	}
	// The library is asked only which hosts are exempt.
	_, exempt := firstSet("no_proxy")
	applies := (&httpproxy.Config{HTTPProxy: "any", HTTPSProxy: "any", NoProxy: exempt}).ProxyFunc()
	c.proxiesFor = func(target *url.URL) *proxyPool {
		if len(pools) == 0 || strings.HasSuffix(target.Hostname(), ".localhost") {
			return nil
		}
		if through, _ := applies(target); through == nil {
			return nil
		}
		return pools[target.Scheme]
	}
	return nil
}

// firstSet returns the first variable that is set, in lower or upper case.
func firstSet(names ...string) (name, value string) {
	for _, lower := range names {
		for _, name := range []string{lower, strings.ToUpper(lower)} {
			// Under CGI, HTTP_PROXY is a header of a stranger's request.
			if value := os.Getenv(name); value != "" && (name != "HTTP_PROXY" || os.Getenv("REQUEST_METHOD") == "") {
				return name, value
			}
		}
	}
	return "", ""
}

// verdict is what an exchange says about the proxy that carried it.
type verdict int

const (
	worked   verdict = iota
	doubtful         // the proxy or the site failed; only another proxy can tell which
	broken           // the proxy failed before the site was asked
)

// try sends a request through the proxy. A broken proxy gives an error.
func (p *proxy) try(req *http.Request, proven bool) (*http.Response, verdict, error) {
	relayed := req.URL.Scheme == "http" && strings.HasPrefix(p.url.Scheme, "http") // not tunnelled
	req = req.Clone(req.Context())
	if req.GetBody != nil {
		req.Body, _ = req.GetBody()
	}
	resp, err := p.send(req)
	if err != nil {
		return nil, judgeError(err), err
	}
	if !relayed {
		return resp, worked, nil
	}
	switch status := resp.StatusCode; {
	case status == http.StatusProxyAuthRequired, status == http.StatusUnauthorized && !proven && p.refusesLogin(req):
		_ = resp.Body.Close()
		return nil, broken, fmt.Errorf("it wants another user name or password (HTTP %d)", status)
	case status == http.StatusBadGateway, status == http.StatusGatewayTimeout, !proven && (status >= 500 || status == http.StatusForbidden):
		return resp, doubtful, nil
	}
	return resp, worked, nil
}

func judgeError(err error) verdict {
	if refusal, ok := errors.AsType[*transport.TunnelError](err); ok && isLoginStatus(refusal.Status) {
		return broken
	}
	op, _ := errors.AsType[*net.OpError](err)
	switch {
	case is[*transport.ProxyError](err):
		return broken
	case op != nil && op.Op == "socks connect" && !strings.HasPrefix(op.Err.Error(), "unknown error"):
		return broken // x/net words a SOCKS reply about the site so, and has no type for it
	case is[*tls.CertificateVerificationError](err):
		return worked
	}
	return doubtful
}

func isLoginStatus(status int) bool {
	return status == http.StatusProxyAuthRequired || status == http.StatusUnauthorized
}

// refusesLogin tells a 401 of the proxy's own, which is what tinyproxy answers to a
// wrong password, from the site's: no site answers a CONNECT.
func (p *proxy) refusesLogin(req *http.Request) bool {
	err := p.transports[0].ProbeTunnel(req.Context(), req.URL)
	refusal, ok := errors.AsType[*transport.TunnelError](err)
	return ok && isLoginStatus(refusal.Status)
}
