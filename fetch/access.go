package fetch

import (
	"context"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/lib/cache"
	"github.com/trawl/trawl/internal/lib/lazyctx"
)

// access goes with a request as its context, so that the layers below need not know it.
type access struct {
	context.Context
	allowed trawl.PrivateAccess
	// proxiedPrivate says that a proxy is asked for a private host. It is set before
	// the request is sent.
	proxiedPrivate bool
	// dialledPrivate says that the connection that was used last leads to a private address.
	dialledPrivate bool
}

type accessKey struct{}

func (a *access) Value(key any) any {
	if key == (accessKey{}) {
		return a
	}
	return a.Context.Value(key)
}

// AfterFunc passes on that of a [lazyctx.Context].
func (a *access) AfterFunc(f func()) (stop func() bool) { return lazyctx.AfterFunc(a.Context, f) }

// accessOf returns the access of a request that fetchWith has made.
func accessOf(ctx context.Context) *access { return ctx.Value(accessKey{}).(*access) }

func noteConnection(ctx context.Context, conn net.Conn) {
	accessOf(ctx).dialledPrivate = isPrivateConn(conn)
}

func isPrivateConn(conn net.Conn) bool {
	counted, ok := conn.(*countedConn)
	return ok && counted.private
}

// allowed applies the client's settings to what a request asks for.
func (c *Client) allowed(req *http.Request) trawl.PrivateAccess {
	if c.allowPrivate {
		return trawl.PrivateAny
	}
	return accessOf(req.Context()).allowed
}

// checkProxied checks a host that a proxy will dial.
func (c *Client) checkProxied(req *http.Request) error {
	ctx, host := req.Context(), req.URL.Hostname()
	if c.publicOnly {
		_, err := c.dialer.resolver.resolvePublic(ctx, host)
		return err
	}
	allowed := c.allowed(req)
	if allowed == trawl.PrivateAny {
		return nil
	}
	var kind hostKind
	if c.proxyHidesNames && !isIP(host) {
		kind = classify(host, nil)
	} else {
		kind = c.proxied.kindOf(ctx, c.dialer.resolver, host)
	}
	if allowed == trawl.PrivateNone && kind != publicHost {
		return refusal(host)
	}
	accessOf(ctx).proxiedPrivate = kind == privateHost
	return nil
}

// hostKind is what this machine can tell about a host that it does not dial itself.
type hostKind int

const (
	publicHost hostKind = iota // or unknown here: a proxy may be the only one with DNS
	mixedHost
	privateHost
)

// proxiedLookupTimeout bounds the wait for DNS, which a proxied request does not need.
const proxiedLookupTimeout = 2 * time.Second

// proxiedHosts remembers the kind of each host, also when DNS gave no answer.
type proxiedHosts struct {
	mu    sync.Mutex
	known *cache.Map[knownHost]
}

type knownHost struct {
	kind  hostKind
	until time.Time
}

func newProxiedHosts() *proxiedHosts {
	return &proxiedHosts{known: cache.New[knownHost](cachedNames)}
}

func (p *proxiedHosts) kindOf(ctx context.Context, r *resolver, host string) hostKind {
	p.mu.Lock()
	known, _ := p.known.Get(host)
	p.mu.Unlock()
	if time.Now().Before(known.until) {
		return known.kind
	}
	// A request that ends early must not leave the host recorded as unknown.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), proxiedLookupTimeout)
	defer cancel()
	addrs, _ := r.resolve(ctx, host) // without addresses, the name decides
	known = knownHost{kind: classify(host, addrs), until: time.Now().Add(answerLife)}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.known.Put(host, known, 1)
	return known.kind
}

// Filtered DNS answers for a blocked site with addresses in these ranges. They say nothing
// about where a proxy will find the site.
var (
	teredo   = netip.MustParsePrefix("2001::/32")
	reserved = netip.MustParsePrefix("240.0.0.0/4")
)

func classify(host string, addrs []netip.Addr) hostKind {
	if !isIP(host) {
		fake := hasFakeIP(host, addrs) // such a tool's IPv6 addresses are fake too
		addrs = slices.DeleteFunc(slices.Clone(addrs), func(a netip.Addr) bool {
			return fakeIPs.Contains(a) || fake && a.Is6() && a.IsPrivate() || teredo.Contains(a) || reserved.Contains(a)
		})
	}
	if len(addrs) == 0 {
		if isLocalName(host) {
			return privateHost
		}
		return publicHost
	}
	switch len(publicAmong(addrs)) {
	case len(addrs):
		return publicHost
	case 0:
		return privateHost
	}
	return mixedHost
}

// localSuffixes are reserved for private networks, or never delegated and in common use there.
var localSuffixes = []string{".localhost", ".local", ".internal", ".home.arpa", ".localdomain", ".lan", ".home", ".corp"}

// isLocalName reports whether a name cannot be that of a public host.
func isLocalName(host string) bool {
	host = strings.TrimSuffix(host, ".")
	return !strings.Contains(host, ".") || slices.ContainsFunc(localSuffixes, func(suffix string) bool { return strings.HasSuffix(host, suffix) })
}
