package engine_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/htmlindex"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/testing/testsite"
)

func markup(page string) http.HandlerFunc { return testsite.Body("text/html", page) }

func (r *rig) asked(site *testsite.Site, want ...string) {
	r.Helper()
	r.equal("requests", slices.Sorted(slices.Values(site.Targets())), slices.Sorted(slices.Values(want)))
}

func encoded(t *testing.T, label, text string) string {
	enc, _ := htmlindex.Get(label)
	text, err := enc.NewEncoder().String(text)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func TestLinksLeadWhereTheyDoInABrowser(t *testing.T) {
	t.Parallel()
	site := testsite.Serve(t, testsite.Routes{
		"/d/p": markup(`<title>links</title><base href="../b/"><a href=x><a href="` + "\n /a\tb \n" + `"><a href="/100%"><a href="/s?a=1&amp;b=2&copy=3">
			<a href=/a><a href=/a#f><a href=/x/../a><a href=/A>
			<a href="http://[x"><a href="mailto:a@h.test"><a href="javascript:go()"><a href=/ok>
			<!-- <a href=/no> --><script>"<a href=/no>"</script><textarea><a href=/no></textarea>`),
	})
	r := newRig(t, site.URL+"/d/p")
	r.equal("skipped", r.run(nil).Counts.Skipped, int64(0))
	r.asked(site, "/d/p", "/b/x", "/ab", "/s?a=1&b=2&copy=3", "/a", "/A", "/ok")
	r.equal("the status of /100%, which Go's server cannot read", r.page("/100%").Status, 400)
}

func TestRobotsRulesAndNoFollow(t *testing.T) {
	t.Parallel()
	site := testsite.Serve(t, testsite.Routes{
		"/robots.txt": testsite.Body("text/plain", "\xEF\xBB\xBFUser-agent: *\ra bad line\rDisallow: /*.dat$\rDisallow: /t\rAllow: /t\r"),
		"/":           testsite.Page("home", "/a.dat", "/a.dat2", "/t", "/meta", "/header", "/other"),
		"/meta":       markup(`<meta name=robots content=nofollow><a href=/no>`),
		"/header":     testsite.Raw("HTTP/1.1 200 OK\r\nX-Robots-Tag: nofollow\r\n\r\n<a href=/no>"),
		"/other":      testsite.Raw("HTTP/1.1 200 OK\r\nX-Robots-Tag: otherbot: nofollow\r\n\r\n<a href=/yes>"),
	})
	r := newRig(t, site.URL)
	r.run(nil)
	r.asked(site, "/", "/a.dat2", "/t", "/meta", "/header", "/other", "/yes")
}

func TestCharsets(t *testing.T) {
	t.Parallel()
	routes, want := testsite.Routes{}, []string{}
	site, r := testsite.Serve(t, routes), newRig(t)
	add := func(path, label, head, title string) {
		routes[path], want = markup(encoded(t, label, head+"<title>"+title+"</title>")), append(want, title)
		r.spider.Start = append(r.spider.Start, trawl.Request{URL: site.URL + path})
	}
	for label, title := range map[string]string{"shift_jis": "東京の天気", "gbk": "北京的天气", "big5": "臺北的天氣", "windows-1251": "Погода"} {
		add("/meta/"+label, label, "<meta charset="+label+">", title)
		add("/bare/"+label, label, "", title)
	}
	add("/lie", "gbk", `<meta charset=big5>`, "上海")
	add("/links", "gbk", `<meta charset=gbk><a href="/中?q=中">`, "链接")
	r.parse(func(ctx context.Context, page *trawl.Response, out *trawl.Output) error {
		if strings.HasSuffix(page.URL, "/lie") {
			page.Charset = "gb2312"
		}
		return titleAndLinks(ctx, page, out)
	})
	r.run(nil)
	r.delivered(want...)
	r.equal("requests with the path in UTF-8 and the query in GBK", site.Count("/%E4%B8%AD?q=%D6%D0"), 1)
}

func TestBodiesAreWholeOrFail(t *testing.T) {
	t.Parallel()
	site := testsite.Serve(t, testsite.Routes{
		"/":        testsite.Page("home", "/long", "/over", "/cut", "/untyped"),
		"/long":    markup("<title>long</title>" + strings.Repeat("x", 11<<20) + "<a href=/last>"),
		"/over":    markup("<a href=/no>" + strings.Repeat("x", 12<<20)),
		"/cut":     testsite.Raw("HTTP/1.1 200 OK\r\nContent-Length: 500\r\n\r\n<title>cut</title>"),
		"/untyped": testsite.Raw("HTTP/1.1 200 OK\r\n\r\n<title>untyped</title><a href=/sniffed>"),
	})
	r := newRig(t, site.URL)
	r.spider.HTMLOnly, r.spider.Limits.MaxBody, r.spider.Limits.Retries = true, 12<<20, new(1)
	r.equal("failures", r.run(nil).Failures, map[string]int64{"too large": 1, "cut body": 1})
	r.delivered("home", "long", "untyped")
	r.asked(site, "/", "/long", "/last", "/over", "/cut", "/cut", "/untyped", "/sniffed")
}

func TestAnEndlessBodyFailsAtTheTimeout(t *testing.T) {
	t.Parallel()
	site := testsite.Serve(t, testsite.Routes{"/": testsite.Page("home", "/drip", "/next"), "/next": testsite.Page("next"),
		"/drip": func(w http.ResponseWriter, r *http.Request) {
			for ; r.Context().Err() == nil; time.Sleep(20 * time.Millisecond) {
				fmt.Fprint(w, "x")
				w.(http.Flusher).Flush()
			}
		}})
	r := newRig(t, site.URL)
	r.spider.Limits.Timeout, r.spider.Limits.Retries, r.spider.Limits.PerHost = 200*time.Millisecond, new(0), 1
	r.spider.Wrap = func(next trawl.Fetcher) trawl.Fetcher { // so that a busy machine times out no other page
		return trawl.FetcherFunc(func(ctx context.Context, req *trawl.Request) (*trawl.Response, error) {
			if !strings.HasSuffix(req.URL, "/drip") {
				ctx = t.Context()
			}
			return next.Fetch(ctx, req)
		})
	}
	r.run(nil)
	r.outcome("/drip", frontier.PageFailed, "timeout")
	r.delivered("home", "next")
}

func TestEndlessSitesAreCut(t *testing.T) {
	for reason, site := range map[string]http.HandlerFunc{
		"repeated URL segments": markup(`<title>loop</title><a href="x/">`),
		"URL too long": func(w http.ResponseWriter, r *http.Request) {
			testsite.Page("calendar", "?"+r.URL.RawQuery+strings.Repeat("next", 50))(w, r)
		},
	} {
		onFakeClock(t, reason, func(t *testing.T) {
			r := newRig(t, "http://site.test/").inMemory(site)
			r.equal("skips", r.run(nil).Skips, map[string]int64{reason: 1})
		})
	}
}

func TestLongLinksAreCountedAsSkipped(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("x", 40_000)
	r := newRig(t, "http://site.test/").inMemory(testsite.Routes{
		"/": testsite.Page("home", "/"+long, "/a b"+long, "?q=中"+long, "HTTP://SITE.test/./b"+long),
	})
	r.equal("skips", r.run(nil).Skips, map[string]int64{"URL too long": 4})
}

func TestHugePagesAreReadOrRefused(t *testing.T) {
	t.Parallel()
	thousand := "<a href=#" + strings.Join(numbers(1000), "><a href=#") + ">"
	var links strings.Builder
	for _, n := range numbers(1000) {
		links.WriteString(strings.ReplaceAll(thousand, "#", n+"/"))
	}
	bold := "<b id=" + strings.Join(numbers(200), "><b id=") + ">"
	nested := markup("<title>nested</title>" + strings.Repeat("<div>", 2_000_000))
	r := newRig(t, "http://site.test/links", "http://site.test/scanned", "http://site.test/tree/nested", "http://site.test/tree/copies").inMemory(testsite.Routes{
		"/links": markup(links.String()), "/scanned": nested, "/tree/nested": markup(strings.Repeat("<div>", 1000)),
		"/tree/copies": markup("<p>" + bold + strings.Repeat("<p>x", 20_000)),
	})
	r.parse(func(ctx context.Context, page *trawl.Response, out *trawl.Output) error {
		if strings.Contains(page.URL, "/tree/") {
			page.Find("p")
			return nil
		}
		return titleAndLinks(ctx, page, out)
	})
	r.equal("failures", r.run(nil).Failures, map[string]int64{"too many links": 1, "unreadable HTML": 2})
	r.delivered("nested")
}

func TestDroppedParametersMakeNoNewPage(t *testing.T) {
	t.Parallel()
	site := testsite.Serve(t, testsite.Routes{
		"/":    testsite.Page("home", "/a?utm_source=x&id=1", "/a?id=1&sid=2", "/a?id=2", "/old"),
		"/a":   testsite.Page("a"),
		"/old": testsite.Redirect("/a?id=2&sid=3"),
	})
	r := newRig(t, site.URL+"/?utm_medium=mail")
	r.spider.Scope.DropParams = []string{"utm_*", "sid"}
	r.equal("counts", r.run(nil).Counts, engine.Counts{Done: 4, Items: 3})
	r.asked(site, "/", "/a?id=1", "/a?id=2", "/old", "/a?id=2&sid=3") // a server gets the redirect that it asked for
}
