package http1

import (
	"bufio"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"golang.org/x/net/http/httpguts"
)

func FuzzWriteRequestAgreesWithNetHTTP(f *testing.F) {
	f.Add("", "shop.example:8080", "/a/b", "q=1", "trawl", "Cookie", " a=b\t")
	f.Add("GET", "[fe80::1%25en0]", "/茶", "a b", " x ", "Content-Length", "3")
	f.Add("GET", "茶.example", "", "", "", "Host", "other")
	f.Add("GET", "a", "/", "\x7f", "x", "User-Agent", "second")
	f.Add("POST", "a", "/", "", "x", "Accept", "")
	f.Add("GET", "a", "/", "", "x", "lower", strings.Repeat("long", 5000))
	f.Fuzz(func(t *testing.T, method, host, path, query, agent, name, value string) {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value+agent) {
			return
		}
		req := &http.Request{Method: method, URL: &url.URL{Scheme: "http", Host: host, Path: path, RawQuery: query}}
		req.Header = http.Header{"User-Agent": {agent}, "Accept": {"*/*"}, "Referer": {"http://a/"}}
		req.Header[name] = append(req.Header[name], value)
		var got, want strings.Builder
		w := bufio.NewWriter(&got)
		gotErr, wantErr := WriteRequest(w, req), req.Write(&want)
		if err := w.Flush(); err != nil {
			t.Fatal(err)
		}
		if (gotErr != nil) != (wantErr != nil) || gotErr == nil && got.String() != want.String() {
			t.Errorf("got %q, %v\nwant %q, %v", &got, gotErr, &want, wantErr)
		}
	})
}
