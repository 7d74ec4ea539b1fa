package main

import (
	"net/http"
	"testing"

	"github.com/trawl/trawl/internal/testing/testsite"
)

func TestMainContentAndWholePages(t *testing.T) {
	t.Parallel()
	const story = "The council agreed on Tuesday to rebuild the old bridge, which has been closed since the flood."
	pages := http.NewServeMux()
	pages.Handle("/{$}", testsite.Body("text/html", `<nav><a href=/app>App</a> <a href=/blank>Blank</a></nav><p>`+story+`<footer>Legal</footer>`))
	pages.Handle("/app", testsite.Body("text/html", `<div id=root></div><script src=/app.js></script>`))
	pages.Handle("/blank", testsite.Body("text/html", `<title>Blank</title>`))
	site := testsite.Serve(t, pages)

	sh := newShell(t)
	sh.run(0, "crawl", site.URL, "--markdown", "--delay", "0s", "-o", "-").
		says("1 page with no main text", "1 page with scripts and no text; try --render").
		prints(`"markdown":"` + story + `"`)
	sh.run(0, "crawl", site.URL, "--whole-page", "--delay", "0s", "-o", "-").
		prints(`"markdown":"[App](`, story+`\n\nLegal"`)
}
