package browser

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/fetch"
	"github.com/trawl/trawl/internal/testing/testserver"
)

// site serves pages and records the requests for them.
type site struct {
	*httptest.Server
	*http.ServeMux
	mu   sync.Mutex
	seen map[string][]http.Header
}

func newSite(t *testing.T) *site {
	s := &site{ServeMux: http.NewServeMux(), seen: map[string][]http.Header{}}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		s.seen[r.URL.Path] = append(s.seen[r.URL.Path], r.Header)
		s.mu.Unlock()
		s.ServeHTTP(w, r)
	}))
	t.Cleanup(s.Close)
	return s
}

// serve takes a header as names and values in turn, and returns the URL.
func (s *site) serve(path, body string, header ...string) string {
	s.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		for pair := range slices.Chunk(header, 2) {
			w.Header().Set(pair[0], pair[1])
		}
		fmt.Fprint(w, body)
	})
	return s.URL + path
}

func (s *site) requests(path string) []http.Header {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.seen[path]
}

func newFetcher(t *testing.T, cfg Config) *Fetcher {
	client, err := fetch.New(fetch.Config{})
	if err != nil {
		t.Fatal(err)
	}
	f := New(client, cfg)
	t.Cleanup(func() {
		if err := errors.Join(f.Close(), client.Close()); err != nil {
			t.Error(err)
		}
	})
	return f
}

func request(url, waitFor string) *trawl.Request {
	return &trawl.Request{URL: url, Render: true, WaitFor: waitFor, Timeout: 2 * time.Minute}
}

func mustRender(t *testing.T, f *Fetcher, req *trawl.Request, css, want string) *trawl.Response {
	t.Helper()
	resp, err := f.Fetch(t.Context(), req)
	if err != nil {
		t.Fatal(err)
	}
	if got := resp.Find(css).Text(); got != want {
		t.Errorf("%s is %q, want %q, in HTTP %d\n%s", css, got, want, resp.Status, resp.Body)
	}
	return resp
}

func mustFail(t *testing.T, f *Fetcher, req *trawl.Request, reason string, retry bool) {
	t.Helper()
	_, err := f.Fetch(t.Context(), req)
	if e, ok := errors.AsType[*trawl.Error](err); !ok || e.Reason != reason || e.Retry != retry || e.Blameless {
		t.Errorf("got %v, want %q with Retry %v", err, reason, retry)
	}
}

const show = `<body><script>function show(text) { document.body.append(Object.assign(document.createElement("output"), {textContent: text})) }</script>`

func TestWithoutChromium(t *testing.T) {
	s, f := newSite(t), newFetcher(t, Config{Path: t.TempDir() + "/absent"})
	url := s.serve("/page", "<p>as sent")
	mustRender(t, f, &trawl.Request{URL: url}, "p", "as sent")
	for _, path := range []string{s.serve("/data", "{}", "Content-Type", "application/json"), s.URL + "/missing"} {
		if _, err := f.Fetch(t.Context(), request(path, "")); err != nil {
			t.Errorf("%s needs no browser: %v", path, err)
		}
	}
	mustFail(t, f, request(url, ""), "no browser", false)
	if err := f.Check(t.Context(), ""); err == nil || !strings.Contains(err.Error(), "install") {
		t.Errorf("got %v, want to be told how to install it", err)
	}
}

func TestRendering(t *testing.T) {
	t.Parallel()
	s, other := newSite(t), newSite(t)
	f := newFetcher(t, Config{Path: testserver.Chromium(t), Tabs: 1})
	s.HandleFunc("/echo", func(w http.ResponseWriter, r *http.Request) {
		http.SetCookie(w, &http.Cookie{Name: "api", Value: "4", HttpOnly: true})
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintf(w, "%s %s", r.Method, body)
	})
	s.HandleFunc("/broken", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) })

	t.Run("scripts and data", func(t *testing.T) {
		const date = "Mon, 02 Jan 2006 15:04:05 GMT"
		s.serve("/app.js", `alert(1); fetch("/echo", {method: "POST", body: "中文"}).then(r => r.text()).then(show)`, "Content-Type", "text/javascript", "Cache-Control", "max-age=600")
		url := s.serve("/app", show+`<noscript>Enable it</noscript><script src=/app.js></script>`, "Etag", `"1"`, "Last-Modified", date)
		req := request(url, "")
		req.Header = http.Header{"If-None-Match": {`"1"`}, "If-Modified-Since": {date}}
		for range 2 {
			if resp := mustRender(t, f, req, "output", "POST 中文"); resp.Find("noscript").Len() > 0 || resp.Header.Get("Etag")+resp.Header.Get("Last-Modified") != "" {
				t.Errorf("what is not true of the rendered page is kept: %v\n%s", resp.Header, resp.Body)
			}
		}
		if pages, scripts := len(s.requests("/app")), len(s.requests("/app.js")); pages != 2 || scripts != 1 {
			t.Errorf("two renders took %d requests for the page and %d for its script", pages, scripts)
		}
		for _, header := range slices.Concat(s.requests("/app"), s.requests("/app.js"), s.requests("/echo")) {
			if header.Get("If-None-Match")+header.Get("If-Modified-Since") != "" {
				t.Errorf("a request was conditional: %v", header)
			}
		}
		if len(s.requests("/favicon.ico")) > 0 {
			t.Error("the icon was fetched")
		}
	})
	t.Run("waiting", func(t *testing.T) {
		url := s.serve("/late", show+`<script>setTimeout(show, 1200, "late")</script>`)
		mustRender(t, f, request(url, "body > output"), "output", "late")
		mustFail(t, f, request(url, "p["+`"`), "bad selector", false)
		if f.Check(t.Context(), "a >") == nil || f.Check(t.Context(), "a:has(> b)") != nil {
			t.Error("Check does not tell good selectors from bad")
		}
	})
	t.Run("waiting in vain", func(t *testing.T) {
		req, reason := request(s.serve("/empty", "<p>a"), "output"), "timeout"
		// A busy machine may need longer to open the page at all.
		for req.Timeout = time.Second / 2; reason == "timeout" && req.Timeout < 2*time.Minute; req.Timeout *= 2 {
			_, err := f.Fetch(t.Context(), req)
			e, ok := errors.AsType[*trawl.Error](err)
			if !ok {
				t.Fatalf("got %v", err)
			}
			reason = e.Reason
		}
		if reason != "selector never matched" {
			t.Errorf("the reason is %q", reason)
		}
	})
	t.Run("limits", func(t *testing.T) {
		req := request(s.serve("/spin", `<script>for (;;);</script>`), "")
		req.Timeout = time.Second
		mustFail(t, f, req, "timeout", true)
		req = request(s.serve("/grow", show+`<script>show("x".repeat(5000))</script>`), "output")
		req.MaxBody = 2000
		mustFail(t, f, req, "too large", false)
	})
	t.Run("a part that fails", func(t *testing.T) {
		url := s.serve("/partial", `<p>shell<script src=/broken></script>`)
		mustFail(t, f, request(url, ""), "incomplete page", true)
		mustRender(t, f, request(url, "p"), "p", "shell")
	})
	t.Run("charset, base and shadow roots", func(t *testing.T) {
		url := s.serve("/gbk", "<meta charset=gbk><title>\xd6\xd0\xce\xc4</title><a href=x></a><div></div>"+
			`<script>history.pushState(0, "", "/deep/er"); document.querySelector("div").attachShadow({mode: "open"}).innerHTML = "<b>in</b>"</script>`)
		resp := mustRender(t, f, request(url, "div"), "title", "中文")
		if resp.Charset != "utf-8" {
			t.Errorf("the charset is %q, and open to a spider's override", resp.Charset)
		}
		if links := resp.Links(); !slices.Equal(links, []string{s.URL + "/deep/x"}) || resp.Find("div b").Text() != "in" {
			t.Errorf("links %q in %s", links, resp.Body)
		}
	})
	t.Run("navigation is a redirect", func(t *testing.T) {
		for i, body := range []string{`<script>document.cookie = "pass=1"; location = "%s"</script>`, `<meta http-equiv=refresh content="0; url=%s">`} {
			resp, err := f.Fetch(t.Context(), request(s.serve(fmt.Sprint("/leave", i), fmt.Sprintf(body, other.URL+"/away")), "never"))
			if err != nil || resp.Status != http.StatusSeeOther || resp.Header.Get("Location") != other.URL+"/away" {
				t.Fatalf("%s: got %+v, %v", body, resp, err)
			}
			if i == 0 && resp.Header.Get("Set-Cookie") != "pass=1; Path=/" {
				t.Errorf("the cookie is lost: %v", resp.Header)
			}
		}
		mustFail(t, f, request(s.serve("/post", `<form method=post action=/away></form><script>document.forms[0].submit()</script>`), "never"), "bad redirect", false)
		if len(other.requests("/away"))+len(s.requests("/away")) > 0 {
			t.Error("the browser went there itself")
		}
	})
	t.Run("cookies and headers", func(t *testing.T) {
		third := strings.Replace(other.serve("/third", "", "Access-Control-Allow-Origin", "*"), "127.0.0.1", "localhost", 1)
		s.serve("/own", "")
		req := request(s.serve("/cookies", show+`<script>const was = document.cookie.split("; ").sort().join();
			document.cookie = "js=3"; document.cookie = "gone=; max-age=0"; localStorage.a = sessionStorage.a = name = "kept";
			Promise.all([fetch("/own"), fetch("`+third+`")]).then(() => fetch("/echo")).then(() => show(was + " " + navigator.userAgent))</script>`,
			"Set-Cookie", "doc=2"), "output")
		req.Header = http.Header{"Cookie": {"in=1; gone=1; doc=old"}, "X-Key": {"secret"}, "User-Agent": {"bot"}}
		resp := mustRender(t, f, req, "output", "doc=2,gone=1,in=1 bot")
		want := []string{"doc=2", "api=4; Path=/; HttpOnly", "doc=2; Path=/", "gone=1; Path=/; Max-Age=0", "js=3; Path=/"}
		if got := resp.Header.Values("Set-Cookie"); !slices.Equal(got, want) {
			t.Errorf("Set-Cookie is %q, want %q", got, want)
		}
		if own := s.requests("/own")[0]; own.Get("X-Key") != "secret" || !strings.Contains(own.Get("Cookie"), "in=1") {
			t.Errorf("its own origin got %v", own)
		}
		if got := other.requests("/third")[0]; got.Get("X-Key")+got.Get("Cookie") != "" || got.Get("User-Agent") != "bot" {
			t.Errorf("another host got %v", got)
		}
		next := s.serve("/next", show+`<script>show([document.cookie, localStorage.a, sessionStorage.a, name].join())</script>`)
		mustRender(t, f, request(next, "output"), "output", ",,,")
	})
	t.Run("no connection of its own", func(t *testing.T) {
		var connections atomic.Int32
		tcp := httptest.NewUnstartedServer(http.NotFoundHandler())
		tcp.Config.ConnState = func(net.Conn, http.ConnState) { connections.Add(1) }
		tcp.Start()
		defer tcp.Close()
		udp, err := net.ListenPacket("udp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		defer udp.Close()
		go func() {
			if _, _, err := udp.ReadFrom(make([]byte, 1500)); err == nil {
				connections.Add(1)
			}
		}()
		// A worker is a target of its own, with its own way to the network.
		s.serve("/worker.js", `new WebSocket("ws://`+tcp.Listener.Addr().String()+`").onclose = () => postMessage(0)`, "Content-Type", "text/javascript")
		s.serve("/shared.js", `fetch("`+tcp.URL+`/shared")`, "Content-Type", "text/javascript")
		body := strings.NewReplacer("$T", tcp.Listener.Addr().String(), "$U", udp.LocalAddr().String()).Replace(show +
			`<link rel=preconnect href=//$T><link rel=prefetch href=//$T/next><iframe src=//$T/frame></iframe><img src=//$T/image>
			<video src=//$T/video autoplay></video><object data=//$T/object></object><a href=//$T/file download></a>
			<script type=speculationrules>{"prefetch": [{"urls": ["//$T/guess"]}], "prerender": [{"urls": ["//$T/ahead"]}]}</script><script>
			open("//$T/popup"); navigator.sendBeacon("//$T/beacon"); new EventSource("//$T/events");
			new SharedWorker("/shared.js"); navigator.serviceWorker.register("/shared.js").catch(() => {});
			const peer = new RTCPeerConnection({iceServers: [{urls: "stun:$U"}, {urls: ["turn:$U", "turn:$T?transport=tcp"], username: "a", credential: "b"}]});
			peer.createDataChannel(""); peer.setLocalDescription();
			Promise.allSettled([
				new WebTransport("https://$U").ready,
				new Promise(done => new WebSocket("ws://$T").onclose = done),
				new Promise(done => new Worker("/worker.js").onmessage = done),
			]).then(() => setTimeout(show, 500, "tried"))</script>`)
		mustRender(t, f, request(s.serve("/reach", body), "output"), "output", "tried")
		if n := connections.Load(); n > 0 {
			t.Errorf("%d connections were made", n)
		}
	})
}

// BenchmarkRender is the time for a small page in a tab that is open.
func BenchmarkRender(b *testing.B) {
	f := New(trawl.FetcherFunc(func(context.Context, *trawl.Request) (*trawl.Response, error) {
		return &trawl.Response{Status: http.StatusOK, Header: http.Header{"Content-Type": {"text/html"}}, Body: []byte(show + `<script>show(1)</script>`)}, nil
	}), Config{Path: testserver.Chromium(b), Tabs: 1})
	defer f.Close()
	render := func() {
		if _, err := f.Fetch(b.Context(), request("http://127.0.0.1/", "output")); err != nil {
			b.Fatal(err)
		}
	}
	for render(); b.Loop(); {
		render()
	}
}
