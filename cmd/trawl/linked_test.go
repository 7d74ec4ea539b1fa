package main

import (
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/demosite"
	"github.com/trawl/trawl/internal/testing/testserver"
	"github.com/trawl/trawl/internal/testing/testsite"
)

const magazineArticles = 30

// magazine has articles of three pages behind a token, and their authors on another host.
type magazine struct {
	url, authors string
	logins       atomic.Int64
	requests     atomic.Int64
	stallFrom    atomic.Int64 // the number of the first request that gets no answer, or zero
	broken       atomic.Bool  // page 3 of article 1 is
}

func newMagazine(t *testing.T) *magazine {
	m := &magazine{}
	m.authors = testsite.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Errorf("the other host got the token")
		}
		testsite.Page(r.URL.Path)(w, r)
	})).URL
	m.url = testsite.Serve(t, m).URL
	return m
}

func (m *magazine) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	id, page, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/a/"), "/")
	token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	switch n, stallFrom := m.requests.Add(1), m.stallFrom.Load(); {
	case stallFrom > 0 && n >= stallFrom:
		<-r.Context().Done()
	case r.URL.Path == "/robots.txt":
	case r.URL.Path == "/token":
		fmt.Fprintf(w, `{"token": "MARKtoken%d"}`, m.logins.Add(1))
	case token != fmt.Sprint("MARKtoken", m.logins.Load()):
		w.WriteHeader(http.StatusUnauthorized)
	case m.broken.Load() && id == "1" && page == "iii":
		w.WriteHeader(http.StatusForbidden)
	default:
		body := fmt.Sprintf(`<p>%s.%s</p><i>%s</i><a class=author href="%s/%c"></a>`, id, page, token, m.authors, id[0])
		if page != "iii" {
			body += fmt.Sprintf(`<a class=next href="%si"></a>`, page)
		}
		testsite.Body("text/html", body)(w, r)
	}
}

func (m *magazine) spider() string {
	return fmt.Sprintf(`
login: {url: %[1]s/token, body: {}, token: $.token}
headers: {Authorization: "Bearer ${login:token}"}
start: %[1]s/a/{1..%[2]d}/i?n=${expr:nonce}
scope: any
limits: {delay: 0, per_host: 4}
parsers:
  article:
    items: {type: article, fields: {text: {css: p, next: a.next}, author: {from: a.author, css: title}, for: i}}
`, m.url, magazineArticles)
}

func checkArticles(sh *shell, lines string) {
	sh.Helper()
	items := decodeLines[trawl.Item](sh.T, lines)
	for i := 1; i <= magazineArticles; i++ {
		want := fmt.Sprintf(`"data":{"text":"%d.i %[1]d.ii %[1]d.iii","author":"/%.1s","for":"${login:token}"}`, i, fmt.Sprint(i))
		if strings.Count(lines, want) != 1 || len(items) != magazineArticles {
			sh.Fatalf("%s is not once among %d items:\n%s", want, len(items), lines)
		}
	}
}

func TestItemsFromSeveralPagesSurviveKills(t *testing.T) {
	t.Parallel()
	for _, store := range []string{"sqlite", "redis"} {
		t.Run(store, func(t *testing.T) {
			t.Parallel()
			m, sh := newMagazine(t), newShell(t)
			sh.write("magazine.yaml", m.spider())
			args := []string{"crawl", "magazine.yaml", "-o", "items.jsonl"}
			if store == "redis" {
				args = append(args, "--store", testserver.Redis(t).URL(), "--lease", "1s")
			}
			for _, requests := range []int64{9, 17, 25} {
				m.stallFrom.Store(m.requests.Load() + requests)
				p := sh.start(args...)
				testsite.Eventually(t, "a request that stalls", func() bool { return m.requests.Load() >= m.stallFrom.Load() })
				p.kill()
			}
			m.stallFrom.Store(0)
			sh.run(0, args...)
			checkArticles(sh, sh.read("items.jsonl"))
			if want := map[string]int64{"sqlite": 4, "redis": 1}[store]; m.logins.Load() != want {
				t.Errorf("%d logins, want %d", m.logins.Load(), want)
			}
		})
	}
}

func TestItemsFromSeveralPagesInTryRetryAndReplay(t *testing.T) {
	t.Parallel()
	m, sh := newMagazine(t), newShell(t)
	sh.write("magazine.yaml", m.spider())
	sh.run(0, "try", "magazine.yaml").prints("1.i 1.ii 1.iii", `"${login:token}"`, "3 linked pages", "/a/1/iii done")

	m.broken.Store(true)
	sh.run(1, "try", "magazine.yaml").prints("The page would fail: next page failed", "/a/1/iii: HTTP 403")
	sh.run(3, "crawl", "magazine.yaml", "-o", "items.jsonl", "--archive", "warc").says("1 next page failed", "/a/1/iii: HTTP 403")
	m.broken.Store(false)
	sh.run(0, "retry", "magazine")
	checkArticles(sh, sh.read("items.jsonl"))

	before := m.requests.Load()
	checkArticles(sh, sh.run(0, "crawl", "magazine.yaml", "--replay", "warc", "--job", "replay").stdout.String())
	if m.requests.Load() != before {
		t.Error("the replay made requests")
	}
	for path, text := range filesIn(t, sh.dir) {
		if holdsMark(text, "token") {
			t.Errorf("%s holds the token", path)
		}
	}
}

func TestLaterPagesAndSkippedPagesAreExplained(t *testing.T) {
	t.Parallel()
	site, sh := testsite.Serve(t, demosite.Handler()).URL, newShell(t)
	path, _ := filepath.Abs("../../examples/spiders/article.yaml")
	sh.run(0, "try", path, site+"/story/1?page=3", "--parser", "story").prints("continues an earlier one", "/story/1?page=2")
	sh.run(3, "crawl", path, "--var", "site="+site, "--exclude", "shop/2", "--delay", "0").
		says("items of 1 page lack the values of a linked page that was skipped", "/shop/2: out of scope")
}

// Nothing on /two shows whether it is a later page or the next article.
func TestAPageInTwoItemsIsReportedEveryNight(t *testing.T) {
	t.Parallel()
	for store, once := range map[string]string{"sqlite": "true", "redis": "false"} {
		for _, order := range [][]string{{"/one", "/two"}, {"/two", "/one"}} {
			t.Run(store+order[0], func(t *testing.T) {
				t.Parallel()
				site := testsite.Serve(t, testsite.Routes{
					"/":    testsite.Page("list", append(order, "/three")...),
					"/one": testsite.Page("one", "/two"), "/two": testsite.Page("two"), "/three": testsite.Page("three"),
				})
				sh := newShell(t)
				sh.write("s.yaml", "start: "+site.URL+`
limits: {delay: 0, per_host: 1}
parsers:
  list: {follow: {css: a, parser: article}}
  article: {once: `+once+`, items: {type: t, fields: {text: {css: title, next: a}}}}`)
				args := []string{"crawl", "s.yaml", "--incremental"}
				if store == "redis" {
					args = append(args, "--store", testserver.Redis(t).URL())
				}
				for range 2 {
					sh.run(3, args...).prints(`"one two"`, `"two"`, `"three"`).says("1 page in two items, such as " + site.URL + "/two, which continues " + site.URL + "/one")
				}
			})
		}
	}
}

// All pages of a form have one URL.
func TestPostedPagesInTwoItemsAreKnownByTheirBodies(t *testing.T) {
	t.Parallel()
	site := testsite.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		id := r.FormValue("id")
		fmt.Fprintf(w, "<title>%s</title><b>%s</b>", id, map[string]string{"a": "a2"}[id])
	}))
	for other, status := range map[string]int{"b": 0, "a2": 3} {
		sh := newShell(t)
		sh.write("s.yaml", fmt.Sprintf(`
start: [%[1]s/first?id=a, {url: %[1]s/view, form: {id: a}}, {url: %[1]s/view, form: {id: %s}}]
limits: {delay: 0}
parsers:
  article: {items: {type: t, fields: {text: {css: title, next: {css: b, regex: '.+', url: /view, form: {id: "${value}"}}}}}}`, site.URL, other))
		sh.run(status, "crawl", "s.yaml").prints(`"a a2"`, `"`+other+`"`)
	}
}

func TestTryCachesLinkedPages(t *testing.T) {
	t.Parallel()
	site := testsite.Serve(t, testsite.Routes{"/": testsite.Redirect("/p"), "/p": testsite.Page("p", "/moved"), "/moved": testsite.Redirect("/s"), "/s": testsite.Page("seller")})
	sh := newShell(t)
	sh.write("s.yaml", "start: "+site.URL+"\nlimits: {delay: 0}\nparsers: {p: {items: {type: t, fields: {s: {from: a, css: title}}}}}")
	sh.run(0, "try", "s.yaml").prints(`{"s":"seller"}`)
	before := len(site.Targets())
	sh.run(0, "try", "s.yaml").prints(`{"s":"seller"}`)
	sh.write("saved.html", "<a href=/s></a>")
	sh.run(0, "try", "s.yaml", "saved.html").prints(`{"s":null}`, "/s skipped: not fetched for a file")
	if len(site.Targets()) != before {
		t.Errorf("the requests were %q", site.Targets())
	}
}

// The list is at the depth limit. Its rows have no key, so their IDs come from their positions.
func TestRetryGivesTheItemsWhoseLinkedPagesFailed(t *testing.T) {
	t.Parallel()
	for _, store := range []string{"sqlite", "redis"} {
		t.Run(store, func(t *testing.T) {
			t.Parallel()
			var broken atomic.Value
			site := testsite.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				switch seller := r.URL.Path[1:]; {
				case seller == "":
					testsite.Body("text/html", "<li><a href=/a>1</a><li><a href=/b>2</a><li><a href=/c>3</a><li><a href=/d>4</a>")(w, r)
				case strings.Contains(broken.Load().(string), seller):
					w.WriteHeader(http.StatusForbidden)
				default:
					testsite.Page(seller)(w, r)
				}
			}))
			sh := newShell(t)
			sh.write("s.yaml", "start: "+site.URL+`
limits: {delay: 0, depth: 0, max_pages: 1}
parsers: {p: {items: {type: t, each: li, fields: {n: a, s: {from: a, css: title, required: true}}}}}`)
			var flags []string
			if store == "redis" {
				flags = []string{"--store", testserver.Redis(t).URL()}
			}
			run := func(down string, exit int, args ...string) (rows []string) {
				broken.Store(down)
				p := sh.run(exit, append(append(args, "-o", "items.jsonl"), flags...)...)
				if exit == 3 {
					p.says("1 linked page failed", "HTTP 403")
				}
				for _, item := range decodeLines[trawl.Item](t, sh.read("items.jsonl")) {
					rows = append(rows, fmt.Sprintf("%s %s", item.Data, item.ID))
				}
				return slices.Sorted(slices.Values(rows))
			}
			want := run("", 0, "crawl", "s.yaml")
			check := func(got []string, rows ...int) {
				t.Helper()
				if !slices.EqualFunc(got, rows, func(row string, i int) bool { return row == want[i] }) {
					t.Fatalf("got %q, want rows %d of %q", got, rows, want)
				}
			}
			check(run("bc", 3, "crawl", "s.yaml", "--max-drop", "100%"), 0, 3)
			check(run("b", 3, "retry", "s"), 0, 2, 3)
			check(run("", 0, "retry", "s"), 0, 1, 2, 3)
		})
	}
}
