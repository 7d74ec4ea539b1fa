package main

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/trawl/trawl/internal/testing/testsite"
)

func TestSecretsThatAPageRepeatsAreMaskedInTheArchive(t *testing.T) {
	t.Parallel()
	const key, token = `MARKkey<"a b"/?>>>`, "MARKtoken???~"
	cursor := base64.RawURLEncoding.EncodeToString([]byte(`{"k":"` + key + `","t":"` + token + `"}`))
	site := testsite.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/token":
			fmt.Fprintf(w, `{"token": %q}`, token)
		case "/":
			quoted, _ := json.Marshal(key)
			w.Header().Set("X-Echo", r.Header.Get("Authorization"))
			testsite.Body("text/html", fmt.Sprintf(`<h1>first</h1><p>%s %s %s %s</p><a href="/more?c=%s"></a>`,
				r.Header.Get("Authorization"), r.Header.Get("X-Key"), url.QueryEscape(key), quoted, cursor))(w, r)
		case "/more":
			testsite.Body("text/html", fmt.Sprintf("<h1>cursor intact: %t</h1>", r.URL.Query().Get("c") == cursor))(w, r)
		}
	}))
	sh := newShell(t)
	sh.env = append(sh.env, "KEY="+key)
	sh.write("s.yaml", strings.ReplaceAll(`
login: {url: SITE/token, body: {}, token: $.token}
headers:
  Authorization: Basic ${expr:toBase64("user:" + login.token)}
  X-Key: ${expr:toBase64(nonce + env.KEY)}
start: SITE/
limits: {delay: 0}
parsers: {p: {items: {type: t, fields: {title: h1, text: p}}, follow: a}}`, "SITE", site.URL))
	sh.run(0, "crawl", "s.yaml", "--archive", "warc", "-o", "live.csv")
	sh.run(0, "crawl", "s.yaml", "--replay", "warc", "--job", "replay", "-o", "replay.csv")
	for _, name := range []string{"live.csv", "replay.csv"} {
		if text := sh.read(name); !strings.Contains(text, "cursor intact: true") || strings.Count(text, "${env:KEY}") != 2 {
			t.Errorf("%s has\n%s", name, text)
		}
	}
	for path, text := range filesIn(t, sh.dir) {
		if holdsMark(text, "token") || holdsMark(text, "key") {
			t.Errorf("%s holds a secret", path)
		}
	}
}
