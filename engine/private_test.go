package engine_test

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/fetch"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/testing/testsite"
)

// withPublic gives the rig the real fetcher, except that some loopback sites count as public.
func (r *rig) withPublic(sites ...*testsite.Site) *rig {
	client, err := fetch.New(fetch.Config{})
	if err != nil {
		r.Fatal(err)
	}
	r.Cleanup(func() { _ = client.Close() })
	r.spider.Scope.Mode = "any"
	r.cfg.Fetcher = trawl.FetcherFunc(func(ctx context.Context, req *trawl.Request) (*trawl.Response, error) {
		if !slices.ContainsFunc(sites, func(s *testsite.Site) bool { return strings.HasPrefix(req.URL, s.URL+"/") }) {
			return client.Fetch(ctx, req)
		}
		open := *req
		open.Private = trawl.PrivateHost
		resp, err := client.Fetch(ctx, &open)
		if err == nil {
			resp.Private = false
		}
		return resp, err
	})
	return r
}

// leadingTo is a site that leads to another in every way that a crawl follows.
func leadingTo(url string) testsite.Routes {
	return testsite.Routes{
		"/robots.txt": testsite.Body("text/plain", "Sitemap: "+url+"/map.xml\nSitemap: /map.xml"),
		"/map.xml":    testsite.Body("application/xml", "<urlset><url><loc>"+url+"/listed</loc></url></urlset>"),
		"/":           testsite.Page("home", url+"/linked", "/moved"),
		"/moved":      testsite.Redirect(url + "/arrived"),
	}
}

var innerPages = testsite.Routes{
	"/map.xml": testsite.Body("application/xml", "<urlset><url><loc>/own</loc></url></urlset>"),
	"/own":     testsite.Page("own"), "/listed": testsite.Page("listed"), "/arrived": testsite.Page("arrived"),
	"/linked": testsite.Page("linked", "/deeper"), "/deeper": testsite.Page("deeper"),
}

func TestAPublicSiteLeadsToNoPrivateAddress(t *testing.T) {
	t.Parallel()
	inner := testsite.Serve(t, innerPages)
	public := testsite.Serve(t, leadingTo(inner.URL))
	r := newRig(t, public.URL).withPublic(public)
	r.spider.Sitemaps = true
	r.run(nil)
	r.delivered("home")
	r.equal("requests to the private site", len(inner.Hits()), 0)
	for _, path := range []string{"/linked", "/moved", "/listed"} {
		r.outcome(path, frontier.PageFailed, trawl.ReasonPrivateAddress)
		if p := r.page(path); p.Attempts != 1 || !strings.Contains(p.Detail, "--allow-private") {
			t.Errorf("%+v", p)
		}
	}
}

func TestAPrivateSiteLeadsToPrivateAddresses(t *testing.T) {
	t.Parallel()
	inner := testsite.Serve(t, innerPages)
	r := newRig(t, testsite.Serve(t, leadingTo(inner.URL)).URL).withPublic()
	r.spider.Sitemaps = true
	r.run(nil)
	r.delivered("home", "own", "listed", "arrived", "linked", "deeper")
}

func TestRobotsTxtRedirectsToALoopbackPort(t *testing.T) {
	t.Parallel()
	inner := testsite.Serve(t, testsite.Page("secret"))
	public := testsite.Serve(t, testsite.Routes{"/robots.txt": testsite.Redirect(inner.URL + "/admin"), "/": testsite.Page("home")})
	r := newRig(t, public.URL).withPublic(public)
	status := r.run(engine.ErrNotGood)
	r.equal("requests to the private and the public site", []int{len(inner.Hits()), len(public.Hits())}, []int{0, 1})
	if !strings.Contains(status.Reason, "--allow-private") {
		t.Error(status.Reason)
	}
}

func TestTrustEndsAtAPublicPage(t *testing.T) {
	t.Parallel()
	inner := testsite.Serve(t, innerPages)
	public := testsite.Serve(t, leadingTo(inner.URL))
	r := newRig(t, testsite.Serve(t, testsite.Routes{"/": testsite.Page("intranet", public.URL, inner.URL+"/own")}).URL).withPublic(public)
	r.run(nil)
	r.delivered("intranet", "home", "own")
	r.equal("requests to the private site", inner.Targets(), []string{"/own"})
}

func TestARefusalDoesNotCloseAHostToTrustedPages(t *testing.T) {
	t.Parallel()
	inner := testsite.Serve(t, innerPages)
	public := testsite.Serve(t, testsite.Routes{"/": testsite.Page("home", inner.URL+"/linked")})
	var job atomic.Pointer[engine.Job]
	intranet := testsite.Serve(t, testsite.Routes{"/": func(w http.ResponseWriter, req *http.Request) {
		testsite.Eventually(t, "the refusal", func() bool {
			if job.Load() == nil {
				return false
			}
			status, _ := job.Load().Status(req.Context())
			return status.Counts.Failed > 0
		})
		testsite.Page("intranet", inner.URL+"/own")(w, req)
	}})
	r := newRig(t, public.URL, intranet.URL).withPublic(public)
	job.Store(r.start())
	_, err := job.Load().Wait()
	r.equal("error", err, nil)
	r.delivered("home", "intranet", "own")
}

func TestAnUnchangedPrivatePageStillLeadsToPrivateAddresses(t *testing.T) {
	t.Parallel()
	inner := testsite.Serve(t, innerPages)
	r := newRig(t, testsite.Serve(t, testsite.Routes{"/": testsite.Page("home", inner.URL+"/linked")}).URL).withPublic()
	r.spider.Incremental = true
	for _, once := range [][]string{nil, nil, {"page"}} {
		r.items, r.spider.Once = nil, once
		r.run(nil)
		r.delivered("home", "linked", "deeper")
	}
}

func TestLoginAndPrivateAddresses(t *testing.T) {
	t.Parallel()
	inner := testsite.Serve(t, testsite.Page("inner"))
	other := testsite.Serve(t, testsite.Page("other"))
	public := testsite.Serve(t, testsite.Routes{"/": testsite.Page("home"), "/form": testsite.Page("form"), "/away": testsite.Redirect(other.URL)})
	for _, c := range []struct {
		urls    []string
		refused bool
	}{
		{[]string{public.URL + "/away"}, true},
		{[]string{public.URL + "/form", other.URL + "/action"}, true},
		{[]string{inner.URL + "/form", other.URL + "/action"}, false},
	} {
		r := newRig(t, public.URL).withPublic(public)
		r.spider.Login = func(ctx context.Context, session trawl.Fetcher) error {
			for _, url := range c.urls {
				if _, err := session.Fetch(ctx, &trawl.Request{URL: url}); err != nil {
					return err
				}
			}
			return nil
		}
		_, err := engine.Run(t.Context(), r.spider, r.cfg)
		if refused := err != nil && strings.Contains(err.Error(), "--allow-private"); refused != c.refused || refused != (len(other.Hits()) == 0) {
			t.Errorf("%v: %v, after %d requests", c.urls, err, len(other.Hits()))
		}
	}
}
