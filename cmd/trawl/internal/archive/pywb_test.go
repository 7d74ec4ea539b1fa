package archive

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/testing/testserver"
)

var session = strings.Repeat("aB3d", 8)

// urlKeys has URLs of many shapes, and their keys in an index.
var urlKeys = map[string]string{
	"http://shop.test/":                                 "test,shop)/",
	"http://www2.shop.test/a":                           "test,shop)/a",
	"https://www.shop.test:8443/B/":                     "test,shop:8443)/b",
	"http://shop.test./dot":                             "test,shop)/dot",
	"http://shop.test/c?next=%2Fa%2Fb":                  "test,shop)/c?next=/a/b",
	"http://shop.test/d?tag%5B%5D=2&tag%5B%5D=1":        "test,shop)/d?tag[]=1&tag[]=2",
	"http://shop.test/e?q=%E8%8C%B6+a%20b":              "test,shop)/e?q=%e8%8c%b6+a%20b",
	"http://shop.test/f?a-b=1&a=2&a":                    "test,shop)/f?a&a=2&a-b=1",
	"http://shop.test/g?u=z%3D1%26a%3D%252F":            "test,shop)/g?a=/&u=z=1",
	"http://shop.test/h?off=100%25&c=%23f":              "test,shop)/h?c=%23f&off=100%25",
	"http://shop.test/i?":                               "test,shop)/i",
	"http://shop.test/j?PHPSESSID=" + session:           "test,shop)/j",
	"http://shop.test/k?sid=" + session + "&p=2":        "test,shop)/k?p=2",
	"http://shop.test/%E8%8C%B6/%7Eann/a%20b":           "test,shop)/%e8%8c%b6/~ann/a%20b",
	"http://shop.test/l//m%2Fn":                         "test,shop)/l/m/n",
	"http://shop.test/(S(" + session[:24] + "))/o.aspx": "test,shop)/o.aspx",
	"http://127.0.0.1:81/p":                             "1,0,0,127:81)/p",
	"http://[::1]:81/q":                                 "::1:81)/q",
}

func TestSurt(t *testing.T) {
	for url, want := range urlKeys {
		if got := surt(url); got != want {
			t.Errorf("%s has the key %s, want %s", url, got, want)
		}
	}
}

// The second night has only revisits, of both kinds, and pywb replays the latest.
// No page is fetched: each answer is made here.
func TestPywbReplaysEveryPage(t *testing.T) {
	s := newShelf(t, nil)
	site := trawl.FetcherFunc(func(_ context.Context, req *trawl.Request) (*trawl.Response, error) {
		header := http.Header{"Etag": {`"1"`}}
		if isConditional(req) {
			return &trawl.Response{Status: http.StatusNotModified, Header: header}, nil
		}
		header.Set("Content-Type", "text/html")
		return &trawl.Response{Status: http.StatusOK, Header: header, Body: []byte("the page " + req.URL)}, nil
	})
	for range 2 {
		w, err := Open(t.Context(), s.dir)
		s.check(err)
		for url := range urlKeys {
			req := &trawl.Request{URL: url, Parser: "page", Header: http.Header{}}
			if len(url)%2 == 0 {
				req.Header.Set("If-None-Match", `"1"`)
			}
			_, err := w.Wrap(site).Fetch(t.Context(), req)
			s.check(err)
		}
		s.check(w.Close())
	}
	pywb := testserver.Pywb(t, s.dir)
	for _, collection := range []string{"given", "reindexed"} {
		for url := range urlKeys {
			request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+pywb.Addr+"/"+collection+"/2999id_/"+url, nil)
			s.check(err)
			response, err := http.DefaultTransport.RoundTrip(request)
			s.check(err)
			body, err := io.ReadAll(response.Body)
			_ = response.Body.Close()
			if err != nil || response.StatusCode != http.StatusOK || string(body) != "the page "+url {
				t.Errorf("%s, %s: HTTP %d, %.80q, %v", collection, url, response.StatusCode, body, err)
			}
		}
	}
}
