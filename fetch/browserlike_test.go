package fetch

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"html"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/testing/testserver"
	"github.com/trawl/trawl/internal/testing/testsite"
)

const (
	ok200   = "HTTP/1.1 200 OK\r\n"
	sized   = "Content-Length: 4\r\n\r\npage"
	chunked = ok200 + "Transfer-Encoding: chunked\r\n\r\n"
	page    = "200||page"
	refused = "error"
)

// rawCases are responses as a server writes them before it hangs up. A result is the
// status, the X-Test header and the body.
var rawCases = []struct {
	name, response, want string
	chromium             string // if trawl differs on purpose
}{
	{name: "plain", response: ok200 + sized, want: page},
	{name: "a line with no colon", response: ok200 + "oops\r\nX-Test: a\r\n" + sized, want: "200|a|page"},
	{name: "bare LF", response: "HTTP/1.1 200 OK\nX-Test: a\nContent-Length: 4\n\npage", want: "200|a|page"},
	{name: "bare CR", response: ok200 + "A: b\rX-Test: a\r\r\n" + sized, want: "200|a|page"},
	{name: "mixed line ends", response: ok200 + "X-Test: a\n\r\npage", want: "200|a|page"},
	{name: "folded", response: ok200 + "X-Test: a\r\n \t b\r\n\tc\r\n" + sized, want: "200|a b c|page"},
	{name: "indented first line", response: ok200 + " X-Test: a\r\n" + sized, want: page},
	{name: "folded after junk", response: ok200 + "X-Test: a\r\noops\r\n b\r\n" + sized, want: "200|a|page"},
	{name: "space before the colon", response: ok200 + "X-Test \t: a\r\nContent-Length : 4\r\n\r\npage+", want: "200|a|page"},
	{name: "bad names", response: ok200 + ": a\r\nX Test: b\r\n名: c\r\n" + sized, want: page},
	{name: "a control byte", response: ok200 + "Other: a\x01\x7f\r\n" + sized, want: page},
	{name: "an escape byte", response: ok200 + "X-Test: a\x1bb\r\n" + sized, want: "200|a%1Bb|page", chromium: "200|a\x1bb|page"},
	{name: "NUL", response: ok200 + "Other: a\x00b\r\n" + sized, want: refused},
	{name: "a long header", response: ok200 + "Other: " + strings.Repeat("x", 100<<10) + "\r\n" + sized, want: page},
	{name: "too long a header", response: ok200 + "Other: " + strings.Repeat("x", 1<<20) + "\r\n" + sized, want: refused},
	{name: "two locations", response: ok200 + "Location: /a\r\nLocation: /b\r\n" + sized, want: refused},
	{name: "a cut head", response: ok200 + "X-Test: a\r\n", want: refused, chromium: "200|a|"},

	{name: "no reason", response: "HTTP/1.1 404\r\n" + sized, want: "404||page"},
	{name: "no code", response: "HTTP/1.1\r\n" + sized, want: page},
	{name: "a word for a code", response: "HTTP/1.1 OK\r\n" + sized, want: page},
	{name: "no space after the code", response: "HTTP/1.1   404Gone\r\n" + sized, want: "404||page"},
	{name: "lower case", response: "http/1.1 200 ok\r\n" + sized, want: page},
	{name: "no version", response: "HTTP 404 x\r\n" + sized, want: "404||page"},
	{name: "version 2", response: "HTTP/2 200\r\n" + sized, want: page},
	{name: "version 2.0", response: "HTTP/2.0 200\r\nTransfer-Encoding: chunked\r\n\r\n4\r\npage\r\n0\r\n\r\n", want: page},
	{name: "code 999", response: "HTTP/1.1 999 No\r\n" + sized, want: "999||page"},
	{name: "blank lines first", response: "\r\n\r\n" + ok200 + sized, want: page},
	{name: "a byte order mark first", response: "\xef\xbb\xbf" + ok200 + sized, want: page},
	{name: "five bytes first", response: "12345" + ok200 + sized, want: refused},
	{name: "no head", response: "<html>page</html>", want: refused},
	{name: "interim responses", response: strings.Repeat("HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Hints\r\nX-Test: a\r\n\r\n", 4) + ok200 + sized, want: page},
	{name: "204 with a body", response: "HTTP/1.1 204 None\r\n" + sized, want: "204||"},
	{name: "205 with a body", response: "HTTP/1.1 205 Reset\r\n" + sized, want: "205||"},

	{name: "a length twice in a line", response: ok200 + "Content-Length: 4, 4\r\n\r\npage+", want: page},
	{name: "a length twice", response: ok200 + "Content-Length: 4\r\n" + sized, want: page},
	{name: "a length twice, cut", response: ok200 + "Content-Length: 17, 17\r\n\r\npage", want: refused},
	{name: "two lengths", response: ok200 + "Content-Length: 2\r\n" + sized, want: refused},
	{name: "two lengths in a line", response: ok200 + "Content-Length: 4, 2\r\n\r\npage", want: refused},
	{name: "leading zeros", response: ok200 + "Content-Length: 004\r\n\r\npage+", want: page},
	{name: "an empty length", response: ok200 + "Content-Length:\r\n\r\npage", want: page},
	{name: "a negative length", response: ok200 + "Content-Length: -1\r\n\r\npage", want: page},
	{name: "a length with a sign", response: ok200 + "Content-Length: +2\r\n\r\npage", want: page},
	{name: "a length with a unit", response: ok200 + "Content-Length: 4 bytes\r\n\r\npage", want: page},
	{name: "a length with a unit, cut", response: ok200 + "Content-Length: 9 bytes\r\n\r\npage", want: refused, chromium: page},

	{name: "chunks", response: chunked + "1\r\np\r\n3\r\nage\r\n0\r\n\r\n", want: page},
	{name: "chunks with bare LF", response: chunked + "4\npage\n0\n\n", want: page},
	{name: "padded sizes", response: chunked + "00000000000000000004   \r\npage\r\n0 \r\n\r\n", want: page},
	{name: "extensions and trailers", response: chunked + "4 ;a=\"b\"\r\npage\r\n0;c\r\nX-Test: a\r\noops\r\n\r\n", want: page},
	{name: "a long extension and trailer", response: chunked + "4;" + strings.Repeat("a", 15_000) + "\r\npage\r\n0\r\nX-Test: " + strings.Repeat("a", 15_000) + "\r\n\r\n", want: page},
	{name: "a size with 0x", response: chunked + "0x4\r\npage\r\n0\r\n\r\n", want: refused},
	{name: "a size with a sign", response: chunked + "+4\r\npage\r\n0\r\n\r\n", want: refused},
	{name: "an indented size", response: chunked + " 4\r\npage\r\n0\r\n\r\n", want: refused},
	{name: "a long chunk", response: chunked + "3\r\npage\r\n0\r\n\r\n", want: refused},
	{name: "a cut chunk", response: chunked + "9\r\npage", want: refused},
	{name: "no last chunk", response: chunked + "4\r\npage\r\n", want: refused},
	{name: "no last line", response: chunked + "4\r\npage\r\n0\r\n", want: refused},
	{name: "chunks and lengths", response: ok200 + "Content-Length: 1, 2\r\nTransfer-Encoding: Chunked\r\n\r\n4\r\npage\r\n0\r\n\r\n", want: page},
	{name: "chunked twice", response: ok200 + "Transfer-Encoding: chunked\r\nTransfer-Encoding: chunked\r\n\r\n4\r\npage\r\n0\r\n\r\n", want: page},
	{name: "chunked, identity", response: ok200 + "Transfer-Encoding: chunked, identity\r\n\r\n4\r\npage\r\n0\r\n\r\n", want: page},
	{name: "an unknown transfer coding", response: ok200 + "Transfer-Encoding: binary\r\n" + sized + "+", want: page},
	{name: "chunked in HTTP/1.0", response: "HTTP/1.0 200 OK\r\nTransfer-Encoding: chunked\r\n\r\npage", want: page},

	{name: "the coding binary", response: coded("binary", "page"), want: page},
	{name: "the coding aws-chunked", response: coded("aws-chunked", "page"), want: page},
	{name: "many unknown codings", response: coded("a, b, c, d", "page"), want: page},
}

// rawSite serves each of rawCases at its index.
func rawSite(w http.ResponseWriter, r *http.Request) {
	if i, err := strconv.Atoi(r.URL.Path[1:]); err == nil {
		testsite.Raw(rawCases[i].response)(w, r)
		return
	}
	w.Header().Set("Content-Type", "text/html")
	fmt.Fprintf(w, `<body><script>
		const results = [];
		for (let i = 0; i < %d; i++) {
			const x = new XMLHttpRequest();
			try {
				x.open("GET", "/" + i, false);
				x.send();
				results.push([x.status, x.getResponseHeader("X-Test"), x.responseText].join("|"));
			} catch { results.push("error") }
		}
		document.body.textContent = JSON.stringify(results);
	</script>`, len(rawCases))
}

func checkRawCases(t *testing.T, c *Client, site string) {
	for i, rc := range rawCases {
		got := refused
		if resp, err := c.Fetch(t.Context(), &trawl.Request{URL: fmt.Sprint(site, "/", i)}); err == nil {
			got = fmt.Sprintf("%d|%s|%s", resp.Status, resp.Header.Get("X-Test"), resp.Body)
		}
		equal(t, rc.name, got, rc.want)
	}
}

func TestRawResponses(t *testing.T) {
	plain := testsite.Serve(t, http.HandlerFunc(rawSite))
	secure := httptest.NewTLSServer(http.HandlerFunc(rawSite))
	defer secure.Close()
	t.Run("http", func(t *testing.T) { checkRawCases(t, newClient(t, Config{}), plain.URL) })
	t.Run("https", func(t *testing.T) { checkRawCases(t, newClient(t, Config{Insecure: true}), secure.URL) })
	t.Run("relayed", func(t *testing.T) {
		checkRawCases(t, newClient(t, Config{Proxies: []string{plain.URL}}), "http://h.test")
	})
	t.Run("tunnelled", func(t *testing.T) {
		_, tiny := testserver.Tinyproxy(t, "127.0.0.2")
		_, socks := testserver.Microsocks(t, "127.0.0.3")
		for _, proxy := range []string{tiny, socks} {
			checkRawCases(t, newClient(t, Config{Insecure: true, Proxies: []string{proxy}}), secure.URL)
		}
	})
}

func TestChromiumReadsRawResponsesAlike(t *testing.T) {
	chromium := testserver.Chromium(t)
	site := testsite.Serve(t, http.HandlerFunc(rawSite))
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	dump, err := exec.CommandContext(ctx, chromium, "--headless", "--no-sandbox", "--disable-gpu", "--no-proxy-server",
		"--disable-background-networking", "--disable-component-update", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
		"--user-data-dir="+testserver.Dir(t), "--dump-dom", site.URL).Output()
	if err != nil {
		t.Fatal(err)
	}
	var results []string
	list := html.UnescapeString(string(regexp.MustCompile(`\[".*"\]`).Find(dump)))
	if err := json.Unmarshal([]byte(list), &results); err != nil || len(results) != len(rawCases) {
		t.Fatalf("%v in %s", err, dump)
	}
	for i, rc := range rawCases {
		equal(t, rc.name, results[i], cmp.Or(rc.chromium, rc.want))
	}
}

// Chromium would show the compressed bytes in both cases.
func TestCompressionIsNeverTakenForThePage(t *testing.T) {
	zipped := compress("gzip", "page")
	for _, response := range []string{
		coded("gzip, aws-chunked", zipped),
		fmt.Sprintf("%sTransfer-Encoding: gzip, chunked\r\n\r\n%x\r\n%s\r\n0\r\n\r\n", ok200, len(zipped), zipped),
	} {
		equal(t, "body", outcome(fetchRaw(t, trawl.Request{}, response)), "page")
	}
}

// keepAliveSite answers every request with the same bytes and never hangs up. It sends
// its side of each connection to conns.
func keepAliveSite(t *testing.T, secure bool, response string) (url string, conns chan net.Conn) {
	conns = make(chan net.Conn, 8)
	site := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		conn, _, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		conns <- conn
		for in := bufio.NewReader(conn); ; {
			_, _ = io.WriteString(conn, response)
			if _, err := http.ReadRequest(in); err != nil {
				return
			}
		}
	}))
	t.Cleanup(site.Close)
	if secure {
		site.TLS = &tls.Config{DynamicRecordSizingDisabled: true}
		site.StartTLS()
	} else {
		site.Start()
	}
	return site.URL, conns
}

func TestAConnectionInDoubtIsNotReused(t *testing.T) {
	const chunks = "Transfer-Encoding: chunked\r\n\r\n4\r\npage\r\n0\r\n\r\n"
	large := "Content-Length: 60000\r\n\r\n" + strings.Repeat("x", 60000)
	for name, c := range map[string]struct {
		response    string
		connections int
	}{
		"a length":                {ok200 + sized, 1},
		"a large body":            {ok200 + large, 1},
		"chunks":                  {ok200 + chunks, 1},
		"a 304 with a length":     {"HTTP/1.1 304 Same\r\nContent-Length: 4\r\n\r\n", 1},
		"HTTP/1.0 and keep-alive": {"HTTP/1.0 200 OK\r\nConnection: Keep-Alive\r\n" + sized, 1},
		"HTTP/1.0":                {"HTTP/1.0 200 OK\r\n" + sized, 2},
		"close":                   {ok200 + "Connection: x, close\r\n" + sized, 2},
		"a second response":       {ok200 + sized + ok200 + sized, 2},
		"more after a large body": {ok200 + large + "+", 2},
		"chunks and a length":     {ok200 + "Content-Length: 4\r\n" + chunks, 2},
		"an odd transfer coding":  {ok200 + "Transfer-Encoding: x\r\n" + sized, 2},
		"junk first":              {"\r\n" + ok200 + sized, 2},
		"a 204 with a length":     {"HTTP/1.1 204 None\r\nContent-Length: 4\r\n\r\n", 2},
	} {
		for _, secure := range []bool{false, true} {
			url, conns := keepAliveSite(t, secure, c.response)
			client := newClient(t, Config{Insecure: true})
			for range 2 {
				if _, err := client.Fetch(t.Context(), &trawl.Request{URL: url}); err != nil {
					t.Errorf("%s: %v", name, err)
				}
			}
			equal(t, fmt.Sprint(name, ", TLS ", secure), len(conns), c.connections)
		}
	}
}

func TestAnIdleConnectionIsCheckedBeforeUse(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("elsewhere, what is written to loopback may not have arrived when the write returns")
	}
	for name, meanwhile := range map[string]func(net.Conn){
		"closed":        func(c net.Conn) { _ = c.Close() },
		"a late answer": func(c net.Conn) { _, _ = io.WriteString(c, ok200+"Content-Length: 5\r\n\r\nstale") },
	} {
		for _, secure := range []bool{false, true} {
			url, conns := keepAliveSite(t, secure, ok200+sized)
			client := newClient(t, Config{Insecure: true})
			get(t, client, url)
			meanwhile(<-conns)
			equal(t, name, outcome(client.Fetch(t.Context(), &trawl.Request{URL: url, Method: http.MethodPost})), "page")
		}
	}
}

func TestOnlyIdempotentRequestsAreSentAgain(t *testing.T) {
	for method, want := range map[string]string{http.MethodGet: "page", http.MethodPost: "connection closed, retry"} {
		var requests atomic.Int32
		site := testsite.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if requests.Add(1) == 2 {
				testsite.Raw("")(w, r)
			} else {
				fmt.Fprint(w, "page")
			}
		}))
		client := newClient(t, Config{})
		get(t, client, site.URL)
		equal(t, method, outcome(client.Fetch(t.Context(), &trawl.Request{URL: site.URL, Method: method})), want)
	}
}

func TestAHeaderCannotAddLinesToTheRequest(t *testing.T) {
	site := testsite.Serve(t, testsite.Routes{})
	_, err := newClient(t, Config{}).Fetch(t.Context(), &trawl.Request{URL: site.URL, Header: http.Header{"A": {"s3cret\r\nB: c"}}})
	if err == nil || strings.Contains(err.Error(), "s3cret") || len(site.Hits()) > 0 {
		t.Errorf("got %v", err)
	}
}
