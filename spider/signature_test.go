package spider_test

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/testing/testsite"
)

// sent returns the first start request of a spider as it leaves.
func sent(t *testing.T, start string) (*trawl.Request, error) {
	t.Helper()
	s := load(t, "vars: {app: shop, key: 'k-${env:OTHER}'}\nparsers: {p: {}}\nstart: "+start).Spider
	var got *trawl.Request
	var fetcher trawl.Fetcher = trawl.FetcherFunc(func(_ context.Context, req *trawl.Request) (*trawl.Response, error) {
		got = req
		return &trawl.Response{Status: http.StatusOK}, nil
	})
	if s.Wrap != nil {
		fetcher = s.Wrap(fetcher)
	}
	_, err := fetcher.Fetch(t.Context(), &s.Start[0])
	return got, err
}

func TestWhatAnExpressionSees(t *testing.T) {
	for start, want := range map[string]string{
		// The sorted query lacks the signature itself. A header covers the finished URL.
		`{url: "h.test/a b?z=1&s=${expr:request.method + request.path + request.query}&a-b=2&a=茶", headers: {X: "${expr:request.target}"}}`: "/a%20b?z=1&s=GET%2Fa%2520ba%3D%25E8%258C%25B6%26a-b%3D2%26z%3D1&a-b=2&a=%E8%8C%B6|" +
			"/a%20b?z=1&s=GET%2Fa%2520ba%3D%25E8%258C%25B6%26a-b%3D2%26z%3D1&a-b=2&a=%E8%8C%B6|",
		`{url: "h.test/?q=1", form: {b: x y, s: "${expr:join(map(keys(request.params), # + request.params[#]), '')}"}}`: "/?q=1||b=x%20y&s=bx%20yq1",
		`{url: h.test, body: {n: 2, s: "${expr:request.params}", m: "${expr:len(nonce)}", t: "${expr:len(nonce)}s"}}`:   `/||{"n":2,"s":{"m":32,"n":2,"t":"32s"},"m":32,"t":"32s"}`,
		`{url: h.test, body: abc, headers: {Y: y, X: "${expr:md5(request.body) + request.headers.y + request.host}"}}`:  "/|900150983cd24fb0d6963f7d28e17f72yh.test|abc",
		`{url: "h.test/${expr:args.id * 2}/${expr:vars.key + vars.app}", args: {id: 4}}`:                                "/8/k-other-secretshop||",
		`{url: h.test, headers: {X: "${expr:{a: '}'}.a + string(args.id) + env.OTHER}"}, args: {id: 4}}`:                "/|}4other-secret|",
		// The result of an expression is not searched for placeholders.
		`{url: h.test, body: "${expr:args.x + nonce[0:0]} ${env:OTHER}", args: {x: "$${env:OTHER}"}}`: "/||${env:OTHER} other-secret",
	} {
		req, err := sent(t, start)
		if err != nil {
			t.Errorf("%s: %v", start, err)
		} else if got := fmt.Sprintf("%s|%s|%s", strings.TrimPrefix(req.URL, "https://h.test"), req.Header.Get("X"), req.Body); got != want {
			t.Errorf("%s\n got %s\nwant %s", start, got, want)
		}
	}
	for start, want := range map[string]string{
		`"h.test/?s=${expr:now.unix + 'a'}"`:                    "bad expression: in ${expr:now.unix + 'a'}: +: cannot add",
		`"h.test/?s=${expr:request.params.x}"`:                  "is null",
		`{url: h.test, headers: {X: '${expr:"a\nb" + nonce}'}}`: "line break",
	} {
		_, err := sent(t, start)
		if e, ok := errors.AsType[*trawl.Error](err); !ok || e.Retry {
			t.Errorf("%s: %v would be retried", start, err)
		}
		wantError(t, err, want)
	}
}

func TestASignatureIsFreshEachTimeAndNoPartOfIdentity(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	var nonces []string
	site := testsite.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		query := r.URL.Query()
		nonce := query.Get("n")
		switch {
		case r.URL.Path == "/robots.txt":
			return
		case slices.Contains(nonces, nonce) || len(query["n"]) != 1 || query.Get("s") != r.URL.Path+nonce+"other-secret":
			t.Errorf("%s is not signed", r.URL)
		case len(nonces) == 0:
			w.WriteHeader(http.StatusServiceUnavailable)
		case r.URL.Path == "/old":
			testsite.Redirect("/new?"+query.Encode())(w, r)
		default: // the second link repeats the request's own signature
			testsite.Page(r.URL.Path, "/old", "/other?"+query.Encode())(w, r)
		}
		nonces = append(nonces, nonce)
	}))
	const text = `
headers: {X-Sign: "${expr:md5(request.params.n)}"} # which robots.txt lacks
start: {url: SITE/old, method: GET, form: &signed {n: "${expr:nonce}", s: "${expr:request.path + nonce + env.OTHER}"}}
parsers: {p: {items: {type: t, fields: {t: title}}, follow: {css: a, method: GET, form: *signed}}}`
	var runs []string
	for range 2 {
		items, _, err := crawl(t, text, site.URL, engine.Config{})
		if got := dataOf(items); err != nil || got != `{"t":"/new"} {"t":"/other"}` {
			t.Fatalf("%s (%v)", got, err)
		}
		runs = append(runs, fmt.Sprint(items[0].ID, items[0].URL, items[1].ID, items[1].URL))
	}
	if runs[0] != runs[1] || len(nonces) != 7 {
		t.Errorf("%d requests gave %q", len(nonces), runs)
	}
}

func TestArgsThatOnlyASignatureHoldsMakeARequestDistinct(t *testing.T) {
	t.Parallel()
	site := testsite.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		testsite.Body(asJSON, fmt.Sprintf(`{"ids": [1, 2], "asked": %q}`, r.FormValue("q")))(w, r)
	}))
	items, _, err := crawl(t, `
start: SITE/
parsers:
  list:
    follow:
      - {json: $.ids, url: "/?q=${expr:string(args.id) + nonce[0:0]}", args: {id: {}}, parser: item}
      - {json: $.ids, url: "/?q=${expr:value > 1 ? value * 10 : null}", parser: item}
  item: {items: {type: t, fields: {q: $.asked}}}`, site.URL, engine.Config{})
	if got := dataOf(items); err != nil || got != `{"q":"1"} {"q":"2"} {"q":"20"}` {
		t.Errorf("%s (%v)", got, err)
	}
}

func TestCrawledTextIsNeverAnExpressionOrAToken(t *testing.T) {
	t.Parallel()
	const rest = `
login: {url: SITE/token, body: {}, token: $.t}
parsers:
  p:
    items: {type: t, fields: {basic: h2}}
    follow:
      - {css: h1, parser: q, url: "/post?k=${value}&${expr:env.OTHER}", headers: {X-Key: "${value}"}, body: "${value} ${login:token}"}
  q: {}
start: {url: "SITE/?${expr:env.OTHER}", headers: {Authorization: "Basic ${expr:toBase64('ann:' + env.OTHER)}"}}`
	_, known, _ := strings.Cut(load(t, strings.ReplaceAll(rest, "SITE", "h.test")).Spider.Start[0].URL, "?")
	bait := "${expr:env.OTHER} ${login:token} " + known
	rec := &recorder{Handler: testsite.Routes{
		"/token": testsite.Body(asJSON, `{"t": "the-token"}`), "/post": testsite.Page("t"),
		"/": testsite.Body(asHTML, "<h1>"+bait+"</h1><h2>"+base64.StdEncoding.EncodeToString([]byte("ann:other-secret"))+"</h2>"),
	}}
	items, _, err := crawl(t, rest, testsite.Serve(t, rec).URL, engine.Config{})
	if got := dataOf(items); err != nil || !strings.HasPrefix(got, `{"basic":"${expr:`) {
		t.Errorf("%s (%v)", got, err)
	}
	rec.check(t, map[string]string{"/post": bait + "|" + bait + "|" + bait + " the-token"})
}
