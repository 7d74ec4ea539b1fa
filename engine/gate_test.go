package engine_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/testing/testsite"
	"github.com/trawl/trawl/spider"
)

// The ways to read a testsite.Catalog.
const (
	fromLists   = "items on the lists"
	fromDetails = "items on detail pages"
	everyPage   = "an item for every page"
)

// catalogRig crawls a shop of ten list pages and 200 products.
type catalogRig struct {
	*rig
	site *testsite.Catalog
}

type change = func(*testsite.CatalogState)

func newCatalogRig(t *testing.T, reading string) catalogRig {
	r := catalogRig{newRig(t, "http://shop.test/list/1"), testsite.NewCatalog(200, 20)}
	r.inMemory(r.site)
	r.spider.Limits.Retries, r.spider.Limits.PerHost = new(0), 16
	if reading == everyPage {
		return r
	}
	r.parse(func(_ context.Context, page *trawl.Response, out *trawl.Output) error {
		out.FollowAll(page.Find("a[rel=next]").Links())
		for row := range page.Find("li").All() {
			if reading == fromLists {
				out.Emit("product", map[string]string{"title": row.Find("a").Text(), "price": row.Find(".price").Text()}, "title")
			} else {
				out.Follow(row.Find("a").Attr("href"), "product", nil)
			}
		}
		return nil
	})
	r.spider.Parsers["product"] = trawl.ParserFunc(func(_ context.Context, page *trawl.Response, out *trawl.Output) error {
		out.Emit("product", map[string]string{"title": page.Find("h1").Text(), "price": page.Find(".price").Text()})
		return nil
	})
	return r
}

// night changes the site and crawls. With texts, the run must fail the gate and give them as its reason.
func (r catalogRig) night(c change, texts ...string) engine.Status {
	r.Helper()
	r.site.Change(c)
	r.items = nil
	if len(texts) == 0 {
		return r.run(nil)
	}
	status := r.run(engine.ErrNotGood)
	for _, text := range append(texts, "trawl publish job") {
		if !strings.Contains(status.Reason, text) {
			r.Errorf("the reason lacks %q: %s", text, status.Reason)
		}
	}
	return status
}

func unchanged(*testsite.CatalogState) {}

func fault(path string, handler http.Handler) change {
	return func(s *testsite.CatalogState) { s.Faults[path] = handler }
}

// productFault answers for the products from first to last.
func productFault(first, last int, handler http.Handler) change {
	return func(s *testsite.CatalogState) {
		for n := first; n <= last; n++ {
			s.Faults["/product/"+testsite.ProductName(n)] = handler
		}
	}
}

func remove(first, last int) change { return func(s *testsite.CatalogState) { s.Remove(first, last) } }

func TestTheGateRefusesAListThatIsCutShort(t *testing.T) {
	faults := map[string]struct {
		handler http.Handler
		cause   string
	}{
		"a block page":           {testsite.BlockPage(), "is empty"},
		"403":                    {testsite.Status(403), "failed (HTTP 403)"},
		"404":                    {testsite.Status(404), "answers HTTP 404"},
		"a redirect to a host":   {testsite.Redirect("http://sso.test/"), "redirects to http://sso.test/"},
		"a redirect to the list": {testsite.Redirect("/list/1"), "redirects to http://shop.test/list/1"},
	}
	for _, reading := range []string{fromLists, fromDetails, everyPage} {
		for name, f := range faults {
			t.Run(reading+", "+name, func(t *testing.T) {
				t.Parallel()
				r := newCatalogRig(t, reading)
				r.night(unchanged)
				r.night(fault("/list/9", f.handler), "fell by ", "http://shop.test/list/9", f.cause)
				r.night(fault("/list/2", f.handler), "fell by ", "in run 1", "http://shop.test/list/2", f.cause)
				r.night(func(s *testsite.CatalogState) { clear(s.Faults) })
			})
		}
	}
}

func TestTheGate(t *testing.T) {
	redesign := func(s *testsite.CatalogState) { s.PriceClass = "cost" }
	for name, c := range map[string]struct {
		reading string
		change  change
		refused []string
	}{
		"the same site":        {fromLists, unchanged, nil},
		"growth":               {fromLists, func(s *testsite.CatalogState) { s.Prices = testsite.NewCatalog(900, 1).Prices }, nil},
		"a shorter list":       {fromLists, remove(101, 200), nil},
		"fewer detail pages":   {fromDetails, remove(1, 90), nil},
		"fewer pages":          {everyPage, remove(121, 200), nil},
		"detail pages are 404": {fromDetails, productFault(1, 80, testsite.Status(404)), nil},
		"linked pages are 404": {everyPage, productFault(1, 80, testsite.Status(410)), nil},
		"a tenth is hidden":    {fromLists, fault("/list/10", testsite.BlockPage()), nil},
		"every item is new": {fromDetails, func(s *testsite.CatalogState) {
			s.Prices = testsite.NewCatalog(340, 1).Prices
			s.Remove(1, 200)
		}, nil},
		"over half is gone":        {fromLists, remove(100, 200), []string{"product fell by 50.5%, from 200 in run 1 to 99", "the site has fewer items", "see http://shop.test/list/"}},
		"detail pages are blocked": {fromDetails, productFault(1, 30, testsite.BlockPage()), []string{"to 170 (and 30 empty ones)", "/product/p00", "and 29 more"}},
		"a field is gone":          {fromLists, redesign, []string{"product.price is filled in 0% of 200 items, down from 100% in run 1", "see http://shop.test/list/"}},
		"every item is empty":      {fromDetails, productFault(1, 200, testsite.BlockPage()), []string{"every item of type product is empty", "see http://shop.test/product/"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newCatalogRig(t, c.reading)
			r.night(unchanged)
			r.night(c.change, c.refused...)
		})
	}
}

func TestTheGateOnRedis(t *testing.T) {
	t.Parallel()
	for _, trim := range []bool{false, true} {
		r := newCatalogRig(t, fromDetails)
		r.cfg.Trim = trim
		r.night(unchanged)
		r.night(fault("/list/9", testsite.BlockPage()), "fell by 20%", "/list/9", "is empty")
		r.night(fault("/list/9", testsite.Status(404)), "fell by 20%", "/list/9", "HTTP 404")
		r.site.Change(func(s *testsite.CatalogState) { clear(s.Faults) })
		r.night(productFault(1, 60, testsite.Status(404)))
	}
}

func TestEmptyItemsFailAFirstRun(t *testing.T) {
	t.Parallel()
	newCatalogRig(t, fromDetails).night(productFault(1, 200, testsite.BlockPage()), "every item of type product is empty")
}

func TestASmallJobMayShrink(t *testing.T) {
	t.Parallel()
	r := newCatalogRig(t, fromLists)
	r.night(remove(10, 200))
	r.night(remove(2, 9))
}

func TestALinkThatWasAlreadyBrokenHidesNothing(t *testing.T) {
	t.Parallel()
	r := newCatalogRig(t, fromDetails)
	r.night(productFault(200, 200, testsite.Status(403)))
	r.night(remove(1, 40))
	r.site.Change(remove(41, 80))
	r.night(productFault(199, 199, testsite.Status(403)), "p0199 failed (HTTP 403)")
}

func TestTrialRunsLeaveTheBaseline(t *testing.T) {
	t.Parallel()
	r := newCatalogRig(t, fromLists)
	r.cfg.KeepRuns = 1
	r.night(unchanged)
	whole := r.spider.Limits
	for pages := range int64(5) {
		r.spider.Limits.MaxPages = 5 - pages
		r.night(unchanged)
	}
	r.spider.Limits = whole
	r.spider.Limits.Depth = new(0)
	r.night(unchanged)
	r.spider.Limits = whole
	r.night(fault("/list/3", testsite.BlockPage()), "from 200 in run 1 to 40")
}

func TestALimitThatTheBaselineDidNotReach(t *testing.T) {
	t.Parallel()
	r := newCatalogRig(t, fromLists)
	r.spider.Limits.MaxPages = 12
	r.night(unchanged)
	r.night(func(s *testsite.CatalogState) { s.PerPage = 12 }, `the limit "max pages" ended the run`, "/list/13")
}

func TestAChangingStartListKeepsFewRuns(t *testing.T) {
	t.Parallel()
	r := newCatalogRig(t, fromLists)
	r.cfg.KeepRuns = 1
	for night := range 4 {
		r.spider.Start[0].URL = fmt.Sprintf("http://shop.test/list/%d", night+1)
		r.night(unchanged)
	}
	runs, err := engine.History(t.Context(), r.cfg.Store, "job")
	r.equal("runs", []any{len(runs), err}, []any{1, nil})
}

func TestASitemapThatIsGone(t *testing.T) {
	t.Parallel()
	r := newCatalogRig(t, fromDetails)
	r.spider.Start = nil
	for i, products := range [][2]int{{1, 40}, {41, 50}} {
		var urls string
		for n := products[0]; n <= products[1]; n++ {
			urls += "http://shop.test/product/" + testsite.ProductName(n) + "\n"
		}
		path := fmt.Sprintf("/sitemap-%d.txt", i)
		r.site.Change(fault(path, testsite.Body("text/plain", urls)))
		r.spider.Start = append(r.spider.Start, trawl.Request{URL: "http://shop.test" + path, Sitemap: true, Parser: "product"})
	}
	r.night(unchanged)
	r.night(fault("/sitemap-1.txt", testsite.Status(404)), "fell by 20%", "sitemap-1.txt led to items", "HTTP 404")
}

func TestTheGateCanBeChanged(t *testing.T) {
	t.Parallel()
	r := newCatalogRig(t, fromLists)
	r.night(unchanged)
	r.spider.Limits.MaxDrop = new(0.05)
	r.night(remove(181, 200), "fell by 10%")
	r.spider.Limits.MaxDrop = new(1.0)
	r.night(fault("/list/5", testsite.BlockPage()))
	r.spider.Limits.MaxDrop = nil
	r.spider.Gate = trawl.Gate{SkipCount: []string{"product"}, SkipFill: []string{"product.price"}}
	r.night(func(s *testsite.CatalogState) { s.Faults["/list/2"], s.PriceClass = testsite.BlockPage(), "cost" })
}

func TestPublishAcceptsARun(t *testing.T) {
	t.Parallel()
	r := newCatalogRig(t, fromLists)
	r.cfg.Hold = true
	r.night(unchanged)
	if _, err := engine.Publish(t.Context(), "job", r.cfg); !strings.Contains(fmt.Sprint(err), "already published") {
		t.Errorf("publishing a good run: %v", err)
	}
	r.night(remove(21, 200), "fell by 90%")
	r.equal("items before", len(r.items), 0)

	r.inMemory(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a page was fetched") }))
	job, err := engine.Publish(t.Context(), "job", r.cfg)
	if err != nil {
		t.Fatal(err)
	}
	status, err := job.Wait()
	r.equal("the result", []any{status.State, status.Run, status.Reason, len(r.items), err}, []any{"finished", 2, "", 20, nil})
	r.inMemory(r.site)
	r.night(unchanged)
}

func TestAStartHostThatGivesNothing(t *testing.T) {
	t.Parallel()
	r := newCatalogRig(t, fromDetails)
	small := testsite.NewCatalog(5, 20)
	r.inMemory(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		map[string]http.Handler{"shop.test": r.site, "small.test": small}[req.Host].ServeHTTP(w, req)
	}))
	r.spider.Start = append(r.spider.Start, trawl.Request{URL: "http://small.test/list/1"})
	r.equal("incomplete", r.night(unchanged).Incomplete(), false)
	small.Change(productFault(1, 5, testsite.BlockPage()))
	status := r.night(unchanged)
	r.equal("the status", []any{status.EmptyHosts, status.EmptyPages, status.Incomplete()}, []any{[]string{"small.test"}, int64(5), true})
}

func TestABlockPageThatGivesItems(t *testing.T) {
	var requests atomic.Int64
	blocked := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		testsite.Body("text/html", fmt.Sprintf("<title>Access denied</title><h1>Access denied</h1><p class=price>Request %x", 256+requests.Add(1)))(w, r)
	})
	for _, reading := range []string{fromDetails, everyPage} {
		t.Run(reading, func(t *testing.T) {
			t.Parallel()
			r := newCatalogRig(t, reading)
			r.night(unchanged)
			r.night(productFault(1, 30, blocked), `30 items of type `, `now have the same content, "Access denied"`, "/product/p00")
		})
	}
}

func TestASaleIsNoBlockPage(t *testing.T) {
	t.Parallel()
	r := newCatalogRig(t, fromDetails)
	r.night(unchanged)
	r.night(func(s *testsite.CatalogState) {
		for name := range s.Prices {
			s.Prices[name] = 1000
		}
	})
}

func TestGrowthDoesNotHideACutList(t *testing.T) {
	t.Parallel()
	r := newCatalogRig(t, fromLists)
	r.night(func(s *testsite.CatalogState) { s.Prices = testsite.NewCatalog(300, 1).Prices; s.Remove(1, 100) })
	r.night(func(s *testsite.CatalogState) {
		s.Prices, s.Faults["/list/11"] = testsite.NewCatalog(300, 1).Prices, testsite.BlockPage()
	}, "50% of the 200 items of run 1 are gone", "stops at http://shop.test/list/11, which is empty")
}

func TestAListThatAlwaysEndsInAnEmptyPage(t *testing.T) {
	t.Parallel()
	r := newCatalogRig(t, fromLists)
	r.night(fault("/list/9", testsite.BlockPage()))
	r.night(remove(1, 30))
}

func TestACutListWithNoBaseline(t *testing.T) {
	t.Parallel()
	r := newCatalogRig(t, fromLists)
	r.night(unchanged)
	r.spider.Scope.Exclude = []string{"/logout"}
	r.night(fault("/list/2", testsite.Status(403)), "90% of the 200 items of run 1 are gone", "/list/2, which failed (HTTP 403)")
	r.spider.Scope.Exclude = []string{"/list/2"}
	r.night(unchanged)
}

func TestATrialRunHasItsOwnFillRates(t *testing.T) {
	t.Parallel()
	r := newCatalogRig(t, fromLists)
	r.night(fault("/list/1", testsite.Body("text/html", "<li><a>a</a><b class=price>1</b>"+
		"<li><a>b</a><li><a>c</a><li><a>d</a><li><a>e</a><li><a>f</a><li><a>g</a><li><a>h</a><li><a>i</a><li><a>j</a><a rel=next href=2></a>")))
	r.spider.Limits.MaxPages = 1
	r.night(unchanged)
}

func TestARenamedTypeIsPublished(t *testing.T) {
	t.Parallel()
	r := newCatalogRig(t, fromLists)
	r.night(unchanged)
	r.spider.Revision = "pages"
	r.parse(titleAndLinks)
	r.night(unchanged)
}

func TestOnceAsksAgainForAnItemThatLacksAUsualField(t *testing.T) {
	t.Parallel()
	r := newCatalogRig(t, fromDetails)
	r.spider.Incremental, r.spider.Once = true, []string{"product"}
	var requests atomic.Int64
	noPrice := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		testsite.Body("text/html", "<h1>Access denied</h1>")(w, r)
	})
	r.night(productFault(1, 2, noPrice))
	r.night(func(s *testsite.CatalogState) { delete(s.Faults, "/product/p0001") })
	if !slices.ContainsFunc(r.items, func(item trawl.Item) bool { return strings.Contains(string(item.Data), "p0001") }) {
		t.Error("the block page's item has stayed")
	}
	for range 4 {
		r.night(unchanged)
	}
	r.equal("requests for the two pages", requests.Load(), int64(2+3))
}

func TestANextPageRuleThatNoLongerMatches(t *testing.T) {
	for name, items := range map[string]string{
		fromLists:   "items: {type: product, each: li, key: title, fields: {title: a}}, follow: 'a[rel=next]'}",
		fromDetails: "follow: [{css: li a, parser: product}, 'a[rel=next]']}, product: {items: {type: product, fields: {title: h1}}}",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			def, err := spider.Parse([]byte("start: http://shop.test/list/1\nparsers: {page: {"+items+"}"), spider.Options{})
			if err != nil {
				t.Fatal(err)
			}
			r := newCatalogRig(t, everyPage)
			r.spider.Parsers = def.Spider.Parsers
			r.night(remove(31, 200))
			var page string
			for n := 1; n <= 20; n++ {
				page += fmt.Sprintf("<li><a href=/product/%s>%[1]s</a>", testsite.ProductName(n))
			}
			redesigned := testsite.Body("text/html", page+"</li><a href=/list/2>2</a>")
			r.night(fault("/list/1", redesigned), "fell by 33.3%", "http://shop.test/list/1 led to a further list", "a[rel=next]")
			r.night(func(s *testsite.CatalogState) {
				clear(s.Faults)
				s.Remove(20, 30) // the list now fits on one page
			})
		})
	}
}
