package server

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"sync"
	"testing"

	"github.com/trawl/trawl/cmd/trawl/internal/jobs"
	"github.com/trawl/trawl/cmd/trawl/internal/server/apitest"
	"github.com/trawl/trawl/cmd/trawl/internal/supervisor"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/testing/leaktest"
	"github.com/trawl/trawl/internal/testing/testsite"
)

func TestMain(m *testing.M) { leaktest.Main(m) }

// running is a server in the test's process.
type running struct {
	apitest.API
	svc   *jobs.Store
	store string
	stop  func()
}

// open lets jobs reach the test's sites.
var open = Config{Supervisor: supervisor.Config{AllowPrivate: true}}

func serve(t testing.TB, cfg Config) running { return serveOn(t, "", cfg) }

// serveOn starts a server on a store, or on a new one for "".
func serveOn(t testing.TB, store string, cfg Config) running {
	t.Helper()
	cfg.Listen, store = "127.0.0.1:0", cmp.Or(store, filepath.Join(t.TempDir(), "trawl.db"))
	svc, err := jobs.Open(store, true)
	must(t, err)
	srv, err := Listen(cfg)
	must(t, err)
	ctx, cancel := context.WithCancel(context.Background())
	served := make(chan error, 1)
	go func() { served <- srv.Serve(ctx, svc) }()
	stop := sync.OnceFunc(func() {
		cancel()
		if err := cmp.Or(<-served, svc.Close()); err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(stop)
	return running{apitest.API{T: t, URL: srv.URL(), Token: cfg.Token}, svc, store, stop}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (r running) jobs() []engine.Status {
	return apitest.Get[struct{ Jobs []engine.Status }](r.API, "/v1/jobs").Jobs
}

func (r running) details(job string) supervisor.Details {
	return apitest.Get[supervisor.Details](r.API, "/v1/jobs/"+job+"/details")
}

// finished runs a job to its end.
func (r running) finished(body string) engine.Status {
	r.T.Helper()
	return r.Await(r.Create(body).Name, "finished")
}

func tree(t testing.TB, pages int) string { return testsite.Serve(t, testsite.Tree(pages)).URL + "/0" }

func page(html string) http.HandlerFunc { return testsite.Body("text/html; charset=utf-8", html) }

func quoted(text string) string {
	raw, _ := json.Marshal(text)
	return string(raw)
}

// titleSpider follows every link, and has more lines at its end.
func titleSpider(name, start, more string) string {
	return fmt.Sprintf(`name: %s
start: [%s]
limits: {delay: 0s}
parsers:
  page:
    follow: [{css: a}]
    items: [{type: page, fields: {title: title, heading: h1}}]
%s`, name, start, more)
}

func spiderJob(spider string) string { return `{"spider":` + quoted(spider) + `}` }
