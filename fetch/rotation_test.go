package fetch

import (
	"context"
	"errors"
	"net"
	"net/http"
	"slices"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/testing/testsite"
)

const proxyA, proxyB = "192.0.2.1:1", "192.0.2.2:2"

// fakeProxies returns a client whose proxies refuse connections while they are in
// down, and a count of those refusals.
func fakeProxies(t *testing.T, down *[]string) (c *Client, refused *int) {
	c, refused = newClient(t, Config{Proxies: []string{proxyA, proxyB}}), new(int)
	n := newFakeNet(c, nil)
	c.dialer.socket = func(ctx context.Context, d *net.Dialer, addr string) (net.Conn, error) {
		if slices.Contains(*down, addr) {
			*refused++
			return nil, syscall.ECONNREFUSED
		}
		return n.socket(ctx, d, addr)
	}
	return c, refused
}

func TestAFailingProxyIsSetAsideAndComesBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		down := []string{proxyA}
		c, refused := fakeProxies(t, &down)
		for range 30 {
			equal(t, "carried by", get(t, c, "http://h.test/"), proxyB)
			time.Sleep(time.Second)
		}
		equal(t, "tries of the other, at 0, 5 and 15 s", *refused, 3)
		down = nil
		time.Sleep(maxBackoff)
		equal(t, "mended", get(t, c, "http://h.test/")+" "+get(t, c, "http://h.test/"), proxyA+" "+proxyB)
	})
}

func TestAnOutageOfAllProxiesIsWaitedOutForAWhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var down []string
		c, _ := fakeProxies(t, &down)
		get(t, c, "http://h.test/")
		time.Sleep(time.Hour) // the connection is closed by then
		down = []string{proxyA, proxyB}
		for _, hopeless := range []bool{false, true} {
			_, err := c.Fetch(t.Context(), &trawl.Request{URL: "http://h.test/"})
			equal(t, "outcome", outcome(nil, err), "proxy failure, blameless")
			equal(t, "given up", errors.Is(err, errNoProxy), hopeless)
			time.Sleep(maxProxyOutage)
		}
	})
}

func TestAProxyThatAnswersBadlyIsFoundOut(t *testing.T) {
	for name, bad := range map[string]http.HandlerFunc{"502": testsite.Status(502), "403": testsite.Status(403), "hangs up": testsite.Raw("")} {
		sick, well := testsite.Serve(t, bad), testsite.Serve(t, testsite.Body("text/plain", "page"))
		c := newClient(t, Config{Proxies: []string{sick.URL, well.URL}})
		equal(t, name, get(t, c, "http://h.test/"), "proxy failure, blameless")
		for range 3 {
			equal(t, name+", later", get(t, c, "http://h.test/"), "page")
		}
	}
}
