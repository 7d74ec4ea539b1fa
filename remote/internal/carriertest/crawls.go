package carriertest

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/fetch"
	"github.com/trawl/trawl/internal/testing/testsite"
	"github.com/trawl/trawl/remote"
)

// marked makes a fetcher's requests known to the site.
func marked(name string, next trawl.Fetcher) trawl.Fetcher {
	return trawl.FetcherFunc(func(ctx context.Context, req *trawl.Request) (*trawl.Response, error) {
		req.Header.Set("X-Worker", name)
		return next.Fetch(ctx, req)
	})
}

func sameResult(r *rig) {
	outside := testsite.Serve(r, testsite.Page("outside"))
	site := testsite.Serve(r, testsite.Routes{
		"/robots.txt": testsite.Body("text/plain", "User-agent: *\nDisallow: /closed"),
		"/login":      testsite.Status(http.StatusOK, "Set-Cookie", "session=1"),
		"/":           testsite.Page("home", "/closed", "/gone", "/broken", "/old", "/away", "/error", "/panic", "/shy", "/gbk", "/form", "/members", outside.URL),
		"/broken":     testsite.Status(http.StatusForbidden),
		"/old":        testsite.Redirect("/\xc7\xe0"),
		"/\xc7\xe0":   testsite.Page("new"),
		"/away":       testsite.Redirect(outside.URL),
		"/error":      testsite.Page("error"),
		"/panic":      testsite.Page("panic"),
		"/shy":        testsite.Body("text/html", `<meta name=robots content=nofollow><a href=/hidden>x</a>`),
		"/gbk":        testsite.Body("text/html", "<meta charset=gbk><title>\xc7\xe0\xd6\xf1</title>"),
		"/form":       testsite.Body("text/html", `<base href="/deep/"><title>form</title>`),
		"/deep/echo": func(w http.ResponseWriter, req *http.Request) {
			body, _ := io.ReadAll(req.Body)
			testsite.Page(fmt.Sprintf("%s %x %s", req.Method, body, req.Header.Get("X-Note")))(w, req)
		},
		"/members": func(w http.ResponseWriter, req *http.Request) { testsite.Page(req.Header.Get("Cookie"))(w, req) },
		"/sitemap.xml": func(w http.ResponseWriter, req *http.Request) {
			fmt.Fprintf(w, "<urlset><url><loc>http://%s/listed</loc></url></urlset>", req.Host)
		},
		"/listed": testsite.Page("listed"),
	})
	spider := func() *trawl.Spider {
		s := newSpider(site.URL)
		s.Sitemaps, s.Login = true, func(ctx context.Context, session trawl.Fetcher) error {
			_, err := session.Fetch(ctx, &trawl.Request{URL: site.URL + "/login"})
			return err
		}
		return s
	}
	failures := map[string]int64{"HTTP 403": 1, "parser error": 1, "parser panic": 1}
	local := spider()
	local.Parsers["page"] = trawl.ParserFunc(parsePage)
	here := r.startWith(local, nil)
	want, before := here.ends(8, failures), len(site.Hits())

	fetcher := marked("a", r.fetcher(fetch.Config{}))
	for _, workers := range [][]remote.Worker{{{Fetcher: fetcher}, {Load: load}}, {{Fetcher: fetcher, Load: load}}} {
		r.reserve(len(workers))
		for i, w := range workers {
			r.worker(i, w)
		}
		there := r.start(remote.Job{Spider: spider()}, 0)
		got := there.ends(8, failures)
		if !slices.Equal(there.lines(), here.lines()) {
			r.Errorf("%d workers gave\n%s\nwant\n%s", len(workers), strings.Join(there.lines(), "\n"), strings.Join(here.lines(), "\n"))
		}
		if got.Counts != want.Counts || !reflect.DeepEqual(got.Skips, want.Skips) || !reflect.DeepEqual(got.Yield, want.Yield) || got.NoFollow != 1 || got.Rejected != 1 {
			r.Errorf("%d workers gave %+v, want %+v", len(workers), got, want)
		}
	}
	for _, hit := range site.Hits()[before:] {
		if hit.Header.Get("X-Worker") != "a" {
			r.Errorf("the crawling process itself fetched %s", hit.Target)
		}
	}
	if len(outside.Hits())+site.Count("/closed")+site.Count("/hidden") > 0 {
		r.Error("what is out of scope, disallowed or not to be followed was fetched")
	}
}

// largePage sends a parser 10 MiB that cannot be compressed.
func largePage(r *rig) {
	body := make([]byte, 10<<20)
	_, _ = rand.Read(body)
	site := testsite.Serve(r, testsite.Routes{"/": testsite.Body("application/octet-stream", string(body))})
	r.stages()
	spider := newSpider(site.URL)
	spider.Limits.Timeout = 3 * time.Minute
	c := r.start(remote.Job{Spider: spider}, time.Minute)
	c.ends(1, nil)
	var got file
	if err := json.Unmarshal(c.items[0].Data, &got); err != nil || got.Sum != sha256.Sum256(body) || !bytes.Equal(got.Start, body[:echoed]) {
		r.Errorf("the parser's item is not of the bytes that were served (%v)", err)
	}
}

func tasksPileUp(r *rig) {
	const delay = time.Second
	site := testsite.Serve(r, testsite.Page("page"))
	spider := newSpider(site.URL+"/1", site.URL+"/2", site.URL+"/3", site.URL+"/4")
	spider.IgnoreRobots, spider.Limits.Delay = true, new(delay)
	r.reserve(3)
	c := r.start(remote.Job{Spider: spider}, 0)
	c.says("no worker runs the fetch stage")
	testsite.Eventually(r, "every page to be leased", func() bool {
		time.Sleep(20 * time.Millisecond)
		status, _ := c.Status(r.Context())
		return status.Counts.Active == 4
	})
	opened := time.Now()
	r.worker(0, remote.Worker{Fetcher: r.fetcher(fetch.Config{})})
	r.worker(1, remote.Worker{Fetcher: r.fetcher(fetch.Config{})})
	testsite.Eventually(r, "the fetchers", func() bool { return len(site.Hits()) >= 2 })
	c.says("no worker runs the parse stage")
	r.worker(2, remote.Worker{Load: load})
	c.ends(4, nil)
	// A request that is held up on its way narrows the gap to the next, so each is
	// measured from when the first could have begun.
	for i, hit := range site.Hits() {
		if after := hit.At.Sub(opened); after < time.Duration(i)*delay {
			r.Errorf("request %d came %v after the fetchers started", i+1, after)
		}
	}
}

func routing(r *rig) {
	site := testsite.Serve(r, testsite.Page("page"))
	r.reserve(3)
	r.worker(0, remote.Worker{Fetcher: marked("plain", r.fetcher(fetch.Config{})), Load: load})
	r.worker(1, remote.Worker{Fetcher: marked("cn", r.fetcher(fetch.Config{})), Labels: []string{"cn"}})
	r.worker(2, remote.Worker{Parsers: map[string]trawl.Parser{"own": trawl.ParserFunc(func(_ context.Context, _ *trawl.Response, out *trawl.Output) error {
		out.Emit("own", struct{}{})
		return nil
	})}})
	spider := func(more ...trawl.Request) *trawl.Spider {
		s := newSpider()
		s.Parsers["own"], s.Parsers["nobodys"] = remote.Parser{}, remote.Parser{}
		s.Start = append(more, trawl.Request{URL: site.URL + "/own", Parser: "own"})
		for i := range 6 {
			s.Start = append(s.Start, trawl.Request{URL: fmt.Sprint(site.URL, "/cn", i), Worker: "cn"})
		}
		return s
	}
	if status := r.start(remote.Job{Spider: spider()}, 0).ends(7, nil); status.Yield.Items["own"] != 1 {
		r.Errorf("the items are %v", status.Yield.Items)
	}
	for _, hit := range site.Hits() {
		if strings.HasPrefix(hit.Target, "/cn") && hit.Header.Get("X-Worker") != "cn" {
			r.Errorf("%s was fetched by a worker without its label", hit.Target)
		}
	}

	// The first page is the one for whose sake robots.txt is fetched.
	c := r.start(remote.Job{Spider: spider(
		trawl.Request{URL: site.URL + "/mars", Worker: "mars"}, trawl.Request{URL: site.URL + "/typo", Parser: "nobodys"},
	)}, time.Second)
	c.ends(7, map[string]int64{"unknown parser": 1, "unknown worker label": 1})
}

func crawlsShare(r *rig) {
	r.stages()
	var crawls []*crawl
	var sites []*testsite.Site
	for range 2 {
		sites = append(sites, testsite.Serve(r, testsite.Tree(40)))
		crawls = append(crawls, r.start(remote.Job{Spider: newSpider(sites[len(crawls)].URL + "/0")}, 0))
	}
	for i, c := range crawls {
		c.hasTree(sites[i], 40)
	}
}

// hasTree checks that the run has each page of a tree once, with its own title.
func (c *crawl) hasTree(site *testsite.Site, pages int) {
	c.t.Helper()
	if c.ends(int64(pages), nil); len(c.items) != pages {
		c.t.Errorf("there are %d items, want %d", len(c.items), pages)
	}
	for _, item := range c.items {
		var data struct{ Title string }
		if err := json.Unmarshal(item.Data, &data); err != nil || item.URL != site.URL+"/"+data.Title {
			c.t.Errorf("%s has the data %s", item.URL, item.Data)
		}
	}
}

func publicOnly(r *rig) {
	site := testsite.Serve(r, testsite.Page("private"))
	r.reserve(1)
	r.worker(0, remote.Worker{Fetcher: r.fetcher(fetch.Config{}), PublicFetcher: r.fetcher(fetch.Config{PublicOnly: true}), Load: load})
	status, err := r.start(remote.Job{Spider: newSpider(site.URL), PublicOnly: true}, 0).Wait()
	if !errors.Is(err, engine.ErrNotGood) || status.Counts.Failed != 1 || len(site.Hits()) > 0 {
		r.Errorf("the run ended with %v and %+v, after %d requests", err, status, len(site.Hits()))
	}
	r.start(remote.Job{Spider: newSpider(site.URL)}, 0).ends(1, nil)
}
