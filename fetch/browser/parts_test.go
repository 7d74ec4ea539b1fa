package browser

import (
	"context"
	"errors"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/network"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/testing/testserver"
	"github.com/trawl/trawl/internal/web/weburl"
)

func TestPartsFromOtherOrigins(t *testing.T) {
	t.Parallel()
	// The page's markup comes from a request header. Every other request fails.
	f := New(trawl.FetcherFunc(func(_ context.Context, req *trawl.Request) (*trawl.Response, error) {
		host, _, _ := strings.Cut(strings.TrimPrefix(req.URL, "http://"), ".")
		switch host {
		case "www":
			body := "<p>shell</p>" + req.Header.Get("X-Markup")
			return &trawl.Response{Status: http.StatusOK, Header: http.Header{"Content-Type": {"text/html"}}, Body: []byte(body)}, nil
		case "down":
			return nil, &trawl.Error{Reason: "connection refused", Retry: true}
		case "internal":
			return nil, &trawl.Error{Reason: trawl.ReasonPrivateAddress}
		case "retired":
			return nil, &trawl.Error{Reason: "no such host", Err: &net.DNSError{IsNotFound: true}, Retry: true}
		}
		return &trawl.Response{Status: http.StatusServiceUnavailable, Header: http.Header{}}, nil
	}), Config{Path: testserver.Chromium(t), Tabs: 1})
	defer f.Close()

	for markup, incomplete := range map[string]bool{
		`<script>fetch("http://api.shop.test/data")</script>`:                                      true,
		`<script>fetch("https://api.shop.test:8443/data", {headers: {"X-Key": "1"}})</script>`:     true,
		`<script>x = new XMLHttpRequest; x.open("POST", "http://shop.test/"); x.send("")</script>`: true,
		`<script src=http://cdn.shop.test/app.js></script>`:                                        true,
		`<script>fetch("http://down.shop.test/data")</script>`:                                     true,
		`<script src=http://ads.test/ad.js></script><script>fetch("http://ads.test/")</script>`:    false,
		`<script>fetch("http://stats.shop.test/hit", {mode: "no-cors"})</script>`:                  false,
		`<script src=//internal.shop.test/a></script><script src=//retired.shop.test/a></script>`:  false,
	} {
		t.Run(markup, func(t *testing.T) {
			req := request("http://www.shop.test/", "")
			req.Header = http.Header{"X-Markup": {markup}}
			if incomplete {
				mustFail(t, f, req, "incomplete page", true)
			} else {
				mustRender(t, f, req, "p", "shell")
			}
		})
	}
}

func TestPartsThatNeverEnd(t *testing.T) {
	parse := func(raw string) weburl.URL {
		u, err := weburl.Parse(raw)
		if err != nil {
			t.Fatal(err)
		}
		return u
	}
	const page = "https://www.shop.test"
	for _, c := range []struct {
		name, method, url, contentType string
		incomplete                     bool
	}{
		{"data", "GET", "https://api.shop.test/data", "", true},
		{"a query", "POST", "https://api.shop.test/graphql", "application/json", true},
		{"a beacon", "POST", "https://api.shop.test/hit", "text/plain;charset=UTF-8", false},
		{"a long poll", "GET", "https://api.shop.test/poll?n=2", "", false},
		{"a third party", "GET", "https://ads.test/data", "", false},
		{"its own origin", "POST", page + "/hit", "text/plain", true},
	} {
		tracked := newParts(parse(page))
		req := &trawl.Request{Method: "GET", Header: http.Header{"Origin": {page}}}
		first := tracked.start(network.ResourceTypeFetch, req, parse("https://api.shop.test/poll?n=1"))
		tracked.finish(first, req.Method, nil)

		req.Method = c.method
		if c.contentType != "" {
			req.Header.Set("Content-Type", c.contentType)
			req.Body = []byte("{}")
		}
		open := tracked.start(network.ResourceTypeFetch, req, parse(c.url))
		if err := tracked.missing(); (err != nil) != c.incomplete {
			t.Errorf("%s that never ends: got %v, want incomplete %v", c.name, err, c.incomplete)
		}
		if open != nil {
			tracked.finish(open, req.Method, errors.New("HTTP 503"))
			if tracked.missing() == nil {
				t.Errorf("%s failed, and the page is complete", c.name)
			}
		}
	}
}
