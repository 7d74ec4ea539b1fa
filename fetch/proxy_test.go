package fetch

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/testing/testserver"
	"github.com/trawl/trawl/internal/testing/testsite"
)

var proxyURLs = map[string]string{
	"h.test:3128":                 "http://h.test:3128",
	" SOCKS5://me:a%40b@h.test/ ": "socks5://me:a%40b@h.test/",
	"https://me:s3#/@t%@[::1]:1":  "https://me:s3%23%2F%40t%25@[::1]:1",
	"h.test:3128:me:s3cret":       "",
	"ftp://me:s3cret@h.test":      "",
	"http://me:s3cret@":           "",
}

func TestParseProxy(t *testing.T) {
	for raw, want := range proxyURLs {
		if u, err := parseProxy(raw); err == nil {
			equal(t, raw, u.String(), want)
		} else if want != "" || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%s: %v", raw, err)
		}
	}
}

func FuzzParseProxy(f *testing.F) {
	for raw := range proxyURLs {
		f.Add(raw)
	}
	f.Fuzz(func(t *testing.T, raw string) {
		if u, err := parseProxy(raw); err == nil && (u.Hostname() == "" || strings.Contains((&proxy{url: u}).String(), "@")) {
			t.Errorf("%q is shown as %s", raw, &proxy{url: u})
		}
	})
}

func TestProxyVariables(t *testing.T) {
	t.Setenv("HTTP_PROXY", "192.0.2.1:1")
	t.Setenv("all_proxy", "192.0.2.2:2")
	t.Setenv("NO_PROXY", ".near.test")
	c := newClient(t, Config{})
	n := newFakeNet(c, map[string]string{"*": "192.0.2.9"})
	for _, url := range []string{"http://far.test/", "https://far.test/", "http://a.near.test/", "http://127.0.0.1:3/"} {
		get(t, c, url)
	}
	equal(t, "dialled", n.dials(), "192.0.2.1:1 192.0.2.2:2 192.0.2.9:80 127.0.0.1:3")

	c = newClient(t, Config{Proxies: []string{"192.0.2.3:3"}})
	newFakeNet(c, nil)
	equal(t, "with a proxy given", get(t, c, "http://a.near.test/"), "192.0.2.3:3")
}

// whoAsks answers with the address that a request came from, which tells the proxies apart.
func whoAsks(w http.ResponseWriter, r *http.Request) {
	from, _, _ := strings.Cut(r.RemoteAddr, ":")
	fmt.Fprint(w, from, r.Header.Get("Proxy-Authorization"))
}

func TestRealProxies(t *testing.T) {
	site := testsite.Serve(t, testsite.Routes{"/": whoAsks, "/own": testsite.Status(401), "/reset": testsite.Raw("")})
	secure, certificate := serveTLS(t)
	tiny, tinyURL := testserver.Tinyproxy(t, "127.0.0.2")
	_, socksURL := testserver.Microsocks(t, "127.0.0.3")
	through := func(proxies ...string) *Client {
		return newClient(t, Config{Proxies: proxies, CACerts: []string{certificate}})
	}

	for url, from := range map[string]string{tinyURL: "127.0.0.2", socksURL: "127.0.0.3"} {
		equal(t, "the site's own 401", get(t, through(url), site.URL+"/own"), "HTTP 401")
		equal(t, "http", get(t, through(url), site.URL), from)
		equal(t, "https", get(t, through(url), secure), "HTTP/2.0")
		equal(t, "https, not trusted", get(t, newClient(t, Config{Proxies: []string{url}}), secure), "bad certificate")
		for _, target := range []string{site.URL, secure} {
			_, err := through(strings.Replace(url, testserver.ProxyPassword, "mistyped", 1)).Fetch(t.Context(), &trawl.Request{URL: target})
			if !errors.Is(err, errNoProxy) || strings.Contains(err.Error(), "mistyped") {
				t.Errorf("a wrong password for %s: %v", url, err)
			}
		}
	}

	both := through(tinyURL, socksURL)
	for _, want := range []string{"127.0.0.2", "127.0.0.3", "127.0.0.2", "127.0.0.3"} {
		equal(t, "in rotation", get(t, both, site.URL), want)
	}
	get(t, both, site.URL+"/reset")
	if got := get(t, both, site.URL+"/reset"); strings.Contains(got, "blameless") {
		t.Errorf("a page that fails through every proxy: %s", got)
	}
	tiny.Kill()
	for range 4 {
		equal(t, "with one dead", get(t, both, site.URL), "127.0.0.3")
	}
}
