package spider_test

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/fetch"
	"github.com/trawl/trawl/fetch/browser"
	"github.com/trawl/trawl/internal/testing/testserver"
	"github.com/trawl/trawl/internal/testing/testsite"
	"github.com/trawl/trawl/sink/file"
	"github.com/trawl/trawl/spider"
)

// tokenAPI accepts only its latest token. Its pages repeat the token that they were asked with.
type tokenAPI struct {
	*testing.T
	revokeAt int // the number of pages after which the first token is revoked

	mu            sync.Mutex
	logins, pages int
	current       string
}

func (api *tokenAPI) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	api.mu.Lock()
	defer api.mu.Unlock()
	given := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	switch {
	case r.URL.Path == "/robots.txt":
		http.NotFound(w, r)
	case r.URL.Path == "/token":
		if given != "" {
			api.Errorf("the login was sent %q", given)
		}
		api.logins++
		api.current = fmt.Sprintf("SECRET/token+%d", api.logins)
		testsite.Body(asJSON, fmt.Sprintf(`{"access_token": %q, "grant": %q}`, api.current, r.PostFormValue("grant_type")))(w, r)
	case given != api.current || given == "" || r.URL.Path == "/more" && r.FormValue("t") != given:
		w.WriteHeader(http.StatusUnauthorized)
	default:
		if api.pages++; api.pages == api.revokeAt {
			api.current = ""
		}
		testsite.Body(asHTML, fmt.Sprintf(`<h1>%s</h1><a href="/more?t=%s">more</a>`, given, strings.ReplaceAll(given, "+", "%2B")))(w, r)
	}
}

const tokenSpider = `
login: {url: /token, method: POST, form: {grant_type: client_credentials}, success: {regex: client_cred}, token: $.access_token}
headers: {Authorization: "Bearer ${login:token}"}
limits: {per_host: 8}
start: SITE/{1..30}
parsers: {p: {items: {type: t, fields: {h: h1}}, follow: a}}`

func TestManyRefusedPagesCauseOneLogin(t *testing.T) {
	t.Parallel()
	api := &tokenAPI{T: t, revokeAt: 10}
	items, status, err := crawl(t, tokenSpider, testsite.Serve(t, api).URL, engine.Config{})
	if err != nil || len(items) != 31 || status.Counts.Failed > 0 || api.logins != 2 {
		t.Errorf("%d items after %d logins: %+v (%v)", len(items), api.logins, status, err)
	}
	if got := dataOf(items); strings.Count(got, `{"h":"${login:token}"}`) != 31 || strings.Contains(fmt.Sprint(items), "SECRET") {
		t.Errorf("the token is not masked: %v", items)
	}
}

func TestATokenLoginInGo(t *testing.T) {
	t.Parallel()
	api := &tokenAPI{T: t, revokeAt: 1}
	site := testsite.Serve(t, api)
	s := trawl.NewSpider(trawl.ParserFunc(func(_ context.Context, page *trawl.Response, out *trawl.Output) error {
		out.Emit("t", map[string]string{"h": page.Find("h1").Text()})
		out.FollowAll(page.Links())
		return nil
	}), site.URL)
	s.Limits.Delay = new(time.Duration)
	err := spider.TokenLogin{Login: func(ctx context.Context, session trawl.Fetcher) (string, time.Duration, error) {
		resp, err := session.Fetch(ctx, &trawl.Request{URL: site.URL + "/token", Method: http.MethodPost})
		if err != nil {
			return "", 0, err
		}
		return strings.Split(resp.Text(), `"`)[3], 0, nil
	}}.AddTo(s)
	var lines bytes.Buffer
	_, errRun := engine.Run(t.Context(), s, engine.Config{Sinks: []trawl.Sink{file.Stream(&lines)}})
	got := lines.String()
	if err := errors.Join(err, errRun); err != nil || api.logins != 2 || strings.Count(got, `{"h":"${login:token}"}`) != 2 || !strings.Contains(got, "/more?t=${login:token}") {
		t.Errorf("after %d logins: %s (%v)", api.logins, got, err)
	}
}

// The clock is that of synctest, so the crawls take no time.
func TestATokenIsRenewedBeforeItExpires(t *testing.T) {
	const lifetime = 12 * time.Second
	jwt := func(expires time.Time) string {
		return "e30." + base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, `{"exp":%d}`, expires.Unix())) + ".c2ln"
	}
	for name, c := range map[string]struct {
		answer string
		skew   time.Duration // of the server's clock
	}{
		"expires_in":            {answer: `{"token": "x%s", "data": {"expires_in": "12"}}`},
		"a JWT":                 {answer: `{"token": "%s"}`},
		"a JWT, by a bad clock": {answer: `{"token": "%s"}`, skew: 5 * time.Hour},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var logins, refusals int
				var expires time.Time
				site := trawl.FetcherFunc(func(_ context.Context, req *trawl.Request) (*trawl.Response, error) {
					now := time.Now().Add(c.skew)
					resp := &trawl.Response{Status: http.StatusOK, Header: http.Header{"Date": {now.UTC().Format(http.TimeFormat)}}, Body: []byte("{}")}
					if req.Purpose == trawl.ForLogin {
						logins, expires = logins+1, now.Add(lifetime)
						token := jwt(expires)
						if name == "expires_in" {
							token = fmt.Sprint("opaque", logins)
						}
						resp.Body = fmt.Appendf(nil, c.answer, token)
					} else if now.After(expires) {
						refusals, resp.Status = refusals+1, http.StatusUnauthorized
					}
					return resp, nil
				})
				s := load(t, `{login: {url: h.test/token, body: {}, token: $.token}, headers: {X-Token: "${login:token}"},
  ignore_robots: true, limits: {delay: 1s}, start: "h.test/{1..24}", parsers: {p: {}}}`).Spider
				status, err := engine.Run(t.Context(), s, engine.Config{Fetcher: site})
				if err != nil || status.Counts.Done != 24 || refusals > 0 || logins < 3 || logins > 4 {
					t.Errorf("%d logins and %d refusals: %+v (%v)", logins, refusals, status.Counts, err)
				}
			})
		})
	}
}

func TestARenderedPageSendsTheTokenToItsOwnHostOnly(t *testing.T) {
	t.Parallel()
	path := testserver.Chromium(t)
	other := &recorder{Handler: testsite.Status(http.StatusOK, "Access-Control-Allow-Origin", "*")}
	site := testsite.Serve(t, testsite.Routes{
		"/token": testsite.Body(asJSON, `{"t": "the-token"}`), "/author": testsite.Page("Ann"),
		"/me": func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Header.Get("X-Key")) },
		"/": testsite.Body(asHTML, `<body><script>fetch("`+testsite.Serve(t, other).URL+`/ad").then(() => fetch("/me")).then(r => r.text()).
			then(me => document.body.innerHTML = "<h1>" + me + "</h1><a href=/author></a>")</script>`),
	})
	client, err := fetch.New(fetch.Config{})
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	renderer := browser.New(client, browser.Config{Path: path})
	defer renderer.Close()
	items, _, err := crawl(t, `{login: {url: /token, body: {}, token: $.t}, headers: {X-Key: "${login:token}"}, limits: {timeout: 3m},
  start: {url: SITE/, wait_for: h1}, parsers: {p: {items: {type: t, fields: {me: h1, by: {from: a, css: title}}}}}}`, site.URL, engine.Config{Fetcher: renderer})
	if got := dataOf(items); err != nil || got != `{"me":"${login:token}","by":"Ann"}` {
		t.Errorf("got %s (%v)", got, err)
	}
	other.check(t, map[string]string{"/ad": "||"})
}

func TestALoginWithoutItsTokenCrawlsNothing(t *testing.T) {
	t.Parallel()
	site := testsite.Serve(t, &tokenAPI{T: t})
	_, _, err := crawl(t, strings.Replace(tokenSpider, "$.access_token", "$.token", 1), site.URL, engine.Config{})
	wantError(t, err, "the login gave no token", "$.token", "its members are access_token, grant")
	if site.Count("/1") > 0 {
		t.Error("a page was fetched")
	}
}

func TestMistakesInTokensAndSignatures(t *testing.T) {
	const login = "login: {url: h.test, body: {}, token: $.t}\n"
	for text, want := range map[string]string{
		`headers: {A: "${login:token}"}`:        `1:14: ${login:token} needs a login`,
		login:                                   `1:39: no request sends the token`,
		login + `headers: {A: "${login:tokn}"}`: "only ${login:token}",
		login + `output: "x${login:token}"`:     "only in a request's",
		"headers: {A: '${login:token}'}\n" + strings.Replace(login, "{}", "'${login:token}'", 1): "its own token",
		`headers: {A: "${expr:md5(nonce}"}`:          "1:30: the expression is not complete",
		`headers: {A: "${expr:md5('}"}`:              "never closed",
		`headers: {A: "${expr:timestamp}"}`:          "now.unix",
		`headers: {A: "${expr:1 + request.qeury}"}`:  `1:26: request has no member "qeury"; did you mean "query"?`,
		`headers: {A: "${expr:md5(toJSON(env))}"}`:   "name one member of env",
		`headers: {A: "${expr:args.id + now.unix}"}`: "not among the args",
		`headers: {A: "${expr:vars.key}"}`:           `undefined var "key"`,
		`headers: {A: "${expr:1 + 'a'}"}`:            "cannot add",
		`user_agent: "${expr:1}"`:                    "only in a request's",
	} {
		_, err := spider.Parse([]byte(text+"\nstart: h.test\nparsers: {p: {}}"), spider.Options{})
		wantError(t, err, want)
	}
	_, err := spider.Parse([]byte("start: h.test/?s=${expr:md5(env.HOME)}\nparsers: {p: {}}"), spider.Options{Confined: true})
	wantError(t, err, "env.HOME is not allowed here")
	wantError(t, load(t, "start: h.test/?s=${expr:md5(env.UNSET)}\nparsers: {p: {}}").CheckSecrets(), "UNSET")
}
