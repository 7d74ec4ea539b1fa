package fetch

import (
	"context"
	"fmt"
	"net/netip"
	"slices"

	"github.com/trawl/trawl"
)

// notPublic is what IANA's special-purpose registries hold not to be globally
// reachable, besides what netip has a method for.
var notPublic = []netip.Prefix{
	netip.MustParsePrefix("0.0.0.0/8"),       // this network
	netip.MustParsePrefix("100.64.0.0/10"),   // shared by a carrier's customers
	netip.MustParsePrefix("192.0.0.0/24"),    // protocol assignments
	netip.MustParsePrefix("192.0.2.0/24"),    // documentation
	netip.MustParsePrefix("192.88.99.0/24"),  // 6to4 relays
	netip.MustParsePrefix("198.18.0.0/15"),   // benchmarks
	netip.MustParsePrefix("198.51.100.0/24"), // documentation
	netip.MustParsePrefix("203.0.113.0/24"),  // documentation
	netip.MustParsePrefix("240.0.0.0/4"),     // reserved
	netip.MustParsePrefix("2001::/23"),       // protocol assignments, Teredo among them
	netip.MustParsePrefix("2001:db8::/32"),   // documentation
	netip.MustParsePrefix("3fff::/20"),       // documentation
}

var (
	globalIPv6 = netip.MustParsePrefix("2000::/3")
	nat64      = netip.MustParsePrefix("64:ff9b::/96")
	sixToFour  = netip.MustParsePrefix("2002::/16")
)

// isPublic judges an IPv6 address that stands for an IPv4 one by the latter.
func isPublic(addr netip.Addr) bool {
	addr = addr.Unmap()
	switch octets := addr.As16(); {
	case nat64.Contains(addr):
		addr = netip.AddrFrom4([4]byte(octets[12:]))
	case sixToFour.Contains(addr):
		addr = netip.AddrFrom4([4]byte(octets[2:6]))
	case addr.Is6() && !globalIPv6.Contains(addr): // nor does it contain one with a zone
		return false
	}
	return addr.IsGlobalUnicast() && !addr.IsPrivate() &&
		!slices.ContainsFunc(notPublic, func(p netip.Prefix) bool { return p.Contains(addr) })
}

func publicAmong(addrs []netip.Addr) []netip.Addr {
	return slices.DeleteFunc(slices.Clone(addrs), func(a netip.Addr) bool { return !isPublic(a) })
}

// fakeIPs is the range from which proxy tools such as Clash, sing-box and Surge answer
// every DNS query. They take the connections to it, and pass them on by name.
var fakeIPs = netip.MustParsePrefix("198.18.0.0/15")

// hasFakeIP reports whether a host's addresses are from such a tool, and so say nothing
// about where it is.
func hasFakeIP(host string, addrs []netip.Addr) bool {
	return slices.ContainsFunc(addrs, fakeIPs.Contains) && !isIP(host)
}

func isIP(host string) bool {
	_, err := netip.ParseAddr(host)
	return err == nil
}

// leadsToPrivate reports whether dialled, one of a host's addresses, is a private one.
func leadsToPrivate(host string, addrs []netip.Addr, dialled netip.Addr) bool {
	if hasFakeIP(host, addrs) { // its IPv6 address is fake too, and looks private
		return isLocalName(host)
	}
	return !isPublic(dialled)
}

// resolveGuarded is resolve without the private addresses. Some public sites have a
// stray private record, so only a host that has no others is refused.
func (r *resolver) resolveGuarded(ctx context.Context, host string) ([]netip.Addr, error) {
	addrs, err := r.resolve(ctx, host)
	if err != nil {
		return nil, err
	}
	allowFake := hasFakeIP(host, addrs) && !isLocalName(host)
	addrs = slices.DeleteFunc(slices.Clone(addrs), func(a netip.Addr) bool {
		return !isPublic(a) && (!allowFake || !fakeIPs.Contains(a))
	})
	if len(addrs) == 0 {
		return nil, refusal(host)
	}
	return addrs, nil
}

// refusal names no address, since that would tell a stranger about the network.
func refusal(host string) error {
	return &trawl.Error{Reason: trawl.ReasonPrivateAddress, Err: fmt.Errorf("%s is not on the public internet; --allow-private allows it", host)}
}

// resolvePublic is resolve for a host that must have public addresses only.
func (r *resolver) resolvePublic(ctx context.Context, host string) ([]netip.Addr, error) {
	addrs, err := r.resolve(ctx, host)
	if slices.ContainsFunc(addrs, func(a netip.Addr) bool { return !isPublic(a) }) {
		return nil, refusal(host)
	}
	return addrs, err
}
