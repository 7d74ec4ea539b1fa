package spider_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/testing/testsite"
)

const loginPage = `<form action=/search><input name=q></form>
<form action=session method=post><input type=hidden name=csrf value="a&amp;b"><input name=user value=old><input type=password name=pw>
<input type=checkbox name=no><input type=checkbox name=keep checked><input name=off disabled value=1>
<select name=lang><option>en<option selected value=ja>日本語</select><textarea name=note>hi</textarea>
<button name=go value=in>In</button><button name=go value=up>Up</button></form>`

func TestLoginAndLoginAgainWhenItLapses(t *testing.T) {
	t.Parallel()
	var logins atomic.Int32
	member := func(least int32, page http.HandlerFunc) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			if c, err := r.Cookie("session"); err != nil || c.Value < fmt.Sprint(least) {
				testsite.Redirect("/in/login")(w, r)
				return
			}
			page(w, r)
		}
	}
	site := testsite.Serve(t, testsite.Routes{
		"/in/login": testsite.Body(asHTML, loginPage),
		"/in/session": func(w http.ResponseWriter, r *http.Request) {
			_ = r.ParseForm()
			if got := fmt.Sprint(r.PostForm); got != "map[csrf:[a&b] go:[in] keep:[on] lang:[ja] note:[hi] pw:["+token+"] user:[me]]" || r.Referer() == "" {
				t.Errorf("the form was %s, from %q", got, r.Referer())
			}
			http.SetCookie(w, &http.Cookie{Name: "session", Value: fmt.Sprint(logins.Add(1)), Path: "/"})
			testsite.Redirect("/")(w, r)
		},
		"/":  member(1, testsite.Page("home", "/b")),
		"/b": member(2, testsite.Page("b")),
	})
	items, _, err := crawl(t, `
login: {url: SITE/in/login, form: {user: me, pw: "${env:TOKEN}"}}
retry_if: {url: /login$}
start: SITE/
parsers: {p: {items: {type: t, fields: {t: title}}, follow: a}}`, site.URL, engine.Config{})
	if got := dataOf(items); err != nil || got != `{"t":"b"} {"t":"home"}` || logins.Load() != 2 {
		t.Errorf("%s after %d logins (%v)", got, logins.Load(), err)
	}
}

func TestALoginsPathIsOnTheFirstStartsHost(t *testing.T) {
	t.Parallel()
	site := testsite.Serve(t, testsite.Routes{
		"/api/token": testsite.Body(asJSON, `{"access_token": "abcdefgh"}`),
		"/a/b": func(w http.ResponseWriter, r *http.Request) {
			testsite.Page(fmt.Sprint(r.Header.Get("Authorization") == "Bearer abcdefgh"))(w, r)
		},
	})
	items, _, err := crawl(t, `
login: {url: /api/token, body: {pw: "${env:OTHER}"}, token: $.access_token}
headers: {Authorization: "Bearer ${login:token}"}
start: SITE/a/b
parsers: {p: {items: {type: t, fields: {authorized: title}}}}`, site.URL, engine.Config{})
	if got := dataOf(items); err != nil || got != `{"authorized":"true"}` {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestARefusedLoginCrawlsNothing(t *testing.T) {
	t.Parallel()
	for login, want := range map[string]string{
		`url: SITE/login, form: {pw: x}`:                      "asks for the password again",
		`url: SITE/login, form: {pw: x}, success: a.logout`:   "does not match success (css a.logout)",
		`url: SITE/login, form: {password: x}`:                "its fields are q, csrf, user, pw",
		`url: SITE/login, form: {pw: x}, select: form#absent`: "has no form",
		`url: SITE/foreign, form: {pw: x}`:                    "would send the login to http://localhost:",
		`url: SITE/api, body: {pw: x}`:                        "/api answered HTTP 401",
	} {
		site := testsite.Serve(t, testsite.Routes{
			"/login": testsite.Body(asHTML, loginPage), "/session": testsite.Body(asHTML, loginPage), "/api": testsite.Status(401),
			"/foreign": func(w http.ResponseWriter, r *http.Request) { // this server, by another name
				fmt.Fprintf(w, `<form action="//%s/session"><input name=pw></form>`, strings.Replace(r.Host, "127.0.0.1", "localhost", 1))
			},
		})
		_, _, err := crawl(t, "login: {"+login+"}\nstart: SITE/page\nparsers: {p: {}}", site.URL, engine.Config{})
		if wantError(t, err, want); site.Count("/page") > 0 {
			t.Errorf("%s: the page was fetched", login)
		}
	}
}

func TestBlockPagesAreTriedAgain(t *testing.T) {
	t.Parallel()
	once := func(block http.HandlerFunc) http.HandlerFunc {
		var asked atomic.Bool
		return func(w http.ResponseWriter, r *http.Request) {
			if asked.Swap(true) {
				testsite.Page("real")(w, r)
			} else {
				block(w, r)
			}
		}
	}
	site := testsite.Serve(t, testsite.Routes{
		"/1": once(testsite.Status(403)), "/2": once(testsite.Body(asHTML, "<div id=captcha></div>")),
		"/3": once(testsite.Body(asJSON, `{"limited":true}`)), "/4": once(testsite.Body(asHTML, "访问过于频繁")),
		"/5": testsite.Status(401), "/6": testsite.Body(asJSON, `{"limited":false}`),
	})
	items, status, err := crawl(t, `
retry_if: [403, "#captcha", $.limited]
start: SITE/{1..6}
parsers: {p: {retry_if: {regex: 过于频繁}, items: {type: t, if: title, fields: {t: title}}}}`, site.URL, engine.Config{})
	if err != nil || len(items) != 4 || status.Failures["HTTP 401"] != 1 || site.Count("/6") != 1 {
		t.Errorf("%s, %+v (%v)", dataOf(items), status, err)
	}
}

func TestAFormOwnsControlsOutsideIt(t *testing.T) {
	t.Parallel()
	for _, page := range []string{
		`<input name=q><table><form action=in method=post><input type=hidden name=csrf value=1><tr><td><input type=password name=pw></tr></form></table>`,
		`<form id=f action=in method=post><input type=hidden name=csrf value=1><input name=q form=g></form><input type=password form=f name=pw>`,
	} {
		rec := &recorder{Handler: testsite.Routes{"/login": testsite.Body(asHTML, page), "/in": testsite.Page("in")}}
		if _, _, err := crawl(t, "login: {url: SITE/login, form: {pw: x}}\nstart: SITE/login\nparsers: {p: {}}", testsite.Serve(t, rec).URL, engine.Config{}); err != nil {
			t.Errorf("%s: %v", page, err)
		}
		rec.check(t, map[string]string{"/in": "||csrf=1&pw=x"})
	}
}
