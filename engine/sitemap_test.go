package engine_test

import (
	"compress/gzip"
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/testing/testsite"
)

func urlset(urls ...string) string {
	return "<urlset><url><loc>" + strings.Join(urls, "</loc></url><url><loc>") + "</loc></url></urlset>"
}

func index(urls ...string) string {
	return strings.NewReplacer("urlset", "sitemapindex", "url>", "sitemap>").Replace(urlset(urls...))
}

func xmlFile(text string) http.HandlerFunc { return testsite.Body("application/xml", text) }

// mapped is a site with those files, and at any other URL a page with its target for a title.
func mapped(files testsite.Routes) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if file := files[r.URL.Path]; file != nil {
			file(w, r)
		} else {
			testsite.Page(r.URL.RequestURI())(w, r)
		}
	}
}

func TestSitemapsOfEveryKind(t *testing.T) {
	t.Parallel()
	files := testsite.Routes{
		"/robots.txt": testsite.Body("text/plain", "Sitemap: /index.xml\nUser-agent: *\nDisallow: /private\nSitemap: /rss"),
		"/index.xml":  xmlFile(index("/index.xml", "/slips.xml", "/moved.xml", "/list.txt", "/atom", "http://elsewhere.test/s.xml")),
		"/slips.xml":  xmlFile("\n<?xml version='1.0'?>" + urlset("/a?x=1&y=2", "<![CDATA[/b?x&amp;]]>", "/private", "http://elsewhere.test/", "/")),
		"/moved.xml":  testsite.Redirect("/s.xml.gz"),
		"/s.xml.gz": func(w http.ResponseWriter, _ *http.Request) {
			zipped := gzip.NewWriter(w)
			defer zipped.Close()
			fmt.Fprint(zipped, urlset("/zipped"))
		},
		"/list.txt": func(w http.ResponseWriter, r *http.Request) { fmt.Fprintf(w, "http://%s/text\n", r.Host) },
		"/rss":      xmlFile("<rss><channel><item><link>/item</link></item></channel></rss>"),
		"/atom":     xmlFile(`<feed><entry><link href="/entry"/></entry></feed>`),
	}
	site := testsite.Serve(t, mapped(files))
	r := newRig(t, site.URL)
	r.spider.Sitemaps, r.spider.HTMLOnly, r.spider.Limits.Depth = true, true, new(0)
	r.equal("counts", r.run(nil).Counts, engine.Counts{Done: 7, Skipped: 3, Items: 7})
	r.delivered("/", "/a?x=1&y=2", "/b?x&amp;", "/zipped", "/text", "/item", "/entry")
	r.equal("requests for robots.txt, the index and the default", []int{site.Count("/robots.txt"), site.Count("/index.xml"), site.Count("/sitemap.xml")}, []int{1, 1, 0})
}

func TestFindingSitemaps(t *testing.T) {
	for name, c := range map[string]struct {
		start    string
		files    testsite.Routes
		titles   string
		failures map[string]int64
		log      string
	}{
		"at the usual place": {"/", testsite.Routes{"/robots.txt": http.NotFound, "/sitemap.xml": xmlFile(urlset("/a"))}, "/ /a", nil, ""},
		"as the start":       {"/news/feed.rss", testsite.Routes{"/news/feed.rss": xmlFile(urlset("/a"))}, "/a", nil, ""},
		"with xml:base":      {"/atom", testsite.Routes{"/atom": xmlFile(`<feed xml:base="/blog/"><entry xml:base="2026/"><link href="a"/></entry><entry><link href="b"/></entry></feed>`)}, "/blog/2026/a /blog/b", nil, ""},
		"none":               {"/", testsite.Routes{"/sitemap.xml": http.NotFound}, "/", nil, "has no sitemap"},
		"a page instead":     {"/", testsite.Routes{}, "/", nil, "has no sitemap"},
		"broken":             {"/", testsite.Routes{"/sitemap.xml": testsite.Status(500)}, "/", map[string]int64{"HTTP 500": 1}, ""},
		"cut":                {"/", testsite.Routes{"/sitemap.xml": xmlFile("<urlset><url><loc>/a</loc></url><url><loc>/b")}, "/ /a", map[string]int64{"cut sitemap": 1}, ""},
		"indexes without end": {"/", testsite.Routes{"/sitemap.xml": func(w http.ResponseWriter, r *http.Request) {
			xmlFile(index("?x"+r.URL.RawQuery))(w, r)
		}}, "/", map[string]int64{"sitemaps nested too deep": 1}, ""},
	} {
		for _, ignoreRobots := range []bool{false, true} {
			onFakeClock(t, name, func(t *testing.T) {
				r := newRig(t, "http://site.test"+c.start).inMemory(mapped(c.files))
				r.spider.Sitemaps, r.spider.IgnoreRobots = true, ignoreRobots
				log := r.logged()
				r.equal("failures", fmt.Sprint(r.run(nil).Failures), fmt.Sprint(c.failures))
				r.delivered(strings.Fields(c.titles)...)
				r.mentions(log.String(), c.log)
			})
		}
	}
}

func TestAParserMayFollowAFeed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, "http://site.test/").inMemory(mapped(testsite.Routes{"/f": xmlFile(urlset("/a"))}))
		r.parse(func(_ context.Context, _ *trawl.Response, out *trawl.Output) error {
			out.Requests = append(out.Requests, trawl.Request{URL: "/f", Sitemap: true, Render: true, Parser: "story", Args: []byte(`{"Desk":"sport"}`)})
			return nil
		})
		r.spider.Parsers["story"] = trawl.Typed(func(_ context.Context, page *trawl.Response, args struct{ Desk string }, out *trawl.Output) error {
			out.Emit("story", map[string]string{"title": args.Desk + page.Title()})
			return nil
		})
		r.spider.Wrap = func(next trawl.Fetcher) trawl.Fetcher {
			return trawl.FetcherFunc(func(ctx context.Context, req *trawl.Request) (*trawl.Response, error) {
				r.equal("rendering "+req.URL, req.Render, strings.HasSuffix(req.URL, "/a"))
				return next.Fetch(ctx, req)
			})
		}
		r.run(nil)
		r.delivered("sport/a")
	})
}

func TestAnInterruptedSitemapIsContinued(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		site := newTimeline(testsite.Routes{"/sitemap.xml": xmlFile(urlset(numbers(100)...))})
		for _, n := range numbers(100) {
			site.Handler.(testsite.Routes)["/"+n] = testsite.Page(n)
		}
		r := newRig(t, "http://site.test/sitemap.xml").inMemory(site)
		r.spider.Sitemaps, r.spider.Limits.Delay = true, new(time.Second)
		ctx, cancel := context.WithTimeout(t.Context(), 11500*time.Millisecond)
		defer cancel()
		status, _ := engine.Run(ctx, r.spider, r.cfg)
		r.equal("done and queued", []int64{status.Counts.Done, status.Counts.Queued}, []int64{10, 90})
		r.run(nil)
		r.delivered(numbers(100)...)
		r.equal("requests", len(site.at), 102)
	})
}

// The URLs of each file are in the store before the next file is asked for.
func TestALargeIndexIsStreamed(t *testing.T) {
	const files, each = 20, 200
	synctest.Test(t, func(t *testing.T) {
		var job atomic.Pointer[engine.Job]
		var asked atomic.Int64
		r := newRig(t, "http://site.test/sitemap.xml")
		r.inMemory(testsite.Routes{
			"/sitemap.xml": xmlFile(index(strings.Fields("/part?" + strings.Join(numbers(files), " /part?"))...)),
			"/part": func(w http.ResponseWriter, req *http.Request) {
				status, _ := job.Load().Status(req.Context())
				r.equal("URLs in the store", status.Counts.Queued, (asked.Add(1)-1)*each)
				prefix := " /" + req.URL.RawQuery + "/"
				xmlFile(urlset(strings.Fields(prefix+strings.Join(numbers(each), prefix))...))(w, req)
			},
		})
		r.spider.Sitemaps, r.spider.Limits.Delay = true, new(time.Second)
		job.Store(r.start())
		time.Sleep((files + 1.5) * 1000 * time.Millisecond)
		_ = job.Load().Stop(t.Context())
		status, _ := job.Load().Wait()
		r.equal("files and URLs", []int64{asked.Load(), status.Counts.Queued}, []int64{files, files * each})
	})
}

func TestNothingIsRemovedByARefusedSitemap(t *testing.T) {
	for name, c := range map[string]struct {
		sitemap, broken string
		answer          http.HandlerFunc
	}{
		"403":               {"/sitemap.xml", "/sitemap.xml", testsite.Status(403)},
		"a block page":      {"/sitemap.xml", "/sitemap.xml", testsite.Page("are you human?")},
		"forbidden":         {"/sitemap.xml", "/robots.txt", testsite.Body("text/plain", "User-agent: *\nDisallow: /sitemap.xml")},
		"robots.txt is 403": {"/named.xml", "/robots.txt", testsite.Status(403)},
	} {
		onFakeClock(t, name, func(t *testing.T) {
			files := testsite.Routes{c.sitemap: xmlFile(urlset("/a", "/b")), "/robots.txt": http.NotFound}
			if c.sitemap != "/sitemap.xml" {
				files["/robots.txt"] = testsite.Body("text/plain", "Sitemap: "+c.sitemap)
			}
			r := newRig(t, "http://site.test/").inMemory(mapped(files))
			r.spider.Sitemaps, r.cfg.Changes = true, true
			r.run(nil)
			sound := files[c.broken]
			files[c.broken] = c.answer
			for range 2 {
				status := r.run(nil)
				r.equal("failed, removed, unjudged", []int64{status.Counts.Failed, status.Changes.Removed, status.Changes.Unjudged}, []int64{1, 0, 2})
			}
			files[c.broken] = sound
			files[c.sitemap] = xmlFile(urlset("/a"))
			r.equal("removed", r.run(nil).Changes.Removed, int64(1))
		})
	}
}
