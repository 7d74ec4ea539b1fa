package engine_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/testing/testsite"
)

func TestRedirectToItselfWithACookie(t *testing.T) {
	t.Parallel()
	site := testsite.Serve(t, testsite.Routes{"/g": func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Cookie") == "gate=open" {
			testsite.Page("in")(w, r)
		} else {
			testsite.Status(302, "Location", "/g", "Set-Cookie", "gate=open")(w, r)
		}
	}})
	r := newRig(t, site.URL+"/g")
	r.run(nil)
	r.delivered("in")
}

func TestRedirectsAreCheckedBeforeTheyAreFollowed(t *testing.T) {
	t.Parallel()
	elsewhere := testsite.Serve(t, testsite.Page("elsewhere"))
	site := testsite.Serve(t, testsite.Routes{
		"/robots.txt": testsite.Body("text/plain", "User-agent: *\nDisallow: /private"),
		"/":           testsite.Page("home", "/out", "/in", "/a", "/nowhere", "/mail", "/endless"),
		"/out":        testsite.Redirect(elsewhere.URL),
		"/in":         testsite.Redirect("/private"),
		"/a":          testsite.Redirect("/b"),
		"/b":          testsite.Redirect("/a"),
		"/nowhere":    testsite.Status(301),
		"/mail":       testsite.Redirect("mailto:x@y.test"),
		"/endless":    func(w http.ResponseWriter, r *http.Request) { testsite.Redirect("?"+r.URL.RawQuery+"x")(w, r) },
	})
	r := newRig(t, site.URL)
	r.run(nil)
	r.outcome("/out", frontier.PageSkipped, "out of scope")
	r.outcome("/in", frontier.PageSkipped, "robots.txt")
	r.outcome("/a", frontier.PageFailed, "redirect loop")
	r.outcome("/nowhere", frontier.PageFailed, "bad redirect")
	r.outcome("/mail", frontier.PageFailed, "bad redirect")
	r.outcome("/endless", frontier.PageFailed, "too many redirects")
	r.equal("requests elsewhere, for /private and for /a", []int{len(elsewhere.Hits()), site.Count("/private"), site.Count("/a")}, []int{0, 0, 2})
}

// The names resolve nowhere: the fetcher dials the two loopback servers.
func TestStartRedirectsToItsTwinAndToHTTPS(t *testing.T) {
	t.Parallel()
	plain := testsite.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		testsite.Status(301, "Location", "https://www.example.com"+r.URL.Path)(w, r)
	}))
	secure := httptest.NewTLSServer(testsite.Routes{
		"/robots.txt": testsite.Body("text/plain", "User-agent: *\nDisallow: /private"),
		"/":           testsite.Page("home", "/a", "http://example.com/private", "https://shop.example.com/"),
		"/a":          testsite.Page("a"),
	})
	defer secure.Close()
	transport := secure.Client().Transport.(*http.Transport)
	transport.DialContext = func(ctx context.Context, network, addr string) (net.Conn, error) {
		to := map[string]net.Listener{"example.com:80": plain.Listener, "www.example.com:443": secure.Listener}[addr]
		if to == nil {
			return nil, fmt.Errorf("%s is out of scope", addr)
		}
		return new(net.Dialer).DialContext(ctx, network, to.Addr().String())
	}
	r := newRig(t, "http://example.com/")
	r.cfg.Fetcher = trawl.FetcherFunc(func(ctx context.Context, req *trawl.Request) (*trawl.Response, error) {
		out, _ := http.NewRequestWithContext(ctx, req.Method, req.URL, nil)
		in, err := transport.RoundTrip(out)
		if err != nil {
			return nil, err
		}
		defer in.Body.Close()
		body, err := io.ReadAll(in.Body)
		return &trawl.Response{Status: in.StatusCode, Header: in.Header, Body: body}, err
	})
	status := r.run(nil)
	r.delivered("home", "a")
	r.equal("skips, with robots.txt itself redirected", status.Skips, map[string]int64{"out of scope": 1, "robots.txt": 1})
}

func TestStartRedirectsToAnotherSite(t *testing.T) {
	t.Parallel()
	elsewhere := testsite.Serve(t, testsite.Page("elsewhere"))
	r := newRig(t, testsite.Serve(t, testsite.Routes{"/": testsite.Redirect(elsewhere.URL)}).URL)
	if reason := r.run(engine.ErrNotGood).Reason; !strings.Contains(reason, "redirects to "+elsewhere.URL) {
		t.Errorf("the reason is %q", reason)
	}
}

func TestPagesMayShareAHop(t *testing.T) {
	t.Parallel()
	guarded := func(w http.ResponseWriter, r *http.Request) {
		if name := r.URL.Path[1:]; strings.Contains(r.Header.Get("Cookie"), name+"=seen") {
			testsite.Page(name)(w, r)
		} else {
			testsite.Status(302, "Location", "/sso", "Set-Cookie", name+"=seen")(w, r)
		}
	}
	back := make(chan string, 2)
	back <- "/p1"
	back <- "/p2"
	site := testsite.Serve(t, testsite.Routes{
		"/": testsite.Page("home", "/p1"), "/p2": guarded,
		"/p1": func(w http.ResponseWriter, r *http.Request) {
			guarded(w, r)
			fmt.Fprint(w, `<a href="/p2">`)
		},
		"/sso": func(w http.ResponseWriter, r *http.Request) { testsite.Redirect(<-back)(w, r) },
	})
	r := newRig(t, site.URL)
	r.spider.Limits.Depth = new(2) // hops add none
	r.run(nil)
	r.delivered("home", "p1", "p2")
}

func TestARedirectToALinkedPageGivesOneItem(t *testing.T) {
	t.Parallel()
	site := testsite.Serve(t, testsite.Routes{"/": testsite.Page("home", "/old", "/new"), "/old": testsite.Redirect("/new#part"), "/new": testsite.Page("new")})
	r := newRig(t, site.URL)
	status := r.run(nil)
	r.delivered("home", "new")
	r.equal("url, done and collisions", []any{r.items[1].URL, status.Counts.Done, status.Collisions}, []any{site.URL + "/new", int64(3), int64(0)})
}

func TestRedirectedPOST(t *testing.T) {
	t.Parallel()
	routes := testsite.Routes{"/echo": func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		testsite.Page(fmt.Sprintf("%s %s [%s%s]", r.URL.RawQuery, r.Method, r.Header.Get("Content-Type"), body))(w, r)
	}}
	site := testsite.Serve(t, routes)
	r := newRig(t)
	for _, status := range []int{301, 302, 303, 307, 308} {
		routes[fmt.Sprint("/", status)] = testsite.Status(status, "Location", fmt.Sprint("/echo?", status))
		r.spider.Start = append(r.spider.Start, trawl.Request{
			URL: fmt.Sprint(site.URL, "/", status), Method: "POST", Header: http.Header{"Content-Type": {"a/b"}}, Body: []byte(" q"),
		})
	}
	r.run(nil)
	r.delivered("301 GET []", "302 GET []", "303 GET []", "307 POST [a/b q]", "308 POST [a/b q]")
}

func TestHeadersStayWithTheirHost(t *testing.T) {
	t.Parallel()
	other := testsite.Serve(t, testsite.Routes{"/": testsite.Page("other")})
	site := testsite.Serve(t, testsite.Routes{"/1": testsite.Redirect("/2"), "/2": testsite.Redirect(other.URL)})
	r := newRig(t)
	r.spider.Start = []trawl.Request{{URL: site.URL + "/1", Header: http.Header{"x-own": {"key"}}}}
	r.spider.Header, r.spider.Scope.Mode, r.spider.IgnoreRobots = http.Header{"Authorization": {"token"}}, "any", true
	r.run(nil)
	var got []string
	for _, hit := range append(site.Hits(), other.Hits()...) {
		got = append(got, hit.Target+" "+hit.Header.Get("Authorization")+" "+hit.Header.Get("X-Own"))
	}
	r.equal("headers", got, []string{"/1 token key", "/2 token key", "/  "})
}
