package server

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"connectrpc.com/connect/v2"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/cmd/trawl/internal/server/apitest"
	trawlv1 "github.com/trawl/trawl/cmd/trawl/internal/server/rpc/gen/trawl/v1"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/fetch"
	"github.com/trawl/trawl/fetch/browser"
	"github.com/trawl/trawl/internal/testing/testserver"
	"github.com/trawl/trawl/internal/testing/testsite"
)

func TestEveryRouteWantsTheToken(t *testing.T) {
	t.Parallel()
	s := serve(t, Config{Token: "sesame"})
	routes := apitest.Get[struct{ Paths map[string]map[string]any }](s.API, "/openapi.json").Paths
	if len(routes) < 20 {
		t.Fatalf("only %d routes", len(routes))
	}
	for _, token := range []string{"", "sesam", "sesame2"} {
		stranger := apitest.API{T: t, URL: s.URL, Token: token}
		for path, operations := range routes {
			for method := range operations {
				switch request := strings.ToUpper(method) + " " + strings.NewReplacer("{name}", "a", "{file}", "app.js").Replace(path); {
				case method == "parameters":
				case path == "/healthz" || path == "/static/{file}":
					stranger.Do(200, request, "")
				case path == "/":
					stranger.Do(401, request, "")
				default:
					if answer := stranger.Do(401, request, ""); answer.Problem().Status != 401 || answer.Header.Get("WWW-Authenticate") == "" {
						t.Errorf("%s: %v", request, answer.Header)
					}
				}
			}
		}
		if _, err := stranger.RPC().ListJobs(t.Context(), &emptypb.Empty{}); connect.CodeOf(err) != connect.CodeUnauthenticated {
			t.Errorf("over gRPC: %v", err)
		}
		stranger.Do(401, "GET /static/../v1/jobs", "")
	}
	s.Do(200, "GET /", "")
	_, err := s.RPC().ListJobs(t.Context(), &emptypb.Empty{})
	must(t, err)
}

func TestASessionStandsForTheToken(t *testing.T) {
	t.Parallel()
	s := serve(t, Config{Token: "sesame"})
	cookie := s.Do(204, "POST /v1/session", "").Cookies()[0]
	if !cookie.HttpOnly || cookie.SameSite != http.SameSiteStrictMode || strings.Contains(cookie.Value, "sesame") {
		t.Errorf("%v", cookie)
	}
	browser, sent := apitest.API{T: t, URL: s.URL}, cookie.Name+"="+cookie.Value
	browser.Do(200, "GET /v1/jobs", "", "Cookie", sent)
	browser.Do(401, "GET /v1/jobs", "", "Cookie", cookie.Name+"=9"+cookie.Value) // a later end
	browser.Do(403, "POST /v1/jobs/a/stop", "", "Cookie", sent, "Origin", "http://127.0.0.1:1")
	if renewed := browser.Do(204, "POST /v1/session", "", "Cookie", sent).Cookies(); len(renewed) > 0 {
		t.Errorf("a session renewed itself: %v", renewed)
	}
}

func TestSigningOutEndsTheSessionsStreams(t *testing.T) {
	t.Parallel()
	s := serve(t, Config{Token: "sesame"})
	s.Create(apitest.Job("a", s.URL, `"start":false`))
	cookie := s.Do(204, "POST /v1/session", "").Cookies()[0]
	browser, sent := apitest.API{T: t, URL: s.URL}, cookie.Name+"="+cookie.Value
	stream := browser.Open("GET /v1/jobs/a/events", "", "Cookie", sent)
	defer stream.Body.Close()
	browser.Do(204, "DELETE /v1/session", "", "Cookie", sent)
	if _, err := io.Copy(io.Discard, stream.Body); err != nil || stream.StatusCode != 200 {
		t.Errorf("%s, %v", stream.Status, err)
	}
}

func TestWithoutATokenOnlyLoopback(t *testing.T) {
	t.Parallel()
	for _, address := range []string{":0", "0.0.0.0:0", "[::]:0"} {
		if _, err := Listen(Config{Listen: address}); !errors.Is(err, engine.ErrInvalid) || !strings.Contains(err.Error(), "needs a token") {
			t.Errorf("%s: %v", address, err)
		}
	}
}

func TestAWebPageCannotDriveTheServer(t *testing.T) {
	t.Parallel()
	cfg := open
	cfg.Hosts = []string{"crawl.example"}
	s := serve(t, cfg)
	job, port := apitest.Job("a", tree(t, 1)), s.URL[strings.LastIndex(s.URL, ":"):]
	for _, header := range [][]string{
		{"Origin", "https://site.example"}, {"Origin", "null"}, {"Origin", "http://127.0.0.1:1"},
		{"Origin", "http://crawl.example:81", "Sec-Fetch-Site", "same-site"},
		{"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"},
		{"Host", "site.example" + port, "Origin", "http://site.example" + port}, {"Host", "localhost.site.example"},
	} {
		s.Do(403, "POST /v1/jobs", job, header...).Problem()
		s.Do(403, "GET /v1/jobs", "", header...).Problem()
		s.Do(403, "POST /trawl.v1.JobService/CreateJob", job, append(header, "Content-Type", "application/json")...)
	}
	if jobs := s.jobs(); len(jobs) > 0 {
		t.Errorf("%+v", jobs)
	}
	for _, header := range [][]string{
		{"Origin", s.URL}, {"Host", "localhost" + port}, {"Host", "[::1]" + port}, {"Host", "Crawl.example", "Origin", "https://crawl.example"},
		{"Origin", "https://crawl.example", "Sec-Fetch-Site", "same-origin"}, // behind a proxy that changes Host
	} {
		s.Do(200, "POST /v1/check", job, header...)
	}
	if policy := s.Do(200, "GET /", "", "Sec-Fetch-Site", "cross-site").Header.Get("Content-Security-Policy"); !strings.Contains(policy, "frame-ancestors 'none'") {
		t.Errorf("the dashboard can be framed: %s", policy)
	}
}

func TestSubmittedJobsKeepOffPrivateAddresses(t *testing.T) {
	t.Parallel()
	site := testsite.Serve(t, testsite.Tree(1))
	start := site.URL + "/0"
	lenient := serve(t, open)
	lenient.Create(apitest.Job("earlier", start, `"start":false`))
	lenient.stop()

	s := serveOn(t, lenient.store, Config{})
	s.Move("earlier", "start")
	s.Create(apitest.Job("address", start))
	s.Create(apitest.Job("name", strings.Replace(start, "127.0.0.1", "localhost", 1)))
	s.Create(spiderJob(titleSpider("spider", start, "ignore_robots: true")))
	for _, job := range []string{"earlier", "address", "name", "spider"} {
		if got := s.Await(job, "failed"); !strings.Contains(got.Reason, "private address") {
			t.Errorf("%+v", got)
		}
	}
	s.stop()

	// The job keeps its confinement, whoever runs it next.
	lenient = serveOn(t, s.store, open)
	lenient.Move("address", "retry")
	if lenient.Await("address", "failed"); len(site.Hits()) > 0 {
		t.Errorf("the site was asked for %v", site.Hits())
	}
}

// publicPage stands in for a page on the internet, and leaves all else to a real client.
func publicPage(t *testing.T, guarded bool, status int, header http.Header, body string) (string, trawl.Fetcher) {
	const url = "http://public.test/"
	client, err := fetch.New(fetch.Config{PublicOnly: guarded, AllowPrivate: !guarded})
	must(t, err)
	t.Cleanup(func() { _ = client.Close() })
	return url, trawl.FetcherFunc(func(ctx context.Context, req *trawl.Request) (*trawl.Response, error) {
		if strings.HasPrefix(req.URL, "http://127.0.0.1:") {
			return client.Fetch(ctx, req)
		}
		return &trawl.Response{Request: req, URL: req.URL, Status: status, Header: header, Body: []byte(body)}, nil
	})
}

func TestRedirectsAndSubresourcesMeetTheAddressGuard(t *testing.T) {
	t.Parallel()
	for _, way := range []string{"redirect", "subresource"} {
		t.Run(way, func(t *testing.T) {
			for _, guarded := range []bool{true, false} {
				site := testsite.Serve(t, testsite.Body("text/javascript", ""))
				url, fetcher := publicPage(t, guarded, http.StatusFound, http.Header{"Location": {site.URL}}, "")
				if way == "subresource" {
					testserver.Chromium(t)
					_, fetcher = publicPage(t, guarded, http.StatusOK, http.Header{"Content-Type": {"text/html"}}, `<script src="`+site.URL+`/a.js"></script>`)
					renderer := browser.New(fetcher, browser.Config{})
					defer renderer.Close()
					fetcher = renderer
				}
				spider := trawl.NewSpider(trawl.ParserFunc(func(context.Context, *trawl.Response, *trawl.Output) error { return nil }))
				spider.Start = []trawl.Request{{URL: url, Render: way == "subresource"}}
				spider.Scope.Mode, spider.IgnoreRobots = "any", true
				status, err := engine.Run(t.Context(), spider, engine.Config{Fetcher: fetcher})
				if reached := len(site.Hits()) > 0; reached == guarded {
					t.Errorf("guarded: %v, reached: %v; %+v, %v", guarded, reached, status, err)
				}
			}
		})
	}
}

func TestASubmittedSpiderHasNoFilesEnvironmentOrShell(t *testing.T) {
	t.Parallel()
	dir, site := t.TempDir(), testsite.Serve(t, testsite.Tree(1))
	jar := filepath.Join(dir, "cookies.txt")
	must(t, os.WriteFile(jar, []byte("127.0.0.1\tFALSE\t/\tFALSE\t0\tsession\tsesame\n"), 0o600))
	cfg := open
	cfg.Supervisor.Options.Getenv = func(string) (string, bool) { return "sesame", true }
	cfg.Supervisor.Options.After, cfg.Supervisor.Options.Archive = new("echo > "+filepath.Join(dir, "ran")), new(filepath.Join(dir, "archive"))
	s, start := serve(t, cfg), site.URL+"/0"
	s.finished(spiderJob(titleSpider("plain", start, "")))
	for _, line := range []string{
		"cookies: " + jar, "output: [" + filepath.Join(dir, "out.jsonl") + "]", "after: echo > " + filepath.Join(dir, "ran"), `headers: {X-Secret: "${env:SECRET}"}`,
	} {
		for _, request := range []string{"POST /v1/jobs", "POST /v1/jobs/plain/retry"} {
			if p := s.Do(400, request, spiderJob(titleSpider("a", start, line))).Problem(); len(p.Mistakes) != 1 || p.Mistakes[0].Line != 8 {
				t.Errorf("%s: %+v", line, p)
			}
		}
	}
	// Nor through the back door of a var, a header or a URL.
	spider := titleSpider("vars", start, "vars: {a: b}\nheaders: {X-Var: \"${a}\"}")
	_ = s.Open("POST /v1/jobs", `{"vars":{"a":"${env:SECRET}"},"spider":`+quoted(spider)+`}`).Body.Close()
	s.finished(apitest.Job("header", start, `"headers":{"X-Secret":"${env:SECRET}"}`))
	s.finished(`{"name":"both","headers":{"X-Secret":"${env:SECRET}"},"spider":` + quoted(titleSpider("b", start, "")) + `}`)
	s.Do(400, "POST /v1/jobs", apitest.Job("file", "file://"+jar)).Problem()
	for _, job := range s.jobs() {
		s.Await(job.Name, "finished")
	}
	s.stop()
	for _, hit := range site.Hits() {
		for name, values := range hit.Header {
			if strings.Contains(strings.Join(values, ""), "sesame") {
				t.Errorf("the secret was sent in %s", name)
			}
		}
	}
	if files, _ := os.ReadDir(dir); len(files) != 1 {
		t.Errorf("files were made: %v", files)
	}
}

func TestJobNamesAreNoPaths(t *testing.T) {
	t.Parallel()
	cfg, dir := open, t.TempDir()
	cfg.Supervisor.Outputs = map[string]string{"files": filepath.Join(dir, "out", "{job}.jsonl")}
	s, start := serve(t, cfg), tree(t, 1)
	for _, name := range []string{"../up", "..", "/root", `a\b`, "a/b", ".hidden", "{type}", "a?split=1", strings.Repeat("a", 201)} {
		if p := s.Do(400, "POST /v1/jobs", apitest.Job(name, start, `"outputs":["files"]`)).Problem(); p.Field != "name" {
			t.Errorf("%s: %+v", name, p)
		}
		s.Do(400, "POST /v1/jobs", `{"outputs":["files"],"spider":`+quoted(titleSpider(quoted(name), start, ""))+`}`).Problem()
	}
	s.Do(404, "GET /v1/jobs/..%2Ftrawl.db/items?format=csv", "").Problem()
	s.Do(404, "GET /static/..%2Fweb.go", "").Problem()
	spider := titleSpider("a", start, "vars: {v: x}")
	name := s.finished(`{"vars":{"v":"/../../up"},"outputs":["files"],"spider":` + quoted(spider) + `}`).Name
	if s.stop(); strings.Contains(name, "/") {
		t.Errorf("the job is named %s", name)
	}
	_, err := os.Stat(filepath.Join(dir, "out", name+".jsonl"))
	if top, _ := os.ReadDir(dir); err != nil || len(top) != 1 {
		t.Errorf("%v; the folder holds %v", err, top)
	}
}

func TestRequestSizesAreBounded(t *testing.T) {
	t.Parallel()
	s, huge := serve(t, open), strings.Repeat("#", maxRequest)
	s.Do(413, "POST /v1/jobs", `{"spider":"`+huge+`"}`).Problem()
	s.Do(431, "GET /v1/jobs", "", "X-Padding", huge[:80<<10])
	if _, err := s.RPC().CreateJob(t.Context(), &trawlv1.Submission{Spider: huge}); connect.CodeOf(err) != connect.CodeResourceExhausted {
		t.Errorf("over gRPC: %v", err)
	}
}

func TestTLS(t *testing.T) {
	t.Parallel()
	id := testserver.NewIdentity(t)
	s := serve(t, Config{CertFile: id.Pair, KeyFile: id.Pair})
	authority, err := os.ReadFile(id.CA)
	must(t, err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(authority)
	s.Client = &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true}}
	defer s.Client.CloseIdleConnections()
	if answer := s.Do(200, "GET /healthz", ""); answer.TLS == nil || answer.ProtoMajor != 2 {
		t.Errorf("%+v", answer.Response)
	}
	_, err = s.RPC().ListJobs(t.Context(), &emptypb.Empty{})
	must(t, err)
	if _, err := Listen(Config{Listen: "127.0.0.1:0", CertFile: id.CA, KeyFile: id.CA}); !errors.Is(err, engine.ErrInvalid) {
		t.Errorf("with no key: %v", err)
	}
}
