//go:build unix

package main

import (
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/trawl/trawl/cmd/trawl/internal/server/apitest"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/testing/testserver"
	"github.com/trawl/trawl/internal/testing/testsite"
)

// deployment is a dashboard behind a proxy, with a visitor who has signed in.
type deployment struct {
	visitor
	sh  *shell
	api apitest.API // through the proxy
	// down makes the proxy drop every connection.
	down *atomic.Bool
	// stolen says that a request has had the query "stolen".
	stolen *atomic.Bool
}

// inEachDeployment runs a test on one plain server. It runs it again on two servers that share
// Redis and take turns to answer, over TLS and under a path prefix. prepare returns the
// arguments of serve, and the test.
func inEachDeployment(t *testing.T, prepare func(*shell) (args []string, test func(deployment))) {
	t.Parallel()
	for name, servers := range map[string]int{"one server": 1, "two servers, TLS and a prefix": 2} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := deployment{visitor: newVisitor(t), sh: newShell(t), down: new(atomic.Bool), stolen: new(atomic.Bool)}
			d.sh.env = []string{"TRAWL_TOKEN=sesame"}
			args, test := prepare(d.sh)
			d.api = d.start(servers, args)
			d.do(chromedp.Navigate(d.api.URL + "/"))
			d.signIn()
			test(d)
			d.hadNoFaults()
		})
	}
}

func (d deployment) start(servers int, args []string) apitest.API {
	prefix := ""
	if servers > 1 {
		pair := testserver.NewIdentity(d.t).Pair
		args = append(args, "--store", testserver.Redis(d.t).URL(), "--tls-cert", pair, "--tls-key", pair)
		prefix = "/tools/trawl"
	}
	var backends []*url.URL
	for range servers {
		backend, err := url.Parse(d.sh.serve(args...).URL)
		if err != nil {
			d.t.Fatal(err)
		}
		backends = append(backends, backend)
	}
	var turn atomic.Int64
	proxy := http.StripPrefix(prefix, &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(backends[int(turn.Add(1))%servers])
			r.Out.Host = r.In.Host
		},
		Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}},
		ErrorLog:  log.New(io.Discard, "", 0),
	})
	front := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if d.down.Load() {
			panic(http.ErrAbortHandler)
		}
		if r.URL.RawQuery == "stolen" {
			d.stolen.Store(true)
		}
		proxy.ServeHTTP(w, r)
	}))
	front.Config.ErrorLog = log.New(io.Discard, "", 0)
	d.t.Cleanup(front.Close)
	if servers > 1 {
		front.StartTLS()
	} else {
		front.Start()
	}
	return apitest.API{T: d.t, URL: front.URL + prefix, Token: "sesame", Client: front.Client()}
}

func (v visitor) signIn() {
	v.t.Helper()
	v.fill("token", "sesame")
	v.click(".sign-in button")
	v.sees("#sign-out", "")
}

// run starts a job's next run, and waits until it is in a state.
func (d deployment) run(job, state string) engine.Status {
	d.t.Helper()
	started := apitest.As[engine.Status](d.api.Do(http.StatusOK, "POST /v1/jobs/"+job+"/start", ""))
	return d.api.Until(job, state, func(s engine.Status) bool { return s.Run == started.Run && s.State == state })
}

// teaShop is a list of teas and a page for each, which a test can change.
type teaShop struct {
	*testsite.Site
	mu sync.Mutex
	// prices has each tea's, by its number.
	prices map[int]int
	// priceMarkup has a verb for the price.
	priceMarkup string
	// statuses has the teas whose pages fail.
	statuses map[int]int
}

func newTeaShop(t *testing.T, teas int) *teaShop {
	shop := &teaShop{prices: map[int]int{}, statuses: map[int]int{}, priceMarkup: `<p class="price">$%d.50</p>`}
	for n := 1; n <= teas; n++ {
		shop.prices[n] = 100 + n
	}
	shop.Site = testsite.Serve(t, shop)
	return shop
}

func (s *teaShop) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	n, _ := strconv.Atoi(strings.TrimPrefix(r.URL.Path, "/tea/"))
	var body strings.Builder
	switch {
	case r.URL.Path == "/":
		body.WriteString(`<h1>All teas</h1><ul class="teas">`)
		for n := range 100 {
			if s.prices[n] > 0 {
				fmt.Fprintf(&body, `<li><a href="/tea/%d">Tea %d</a> <span class="origin">Garden %d</span>`, n, n, 50+n)
			}
		}
	case s.statuses[n] != 0:
		w.WriteHeader(s.statuses[n])
		return
	case s.prices[n] > 0:
		fmt.Fprintf(&body, `<nav><a href="/">All teas</a></nav><h1>Tea %d</h1>`+s.priceMarkup, n, s.prices[n])
	default:
		http.NotFound(w, r)
		return
	}
	testsite.Body("text/html", "<!doctype html><title>Teas</title>"+body.String())(w, r)
}

func (s *teaShop) change(alter func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	alter()
}

// spider has more lines at its end.
func (s *teaShop) spider(name, more string) string {
	return `name: ` + name + `
start: [` + s.URL + `/]
limits: {delay: 0s, retries: 0, per_host: 8}
parsers:
  list:
    follow: [{css: .teas a, parser: tea}]
  tea:
    items:
      - type: tea
        key: [name]
        fields:
          name: h1
          price: {css: .price, as: float}
` + more
}

// spiderJob returns the JSON of a submission, with more members.
func spiderJob(spider string, more ...string) string {
	return "{" + strings.Join(append(more, `"spider":`+strconv.Quote(spider)), ",") + "}"
}
