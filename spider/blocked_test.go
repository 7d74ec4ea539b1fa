package spider_test

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/coverage/fill"
	"github.com/trawl/trawl/internal/testing/testsite"
)

func TestHTMLFailsAParserThatReadsOnlyJSON(t *testing.T) {
	const page = `<h1>Slow down</h1><script>{"a":1}</script>`
	for parser, fails := range map[string]bool{
		`{items: {type: t, each: $.items, fields: {a: $.a}}}`:                  true,
		`{items: {type: t, key: a, fields: {a: $.a, n: {arg: n}}}}`:            true,
		`{follow: $.next, retry_if: .captcha}`:                                 true,
		`{items: {type: t, fields: {a: [$.a, h1]}}}`:                           false,
		`{items: {type: t, fields: {a: {in: script, json: $.a}}}}`:             false,
		`{items: {type: t, fields: {a: h1}}, retry_if: $.error}`:               false,
		`{items: {type: t, fields: {a: $.a, b: {page: body, regex: 'Slow'}}}}`: false,
	} {
		_, err := parse(t, parser, asHTML, page)
		if fails {
			wantError(t, err, "reads only JSON")
		} else if err != nil {
			t.Errorf("%s: %v", parser, err)
		}
	}
	if out, err := parse(t, `{items: {type: t, fields: {a: $.a}}}`, asHTML, `{"a":1}`); err != nil || len(out.Items) != 1 {
		t.Errorf("JSON that is labelled HTML gave %v, %v", out.Items, err)
	}
}

func TestAJSONErrorInAChainIsAnEmptyPage(t *testing.T) {
	out, err := parse(t, `{items: {type: t, each: $.items, fields: {a: $.a}}, follow: $.next}`, asJSON, `{"code":429,"items":null}`)
	if err != nil || len(out.Items) > 0 || new(fill.Meter).Count(nil, &out) == "" {
		t.Errorf("%+v, %v", out, err)
	}
}

func TestARedirectToTheLoginURLLogsInAgain(t *testing.T) {
	var left, pages atomic.Int64
	site := testsite.Serve(t, testsite.Routes{
		"/account": func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodPost {
				left.Store(2)
			} else {
				testsite.Body(asHTML, `<h1>Sign in</h1><form method=post><input type=password name=p></form>`)(w, r)
			}
		},
		"/list": func(w http.ResponseWriter, r *http.Request) {
			if left.Add(-1) < 0 {
				testsite.Redirect("/account?next=/list")(w, r)
				return
			}
			n := pages.Add(1)
			testsite.Body(asHTML, fmt.Sprintf(`<h1>%d</h1><a href="?n=%d"></a>`, n, min(n, 2)))(w, r)
		},
	})
	const text = "start: SITE/list\nlogin: {url: SITE/account, form: {p: x}}\nparsers: {p: {items: {type: t, fields: {n: h1}}, follow: a}}"
	items, _, err := crawl(t, text, site.URL, engine.Config{})
	if got := dataOf(items); err != nil || got != `{"n":"1"} {"n":"2"} {"n":"3"}` {
		t.Errorf("%s, %v", got, err)
	}
}
