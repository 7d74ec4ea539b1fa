package main

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/demosite"
	"github.com/trawl/trawl/internal/testing/testsite"
)

func TestSpiderEditLoop(t *testing.T) {
	t.Parallel()
	sh, site := newShell(t), testsite.Serve(t, demosite.Handler())
	sh.run(0, "init", "shop", site.URL)
	sh.run(2, "init", "shop").says("already exists")
	sh.run(0, "try", "shop.yaml").prints(`page {"title":"Cities"`, "5 requests", "GET "+site.URL+"/city/yunxi -> page")

	first := sh.read("shop.yaml")
	sh.write("shop.yaml", strings.Replace(first, "title: title", "title: h9", 1))
	sh.run(0, "try", "shop.yaml", site.URL).prints("--fresh fetches it again", "field page.title, in 1 of 1")
	if sh.run(0, "try", "shop.yaml", "--fresh", "--json").prints(`"unmatched":[{"field":"page.title"`); site.Count("/") != 2 {
		t.Errorf("three tries, one of them fresh, made %d requests", site.Count("/"))
	}

	sh.write("bad.yaml", strings.NewReplacer("fields:", "feilds:", "${site}", "${sit}").Replace(first))
	asked := len(site.Hits())
	sh.run(2, "check", "shop.yaml", "bad.yaml").prints("shop.yaml: ok\n", "\nbad.yaml:14:5: undefined variable", `did you mean "fields"?`)
	if sh.run(2, "crawl", "bad.yaml").says("\nbad.yaml:14:5: "); len(site.Hits()) != asked {
		t.Error("a bad spider made a request")
	}
	sh.run(0, "crawl", "shop.yaml", "--delay", "0").says("shop, run 1: finished", "100% page.headings", "0% page.title (0 of 5), empty on "+site.URL)
}

func TestTryCountsDatesFromASavedFileAndSaysWhyATextIsNotRead(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	sh.write("s.yaml", "{start: [], parsers: {p: {items: {type: t, fields: {a: {label: Posted, as: date}, b: {label: Seen, as: date}, c: {label: Sold, as: date}}}}}}")
	sh.write("saved.html", "<p>Posted: 2 hours ago<p>Seen: yesterday<p>Sold: over 1 year ago")
	saved := time.Date(2026, 3, 4, 7, 0, 0, 0, time.UTC)
	sh.must(os.Chtimes(sh.path("saved.html"), saved, saved))
	sh.run(0, "try", "s.yaml", "saved.html").prints(`{"a":"2026-03-04T05:00:00Z","b":"2026-03-03","c":null}`, `"over 1 year ago" cannot be read as date`, "pick the date with a regex")
}

func TestTryTakesASavedFileAndLogsIn(t *testing.T) {
	t.Parallel()
	sh, site := newShell(t), testsite.Serve(t, demosite.Handler())
	sh.write("s.yaml", demosite.Spider)
	sh.write("saved.html", "<h1>A\x1b[2J</h1><p class=price>¥12")
	sh.run(0, "try", "s.yaml", "saved.html", "--parser", "shop", "--arg", "city:=7").prints(`"city":7,"name":"A\u001b[2J"`, "field shop.rating")
	sh.run(1, "try", "s.yaml", "saved.html", "--parser", "shop").prints(`"price":12.0`, "The page would fail: null key")

	login, _ := filepath.Abs("../../examples/spiders/login.yaml")
	sh.run(2, "crawl", login, "--var", "site="+site.URL).says("SHOPS_PASSWORD")
	sh.env = []string{"SHOPS_PASSWORD=" + demosite.Password}
	sh.run(0, "try", login, site.URL+"/members", "--var", "site="+site.URL).prints("8 items")
}

func TestRetryWithAMendedSpider(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	site := testsite.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if c, err := r.Cookie("id"); err == nil && c.Value == "7" {
			fmt.Fprintf(w, "<h%s>%s</h%[1]s>", r.URL.Path[1:], r.FormValue("in"))
		}
	}))
	spider := `
vars: {city: x}
cookies: cookies.txt
start: ` + site.URL + `/{1..2}?in=${city}
limits: {delay: 0}
output: out.jsonl
parsers:
  p:
    items: {type: t, fields: {h: {css: h1, required: true}, city: {value: "${city}"}}}
    follow: a.next`
	sh.write("s.yaml", spider)
	sh.write("cookies.txt", "127.0.0.1\tFALSE\t/\tFALSE\t0\tid\t7\n")
	sh.run(3, "crawl", "s.yaml", "--var", "city=yunxi").says("1 missing t.h", "no match p: follow a.next", "trawl retry s-city-yunxi")
	sh.write("s.yaml", strings.Replace(spider, "css: h1", "css: h2", 1))
	sh.run(3, "retry", "s-city-yunxi") // with the spider that is in the store
	sh.run(0, "retry", "s-city-yunxi", "s.yaml")
	good := sh.read("out.jsonl")
	if items := decodeLines[trawl.Item](t, good); len(items) != 2 || string(items[1].Data) != `{"h":"yunxi","city":"yunxi"}` {
		t.Errorf("the output is %s", good)
	}

	sh.write("s.yaml", strings.Replace(spider, "type: t,", "type: t, each: li,", 1))
	if sh.run(1, "crawl", "s.yaml", "--var", "city=yunxi").says("declares items but found none"); sh.read("out.jsonl") != good {
		t.Error("an empty run replaced the output")
	}
}
