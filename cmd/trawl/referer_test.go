package main

import (
	"fmt"
	"maps"
	"net/http"
	"sync"
	"testing"
)

func TestAFollowedLinkHasAReferer(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	got := map[string]string{}
	var web *recordedWeb
	mu.Lock() // until web is set
	web = newRecordedWeb(t, func(w http.ResponseWriter, r *http.Request, _ string) {
		mu.Lock()
		defer mu.Unlock()
		got[r.URL.Path] = r.Referer()
		redirects := map[string]string{"/": "/list?p=1#top", "/away": "https://" + web.extra + "/other", "/down": "http://" + web.own + "/plain"}
		switch r.URL.Path {
		case "/", "/away", "/down":
			http.Redirect(w, r, redirects[r.URL.Path], http.StatusFound)
		case "/list":
			fmt.Fprint(w, `<a href=/away>x</a><a href=/down>x</a><a href=/header>x</a><a href=/meta>x</a>`)
		case "/header":
			w.Header().Set("Referrer-Policy", "no-referrer")
			fmt.Fprint(w, `<a href=/none>x</a><a href=/meta>x</a>`)
		case "/meta":
			fmt.Fprint(w, `<meta name=Referrer content=origin><a href=/origin>x</a>`)
		}
		fmt.Fprint(w, "<title>x</title>")
	})
	mu.Unlock()
	own := "https://" + web.own
	list := own + "/list?p=1"
	want := map[string]string{
		"/robots.txt": "", "/": "", "/list": "", "/away": list, "/down": list, "/header": list, "/meta": list,
		"/other": own + "/", "/plain": "", "/none": "", "/origin": own + "/",
	}
	sh := newShell(t)
	args := []string{"crawl", "https://ann:pw@" + web.own, "--scope", "any", "--delay", "0", "--insecure"}
	sh.run(0, args...)
	mu.Lock()
	if !maps.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	mu.Unlock()

	sh.run(0, append(args, "-H", "Referer: https://given.test/")...)
	mu.Lock()
	defer mu.Unlock()
	if got["/meta"] != "https://given.test/" {
		t.Errorf("with -H: %q", got)
	}
}
