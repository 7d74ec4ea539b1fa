package fetch

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/testing/testsite"
)

var codings = []string{"gzip", "deflate", "br", "zstd"}

func compress(coding, text string) string {
	var out bytes.Buffer
	var w io.WriteCloser
	switch coding {
	case "gzip":
		w = gzip.NewWriter(&out)
	case "deflate":
		w = zlib.NewWriter(&out)
	case "br":
		w = brotli.NewWriter(&out)
	case "zstd":
		w, _ = zstd.NewWriter(&out, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<20))
	default:
		w, _ = flate.NewWriter(&out, flate.BestSpeed)
	}
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return out.String()
}

// fetchRaw fetches from a server that writes an answer as it is and hangs up.
func fetchRaw(t *testing.T, req trawl.Request, answer string) (*trawl.Response, error) {
	req.URL = testsite.Serve(t, testsite.Raw(answer)).URL
	return newClient(t, Config{}).Fetch(t.Context(), &req)
}

// coded is an answer with no length, so that only its coding can tell if it is cut.
func coded(coding, body string) string {
	return "HTTP/1.1 200 OK\r\nContent-Encoding: " + coding + "\r\n\r\n" + body
}

func TestBodies(t *testing.T) {
	text := strings.Repeat("<p>a page", 20)
	const ok, cut = "HTTP/1.1 200 OK\r\n", "cut body, retry"
	cases := map[string][2]string{
		"deflate with no wrapper": {coded("deflate", compress("raw", text)), text},
		"two codings":             {coded("br, GZIP", compress("gzip", compress("br", text))), text},
		"junk after gzip":         {coded("gzip", compress("gzip", text)+"\n"), text},
		"damaged gzip":            {coded("gzip", text), "damaged body, retry"},
		"fewer bytes than said":   {ok + "Content-Length: 500\r\n\r\neighteen bytes only", cut},
		"no last chunk":           {ok + "Transfer-Encoding: chunked\r\n\r\n2\r\nab\r\n", cut},
		"a range unasked":         {"HTTP/1.1 206 Partial Content\r\n\r\nab", cut},
		"no answer":               {"", "connection closed, retry"},
		"no HTTP":                 {"SSH-2.0\r\n", "network error, retry"},
		"at the limit":            {ok + "\r\n" + strings.Repeat("x", 1000), strings.Repeat("x", 1000)},
		"over the limit":          {ok + "\r\n" + strings.Repeat("x", 1001), "too large"},
		"said to be over it":      {ok + "Content-Length: 1001\r\n\r\n", "too large"},
	}
	for _, coding := range codings {
		whole := compress(coding, text)
		cases[coding] = [2]string{coded(coding, whole), text}
		cases["cut "+coding] = [2]string{coded(coding, whole[:len(whole)-3]), cut}
		cases["large "+coding] = [2]string{coded(coding, compress(coding, strings.Repeat(text, 6))), "too large"}
	}
	for name, c := range cases {
		equal(t, name, outcome(fetchRaw(t, trawl.Request{MaxBody: 1000}, c[0])), c[1])
	}
	_, err := fetchRaw(t, trawl.Request{}, coded("br, br, br, br", text))
	equal(t, "too many codings", fmt.Sprint(err), "unknown content coding: 4 codings are stacked")
}

func TestABombIsRefusedAtTheLimit(t *testing.T) {
	bomb := "\x00"
	for _, copies := range []int{1 << 20, 100, 100} { // 10 GB
		bomb = compress("gzip", strings.Repeat(bomb, copies))
	}
	if len(bomb) > 1024 {
		t.Fatalf("it takes %d bytes", len(bomb))
	}
	equal(t, "outcome", outcome(fetchRaw(t, trawl.Request{MaxBody: 2 << 20}, coded("gzip, gzip, gzip", bomb))), "too large")
}

func TestTargetsAreSentAsABrowserSendsThem(t *testing.T) {
	c := newClient(t, Config{})
	for _, target := range []string{"/100%", "/a|b?c=%zz|", "/%2F%7e?", "//a/b"} {
		out, _ := newRequest(t.Context(), &trawl.Request{URL: "http://h.test" + target})
		equal(t, "target", out.URL.RequestURI(), target)
	}
	equal(t, "no URL", get(t, c, "h.test"), "bad request")
}

func FuzzBody(f *testing.F) {
	for _, coding := range codings {
		f.Add(coding, compress(coding, "<p>a page"))
	}
	f.Fuzz(func(t *testing.T, coding, body string) {
		const limit = 4096
		in := &http.Response{StatusCode: 200, ContentLength: -1, Header: http.Header{"Content-Encoding": {coding}}, Body: io.NopCloser(strings.NewReader(body))}
		got, err := readBody(t.Context(), &trawl.Request{MaxBody: limit}, in)
		if e, _ := errors.AsType[*trawl.Error](err); len(got) > limit || err != nil && (e == nil || got != nil) || coding == "" && err == nil && string(got) != body {
			t.Errorf("%d bytes, %v", len(got), err)
		}
	})
}
