package engine_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/testing/leaktest"
	"github.com/trawl/trawl/internal/testing/testsite"
	"github.com/trawl/trawl/internal/web/knownlinks"
)

func TestMain(m *testing.M) { leaktest.Main(m) }

// rig is a store, and a spider that gives each page's title with no delay.
type rig struct {
	*testing.T
	spider *trawl.Spider
	cfg    engine.Config

	mu    sync.Mutex
	items []trawl.Item
}

func newRig(t *testing.T, starts ...string) *rig {
	store := storeFor(t)
	r := &rig{T: t, spider: trawl.NewSpider(trawl.ParserFunc(titleAndLinks), starts...)}
	r.spider.Name, r.spider.Limits.Delay = "job", new(time.Duration(0))
	r.cfg = engine.Config{Store: store, Sinks: []trawl.Sink{trawl.SinkFunc(func(_ context.Context, items []trawl.Item) error {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.items = append(r.items, items...)
		return nil
	})}}
	return r
}

func titleAndLinks(ctx context.Context, page *trawl.Response, out *trawl.Output) error {
	out.Emit("page", map[string]string{"title": page.Title()})
	knownlinks.Omit(ctx)
	out.FollowAll(page.Links())
	return nil
}

// inMemory makes a handler the rig's web, for tests on a fake clock, which
// sockets would keep from advancing.
func (r *rig) inMemory(handler http.Handler) *rig {
	r.cfg.Fetcher = trawl.FetcherFunc(func(ctx context.Context, req *trawl.Request) (*trawl.Response, error) {
		w := httptest.NewRecorder()
		handler.ServeHTTP(w, httptest.NewRequestWithContext(ctx, req.Method, req.URL, nil))
		return &trawl.Response{Status: w.Code, Header: w.Header(), Body: w.Body.Bytes()}, ctx.Err()
	})
	return r
}

func (r *rig) parse(parser trawl.ParserFunc) { r.spider.Parsers["page"] = parser }

func (r *rig) start() *engine.Job {
	r.Helper()
	job, err := engine.Start(r.Context(), r.spider, r.cfg)
	if err != nil {
		r.Fatal(err)
	}
	r.Cleanup(func() { _, _ = job.Wait() })
	return job
}

// run crawls, and checks that the run ends with an error that is want.
func (r *rig) run(want error) engine.Status {
	r.Helper()
	status, err := engine.Run(r.Context(), r.spider, r.cfg)
	if !errors.Is(err, want) {
		r.Fatalf("the run ended with %v, want %v", err, want)
	}
	return status
}

func (r *rig) equal(what string, got, want any) {
	r.Helper()
	if !reflect.DeepEqual(got, want) {
		r.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

// delivered checks the titles of all items so far, in any order.
func (r *rig) delivered(want ...string) {
	r.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	var got []string
	for _, item := range r.items {
		var data struct{ Title string }
		if err := json.Unmarshal(item.Data, &data); err != nil {
			r.Fatal(err)
		}
		got = append(got, data.Title)
	}
	r.equal("titles", slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)))
}

// page returns the record of the page whose URL ends in suffix.
func (r *rig) page(suffix string) frontier.Page {
	r.Helper()
	run, err := frontier.Latest(r.Context(), frontier.Unwrap(r.cfg.Store), r.spider.Name)
	if err != nil {
		r.Fatal(err)
	}
	pages, _, err := run.Pages(r.Context(), "", "", 1000)
	i := slices.IndexFunc(pages, func(p frontier.Page) bool { return strings.HasSuffix(p.URL, suffix) })
	if i < 0 {
		r.Fatalf("no page ends in %s: %+v, %v", suffix, pages, err)
	}
	return pages[i]
}

func (r *rig) outcome(suffix string, state frontier.PageState, reason string) {
	r.Helper()
	if p := r.page(suffix); p.State != state || p.Reason != reason {
		r.Errorf("%s: %+v, want %s for %q", suffix, p, state, reason)
	}
}

func numbers(n int) (all []string) {
	for i := range n {
		all = append(all, fmt.Sprint(i))
	}
	return all
}

func TestEveryURLIsAccountedFor(t *testing.T) {
	t.Parallel()
	site := testsite.Serve(t, testsite.Routes{
		"/robots.txt": testsite.Body("text/plain", "User-agent: trawl\nDisallow: /private"),
		"/":           testsite.Page("home", "/a", "/a#top", "/gone", "/forbidden", "/private", "http://elsewhere.test/", "mailto:x@y.test"),
		"/a":          testsite.Page("a", "/", "/deep"),
		"/forbidden":  testsite.Status(403),
	})
	r := newRig(t, site.URL)
	r.spider.Limits.Depth = new(1)
	status := r.run(nil)
	r.delivered("home", "a")
	r.equal("counts", status.Counts, engine.Counts{Done: 2, Missing: 1, Failed: 1, Skipped: 3, Items: 2})
	r.equal("failures", status.Failures, map[string]int64{"HTTP 403": 1})
	r.equal("skips", status.Skips, map[string]int64{"robots.txt": 1, "out of scope": 1, "too deep": 1})
	r.equal("requests", slices.Sorted(slices.Values(site.Targets())), []string{"/", "/a", "/forbidden", "/gone"})
	r.equal("parent", r.page("/deep").Parent, site.URL+"/a")
	r.equal("user agent", site.Hits()[0].Header.Get("User-Agent"), "trawl/"+trawl.Version)
}

func TestAParserFailsOnlyItsPage(t *testing.T) {
	t.Parallel()
	r := newRig(t, testsite.Serve(t, testsite.Tree(6)).URL+"/0")
	r.parse(func(ctx context.Context, page *trawl.Response, out *trawl.Output) error {
		_ = titleAndLinks(ctx, page, out)
		switch page.Title() {
		case "1":
			var broken map[string]int
			broken["x"]++ //nolint:staticcheck // the panic is the test
		case "2":
			return errors.New("no price")
		case "3":
			page.Find("a[")
		case "4":
			out.Follow("/5", "misspelt", nil)
		case "5":
			out.Emit("keyed", map[string]any{"sku": nil}, "sku")
		}
		return nil
	})
	status := r.run(nil)
	r.delivered("0")
	r.equal("failures", status.Failures, map[string]int64{"parser panic": 1, "parser error": 1, "bad selector": 1, "bad request": 1, "null key": 1})
	if detail := r.page("/1").Detail; !strings.Contains(detail, "engine_test.go:") {
		t.Errorf("the panic is not located: %s", detail)
	}
}

func TestItemIDs(t *testing.T) {
	t.Parallel()
	r := newRig(t, testsite.Serve(t, testsite.Tree(3)).URL+"/0")
	r.spider.Limits.PerHost = 1
	r.parse(func(_ context.Context, page *trawl.Response, out *trawl.Output) error {
		out.Emit("row", map[string]string{"title": "row"})
		out.Emit("row", map[string]string{"title": "row"})
		out.Emit("same", map[string]string{"title": "same"}, "title")
		out.Emit("clash", map[string]string{"title": "clash", "from": page.Title()}, "title")
		out.Emit("unwritable", map[string]float64{"price": math.NaN()})
		out.FollowAll(page.Links())
		return nil
	})
	ids := func() (ids []string) {
		r.items = nil
		status := r.run(nil)
		r.delivered("row", "row", "row", "row", "row", "row", "same", "clash")
		r.equal("collisions and rejections", []int64{status.Collisions, status.Rejected}, []int64{2, 3})
		for _, item := range r.items {
			ids = append(ids, item.ID)
		}
		return slices.Compact(slices.Sorted(slices.Values(ids)))
	}
	first := ids()
	r.equal("distinct ids", len(first), 8)
	r.equal("ids of the next run", ids(), first)
}

func TestArgsAndIdentity(t *testing.T) {
	t.Parallel()
	site := testsite.Serve(t, testsite.Tree(1))
	r := newRig(t, site.URL+"/0")
	r.parse(func(_ context.Context, _ *trawl.Response, out *trawl.Output) error {
		for _, city := range []string{"first", "second"} {
			args := json.RawMessage(`{"City":"` + city + `"}`)
			out.Requests = append(out.Requests,
				trawl.Request{URL: "?once", Parser: "shop", Args: args},
				trawl.Request{URL: "?each", Parser: "shop", Args: args, Distinct: []string{"City"}},
				trawl.Request{URL: "?post", Parser: "shop", Args: args, Method: "post", Body: []byte(city)})
		}
		return nil
	})
	r.spider.Parsers["shop"] = trawl.Typed(func(_ context.Context, page *trawl.Response, args struct{ City string }, out *trawl.Output) error {
		out.Emit("shop", map[string]string{"title": page.URL[len(site.URL+"/0?"):] + " " + args.City})
		return nil
	})
	r.run(nil)
	r.delivered("once first", "each first", "each second", "post first", "post second")
}

func TestMaxPagesIsExact(t *testing.T) {
	t.Parallel()
	site := testsite.Serve(t, testsite.Tree(500))
	r := newRig(t, site.URL+"/0")
	r.spider.Limits.MaxPages, r.spider.Limits.PerHost = 37, 16
	status := r.run(nil)
	r.equal("requests, done and queued", []int64{int64(len(site.Targets())), status.Counts.Done, status.Counts.Queued}, []int64{37, 37, 0})
	r.equal("skips", status.Skips, map[string]int64{"max pages": status.Counts.Skipped})
}

func TestARunThatIsNotGoodIsNotPublished(t *testing.T) {
	t.Parallel()
	failing := func(bad int) testsite.Routes {
		routes := testsite.Routes{"/": testsite.Page("home", numbers(40)...)}
		for i, name := range numbers(40) {
			if routes["/"+name] = testsite.Page(name); i < bad {
				routes["/"+name] = testsite.Status(403)
			}
		}
		return routes
	}
	for name, c := range map[string]struct {
		site   testsite.Routes
		change func(*trawl.Spider)
		reason string
	}{
		"ten failures":    {failing(10), nil, ""},
		"eleven failures": {failing(11), nil, "11 of 41 pages failed"},
		"a higher limit":  {failing(11), func(s *trawl.Spider) { s.Limits.MaxFailed = new(0.3) }, ""},
		"no start page":   {testsite.Routes{}, nil, "is missing (HTTP 404)"},
		"the spider's check": {failing(0), func(s *trawl.Spider) {
			s.Check = func(run trawl.Yield, _ *trawl.Yield) error { return fmt.Errorf("only %d", run.Items["page"]) }
		}, "only 41"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, testsite.Serve(t, c.site).URL)
			if c.change != nil {
				c.change(r.spider)
			}
			sink := &publisher{Sink: r.cfg.Sinks[0]}
			r.cfg.Sinks[0] = sink
			want, state := engine.ErrNotGood, "failed"
			if c.reason == "" {
				want, state = nil, "finished"
			}
			if status := r.run(want); status.State != state || !strings.Contains(status.Reason, c.reason) {
				t.Errorf("%s: %s; want %s: %s", status.State, status.Reason, state, c.reason)
			}
			r.equal("told to the sink", sink.told, []bool{want == nil})
		})
	}
}

type publisher struct {
	trawl.Sink
	told []bool
}

func (p *publisher) Publish(_ context.Context, outcome trawl.Outcome) error {
	p.told = append(p.told, outcome.Published)
	return nil
}

func TestOldRunsGoButTheLastPublishedStays(t *testing.T) {
	t.Parallel()
	r := newRig(t, testsite.Serve(t, testsite.Tree(2)).URL+"/0")
	r.cfg.KeepRuns = 2
	r.run(nil)
	r.run(nil)
	r.spider.Check = func(_ trawl.Yield, lastGood *trawl.Yield) error { return fmt.Errorf("had %d", lastGood.Items["page"]) }
	for range 3 {
		r.equal("reason", r.run(engine.ErrNotGood).Reason, "had 2\nIf this result is right, accept it with: trawl publish job")
	}
	runs, _ := frontier.Unwrap(r.cfg.Store).Runs(t.Context(), "job")
	var kept []int
	for _, run := range runs {
		info, _ := run.Info(t.Context())
		kept = append(kept, info.Number)
	}
	r.equal("runs", kept, []int{5, 4, 2})
}

func TestABadSpiderCrawlsNothing(t *testing.T) {
	t.Parallel()
	site := testsite.Serve(t, testsite.Tree(1))
	for want, change := range map[string]func(*trawl.Spider){
		"no start URLs":        func(s *trawl.Spider) { s.Start = nil },
		"not an http":          func(s *trawl.Spider) { s.Start = append(s.Start, trawl.Request{URL: "ftp://h.test/"}) },
		`no parser "other"`:    func(s *trawl.Spider) { s.Start[0].Parser = "other" },
		"not a job name":       func(s *trawl.Spider) { s.Name = "../x" },
		"unknown scope":        func(s *trawl.Spider) { s.Scope.Mode = "site" },
		"regular expression":   func(s *trawl.Spider) { s.Scope.Exclude = []string{"*.pdf"} },
		"delay limit":          func(s *trawl.Spider) { s.Limits.Delay = new(-time.Second) },
		"line break":           func(s *trawl.Spider) { s.Header = http.Header{"X": {"a\r\nb: c"}} },
		"Authorization header": func(s *trawl.Spider) { s.Start[0].URL = "http://me:secret@h.test/" },
	} {
		spider := trawl.NewSpider(trawl.ParserFunc(titleAndLinks), site.URL+"/0")
		change(spider)
		_, err := engine.Run(t.Context(), spider, engine.Config{})
		if !errors.Is(err, engine.ErrInvalid) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if hits := site.Hits(); len(hits) > 0 {
		t.Errorf("the site was asked for %v", hits)
	}
}

func TestTheLibraryLinksNoServerClients(t *testing.T) {
	t.Parallel()
	deps, err := exec.Command("go", "list", "-deps", "..", ".").Output()
	if err != nil || !strings.Contains(string(deps), "modernc.org/sqlite") {
		t.Fatalf("go list: %v\n%s", err, deps)
	}
	for _, unwanted := range []string{"redis", "amqp", "franz-go", "mongo", "jackc/pgx", "mysql", "parquet", "gin-gonic", "chromedp", "cobra", "pdfium", "wazero"} {
		if strings.Contains(string(deps), unwanted) {
			t.Errorf("trawl and engine link %s", unwanted)
		}
	}
}
