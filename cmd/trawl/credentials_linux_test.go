package main

import (
	"fmt"
	"net/http"
	"testing"
)

func TestARenderedPageKeepsItsCredentialsToItsHost(t *testing.T) {
	t.Parallel()
	sh, _ := browserShell(t)
	var web *recordedWeb
	web = newRecordedWeb(t, func(w http.ResponseWriter, r *http.Request, _ string) {
		switch r.URL.Path {
		case "/page":
			w.Header().Set("Referrer-Policy", "unsafe-url")
			w.Header().Set("Set-Cookie", "session=MARKsession; SameSite=None; Secure")
			var urls string
			for _, origin := range web.origins() {
				urls += fmt.Sprintf(`"%s/data", "/moved?to=%[1]s/data", `, origin)
			}
			fmt.Fprintf(w, `<title>x</title><body><script>
				Promise.allSettled([%s].map(u => fetch(u, {mode: "no-cors", credentials: "include"})))
					.then(() => location = "http://%s/end")</script>`, urls, web.own)
		case "/moved":
			http.Redirect(w, r, r.URL.Query().Get("to"), http.StatusTemporaryRedirect)
		default:
			fmt.Fprint(w, "<title>x</title><p id=end>x")
		}
	})
	sh.env = append(sh.env, "KEY=MARKenv", "QUERY=MARKquery")
	sh.write("cookies.txt", "127.0.0.1\tFALSE\t/\tFALSE\t0\tgiven\tMARKcookie\n")
	sh.write("s.yaml", `
start: {url: "https://`+web.own+`/page?q=${env:QUERY}", wait_for: "#end"}
limits: {delay: 0, timeout: 2m}
cookies: cookies.txt
headers: {X-Key: "${env:KEY}"}
parsers: {page: {items: [{type: page, fields: {title: title}}]}}
`)
	sh.run(0, "crawl", "s.yaml", "-H", "X-Flag: MARKflag", "--insecure").prints("/end")
	own, extra := "https://"+web.own, "https://"+web.extra
	want := map[string][]string{"env": {own}, "query": {own}, "flag": {own}, "cookie": {own, extra}, "session": {own, extra}}
	if asked := checkRequests(t, web.take(), want); len(asked) != len(web.origins()) {
		t.Errorf("only %q were asked", asked)
	}
}
