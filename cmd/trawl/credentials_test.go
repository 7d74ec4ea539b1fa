package main

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"html"
	"io"
	"io/fs"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/testing/testserver"
	"github.com/trawl/trawl/internal/testing/testsite"
	"github.com/trawl/trawl/store/sqlite"
)

// dualListener serves http and https on one port, so that the scheme alone differs.
type dualListener struct {
	net.Listener
	config *tls.Config
}

type peekedConn struct {
	net.Conn
	*bufio.Reader
}

func (c peekedConn) Read(p []byte) (int, error) { return c.Reader.Read(p) }

// dualConn finds out on its first read whether the client speaks TLS.
type dualConn struct {
	net.Conn
	config *tls.Config
	inner  net.Conn
	secure atomic.Bool
}

func (l dualListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &dualConn{Conn: conn, config: l.config}, nil
}

func (c *dualConn) Read(p []byte) (int, error) {
	if c.inner == nil {
		peeked := peekedConn{c.Conn, bufio.NewReader(c.Conn)}
		c.inner = peeked
		const handshake = 22
		if first, _ := peeked.Peek(1); len(first) == 1 && first[0] == handshake {
			c.inner = tls.Server(peeked, c.config)
			c.secure.Store(true)
		}
	}
	return c.inner.Read(p)
}

func (c *dualConn) Write(p []byte) (int, error) { return c.inner.Write(p) }

// LocalAddr is how a handler learns the scheme.
func (c *dualConn) LocalAddr() net.Addr { return dualAddr{c.Conn.LocalAddr(), c} }

type dualAddr struct {
	net.Addr
	conn *dualConn
}

// recordedWeb is some hosts that record every request.
type recordedWeb struct {
	own, extra, stranger string // hosts and ports; stranger has another name too

	mu       sync.Mutex
	requests []recordedRequest
}

type recordedRequest struct{ origin, text string }

func newRecordedWeb(t *testing.T, handler func(w http.ResponseWriter, r *http.Request, origin string)) *recordedWeb {
	id := testserver.NewIdentity(t)
	pair, err := tls.LoadX509KeyPair(id.Pair, id.Pair)
	if err != nil {
		t.Fatal(err)
	}
	web := &recordedWeb{}
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		origin := "http://" + r.Host
		if r.Context().Value(http.LocalAddrContextKey).(dualAddr).conn.secure.Load() {
			origin = "https://" + r.Host
		}
		text, _ := httputil.DumpRequest(r, true)
		web.mu.Lock()
		web.requests = append(web.requests, recordedRequest{origin, string(text)})
		web.mu.Unlock()
		w.Header().Set("Content-Type", "text/html")
		handler(w, r, origin)
	})}
	t.Cleanup(func() { _ = server.Close() })
	listen := func(name string) string {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		go func() { _ = server.Serve(dualListener{l, &tls.Config{Certificates: []tls.Certificate{pair}}}) }()
		return name + ":" + strconv.Itoa(l.Addr().(*net.TCPAddr).Port)
	}
	web.own, web.extra, web.stranger = listen("127.0.0.1"), listen("127.0.0.1"), listen("localhost")
	return web
}

func (web *recordedWeb) origins() (all []string) {
	for _, host := range []string{web.own, web.extra, web.stranger} {
		all = append(all, "http://"+host, "https://"+host)
	}
	return all
}

// take returns the requests since it was last called.
func (web *recordedWeb) take() []recordedRequest {
	web.mu.Lock()
	defer web.mu.Unlock()
	taken := web.requests
	web.requests = nil
	return taken
}

// marked returns a credential that no encoding leaves as it is.
func marked(name string) string { return "MARK" + name + "/+=z" }

// holdsMark finds a marked credential as it is, percent-encoded or in base64.
func holdsMark(text, name string) bool {
	core := "MARK" + name
	for shift := range 3 {
		encoded := base64.StdEncoding.EncodeToString([]byte("..."[:shift] + core))
		// The first and last letters depend on what stands around it.
		if strings.Contains(text, encoded[(shift*8+5)/6:(shift+len(core))*8/6]) {
			return true
		}
	}
	return strings.Contains(text, core)
}

// checkRequests fails unless each credential reached all of its origins and no other.
// It returns the origins that were asked.
func checkRequests(t *testing.T, requests []recordedRequest, want map[string][]string) (asked []string) {
	t.Helper()
	for name, origins := range want {
		var reached []string
		for _, r := range requests {
			if !holdsMark(r.text, name) || slices.Contains(reached, r.origin) {
				continue
			}
			reached = append(reached, r.origin)
			if !slices.Contains(origins, r.origin) {
				t.Errorf("%s was sent to %s:\n%s", name, r.origin, r.text)
			}
		}
		for _, origin := range origins {
			if !slices.Contains(reached, origin) {
				t.Errorf("%s never reached %s", name, origin)
			}
		}
	}
	for _, r := range requests {
		if !slices.Contains(asked, r.origin) {
			asked = append(asked, r.origin)
		}
	}
	return asked
}

// randomSite is a web of links, forms and redirects among the hosts, made from a seed.
type randomSite struct {
	*recordedWeb
	seed   uint64
	broken atomic.Bool // the pages below the first ones answer 503
	stall  atomic.Bool // they do not answer
	stalls atomic.Int64
}

func (s *randomSite) serve(w http.ResponseWriter, r *http.Request, origin string) {
	id, err := strconv.Atoi(strings.TrimPrefix(r.URL.Path, "/n/"))
	origins := s.origins()
	switch {
	case r.URL.Path == "/login" && r.Method == http.MethodGet:
		fmt.Fprint(w, `<form method=post><input name=user><input type=password name=pw></form>`)
		return
	case r.URL.Path == "/login":
		w.Header().Set("Set-Cookie", "session="+marked("session")+"; Path=/")
		http.Redirect(w, r, "http://"+s.own+"/welcome", http.StatusSeeOther)
		return
	case r.URL.Path == "/welcome":
		fmt.Fprintf(w, "<b>%s</b>", marked("token"))
		return
	case r.URL.Path == "/robots.txt" && origin == "https://"+s.extra:
		http.Redirect(w, r, "http://"+s.extra+"/robots.txt", http.StatusTemporaryRedirect)
		return
	case r.URL.Path == "/robots.txt":
		fmt.Fprintf(w, "Sitemap: http://%s/map.xml\nSitemap: https://%s/map.xml\n", s.own, s.stranger)
		return
	case r.URL.Path == "/map.xml":
		fmt.Fprintf(w, `<urlset><url><loc>%s/n/1</loc></url></urlset>`, origin)
		return
	case err != nil:
		return
	case id > 0 && s.broken.Load():
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	case id > 0 && s.stall.Load():
		s.stalls.Add(1)
		<-r.Context().Done()
		return
	}
	random := rand.New(rand.NewPCG(s.seed, uint64(id*len(origins)+slices.Index(origins, origin))))
	next := func(origin string) string { return fmt.Sprintf("%s/n/%d", origin, id+1+random.IntN(3)) }
	anywhere := func() string { return origins[random.IntN(len(origins))] }
	if id > 2 && id < 12 && random.IntN(2) == 0 {
		to := next(anywhere())
		if r.URL.RawQuery != "" { // as many servers do
			to += "?" + r.URL.RawQuery
		}
		w.Header().Set("Location", to)
		w.WriteHeader([]int{301, 302, 303, 307, 308}[random.IntN(5)])
		return
	}
	w.Header().Set("Referrer-Policy", "unsafe-url")
	fmt.Fprintf(w, "<title>%d %s</title>", id, r.Header.Get("X-Token")) // as an API's answer may
	fmt.Fprintf(w, `<a class=other href="%s/other">x</a>`, anywhere())
	for _, class := range []string{"link", "query", "post"} {
		targets := []string{anywhere(), "https://" + s.own}
		if id == 0 {
			targets = origins
		}
		for _, to := range targets {
			if id < 12 {
				fmt.Fprintf(w, `<a class=%s href="%s">x</a>`, class, html.EscapeString(next(to)))
			}
		}
	}
	fmt.Fprintf(w, `<a class=file href="%s/file">x</a>`, anywhere())
}

const markedSpider = `
name: marked
start: https://%[1]s/n/0
sitemaps: true
scope: any
limits: {delay: 0, retries: 0, max_failed: 100%%, per_host: 4}
cookies: cookies.txt
headers: {X-Literal: "%[2]s", Authorization: "Bearer ${env:HEADER}", Accept-Language: MARKlanguage,
  X-Token: "${login:token}", X-Signed: "${expr:toBase64(nonce + env.SIGNED)}"}
login: {url: "https://%[1]s/login", form: {user: ann, pw: "${env:LOGIN}"}, token: b}
parsers:
  page:
    items: [{type: page, fields: {title: title, url: {page: url},
      other: {from: {css: a.other, headers: {X-Linked: "${env:RULE}"}}, page: status}}}]
    follow:
      - {css: a.link, headers: {X-Rule: "${env:RULE}", X-Rule-Literal: "%[3]s"}}
      - {css: a.query, method: GET, form: {q: "${env:QUERY}", t: "${login:token}", s: "${expr:request.method + env.SIGNED}"}}
      - {css: a.post, form: {b: "${env:BODY}"}}
      - {css: a.file, parser: file}
  file: {download: files}
`

// TestCredentialsGoOnlyWhereTheyWereGivenFor is a property test. Each way to run a crawl
// has a seed of its own, and TEST_SEED changes them all.
func TestCredentialsGoOnlyWhereTheyWereGivenFor(t *testing.T) {
	t.Parallel()
	base, _ := strconv.ParseUint(os.Getenv("TEST_SEED"), 10, 32)
	for i, way := range []string{"plain", "resume", "retry", "retry of 0.1.0", "remote worker", "node"} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			site := &randomSite{seed: base*10 + uint64(i)}
			site.recordedWeb = newRecordedWeb(t, site.serve)
			crawlMarked(t, site, way)
		})
	}
}

func crawlMarked(t *testing.T, site *randomSite, way string) {
	sh := newShell(t)
	var allowEnv []string
	for _, name := range []string{"header", "login", "rule", "query", "body", "signed"} {
		sh.env = append(sh.env, strings.ToUpper(name)+"="+marked("env"+name))
		allowEnv = append(allowEnv, "--allow-env", strings.ToUpper(name))
	}
	sh.write("marked.yaml", fmt.Sprintf(markedSpider, site.own, marked("literal"), marked("followed")))
	sh.write("cookies.txt", "127.0.0.1\tFALSE\t/\tFALSE\t0\tgiven\t"+marked("cookie")+"\n")
	withPassword := "https://ann:" + url.QueryEscape(marked("password")) + "@" + site.extra + "/n/0"
	args := []string{"crawl", "marked.yaml", withPassword, "-H", "X-Flag: " + marked("flag"), "--archive", "warc", "-o", "items.jsonl", "-v"}
	own, extra := "https://"+site.own, "https://"+site.extra
	want := map[string][]string{
		"literal": {own}, "followed": {own}, "envheader": {own}, "envlogin": {own}, "envrule": {own}, "envquery": {own}, "envbody": {own},
		"token": {own}, "envsigned": {own},
		"password": {extra}, "flag": {own, extra},
		"cookie": {own, extra}, "session": {own, extra}, // a cookie is for all of a host's ports
		"language": {own, extra, "http://" + site.own, "http://" + site.extra},
	}

	var processes []*process
	start := func(args ...string) *process {
		processes = append(processes, sh.start(args...))
		return processes[len(processes)-1]
	}
	interrupt := func() {
		site.stall.Store(true)
		first := start(args...)
		testsite.Eventually(t, "a page below the start", func() bool { return site.stalls.Load() > 0 })
		first.kill()
		site.stall.Store(false)
	}
	if way != "remote worker" {
		args = append(args, "--insecure")
	}
	switch way {
	case "resume":
		interrupt()
	case "retry", "retry of 0.1.0":
		site.broken.Store(true)
		start(args...).exits(3)
		site.broken.Store(false)
		if way != "retry" {
			forgetStartHosts(sh)
		}
		start("retry", "marked").exits(2).says("--url")
		args = []string{"retry", "marked", "--url", withPassword, "--insecure", "-v"}
	case "remote worker":
		address := testserver.FreeAddr(t)
		processes = append(processes, sh.stageWorker("--listen", address, "--insecure", "-v"))
		args = append(args, "--workers", "http://"+address)
		// Workers do not download.
		sh.write("marked.yaml", strings.Replace(sh.read("marked.yaml"), "download: files", "items: [{type: file, fields: {url: {page: url}}}]", 1))
	case "node":
		store := testserver.Redis(t).URL()
		args = append(args, "--store", store, "--lease", "1s")
		interrupt()
		start(append([]string{"worker", "--store", store, "--insecure", "--archive", "warc", "-v"}, allowEnv...)...).comesToSay("left marked")
	}
	start(args...).exits(3).says("secret for another host")

	if asked := checkRequests(t, site.take(), want); len(asked) != len(site.origins()) {
		t.Errorf("only %q were asked", asked)
	}
	written := filesIn(t, sh.dir)
	for i, p := range processes {
		written[fmt.Sprint("the log of process ", i)] = p.stderr.String() + p.stdout.String()
	}
	if !strings.Contains(written["items.jsonl"], "/n/") {
		t.Errorf("the items are %q", written["items.jsonl"])
	}
	delete(want, "language")
	stored := []string{"literal", "followed", "flag", "cookie", "session"} // as docs/security.md has it
	for path, text := range written {
		for name := range want {
			given := path == "marked.yaml" || path == "cookies.txt"
			if !given && holdsMark(text, name) && (!strings.Contains(path, "trawl.db") || !slices.Contains(stored, name)) {
				t.Errorf("%s holds %s", path, name)
			}
		}
	}
}

// forgetStartHosts makes the job's run like one of 0.1.0, which stored no schemes.
func forgetStartHosts(sh *shell) {
	store, err := sqlite.Open(sh.path(".trawl/trawl.db"))
	if err != nil {
		sh.Fatal(err)
	}
	defer store.Close()
	run, err := frontier.Latest(sh.Context(), frontier.Unwrap(store), "marked")
	if err == nil {
		err = run.Put(sh.Context(), "start hosts", nil)
	}
	if err != nil {
		sh.Fatal(err)
	}
}

// filesIn reads the files below a folder, and unpacks those that are compressed.
func filesIn(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	err := fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, err := os.ReadFile(filepath.Join(dir, path))
		if unpacked, err := gzip.NewReader(bytes.NewReader(content)); err == nil {
			content, _ = io.ReadAll(unpacked) // a kill may have cut it
		}
		files[path] = string(content)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func TestAPasswordAndAHeaderForHTTPSAreNotSentInClear(t *testing.T) {
	t.Parallel()
	web := newRecordedWeb(t, func(w http.ResponseWriter, r *http.Request, _ string) {
		if r.URL.Path == "/moved" {
			http.Redirect(w, r, "http://"+r.Host+"/target", http.StatusFound)
		}
		fmt.Fprintf(w, `<title>x</title><a href="http://%s/linked">x</a><a href=/moved>x</a>`, r.Host)
	})
	newShell(t).run(0, "crawl", "https://ann:MARKpassword@"+web.own, "https://bob:MARKsecond@"+web.extra, "-H", "X-Api-Key: MARKflag", "--insecure", "--delay", "0")
	own, extra := "https://"+web.own, "https://"+web.extra
	asked := checkRequests(t, web.take(), map[string][]string{"password": {own}, "second": {extra}, "flag": {own, extra}})
	if !slices.Contains(asked, "http://"+web.own) {
		t.Errorf("only %q were asked", asked)
	}
}

func TestASpidersHeadersAreNotForAddedHosts(t *testing.T) {
	t.Parallel()
	web := newRecordedWeb(t, func(w http.ResponseWriter, _ *http.Request, _ string) { fmt.Fprint(w, "<title>x</title>") })
	own, extra := "http://"+web.own, "http://"+web.extra
	const rest = `
limits: {delay: 0}
headers: {X-Key: "${env:KEY}", Authorization: MARKliteral, Accept-Language: MARKlanguage}
parsers: {page: {items: [{type: page, fields: {title: title}}]}}
`
	sh := newShell(t)
	sh.env = []string{"KEY=MARKenv", "XDG_CACHE_HOME=" + sh.dir}
	sh.write("urls.txt", own+"/a\n"+extra+"/b\n")
	sh.write("own.yaml", "start: "+own+rest)
	sh.write("named.yaml", "start: []\nsecret_hosts: ['"+own+"']"+rest)
	sh.write("unnamed.yaml", "start: []"+rest)
	want := map[string][]string{"env": {own}, "literal": {own}, "language": {own, extra}, "flag": {own, extra}}
	for _, file := range []string{"own.yaml", "named.yaml"} {
		sh.run(0, "crawl", file, "--urls", "urls.txt", "-H", "X-Flag: MARKflag")
		checkRequests(t, web.take(), want)
		sh.run(0, "try", file, own+"/a", "--fresh", "-H", "X-Flag: MARKflag")
		sh.run(0, "try", file, extra+"/b", "--fresh", "-H", "X-Flag: MARKflag")
		checkRequests(t, web.take(), want)
	}
	sh.run(2, "crawl", "unnamed.yaml", "--urls", "urls.txt").says("unnamed.yaml:3:11", "the header X-Key", "the header Authorization", "secret_hosts")
}

func TestALoginIsNotSentOnToAnotherHost(t *testing.T) {
	t.Parallel()
	web := newRecordedWeb(t, func(w http.ResponseWriter, r *http.Request, _ string) {
		switch query := r.URL.Query(); {
		case r.Method == http.MethodPost && query.Has("redirect"):
			http.Redirect(w, r, query.Get("redirect"), http.StatusTemporaryRedirect)
		case r.URL.Path == "/login":
			fmt.Fprintf(w, `<form method=post action="%s"><input type=password name=pw></form>`, html.EscapeString(query.Get("action")))
		default:
			fmt.Fprint(w, "<title>x</title>")
		}
	})
	own, extra, sh := "https://"+web.own, "https://"+web.extra, newShell(t)
	crawl := func(exit int, query, more string) *process {
		sh.write("s.yaml", fmt.Sprintf(`{start: "%s", login: {url: "%[1]s/login?%s", form: {pw: MARKlogin}}, limits: {delay: 0},
  parsers: {page: {items: [{type: page, fields: {title: title}}]}}%s}`, own, query, more))
		return sh.run(exit, "crawl", "s.yaml", "--insecure", "--restart")
	}
	for to, advice := range map[string]string{"http://" + web.own: "write the login's url with http://", extra: "secret_hosts"} {
		crawl(1, "redirect="+to, "").says("a 307 would send the request's body to " + to)
		crawl(1, "action="+to, "").says("would send the login to "+to, advice)
		checkRequests(t, web.take(), map[string][]string{"login": {own}})
	}
	crawl(0, "action="+extra, ", secret_hosts: ['"+extra+"']")
	checkRequests(t, web.take(), map[string][]string{"login": {extra}})
}

func TestALoginPagesPathStaysOnItsHost(t *testing.T) {
	t.Parallel()
	referers := make(chan string, 10)
	other := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/welcome" {
			referers <- r.Referer()
		}
	}))
	defer other.Close()
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/login;jsessionid=secret":
			fmt.Fprint(w, `<form method=post action=/do><input type=password name=pw></form>`)
		case "/do":
			http.Redirect(w, r, other.URL+"/welcome", http.StatusFound)
		default:
			fmt.Fprint(w, "<title>x</title>")
		}
	}))
	defer site.Close()
	sh := newShell(t)
	sh.write("s.yaml", fmt.Sprintf(`{start: "%s", login: {url: "%[1]s/login;jsessionid=secret", form: {pw: password}}, limits: {delay: 0},
  parsers: {page: {items: [{type: page, fields: {title: title}}]}}}`, site.URL))
	sh.run(0, "crawl", "s.yaml")
	if got := <-referers; got != site.URL+"/" {
		t.Errorf("the other host got the Referer %q", got)
	}
}

func TestARefusalNamesSecretHosts(t *testing.T) {
	t.Parallel()
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/robots.txt" && r.Header.Get("X-Client") == "" {
			w.WriteHeader(http.StatusForbidden)
		}
	}))
	defer api.Close()
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<title>x</title><a href="%s/data">data</a>`, api.URL)
	}))
	defer site.Close()
	sh := newShell(t)
	spider := fmt.Sprintf(`start: "%s"
scope: any
limits: {delay: 0}
parsers: {page: {items: [{type: page, fields: {title: title}}], follow: [{css: a, headers: {X-Client: web}}]}}
`, site.URL)
	sh.write("s.yaml", spider)
	sh.run(3, "crawl", "s.yaml").says("a host refused a request", "secret_hosts", api.URL)
	sh.write("s.yaml", spider+"secret_hosts: ['"+api.URL+"']")
	sh.run(0, "crawl", "s.yaml")
}
