package spider_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"html"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/coverage"
	"github.com/trawl/trawl/internal/testing/testsite"
	"github.com/trawl/trawl/store/sqlite"
)

// recorder notes what each path was sent: its query's k, its X-Key and its body.
type recorder struct {
	http.Handler
	sent sync.Map
}

func (rec *recorder) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	rec.sent.Store(r.URL.Path, r.URL.Query().Get("k")+"|"+r.Header.Get("X-Key")+"|"+string(body))
	rec.Handler.ServeHTTP(w, r)
}

func (rec *recorder) check(t *testing.T, want map[string]string) {
	t.Helper()
	for path, want := range want {
		if got, _ := rec.sent.Load(path); got != want {
			t.Errorf("%s was sent %q, want %q", path, got, want)
		}
	}
}

func TestSecretsAreSentAndNeverKept(t *testing.T) {
	t.Parallel()
	escaped := url.QueryEscape(token)
	rec := &recorder{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/start":
			testsite.Redirect("/moved?k="+escaped)(w, r)
		case "/moved":
			testsite.Body(asHTML, `<h1>your key is `+html.EscapeString(token)+`</h1><a href="/next?k=`+escaped+`">next</a>`)(w, r)
		default:
			testsite.Page("t")(w, r)
		}
	})}
	site, dir := testsite.Serve(t, rec), t.TempDir()
	store, err := sqlite.Open(filepath.Join(dir, "trawl.db"))
	if err != nil {
		t.Fatal(err)
	}
	var log bytes.Buffer
	items, status, err := crawl(t, `
vars: {key: "${env:TOKEN}"}
headers: {X-Key: "Bearer ${env:OTHER}"}
start:
  - SITE/start?k=${key}
  - SITE/path/${key}
  - {url: SITE/form, form: {k: "${key}"}}
  - {url: SITE/json, body: {k: "${key}"}, headers: {X-Key: "${key}"}}
parsers:
  p:
    items: {type: t, if: a, fields: {h: h1, page: {page: url}}}
    follow: {css: a, args: {h: //h1}}`, site.URL, engine.Config{Store: store, Logger: slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))})
	if err := errors.Join(err, store.Close()); err != nil {
		t.Fatal(err)
	}
	rec.check(t, map[string]string{
		"/start": token + "|Bearer other-secret|", "/moved": token + "|Bearer other-secret|", "/next": token + "|Bearer other-secret|",
		"/path/" + token: "|Bearer other-secret|",
		"/form":          "|Bearer other-secret|k=t0k%26n%20%22x%22%2Fy",
		"/json":          "|" + token + `|{"k":"t0k&n \"x\"/y"}`,
	})
	if got := dataOf(items); got != `{"h":"your key is ${env:TOKEN}","page":"`+site.URL+`/moved?k=${env:TOKEN}"}` || status.Yield.Counters[coverage.Masked] == 0 {
		t.Errorf("%s, %v", got, status.Yield)
	}
	kept := fmt.Sprint(items, status, log.String())
	files, _ := filepath.Glob(filepath.Join(dir, "trawl.db*"))
	for _, path := range files {
		content, _ := os.ReadFile(path)
		kept += string(content)
	}
	if !strings.Contains(kept, "SQLite") || strings.Contains(kept, "t0k") || strings.Contains(kept, "other-secret") {
		t.Error("a secret is in the items, the log or the store")
	}
}

func TestCrawledTextIsNeverExpanded(t *testing.T) {
	t.Parallel()
	const bait = "${env:TOKEN}"
	away := &recorder{Handler: testsite.Page("away")}
	elsewhere := testsite.Serve(t, away)
	rec := &recorder{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/":
			testsite.Body(asHTML, `<h1>`+bait+`</h1><a href="/link?k=`+bait+`"></a>`)(w, r)
		case "/bounce":
			testsite.Redirect("/bounced?k="+bait)(w, r)
		case "/leave":
			testsite.Status(http.StatusTemporaryRedirect, "Location", elsewhere.URL+"/got?k="+bait)(w, r)
		default:
			testsite.Page("t")(w, r)
		}
	})}
	items, _, err := crawl(t, `
scope: any
start:
  - SITE/?k=${env:TOKEN}
  - SITE/bounce?k=${env:TOKEN}
  - {url: SITE/leave, body: "${env:TOKEN}", headers: {X-Key: "${env:TOKEN}"}}
parsers:
  p:
    items: {type: t, if: a, fields: {h: h1}}
    follow:
      - {css: a, parser: q, headers: {X-Key: "${env:TOKEN}"}}
      - {css: h1, parser: q, url: "/post?k=${value}", headers: {X-Key: "${value}"}, body: "${value} ${env:TOKEN}"}
  q: {}`, testsite.Serve(t, rec).URL, engine.Config{})
	if got := dataOf(items); err != nil || got != `{"h":"`+bait+`"}` {
		t.Errorf("%s (%v)", got, err)
	}
	rec.check(t, map[string]string{"/link": bait + "|" + token + "|", "/post": bait + "|" + bait + "|" + bait + " " + token, "/bounced": bait + "||"})
	away.check(t, map[string]string{"/got": bait + "||" + bait})
}

func TestSecretsThatAreUnsetOrInErrors(t *testing.T) {
	def := load(t, "start: ['h.test/?k=${env:UNSET}', 'h.test/?k=${env:TOKEN}']\nparsers: {p: {}}")
	wantError(t, def.CheckSecrets(), "environment variable UNSET")
	fetcher := def.Spider.Wrap(trawl.FetcherFunc(func(_ context.Context, req *trawl.Request) (*trawl.Response, error) {
		return nil, &trawl.Error{Reason: "broken", Err: errors.New("at " + req.URL), Retry: true}
	}))
	_, err := fetcher.Fetch(t.Context(), &def.Spider.Start[0])
	wantError(t, err, "missing secret", "UNSET")
	_, err = fetcher.Fetch(t.Context(), &def.Spider.Start[1])
	if e, ok := errors.AsType[*trawl.Error](err); !ok || !e.Retry || e.Error() != "broken: at https://h.test/?k=${env:TOKEN}" {
		t.Errorf("got %v", err)
	}
}

func TestASecretIsSentInTheFormsCharset(t *testing.T) {
	t.Parallel()
	const gbk, inUTF8 = "%D6%A5%C2%E9%BF%AA%C3%C5", "%E8%8A%9D%E9%BA%BB%E5%BC%80%E9%97%A8"
	rec := &recorder{Handler: testsite.Routes{
		"/login": testsite.Body(asHTML, `<meta charset=gbk><form action=in method=post><input name=pw></form>`),
		"/in":    testsite.Page("in"), "/json": testsite.Page("json"), "/芝麻开门": testsite.Page("pw=" + gbk),
	}}
	site := testsite.Serve(t, rec)
	const parsers = "\nparsers: {p: {items: {type: t, fields: {t: title}}}}"
	if _, _, err := crawl(t, `login: {url: SITE/login, form: {pw: "${env:WORDS}"}}`+"\nstart: SITE/json"+parsers, site.URL, engine.Config{}); err != nil {
		t.Fatal(err)
	}
	items, _, err := crawl(t, `
charset: gbk
start:
  - {url: "SITE/${env:WORDS}?k=${env:WORDS}"}
  - {url: SITE/json, body: {pw: "${env:WORDS}"}}`+parsers, site.URL, engine.Config{})
	rec.check(t, map[string]string{"/in": "||pw=" + gbk, "/json": `||{"pw":"芝麻开门"}`})
	if got := dataOf(items); err != nil || site.Count("/"+inUTF8+"?k="+gbk) != 1 || got != `{"t":"json"} {"t":"pw=${env:WORDS}"}` {
		t.Errorf("%s from %q (%v)", got, site.Targets(), err)
	}
}
