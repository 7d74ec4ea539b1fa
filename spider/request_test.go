package spider_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/testing/testsite"
)

func describe(requests []trawl.Request) string {
	var all []string
	for _, r := range requests {
		text := fmt.Sprintln(r.Method, strings.TrimPrefix(r.URL, "http://h.test"), r.Header.Get("Content-Type"), string(r.Body), r.Parser, string(r.Args))
		all = append(all, strings.Join(strings.Fields(text), " "))
	}
	return strings.Join(all, "; ")
}

func TestFollowRules(t *testing.T) {
	const links = `<div class=card data-id="a/b?c"><a href="/item/1">One</a></div><a href="item/2#top" rel=next>Two</a><a>none</a>`
	const api = `{"next":"a+b&c","last":null,"blank":"","more":true,"ids":[7,8],"link":"/p?x=1","quote":"say \"hi\""}`
	for rule, want := range map[string]string{
		`{css: a, parser: q}`:                                               "/item/1 q; /dir/item/2 q",
		`"a[rel=next]"`:                                                     `/dir/item/2 p {"city":"云 溪","n":9007199254740993}`,
		`{css: "a[rel]", args: {n: {value: 2}}}`:                            `/dir/item/2 p {"city":"云 溪","n":2}`,
		`{pattern: 'test/item/\d$', parser: q, args: {t: {}}}`:              `/item/1 q {"t":"One"}`,
		`{css: .card, url: {css: a}, parser: q}`:                            "/item/1 q",
		`{css: .card, url: {css: a, attr: href}, parser: q}`:                "/item/1 q",
		`{css: .card, attr: data-id, url: "/i/${value}?v=${v}", parser: q}`: "/i/a/b%3Fc?v=a%26b q",
		`{css: .card, attr: data-id, regex: '\w', parser: q, args: {t: a}}`: `/dir/a q {"t":"One"}; /dir/b q {"t":"One"}; /dir/c q {"t":"One"}`,
		`{json: $.link, parser: q, args: {own: {}, c: $.next}}`:             `/p?x=1 q {"c":"a+b&c","own":"/p?x=1"}`,
		`{css: .card, parser: q}`:                                           "",
		`{json: $.next, url: "?c=${value}&in=${city}", parser: q}`:          "/dir/page?c=a%2Bb%26c&in=%E4%BA%91%20%E6%BA%AA q",
		`{json: $.last, url: "?c=${value}"}`:                                "",
		`{json: $.blank, url: "?c=${value}"}`:                               "",
		`{url: "?c=${c}", args: {c: $.last}}`:                               "",
		`{url: "?c=${c}", args: {c: $.blank}}`:                              "",
		`{url: /x, body: {c: "${c}"}, args: {c: $.last}}`:                   "",
		`{json: $.ids, url: "/i/${value}", parser: q}`:                      "/i/7 q; /i/8 q",
		`{json: $.link, url: "http://h.test${value}", parser: q}`:           "/p?x=1 q",
		`{json: $.link, parser: q, if: $.more}`:                             "/p?x=1 q",
		`{json: $.link, parser: q, if: $.blank}`:                            "",

		`{json: $.next, url: /s, form: {c: "${value}", k: [1, a b]}, parser: q}`:     "POST /s application/x-www-form-urlencoded c=a%2Bb%26c&k=1&k=a%20b q",
		`{json: $.next, url: "/s?a", method: get, form: {c: "${value}"}, parser: q}`: "GET /s?a&c=a%2Bb%26c q",
		`{json: $.quote, url: /s, body: {n: "${n}", q: ["<${value}>"]}, parser: q}`:  `POST /s application/json {"n":9007199254740993,"q":["<say \"hi\">"]} q`,
		`{json: $.quote, url: /s, method: PUT, body: '{"q":"${value}"}', parser: q}`: `PUT /s application/json {"q":"say \"hi\""} q`,
	} {
		contentType, body := asHTML, links
		if strings.Contains(rule, "$.") {
			contentType, body = asJSON, api
		}
		out, err := parse(t, "{follow: ["+rule+"]}", contentType, body)
		if got := describe(out.Requests); err != nil || got != want {
			t.Errorf("%s gives\n%s, want\n%s (%v)", rule, got, want, err)
		}
	}
}

func TestPaginationKeepsHowAPageIsFetched(t *testing.T) {
	s := load(t, `
start: {url: h.test, wait_for: li, worker: cn, priority: 3, args: {a: 1}, distinct: a}
parsers: {p: {follow: [a, {css: a, parser: q}]}, q: {}}`).Spider
	var out trawl.Output
	page := &trawl.Response{Request: &s.Start[0], URL: s.Start[0].URL, Status: 200, Body: []byte("<a href=/2>")}
	if err := s.Parsers["p"].Parse(t.Context(), page, &out); err != nil {
		t.Fatal(err)
	}
	var got string
	for _, r := range append(s.Start, out.Requests...) {
		got += fmt.Sprintln(r.Render, r.WaitFor, r.Worker, r.Distinct, r.Priority)
	}
	if want := "true li cn [a] 3\ntrue li cn [a] 0\nfalse   [] 0\n"; got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestStarts(t *testing.T) {
	for start, want := range map[string]string{
		`http://h.test/{8..10}`:                                 "/8 p; /9 p; /10 p",
		`http://h.test/{09..10}?o={40..0..25}`:                  "/09?o=40 p; /09?o=15 p; /10?o=40 p; /10?o=15 p",
		`http://h.test/{1..${last}}?q=${q}`:                     "/1?q=a%20%26 p; /2?q=a%20%26 p",
		`{url: "http://h.test/${k}", args: {k: 1}, parser: q}`:  `/1 q {"k":1}`,
		`{url: http://h.test/, body: {a: [null, 1.5, "${q}"]}}`: `POST / application/json {"a":[null,1.5,"a &"]} p`,
	} {
		s := load(t, "vars: {last: 2, q: a &}\nparsers: {p: {}, q: {}}\nstart:\n- "+start).Spider
		if got := describe(s.Start); got != want {
			t.Errorf("%s gives %s, want %s", start, got, want)
		}
	}
}

func TestLongRangesAreNotHeld(t *testing.T) {
	s := load(t, "parsers: {p: {}}\nstart:\n- http://h.test/{1..9000}/{1..9000}").Spider
	var first []trawl.Request
	for req := range s.MoreStart {
		if first = append(first, req); len(first) == 2 {
			break
		}
	}
	if got := describe(first); len(s.Start) != 0 || got != "/1/1 p; /1/2 p" {
		t.Errorf("%d held, and then %s", len(s.Start), got)
	}
}

func TestCharsetSitemapsAndDroppedParameters(t *testing.T) {
	t.Parallel()
	const gbk = "\xd4\xc6\xcf\xaa" // 云溪
	site := testsite.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.RequestURI() {
		case "/feed.xml":
			fmt.Fprintf(w, "<rss><channel><item><link>http://%s/a?utm_x=1</link></item></channel></rss>", r.Host)
		case "/a", "/s?q=%D4%C6%CF%AA":
			testsite.Body("text/html; charset=latin1", "<h1>"+gbk+"</h1>")(w, r)
		default:
			http.NotFound(w, r)
		}
	}))
	items, _, err := crawl(t, `
charset: gbk
scope: {drop_params: "utm_*"}
start: {url: SITE/feed.xml, sitemap: true}
parsers:
  p:
    items: {type: t, fields: {h: h1}}
    follow: {css: h1, url: "/s?q=${value}"}`, site.URL, engine.Config{})
	if got := dataOf(items); err != nil || got != `{"h":"云溪"} {"h":"云溪"}` {
		t.Errorf("%s (%v) from %q", got, err, site.Targets())
	}
}
