package fetch

import (
	"context"
	"net"
	"net/netip"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/testing/testsite"
)

func TestIsPublic(t *testing.T) {
	for want, addrs := range map[bool]string{
		true: "11.0.0.1 100.63.255.255 100.128.0.0 172.32.0.1 198.20.0.1 223.255.255.1 2a00::1 ::ffff:11.0.0.1 64:ff9b::b00:1 2002:b00:1::1",
		false: `0.0.0.0 0.1.2.3 10.1.2.3 100.64.0.1 127.0.0.1 127.9.9.9 169.254.1.1 172.31.0.1 192.0.0.8 192.168.1.1 198.19.0.1 203.0.113.1
			224.0.0.1 240.0.0.1 255.255.255.255 :: ::1 ::10.1.2.3 ::ffff:10.1.2.3 64:ff9b::a01:203 64:ff9b:1::1 2002:7f00:1::1 2001::1
			2001:db8::1 fc00::1 fd12::1 fe80::1 fe80::1%lo 2a00::1%lo fec0::1 ff02::1`,
	} {
		for addr := range strings.FieldsSeq(addrs) {
			equal(t, addr, isPublic(netip.MustParseAddr(addr)), want)
		}
	}
}

func TestPublicOnlyRefusesLoopbackInAnySpelling(t *testing.T) {
	site := testsite.Serve(t, testsite.Body("text/plain", "reached"))
	c := newClient(t, Config{PublicOnly: true})
	for _, host := range []string{"127.0.0.1", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]", "localhost", "a.localhost."} {
		equal(t, host, get(t, c, strings.Replace(site.URL, "127.0.0.1", host, 1)), "private address")
	}
	equal(t, "requests", len(site.Hits()), 0)
	equal(t, "without the guard", get(t, newClient(t, Config{}), site.URL), "reached")
}

func TestPublicOnlyChecksWhatItDials(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newClient(t, Config{PublicOnly: true})
		n := newFakeNet(c, map[string]string{"open.test": "11.0.0.1", "inner.test": "10.1.2.3", "both.test": "11.0.0.2 fd12::1"})
		equal(t, "public", get(t, c, "http://open.test/"), "11.0.0.1:80")
		equal(t, "private", get(t, c, "http://inner.test/"), "private address")
		equal(t, "both", get(t, c, "https://both.test/"), "private address")
		n.locked(func() { n.names["open.test"] = "10.1.2.3" })
		time.Sleep(answerLife)
		equal(t, "once its name has moved", get(t, c, "http://open.test/"), "private address")
		equal(t, "dialled", n.dials(), "11.0.0.1:80")
	})
}

func TestPublicOnlyTrustsAProxyButNotWhatIsAskedOfIt(t *testing.T) {
	c := newClient(t, Config{PublicOnly: true, Proxies: []string{"10.0.0.9:3128"}})
	newFakeNet(c, map[string]string{"open.test": "11.0.0.1", "inner.test": "10.1.2.3"})
	equal(t, "public", get(t, c, "http://open.test/"), "10.0.0.9:3128")
	equal(t, "private", get(t, c, "http://inner.test/"), "private address")
	equal(t, "known only to the proxy", get(t, c, "http://unknown.test/"), "DNS failure, retry")
}

// reach says where a request went and whether that counts as private.
func reach(t *testing.T, c *Client, url string, allowed trawl.PrivateAccess) string {
	t.Helper()
	resp, err := c.Fetch(t.Context(), &trawl.Request{URL: url, Private: allowed})
	if err != nil && strings.Contains(err.Error(), trawl.ReasonPrivateAddress) && !strings.Contains(err.Error(), "--allow-private") {
		t.Errorf("the refusal does not name the flag: %v", err)
	}
	if err == nil && resp.Private {
		return outcome(resp, err) + ", private"
	}
	return outcome(resp, err)
}

var guardedNames = map[string]string{
	"open.test": "11.0.0.1", "inner.test": "10.1.2.3", "stray.test": "fe80::1 11.0.0.2", "mapped.test": "::ffff:10.1.2.3",
	"nat64.test": "64:ff9b::a01:203", "zero.test": "0.0.0.0", "shared.test": "100.64.0.1", "blocked.test": "2001::1 243.1.1.1",
	"fake.test": "fc00::5 198.18.0.5", "nas.lan": "198.18.0.6",
}

func TestAPublicRequestDialsNoPrivateAddress(t *testing.T) {
	c := newClient(t, Config{})
	n := newFakeNet(c, guardedNames)
	for host := range strings.FieldsSeq("inner.test mapped.test nat64.test zero.test shared.test nas.lan 198.18.0.5 10.1.2.3 0x0a.1 [fd12::1] localhost") {
		equal(t, host, reach(t, c, "http://"+host+"/", trawl.PrivateNone), "private address")
	}
	equal(t, "dialled", n.dials(), "")
	equal(t, "public", reach(t, c, "http://open.test/", trawl.PrivateNone), "11.0.0.1:80")
	equal(t, "a stray record", reach(t, c, "http://stray.test/", trawl.PrivateNone), "11.0.0.2:80")
	equal(t, "a fake IP", reach(t, c, "http://fake.test/", trawl.PrivateNone), "198.18.0.5:80")
	equal(t, "dialled", n.dials(), "11.0.0.1:80 11.0.0.2:80 198.18.0.5:80")

	equal(t, "named and public", reach(t, c, "http://open.test/", trawl.PrivateHost), "11.0.0.1:80")
	equal(t, "named and private", reach(t, c, "http://inner.test/", trawl.PrivateHost), "10.1.2.3:80, private")
	equal(t, "named, with a fake IP", reach(t, c, "http://fake.test/", trawl.PrivateHost), "[fc00::5]:80")
}

func TestAConnectionToAPrivateAddressIsNotReusedForAPublicRequest(t *testing.T) {
	secure, certificate := serveTLS(t)
	plain := testsite.Serve(t, testsite.Body("text/plain", "HTTP/1.1"))
	c := newClient(t, Config{CACerts: []string{certificate}})
	for url, protocol := range map[string]string{secure: "HTTP/2.0", plain.URL: "HTTP/1.1"} {
		for range 2 {
			equal(t, "allowed", reach(t, c, url, trawl.PrivateHost), protocol+", private")
			equal(t, "not allowed", reach(t, c, url, trawl.PrivateNone), "private address")
		}
	}
}

func TestAllowPrivate(t *testing.T) {
	c := newClient(t, Config{AllowPrivate: true})
	newFakeNet(c, guardedNames)
	equal(t, "alone", reach(t, c, "http://inner.test/", trawl.PrivateNone), "10.1.2.3:80, private")
	c = newClient(t, Config{AllowPrivate: true, PublicOnly: true})
	newFakeNet(c, guardedNames)
	equal(t, "with PublicOnly", reach(t, c, "http://inner.test/", trawl.PrivateAny), "private address")
}

func TestAPublicRequestThroughAPrivateProxy(t *testing.T) {
	const proxy = "10.0.0.9:3128"
	c := newClient(t, Config{Proxies: []string{proxy}})
	n := newFakeNet(c, guardedNames)
	for host := range strings.FieldsSeq("inner.test stray.test nas.lan wiki db.internal localhost 10.1.2.3 198.18.0.5 240.0.0.1") {
		equal(t, host, reach(t, c, "http://"+host+"/", trawl.PrivateNone), "private address")
	}
	equal(t, "dialled", n.dials(), "")
	for host := range strings.FieldsSeq("open.test unknown.test fake.test blocked.test") {
		equal(t, host, reach(t, c, "http://"+host+"/", trawl.PrivateNone), proxy)
		equal(t, host+", named", reach(t, c, "http://"+host+"/", trawl.PrivateHost), proxy)
	}
	equal(t, "named and private", reach(t, c, "http://inner.test/", trawl.PrivateHost), proxy+", private")
	equal(t, "named and partly private", reach(t, c, "http://stray.test/", trawl.PrivateHost), proxy)
}

func TestAPublicSiteGetsNoIntermediateFromAPrivateAddress(t *testing.T) {
	root := issue(nil, "")
	middle := issue(root, "")
	ca := testsite.Serve(t, serveFile(middle.cert.Raw))
	site := strings.TrimPrefix(serveWith(t, issue(middle, ca.URL).config()), "https://")
	c := root.client(t, Config{})
	newFakeNet(c, map[string]string{"site.test": "11.0.0.1"})
	c.dialer.socket = func(ctx context.Context, d *net.Dialer, addr string) (net.Conn, error) {
		return dialTCP(ctx, d, strings.Replace(addr, "11.0.0.1:443", site, 1))
	}
	_, err := c.Fetch(t.Context(), &trawl.Request{URL: "https://site.test/"})
	if outcome(nil, err) != "bad certificate" || !strings.Contains(err.Error(), "private address") || len(ca.Hits()) > 0 {
		t.Errorf("got %v, and %d downloads", err, len(ca.Hits()))
	}
}

func TestNoNameIsLookedUpForSOCKS5H(t *testing.T) {
	c := newClient(t, Config{Proxies: []string{"socks5h://10.0.0.9"}})
	n := newFakeNet(c, guardedNames)
	for host, refused := range map[string]bool{"open.test": false, "db.internal": true, "10.1.2.3": true} {
		ctx := &access{Context: t.Context(), allowed: trawl.PrivateNone}
		req, _ := newRequest(ctx, &trawl.Request{URL: "http://" + host})
		equal(t, host, c.checkProxied(req) != nil, refused)
	}
	equal(t, "look-ups", n.lookups, 0)
}
