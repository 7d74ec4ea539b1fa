package fetch

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/trawl/trawl/internal/lib/cache"
	"github.com/trawl/trawl/internal/limits/openfiles"
)

const (
	// The system's resolver does not pass on a record's own lifetime.
	answerLife  = 5 * time.Minute
	noHostLife  = 5 * time.Second
	cachedNames = 100_000
	// maxAddresses is how many of a host's addresses are tried.
	maxAddresses = 6
)

// resolver remembers DNS answers, and asks once for all who want a name together.
type resolver struct {
	lookup func(ctx context.Context, network, host string) ([]netip.Addr, error)
	asking singleflight.Group

	mu      sync.Mutex
	answers *cache.Map[answer]
}

type answer struct {
	addrs []netip.Addr
	err   error
	until time.Time
}

func newResolver() *resolver {
	return &resolver{lookup: openfiles.LookupNetIP, answers: cache.New[answer](cachedNames)}
}

// resolve returns at least one address, or an error.
func (r *resolver) resolve(ctx context.Context, host string) ([]netip.Addr, error) {
	if addr, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{addr.Unmap()}, nil
	}
	if strings.HasSuffix("."+strings.TrimSuffix(host, "."), ".localhost") { // RFC 6761, as browsers do
		return []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}, nil
	}
	select {
	case result := <-r.asking.DoChan(host, func() (any, error) { return r.answer(context.WithoutCancel(ctx), host), nil }):
		a := result.Val.(answer)
		return a.addrs, a.err
	case <-ctx.Done():
		return nil, &net.DNSError{Name: host, Err: "no answer in time", IsTimeout: true}
	}
}

func (r *resolver) answer(ctx context.Context, host string) answer {
	r.mu.Lock()
	known, _ := r.answers.Get(host)
	r.mu.Unlock()
	if time.Now().Before(known.until) {
		return known
	}
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	addrs, err := r.lookup(ctx, "ip", host)
	if err == nil && len(addrs) == 0 {
		err = &net.DNSError{Name: host, Err: "no address", IsNotFound: true}
	}
	a := answer{err: err}
	switch failure, _ := errors.AsType[*net.DNSError](err); {
	case err == nil:
		a.addrs, a.until = alternate(addrs), time.Now().Add(answerLife)
	case failure != nil && failure.IsNotFound:
		a.until = time.Now().Add(noHostLife)
	case known.addrs != nil: // an old answer is better than none (RFC 8767)
		a = answer{addrs: known.addrs, until: time.Now().Add(noHostLife)}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.answers.Put(host, a, 1)
	return a
}

// alternate lets the IP versions take turns, so that one that is broken here
// costs a single head start.
func alternate(addrs []netip.Addr) (mixed []netip.Addr) {
	rest := slices.Clone(addrs)
	for len(rest) > 0 && len(mixed) < maxAddresses {
		i := max(0, slices.IndexFunc(rest, func(a netip.Addr) bool {
			return len(mixed) == 0 || a.Unmap().Is4() != mixed[len(mixed)-1].Is4()
		}))
		mixed = append(mixed, rest[i].Unmap())
		rest = slices.Delete(rest, i, i+1)
	}
	return mixed
}
