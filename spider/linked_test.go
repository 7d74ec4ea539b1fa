package spider_test

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/coverage"
	"github.com/trawl/trawl/internal/testing/testsite"
	"github.com/trawl/trawl/spider"
	"github.com/trawl/trawl/store/sqlite"
)

// pages serves HTML by a request's path and query. A number is a status, and "> URL" a redirect.
type pages map[string]any

func (all pages) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch page := all[r.URL.RequestURI()].(type) {
	case nil:
		http.NotFound(w, r)
	case int:
		w.WriteHeader(page)
	case func() string:
		testsite.Body(asHTML, page())(w, r)
	case string:
		if to, ok := strings.CutPrefix(page, "> "); ok {
			testsite.Redirect(to)(w, r)
		} else {
			testsite.Body(asHTML, page)(w, r)
		}
	}
}

func TestFieldsFromALinkedPage(t *testing.T) {
	t.Parallel()
	all := pages{
		"/robots.txt": "User-agent: *\nDisallow: /secret", "/good": "<h1>Ann & <b>Co</b></h1><i>4</i>", "/moved": "> /good2", "/good2": "<h1>Bo</h1>",
		"/refused": 403, "/secret": "<h1>no</h1>", "/other": "<h1>no</h1>", "/leaves": "> /other",
	}
	links := append(strings.Fields("/moved /gone /refused /secret /other /leaves # javascript:void(0)"), strings.Fields(strings.Repeat("/good ", 20))...)
	for i, link := range links {
		all[fmt.Sprint("/p/", i)] = fmt.Sprintf(`<h1>p%02d</h1><a href="%s">seller</a>`, i, link)
	}
	site := testsite.Serve(t, all)
	items, status, err := crawl(t, `
start: SITE/p/{0..27}
scope: {exclude: other}
limits: {depth: 0, max_pages: 28, per_host: 1}
parsers:
  p:
    items:
      type: t
      fields:
        n: h1
        s: {from: a, fields: {z: h1, a: {css: i, as: int}}}
        stars: {from: a, css: i, as: int, default: 0}
        twice: {expr: item.stars * 2}`, site.URL, engine.Config{})
	want := `{"n":"p00","s":{"z":"Bo","a":null},"stars":0,"twice":0}`
	for i := 1; i < len(links); i++ {
		if links[i] == "/refused" {
			continue
		}
		if i < 8 {
			want += fmt.Sprintf(` {"n":"p%02d","s":null,"stars":0,"twice":0}`, i)
		} else {
			want += fmt.Sprintf(` {"n":"p%02d","s":{"z":"Ann & Co","a":4},"stars":4,"twice":8}`, i)
		}
	}
	if got := dataOf(items); err != nil || got != want {
		t.Errorf("got %s (%v)", got, err)
	}
	if site.Count("/secret")+site.Count("/other") > 0 {
		t.Errorf("the requests were %q", site.Targets())
	}
	counters := status.Yield.Counters
	if got := fmt.Sprint(status.Skips); got != "map[linked page: HTTP 404:1 linked page: out of scope:2 linked page: robots.txt:1]" ||
		!status.Incomplete() || status.Counts.Done != 27 || counters[coverage.LinkedSkipped] != 3 || status.Failures["linked page failed"] != 1 {
		t.Errorf("%+v", status)
	}
	if rate := coverage.ForField("t.s.a").In(counters); rate.Hits != 20 || rate.Tries != 21 {
		t.Errorf("the fill rate is %+v", rate)
	}
}

// Each page leads to the next, so none asks for the linked page while another still reads it.
func TestALinkedPageIsFetchedOnceForManyItems(t *testing.T) {
	t.Parallel()
	all := pages{"/seller": "<h1>Ann</h1>"}
	for i := range 5 {
		all[fmt.Sprint("/p/", i)] = fmt.Sprintf(`<a class=seller href=/seller>seller</a><a rel=next href=%d>next</a>`, i+1)
	}
	site := testsite.Serve(t, all)
	items, _, err := crawl(t, `
start: SITE/p/0
parsers:
  p:
    items: {type: t, fields: {s: {from: a.seller, css: h1}}}
    follow: "a[rel=next]"`, site.URL, engine.Config{})
	if got := dataOf(items); err != nil || strings.Count(got, `{"s":"Ann"}`) != 5 || site.Count("/seller") != 1 {
		t.Errorf("got %s (%v) from the requests %q", got, err, site.Targets())
	}
}

func TestOnlyAMissingOrOptionalPageLeavesTheRunComplete(t *testing.T) {
	t.Parallel()
	site := testsite.Serve(t, pages{
		"/robots.txt": "User-agent: *\nDisallow: /secret", "/refused": 403,
		"/": "<h1>t</h1><a id=gone href=/gone></a><a id=secret href=/secret></a><a id=other href=/other></a><a id=refused href=/refused></a>",
	})
	for from, complete := range map[string]bool{
		"a#gone": true, "a#secret": false, "a#other": false,
		"{css: a#secret, optional: true}": true, "{css: a#refused, optional: true}": true,
	} {
		items, status, err := crawl(t, `{start: SITE/, scope: {exclude: other}, parsers: {p: {items: {type: t, fields: {t: h1, s: {from: `+from+`, css: h1}}}}}}`, site.URL, engine.Config{})
		if got := dataOf(items); err != nil || got != `{"t":"t","s":null}` || status.Incomplete() == complete {
			t.Errorf("from %s: got %s, incomplete: %t (%v)", from, got, status.Incomplete(), err)
		}
	}
}

func TestPairsContinueOnTheNextPage(t *testing.T) {
	t.Parallel()
	site := testsite.Serve(t, pages{"/": `<p>Model: X<p>Size: 1<p><a href=/b></a>`, "/b": `<p>Model: X<p>Size: 2<p>Weight: 3`})
	items, _, err := crawl(t, `{start: SITE/, parsers: {p: {items: {type: t, fields: {specs: {as: pairs, next: a}}}}}}`, site.URL, engine.Config{})
	if got := dataOf(items); err != nil || got != `{"specs":{"Model":"X","Size":"1","Size_2":"2","Weight":"3"}}` {
		t.Errorf("got %s (%v)", got, err)
	}
}

func TestAFieldThatWouldIgnoreItsOtherPagesIsAMistake(t *testing.T) {
	for field, want := range map[string]string{
		`{from: a, expr: page.url}`:    "1:71: this expr reads no value",
		`{next: a, fields: {text: p}}`: "1:71: next cannot join objects",
	} {
		_, err := spider.Parse([]byte(`{start: [], parsers: {p: {items: {type: thing, fields: {value: `+field+`}}}}}`), spider.Options{})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", field, err, want)
		}
	}
}

func TestEachRowHasItsOwnLinks(t *testing.T) {
	t.Parallel()
	site := testsite.Serve(t, pages{
		"/":  `<ul><li id=1><a href=/a></a><a href=/b></a><a href=/a></a><li id=2><a href=/broken></a></ul><a class=more href=/2></a>`,
		"/2": `<ul><li id=3><a href=/b></a></ul>`,
		"/a": `<p>a1</p><a rel=next href=/a2></a>`, "/a2": "<p>a2</p>", "/b": "<p>b</p>", "/broken": 400,
		"/api?n=1": `{"v": 10}`, "/api?n=3": `{"v": 30}`,
	})
	items, status, err := crawl(t, `
start: {url: SITE/, args: {city: x}}
parsers:
  p:
    items:
      type: t
      each: li
      fields:
        id: "@id"
        all: {from: a, css: p, all: true, next: "a[rel=next]"}
        api: {from: {xpath: "@id", url: "/api?n=${value}"}, fields: {v: $.v, city: {arg: city}}}
    follow: a.more`, site.URL, engine.Config{})
	want := `{"id":"1","all":["a1","a2","b"],"api":{"v":10,"city":"x"}} {"id":"3","all":["b"],"api":{"v":30,"city":"x"}}`
	if got := dataOf(items); err != nil || got != want || !status.Incomplete() {
		t.Errorf("got %s (%v)", got, err)
	}
}

func article(text, next string) string {
	return fmt.Sprintf(`<main><h1>T</h1><p>%s</p></main><a class=next href="%s">next</a>`, text, next)
}

const articleSpider = `
start: SITE/a
parsers:
  p:
    items: {type: t, if: p, fields: {text: {css: p, next: a.next}, list: {css: p, all: true, next: a.next}}}
    follow: a`

func TestAnArticleIsOneItem(t *testing.T) {
	t.Parallel()
	const whole = `{"text":"1 <2> 3","list":["1","<2>","3"]}`
	two := func(next string) string { return article("&lt;2>", next) }
	for name, site := range map[string]pages{
		"it ends":              {"/a": article("1", "/b"), "/b": two("/c"), "/c": article("3", "#")},
		"the next is missing":  {"/a": article("1", "/b"), "/b": two("/c"), "/c": article("3", "/d")},
		"a loop":               {"/a": article("1", "/b"), "/b": two("/c"), "/c": article("3", "/a")},
		"a loop by a redirect": {"/a": article("1", "/b"), "/b": two("/c"), "/c": article("3", "/d"), "/d": "> /b"},
		"a loop by an alias":   {"/a": article("1", "/b"), "/b": two("/c"), "/c": article("3", "/b?again"), "/b?again": two("/c")},
		"the last page repeats": {
			"/a": article("1", "/b"), "/b": two("/c"), "/c": article("3", "/d"), "/d": article("3", "/e"), "/e": article("3", "/f"), "/f": 400,
		},
		"a list links to pages that have no number": {
			"/a": `<a href=/z></a><a href=/y></a><a href=/x></a>`, "/x": article("1", "/y"), "/y": two("/z") + "<a href=/x>上一页</a>",
			"/z": article("3", "") + "<a href=/x>1</a><a href=/y>2</a><b>3</b>",
		},
		"a ring with links back": {
			"/a": article("1", "/b") + "<a href=/c>Previous</a>", "/b": two("/c") + "<a href=/a>Previous</a>", "/c": article("3", "/a") + "<a href=/b>Previous</a>",
		},
		"a pager gives the first page a number": {
			"/a": article("1", "?page=2"), "/a?page=1": article("1", "?page=2"),
			"/a?page=2": two("?page=3") + `<a href="?page=1">1</a>`, "/a?page=3": article("3", ""),
		},
		"a list links to later pages only": {
			"/a": `<a href="/n?page=3"></a><a href="/n?page=2"></a>`, "/n": article("1", "?page=2"), "/n?page=2": two("?page=3"), "/n?page=3": article("3", ""),
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			text := articleSpider
			if strings.Contains(name, "repeats") {
				text = strings.TrimSuffix(text, "follow: a")
			}
			items, status, err := crawl(t, text, testsite.Serve(t, site).URL, engine.Config{})
			if got := dataOf(items); err != nil || got != whole || status.Incomplete() {
				t.Errorf("got %s, %+v (%v)", got, status, err)
			}
		})
	}
}

func TestLinksOnLaterPagesAreFollowedAndSimilarURLsAreNoLaterPages(t *testing.T) {
	t.Parallel()
	site := testsite.Serve(t, pages{
		"/a": article("a", "/b"), "/b": article("b", "") + "<a href=/news/7></a>",
		"/news/7": article("7", "") + "<a href=/news/6></a>", "/news/6": article("6", ""),
	})
	items, _, err := crawl(t, strings.Replace(articleSpider, "{css: p, next", "{css: main, as: markdown, next", 1), site.URL, engine.Config{})
	if got := dataOf(items); err != nil || got != `{"text":"# T\n\n6","list":["6"]} {"text":"# T\n\n7","list":["7"]} {"text":"# T\n\na\n\nb","list":["a","b"]}` {
		t.Errorf("got %s (%v)", got, err)
	}
}

func TestHalfAnArticleIsNoItem(t *testing.T) {
	t.Parallel()
	site := testsite.Serve(t, pages{"/a": article("1", "/b"), "/b": 403})
	items, status, _ := crawl(t, articleSpider, site.URL, engine.Config{})
	if len(items) > 0 || status.Failures["next page failed"] != 1 {
		t.Errorf("got %s, %+v", dataOf(items), status)
	}
}

func openStore(t *testing.T, dir string) engine.Config {
	t.Helper()
	store, err := sqlite.Open(filepath.Join(dir, "trawl.db"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = store.Close() })
	return engine.Config{Store: store}
}

func TestIncrementalRunsSeeChangesOnLinkedPages(t *testing.T) {
	t.Parallel()
	for once, want := range map[bool]string{false: `null "2" "3"`, true: `null "2" "2"`} {
		var night atomic.Int32
		site := testsite.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch {
			case r.URL.Path == "/" && r.Header.Get("If-None-Match") != "":
				w.WriteHeader(http.StatusNotModified)
			case r.URL.Path == "/":
				w.Header().Set("Etag", `"same"`)
				testsite.Body(asHTML, "<h1>t</h1><a href=/seller></a>")(w, r)
			case night.Load() == 1:
				w.WriteHeader(http.StatusForbidden)
			default:
				testsite.Page(fmt.Sprint(night.Load()))(w, r)
			}
		}))
		cfg := openStore(t, t.TempDir())
		var got []string
		for range 3 {
			night.Add(1)
			items, _, err := crawl(t, fmt.Sprintf(`{incremental: true, ignore_robots: true, start: SITE/,
  parsers: {p: {once: %t, items: {type: t, fields: {t: h1, s: {from: {css: a, optional: true}, css: title}}}}}}`, once), site.URL, cfg)
			if err != nil {
				t.Fatal(err)
			}
			got = append(got, strings.TrimSuffix(strings.TrimPrefix(dataOf(items), `{"t":"t","s":`), "}"))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("with once: %t the runs gave %s, want %s", once, got, want)
		}
	}
}

// A page that repeats a secret is not stored while it waits, and is fetched again.
func TestAWaitingPageLeavesNoSecretInTheStore(t *testing.T) {
	t.Parallel()
	var fetches atomic.Int32
	site, dir := testsite.Serve(t, pages{
		"/?k=other-secret":         `<a href="/seller?k=other-secret"></a>`,
		"/seller?k=other-secret":   "<h1>for other-secret</h1>",
		"/restless?k=other-secret": func() string { return fmt.Sprintf("other-secret <a href=/%d></a>", fetches.Add(1)) },
	}), t.TempDir()
	cfg := openStore(t, dir)
	items, status, err := crawl(t, `
start: ["SITE/?k=${env:OTHER}", "SITE/restless?k=${env:OTHER}"]
parsers: {p: {items: {type: t, fields: {s: {from: a, css: h1}}}}}`, site.URL, cfg)
	if got := dataOf(items); err != nil || got != `{"s":"for ${env:OTHER}"}` || site.Count("/?k=other-secret") != 2 || status.Failures["links keep changing"] != 1 {
		t.Errorf("got %s from %q, %+v (%v)", got, site.Targets(), status, err)
	}
	main, errMain := os.ReadFile(filepath.Join(dir, "trawl.db"))
	log, errLog := os.ReadFile(filepath.Join(dir, "trawl.db-wal"))
	if kept := string(main) + string(log); errors.Join(errMain, errLog) != nil || !strings.Contains(kept, `"wanted"`) || strings.Contains(kept, "other-secret") {
		t.Errorf("the store holds the secret, or no step (%v, %v)", errMain, errLog)
	}
}

func TestMistakesInLinkedFields(t *testing.T) {
	for rules, want := range map[string]string{
		`items: {type: t, fields: {f: {from: "a[", css: b}}}`:                         "1:52:",
		`items: {type: t, fields: {f: {from: {css: a, parser: p}}}}`:                  `unknown key "parser" in t.f.from`,
		`items: {type: t, fields: {f: {from: a, fields: {g: {next: a}}}}}`:            "not inside another from or next",
		`items: {type: t, fields: {e: a, f: {from: a, fields: {g: {expr: item.e}}}}}`: `no field "e" above`,
		`follow: {css: a, args: {f: {from: a}}}`:                                      "only in an item's fields",
	} {
		_, err := spider.Parse([]byte("parsers: {p: { "+rules+"}}\nstart: h.test"), spider.Options{})
		wantError(t, err, want)
	}
}
