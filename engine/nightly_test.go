package engine_test

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/testing/testsite"
)

// nights is a site that changes between runs, and a spider with an item for each <b>.
type nights struct {
	*rig
	site   *testsite.Site
	parsed atomic.Int64

	mu sync.Mutex
	// pages has each path's words: "/x" is a link, "k=v" an item with the key k, "403"
	// a status and "->/x" a redirect.
	pages  map[string]string
	sent   []string // the paths whose bodies went out
	marker func(h http.Header, body string)
}

func etag(h http.Header, body string) {
	h.Set("Etag", fmt.Sprintf(`"%x"`, crc32.ChecksumIEEE([]byte(body))))
}

func newNights(t *testing.T, pages map[string]string) *nights {
	n := &nights{pages: maps.Clone(pages), marker: etag}
	n.site = testsite.Serve(t, n)
	n.rig = newRig(t, n.site.URL+"/")
	n.spider.Limits.Retries = new(0)
	n.parse(func(_ context.Context, page *trawl.Response, out *trawl.Output) error {
		n.parsed.Add(1)
		for b := range page.Find("b").All() {
			key, value, _ := strings.Cut(b.Text(), "=")
			out.Emit("thing", map[string]string{"key": key, "title": b.Text(), "value": value, "same": "always"}, "key")
		}
		if page.NoFollow() { // it stops only a parser that takes every link
			out.FollowAll(page.Links())
		}
		for a := range page.Find("a").All() {
			out.Follow(a.Attr("href"), "", nil)
		}
		out.Count("pages", 1)
		return nil
	})
	return n
}

func (n *nights) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	n.mu.Lock()
	defer n.mu.Unlock()
	words, ok := n.pages[r.URL.Path]
	if !ok {
		words = "404"
	}
	var status int
	if to, ok := strings.CutPrefix(words, "->"); ok {
		testsite.Redirect(to)(w, r)
		return
	} else if _, err := fmt.Sscan(words, &status); err == nil {
		w.WriteHeader(status)
		return
	}
	body := `<!doctype html><base href="/">`
	for word := range strings.FieldsSeq(words) {
		if link, ok := strings.CutPrefix(word, "/"); ok {
			body += `<a href="` + link + `"></a>`
		} else if word == "nofollow" {
			body += "<meta name=robots content=nofollow>"
		} else {
			body += "<b>" + word + "</b>"
		}
	}
	n.marker(w.Header(), body)
	for asked, given := range map[string]string{"If-None-Match": "Etag", "If-Modified-Since": "Last-Modified"} {
		if have := r.Header.Get(asked); have != "" && have == w.Header().Get(given) {
			w.WriteHeader(http.StatusNotModified)
			return
		}
	}
	n.sent = append(n.sent, r.URL.Path)
	fmt.Fprint(w, body)
}

// night changes pages, given as path, words, path, words, and crawls.
func (n *nights) night(want error, changes ...string) engine.Status {
	n.Helper()
	n.mu.Lock()
	for pair := range slices.Chunk(changes, 2) {
		n.pages[pair[0]] = pair[1]
	}
	n.sent, n.items = nil, nil
	n.mu.Unlock()
	n.parsed.Store(0)
	return n.run(want)
}

func (n *nights) cost(downloads string, parsed int64) {
	n.Helper()
	n.equal("downloads", strings.Join(slices.Sorted(slices.Values(n.sent)), " "), downloads)
	n.equal("pages parsed", n.parsed.Load(), parsed)
}

// changes checks what was delivered, as "+k=v", "~k=v" and "-k=v".
func (n *nights) changes(want string) {
	n.Helper()
	var got []string
	for _, item := range n.items {
		title, _, _ := strings.Cut(strings.Split(string(item.Data), `"title":"`)[1], `"`)
		got = append(got, map[string]string{"added": "+", "changed": "~", "removed": "-"}[item.Change]+title)
	}
	n.equal("changes", slices.Sorted(slices.Values(got)), slices.Sorted(strings.FieldsSeq(want)))
}

var shop = map[string]string{
	"/": "/list/1 /old /quiet", "/list/1": "/a /b /list/2", "/list/2": "/c x=1 y=1", "/old": "->/d",
	"/a": "a=1", "/b": "b=1", "/c": "c=1", "/d": "d=1", "/quiet": "nofollow /never",
}

const wholeShop = "/ /a /b /c /d /list/1 /list/2 /quiet"

func TestIncremental(t *testing.T) {
	for name, c := range map[string]struct {
		marker          func(http.Header, string)
		again, oneMoved string
	}{
		"ETag": {etag, "", "/c"},
		"Last-Modified": {func(h http.Header, body string) {
			h.Set("Last-Modified", time.Unix(int64(crc32.ChecksumIEEE([]byte(body))>>4), 0).UTC().Format(http.TimeFormat))
		}, "", "/c"},
		"a date too recent to trust": {func(h http.Header, _ string) {
			h.Set("Date", "Thu, 01 Jan 2026 00:00:00 GMT")
			h.Set("Last-Modified", "Thu, 01 Jan 2026 00:00:00 GMT")
		}, wholeShop, wholeShop},
		"neither": {func(http.Header, string) {}, wholeShop, wholeShop},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := newNights(t, shop)
			n.marker, n.spider.Incremental, n.cfg.KeepRuns = c.marker, true, 1
			first := n.night(nil)
			n.cost(wholeShop, 8)
			for range 2 { // memos pass from run to run
				again := n.night(nil)
				n.cost(c.again, 0)
				n.delivered("a=1", "b=1", "c=1", "d=1", "x=1", "y=1")
				n.equal("the result", []any{again.Counts, again.Yield, again.NoFollow, again.Unchanged}, []any{first.Counts, first.Yield, int64(1), int64(8)})
			}
			n.night(nil, "/c", "c=2")
			n.cost(c.oneMoved, 1)
			n.delivered("a=1", "b=1", "c=2", "d=1", "x=1", "y=1")
			n.spider.Revision = "mended"
			n.night(nil)
			n.cost(wholeShop, 8)
			n.night(nil, "/old", "->/a") // a memo of /d says nothing of /a
			n.delivered("a=1", "b=1", "c=2", "x=1", "y=1")
		})
	}
}

func TestARememberedItemIsTheSameBytes(t *testing.T) {
	t.Parallel()
	n := newNights(t, map[string]string{"/": "k=R&amp;D"})
	n.spider.Incremental = true
	n.night(nil)
	first := string(n.items[0].Data)
	n.night(nil)
	n.cost("", 0)
	n.equal("data", string(n.items[0].Data), first)
}

func TestOnceIsNeverAskedAgain(t *testing.T) {
	t.Parallel()
	n := newNights(t, map[string]string{"/": "/1", "/1": "->/one", "/one": "one=1", "/2": "two=1"})
	article := n.spider.Parsers["page"]
	n.spider.Incremental, n.spider.Once, n.spider.Parsers["article"] = true, []string{"article"}, article
	n.parse(func(_ context.Context, page *trawl.Response, out *trawl.Output) error {
		for _, link := range page.Links() {
			out.Follow(link, "article", nil)
		}
		return nil
	})
	n.night(nil)
	first := n.items[0]
	for range 2 {
		n.night(nil, "/", "/1 /2", "/one", "one=2")
		n.delivered("one=1", "two=1")
		n.equal("the old item", n.items[slices.IndexFunc(n.items, func(i trawl.Item) bool { return i.ID == first.ID })], first)
	}
	n.equal("requests", []int{n.site.Count("/1"), n.site.Count("/one"), n.site.Count("/2")}, []int{1, 1, 1})
}

func TestChanges(t *testing.T) {
	t.Parallel()
	n := newNights(t, shop)
	n.cfg.Changes = true
	n.night(nil)
	n.changes("+a=1 +b=1 +c=1 +d=1 +x=1 +y=1")
	n.night(nil)
	n.changes("")
	status := n.night(nil, "/a", "a=2", "/b", "404", "/list/2", "x=1 z=1")
	n.changes("~a=2 -b=1 -c=1 -y=1 +z=1")
	n.equal("counts", *status.Changes, engine.Changes{Since: 2, Added: 1, Changed: 1, Removed: 3})
	n.equal("fields", n.items[slices.IndexFunc(n.items, func(i trawl.Item) bool { return i.Change == "changed" })].ChangedFields, []string{"title", "value"})

	// A bad run delivers nothing and is no base.
	n.spider.Check = func(trawl.Yield, *trawl.Yield) error { return errors.New("broken") }
	n.night(engine.ErrNotGood, "/a", "a=broken")
	n.changes("")
	n.spider.Check = nil
	n.night(nil, "/a", "a=2", "/d", "d=2")
	n.changes("~d=2")
}

func TestNothingIsRemovedByAFailure(t *testing.T) {
	type night struct{ pages, changes string }
	for name, story := range map[string][]night{
		"a page fails":                {{"/a:403", ""}, {"", ""}, {"/a:a=1", ""}},
		"it fails, then is gone":      {{"/a:403", ""}, {"/a:404", "-a=1"}, {"", ""}, {"/a:a=1", "+a=1"}},
		"it changes meanwhile":        {{"/a:403", ""}, {"/a:a=2", "~a=2"}},
		"it fails before a redirect":  {{"/old:403", ""}, {"", ""}, {"", ""}, {"/old:->/d", ""}},
		"a list fails":                {{"/list/1:403", ""}, {"", ""}, {"", ""}, {"/list/1:/a /list/2", "-b=1"}},
		"an item moves to a new page": {{"/list/2:/c /list/3 x=1,/list/3:403", ""}, {"", ""}, {"/list/3:y=1", ""}},
		"another page's failure":      {{"/a:403,/list/1:/a /list/2", "-b=1"}},
		"gone while a list fails":     {{"/list/2:403,/a:410", "-a=1"}},
		"a link that stays broken":    {{"/quiet:/admin,/admin:403", ""}, {"/list/2:/c x=1", "-y=1"}},
		"it redirects out of scope":   {{"/a:->//localhost/captcha", ""}},
		"robots.txt forbids it":       {{"/robots.txt:forbid", ""}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := newNights(t, shop)
			n.cfg.Changes, n.cfg.KeepRuns = true, 1
			n.spider.Wrap = func(next trawl.Fetcher) trawl.Fetcher {
				return trawl.FetcherFunc(func(ctx context.Context, req *trawl.Request) (*trawl.Response, error) {
					resp, err := next.Fetch(ctx, req)
					if err == nil && strings.Contains(string(resp.Body), "forbid") {
						resp.Body = []byte("User-agent: *\nDisallow: /list/2")
					}
					return resp, err
				})
			}
			n.night(nil)
			for _, tonight := range story {
				n.night(nil, strings.FieldsFunc(tonight.pages, func(r rune) bool { return r == ':' || r == ',' })...)
				n.changes(tonight.changes)
			}
		})
	}
}

func TestNothingIsRemovedByALimit(t *testing.T) {
	for name, limits := range map[string]func(*trawl.Limits){
		"pages": func(l *trawl.Limits) { l.MaxPages = 1 },
		"depth": func(l *trawl.Limits) { l.Depth = new(0) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := newNights(t, shop)
			n.cfg.Changes = true
			n.night(nil)
			whole := n.spider.Limits
			limits(&n.spider.Limits)
			for range 2 {
				n.equal("unjudged", n.night(nil).Changes.Unjudged, int64(6))
				n.changes("")
			}
			n.spider.Limits = whole
			n.night(nil, "/list/2", "/c x=1")
			n.changes("-y=1")
		})
	}
}

func TestNothingIsRemovedByAPartlyReadPage(t *testing.T) {
	t.Parallel()
	n := newNights(t, shop)
	n.cfg.Changes = true
	n.night(nil)
	n.spider.Wrap = func(next trawl.Fetcher) trawl.Fetcher {
		return trawl.FetcherFunc(func(ctx context.Context, req *trawl.Request) (*trawl.Response, error) {
			resp, err := next.Fetch(ctx, req)
			if err == nil && strings.HasSuffix(req.URL, "/list/2") {
				resp.Partial = "there is more after 100 repeats"
			}
			return resp, err
		})
	}
	for range 2 { // neither its own item y, nor c, which it links to
		status := n.night(nil, "/list/2", "x=1")
		n.equal("partly read and unjudged", []int64{status.PartialPages, status.Changes.Unjudged}, []int64{1, 2})
		n.changes("")
	}
	n.spider.Wrap = nil
	n.night(nil)
	n.changes("-c=1 -y=1")
}

func TestChangesAfterARetry(t *testing.T) {
	t.Parallel()
	n := newNights(t, shop)
	n.cfg.Changes = true
	n.night(nil)
	n.night(nil, "/a", "403", "/b", "404")
	n.changes("-b=1")
	n.cfg.Retry = true
	n.equal("counts", *n.night(nil, "/a", "a=2").Changes, engine.Changes{Since: 1, Changed: 1, Removed: 1})
	n.changes("~a=2")
	n.cfg.Retry = false
	n.night(nil, "/a", "404")
	n.changes("-a=2")
}

func TestARetryThatIsCutShort(t *testing.T) {
	t.Parallel()
	n := newNights(t, shop)
	n.cfg.Changes = true
	n.night(nil)
	n.night(nil, "/a", "403", "/b", "b=2")
	n.changes("~b=2")

	sinks, away := n.cfg.Sinks, errors.New("away")
	n.cfg.Retry, n.cfg.Sinks = true, []trawl.Sink{trawl.SinkFunc(func(context.Context, []trawl.Item) error { return away })}
	n.night(away, "/a", "a=1 new=1")

	// The next night is a run of its own, and what the retry found has not gone out yet.
	n.cfg.Retry, n.cfg.Sinks = false, sinks
	status := n.night(nil, "/b", "404")
	n.equal("runs", []int{status.Run, status.Changes.Since}, []int{3, 2})
	for _, want := range []string{"added new=1", "removed b=2"} {
		change, title, _ := strings.Cut(want, " ")
		if !slices.ContainsFunc(n.items, func(i trawl.Item) bool { return i.Change == change && strings.Contains(string(i.Data), title) }) {
			t.Errorf("%s was not delivered", want)
		}
	}
}

func TestAPauseDoesNotUseUpTheTimeLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, "http://site.test/0").inMemory(testsite.Tree(10))
		r.spider.Limits.Delay, r.spider.Limits.MaxTime = new(time.Second), 15*time.Second
		job := r.start()
		time.Sleep(3 * time.Second)
		r.equal("pausing", job.Pause(t.Context()), nil)
		time.Sleep(20 * time.Second)
		r.equal("resuming", job.Resume(t.Context()), nil)
		status, err := job.Wait()
		r.equal("the end", []any{status.Counts.Done, err}, []any{int64(10), nil})
	})
}

func TestHold(t *testing.T) {
	t.Parallel()
	n := newNights(t, shop)
	n.cfg.Hold = true
	verdict := errors.New("broken")
	n.spider.Check = func(trawl.Yield, *trawl.Yield) error { n.delivered(); return verdict }
	n.night(engine.ErrNotGood)
	n.delivered()
	verdict = nil
	n.night(nil)
	n.delivered("a=1", "b=1", "c=1", "d=1", "x=1", "y=1")
}

type replayer struct{ trawl.Fetcher }

func (replayer) Replays() string { return "archive" }

func TestAReplayDisregardsCrawlDelay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, "http://site.test/").inMemory(testsite.Routes{
			"/robots.txt": testsite.Body("text/plain", "User-agent: *\nCrawl-delay: 60\nDisallow: /private"),
			"/":           testsite.Page("home", "/a", "/private"),
			"/a":          testsite.Page("a"),
		})
		r.cfg.Fetcher = replayer{r.cfg.Fetcher}
		began := time.Now()
		r.equal("skips", r.run(nil).Skips, map[string]int64{"robots.txt": 1})
		r.equal("it did not wait", time.Since(began) < time.Minute, true)
	})
}
