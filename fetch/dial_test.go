package fetch

import (
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/trawl/trawl/internal/testing/testsite"
)

func TestDNSAnswersAreCached(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newClient(t, Config{})
		n := newFakeNet(c, map[string]string{"a.test": "192.0.2.1"})
		var all sync.WaitGroup
		for port := range 20 {
			all.Go(func() { get(t, c, fmt.Sprint("http://a.test:", port+1)) })
		}
		all.Wait()
		equal(t, "look-ups for 20 connections", n.lookups, 1)

		n.names["a.test"] = "192.0.2.2"
		time.Sleep(answerLife)
		equal(t, "after its life", get(t, c, "http://a.test/"), "192.0.2.2:80")

		equal(t, "an unknown name", get(t, c, "http://b.test/"), "DNS failure, retry")
		n.names["b.test"] = "192.0.2.3"
		equal(t, "at once", get(t, c, "http://b.test/"), "DNS failure, retry")
		time.Sleep(noHostLife)
		equal(t, "soon", get(t, c, "http://b.test/"), "192.0.2.3:80")

		n.dnsErr = &net.DNSError{Err: "server misbehaving", IsTemporary: true}
		time.Sleep(answerLife)
		equal(t, "while DNS is down", get(t, c, "http://a.test/"), "192.0.2.2:80")
	})
}

func TestASilentAddressCostsOneHeadStart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newClient(t, Config{})
		newFakeNet(c, map[string]string{"a.test": "2001:db8::1 2001:db8::2 192.0.2.1"}).silent = "[2001:db8::1]:80"
		began := time.Now()
		equal(t, "answered by", get(t, c, "http://a.test/"), "192.0.2.1:80")
		equal(t, "after", time.Since(began), headStart)
	})
}

func TestConnectionsStayBoundedOverTenThousandHosts(t *testing.T) {
	const hosts, inFlight = 10_000, 16
	c := newClient(t, Config{})
	n := newFakeNet(c, map[string]string{"*": "192.0.2.1"})
	var all sync.WaitGroup
	for worker := range inFlight {
		all.Go(func() {
			for host := worker; host < hosts; host += inFlight {
				equal(t, "answer", get(t, c, fmt.Sprintf("http://h%d.test/", host)), "192.0.2.1:80")
			}
		})
	}
	all.Wait()
	if n.most > spareConnections+4*inFlight {
		t.Errorf("%d connections were open at once", n.most)
	}
}

func TestSourcesTakeTurns(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has all of 127.0.0.0/8 without set-up")
	}
	site := testsite.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, netip.MustParseAddrPort(r.RemoteAddr).Addr())
	}))
	c := newClient(t, Config{Sources: []netip.Addr{netip.MustParseAddr("127.0.0.2"), netip.MustParseAddr("127.0.0.3")}})
	for _, want := range []string{"127.0.0.2", "127.0.0.3", "127.0.0.2"} {
		equal(t, "source", get(t, c, site.URL), want)
	}
	if _, err := New(Config{Sources: []netip.Addr{netip.MustParseAddr("192.0.2.7")}}); err == nil || !strings.Contains(err.Error(), "192.0.2.7 is not an address of this machine") {
		t.Errorf("a foreign source: %v", err)
	}
}

// serveTLS starts a site that answers with the protocol, and returns its certificate's file.
func serveTLS(t *testing.T) (url, certificate string) {
	site := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Proto) }))
	site.EnableHTTP2, site.Config.ErrorLog = true, log.New(io.Discard, "", 0)
	site.StartTLS()
	t.Cleanup(site.Close)
	return site.URL, writeFile(t, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: site.Certificate().Raw}))
}

func writeFile(t *testing.T, content []byte) string {
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestTLS(t *testing.T) {
	url, certificate := serveTLS(t)
	equal(t, "by default", get(t, newClient(t, Config{}), url), "bad certificate")
	equal(t, "insecure", get(t, newClient(t, Config{Insecure: true}), url), "HTTP/2.0")
	trusting := newClient(t, Config{CACerts: []string{certificate}})
	equal(t, "with its CA", get(t, trusting, url), "HTTP/2.0")
	equal(t, "under another name", get(t, trusting, strings.Replace(url, "127.0.0.1", "other.localhost", 1)), "bad certificate")
	plain := testsite.Serve(t, testsite.Routes{})
	equal(t, "a plain server", get(t, trusting, strings.Replace(plain.URL, "http", "https", 1)), "not a TLS server")
	if _, err := New(Config{CACerts: []string{writeFile(t, []byte("junk"))}}); err == nil || !strings.Contains(err.Error(), "holds no certificate") {
		t.Errorf("a file of junk: %v", err)
	}
}
