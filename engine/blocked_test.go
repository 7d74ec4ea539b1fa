package engine_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/fetch/download"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/testing/testsite"
)

func TestAChallengeIsNeverTakenForThePage(t *testing.T) {
	for name, challenge := range map[string]http.HandlerFunc{
		"Cloudflare":  testsite.Status(403, "cf-mitigated", "challenge"),
		"AWS":         testsite.Status(202, "x-amzn-waf-action", "challenge"),
		"AWS CAPTCHA": testsite.Status(405, "x-amzn-waf-action", "captcha"),
		"Vercel":      testsite.Status(429, "x-vercel-mitigated", "challenge"),
	} {
		onFakeClock(t, name, func(t *testing.T) {
			blocked := newTimeline(challenge)
			r := newRig(t, "http://site.test/").inMemory(testsite.Routes{"/": testsite.Page("home", "/a"), "/a": blocked.ServeHTTP})
			r.run(nil)
			r.outcome("/a", frontier.PageFailed, "blocked by a challenge")
			r.equal("requests", len(blocked.at), 4)
			r.delivered("home")
		})
		onFakeClock(t, name+" for robots.txt", func(t *testing.T) {
			r := newRig(t, "http://site.test/0").inMemory(withRobots(challenge, testsite.Tree(3)))
			r.run(engine.ErrNotGood)
			r.outcome("/0", frontier.PageFailed, "host blocked by a challenge")
		})
		onFakeClock(t, name+" for a sitemap", func(t *testing.T) {
			r := newRig(t, "http://site.test/").inMemory(testsite.Routes{"/": testsite.Page("home"), "/sitemap.xml": challenge})
			r.spider.Sitemaps = true
			r.run(nil)
			r.outcome("/sitemap.xml", frontier.PageFailed, "blocked by a challenge")
		})
		onFakeClock(t, name+" for a download", func(t *testing.T) {
			folder := t.TempDir()
			r := newRig(t, "http://site.test/a.pdf").inMemory(withRobots(http.NotFound, challenge))
			r.spider.Wrap = download.Wrap(folder, "page")
			r.run(engine.ErrNotGood)
			files, _ := filepath.Glob(filepath.Join(folder, "*.pdf"))
			r.equal("files", len(files), 0)
		})
	}
}

// members is a chain of ten pages whose sessions last for four of them.
func members(form string, refuse http.HandlerFunc) http.HandlerFunc {
	var left atomic.Int64
	return withRobots(http.NotFound, func(w http.ResponseWriter, r *http.Request) {
		_, notPage := strconv.Atoi(r.URL.Path[1:])
		switch {
		case r.Method == http.MethodPost:
			left.Store(4)
		case r.URL.Path == form && left.Load() <= 0:
			testsite.Body("text/html", "<title>form</title><input type=password>")(w, r)
		case notPage != nil:
			testsite.Page("welcome")(w, r)
		case left.Add(-1) < 0:
			refuse(w, r)
		default:
			chain(10)(w, r)
		}
	})
}

func (r *rig) logInAt(form string) {
	r.spider.Login = func(ctx context.Context, session trawl.Fetcher) error {
		if _, err := session.Fetch(ctx, &trawl.Request{URL: "http://site.test" + form}); err != nil {
			return err
		}
		_, err := session.Fetch(ctx, &trawl.Request{URL: "http://site.test/session", Method: http.MethodPost})
		return err
	}
}

func TestAnExpiredSessionIsRecognized(t *testing.T) {
	for name, c := range map[string]struct {
		form, url string
		refuse    http.HandlerFunc
	}{
		"redirect":     {"/enter", "/enter", testsite.Redirect("/enter")},
		"next":         {"/enter", "/enter?next=/0", testsite.Redirect("/enter/;jsessionid=1?next=%2F4&x=1")},
		"a home page":  {"/", "/", testsite.Redirect("/")},
		"a query":      {"/index.php", "/index.php?do=in", testsite.Redirect("/index.php?from=4&do=in")},
		"unauthorized": {"/enter", "/enter", testsite.Status(401)},
	} {
		onFakeClock(t, name, func(t *testing.T) {
			r := newRig(t, "http://site.test/0").inMemory(members(c.form, c.refuse))
			r.logInAt(c.url)
			r.run(nil)
			r.delivered(numbers(10)...)
		})
	}
}

// withLogout makes a member's pages offer to log out, and counts the logins.
func withLogout(site http.HandlerFunc, logins *atomic.Int64) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			logins.Add(1)
		}
		page := httptest.NewRecorder()
		site(page, r)
		w.Header().Set("Content-Type", "text/html")
		w.WriteHeader(page.Code)
		fmt.Fprint(w, page.Body)
		if !strings.Contains(page.Body.String(), "class=guest") {
			fmt.Fprint(w, "<form action=/user?do=Logout></form>")
		}
	}
}

func TestAPageForGuestsCausesANewLogin(t *testing.T) {
	for name, notice := range map[string]string{
		"a link": "<title>Members only</title><a class=guest href='/enter?from=4'>Enter</a>",
		"a form": "<title>Members only</title><form class=guest action=/session></form>",
	} {
		onFakeClock(t, name, func(t *testing.T) {
			var logins atomic.Int64
			r := newRig(t, "http://site.test/0").inMemory(withLogout(members("/enter", testsite.Body("text/html", notice)), &logins))
			r.logInAt("/enter")
			r.run(nil)
			r.delivered(numbers(10)...)
			r.equal("logins", logins.Load(), int64(3))
		})
	}
}

func TestAResumedRunLogsInAgainForAPageForGuests(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var logins atomic.Int64
		site := members("/enter", testsite.Body("text/html", "<title>Members only</title><a class=guest href=/enter>Enter</a>"))
		r := newRig(t, "http://site.test/0").inMemory(withLogout(site, &logins))
		r.spider.Limits.Delay = new(time.Second)
		r.logInAt("/enter")
		ctx, cancel := context.WithTimeout(t.Context(), 4500*time.Millisecond)
		defer cancel()
		_, err := engine.Run(ctx, r.spider, r.cfg)
		r.equal("interrupted after a login", []any{err != nil, logins.Load()}, []any{true, int64(1)})
		for range 4 { // the session ends
			site(httptest.NewRecorder(), httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/0", nil))
		}
		r.run(nil)
		r.delivered(numbers(10)...)
	})
}

func TestAMemberMayGetPagesForGuests(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var logins atomic.Int64
		site := withRobots(http.NotFound, func(w http.ResponseWriter, r *http.Request) {
			n, err := strconv.Atoi(r.URL.Path[1:])
			if err == nil {
				chain(10)(w, r)
			}
			if n > 0 {
				fmt.Fprint(w, "<form class=guest action=/session></form>")
			}
		})
		r := newRig(t, "http://site.test/0").inMemory(withLogout(site, &logins))
		r.logInAt("/enter")
		r.run(nil)
		r.delivered(numbers(10)...)
		r.equal("logins", logins.Load(), int64(1))
	})
}

func TestTheLoginPageCanBeAskedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, "http://site.test/login", "http://site.test/private").inMemory(testsite.Routes{
			"/login": testsite.Redirect("/login/"), "/login/": testsite.Body("text/html", "<title>form</title><input type=password>"),
			"/session": testsite.Page("in"), "/private": testsite.Redirect("/login"),
		})
		r.logInAt("/login")
		r.run(nil)
		r.delivered("form")
		r.outcome("/private", frontier.PageFailed, "redirected to the login page")
	})
}

func TestARedirectHomeIsNoExpiredSession(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, "http://site.test/old")
		site := members("/", nil)
		r.inMemory(testsite.Routes{"/old": testsite.Redirect("/"), "/": site, "/session": site}).logInAt("/")
		r.run(nil)
		r.delivered("welcome")
	})
}

func TestAnEmptyPageIsNotCached(t *testing.T) {
	title := ""
	r := newRig(t, "http://site.test/").inMemory(testsite.Routes{
		"/":  testsite.Page("home", "/a"),
		"/a": func(w http.ResponseWriter, r *http.Request) { testsite.Page(title)(w, r) },
	})
	r.spider.Incremental, r.spider.Once = true, []string{"page"}
	r.run(nil)
	title, r.items = "real", nil
	r.run(nil)
	r.delivered("home", "real")
}

func TestADeletedDownloadIsFetchedAgain(t *testing.T) {
	for _, once := range [][]string{nil, {"page"}} {
		folder := t.TempDir()
		r := newRig(t, "http://site.test/a.pdf").inMemory(withRobots(http.NotFound, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Etag", `"1"`)
			if r.Header.Get("If-None-Match") != "" {
				w.WriteHeader(http.StatusNotModified)
			} else {
				testsite.Body("application/pdf", "%PDF")(w, r)
			}
		}))
		r.spider.Wrap, r.spider.Parsers["page"] = download.Wrap(folder, "page"), download.Parser("file")
		r.spider.Incremental, r.spider.Once = true, once
		r.run(nil)
		r.equal("unchanged", r.run(nil).Unchanged, int64(1))
		if err := os.RemoveAll(folder); err != nil {
			t.Fatal(err)
		}
		r.run(nil)
		files, _ := filepath.Glob(filepath.Join(folder, "*.pdf"))
		r.equal("files", len(files), 1)
	}
}
