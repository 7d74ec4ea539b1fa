//go:build linux

package main

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/trawl/trawl/internal/testing/testserver"
	"github.com/trawl/trawl/internal/testing/testsite"
)

// scriptedShop has a search form, results that never end, and an application with routes.
func scriptedShop(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/html")
	switch r.URL.Path {
	case "/":
		fmt.Fprint(w, `<form action=/results><input id=q name=q></form>`)
	case "/results":
		fmt.Fprintf(w, `<!doctype html><body><script>
			let n = 0;
			const add = () => document.body.insertAdjacentHTML("beforeend", "<p style='height: 1000px'>%s " + n++);
			add();
			onscroll = () => scrollY + innerHeight > document.body.scrollHeight - 50 && add()</script>`, r.FormValue("q"))
	case "/app":
		fmt.Fprint(w, `<a href="#/">a</a><a href="#/茶">b</a><a href="#!/2">c</a><a href="#top">d</a><meta charset=utf-8>
			<script>document.title = "at " + decodeURI(location.hash)</script>`)
	default:
		http.NotFound(w, r)
	}
}

func TestActionsSurviveARedirectAWorkerAndAReplay(t *testing.T) {
	t.Parallel()
	sh, _ := browserShell(t)
	site := testsite.Serve(t, http.HandlerFunc(scriptedShop))
	sh.write("s.yaml", strings.ReplaceAll(`
start:
  - {url: SITE, actions: [{fill: "#q", value: tea}, {press: Enter}, {scroll: end, max: 1}]}
  - {url: SITE, actions: [{fill: "#q", value: rice}, {press: Enter}]}
limits: {delay: 0, timeout: 2m}
parsers: {p: {items: {type: t, each: p, fields: {text: {}}}}}`, "SITE", site.URL))
	worker := testserver.FreeAddr(t)
	sh.stageWorker("--listen", worker)
	for _, source := range [][]string{{"--archive", "warc", "--workers", "http://" + worker}, {"--replay", "warc"}} {
		crawl := sh.run(3, append([]string{"crawl", "s.yaml"}, source...)...)
		crawl.prints(`"tea 0"`, `"tea 2"`, `"rice 0"`).says("2 done", "1 page had more to load", "scroll end still loaded more after 1 repeats")
		if searches := site.Count("/results?q=tea"); searches != 1 {
			t.Errorf("with %q the site has had %d searches", source, searches)
		}
	}
}

func TestRoutesArePagesOnlyWhenRendered(t *testing.T) {
	t.Parallel()
	sh, _ := browserShell(t)
	app := testsite.Serve(t, http.HandlerFunc(scriptedShop)).URL + "/app"
	got := titles(t, sh.run(0, "crawl", app+"#/1", "--render", "--job", "app", "--delay", "0", "--timeout", "2m").stdout.String())
	want := map[string]string{app: "at", app + "#/1": "at #/1", app + "#/%E8%8C%B6": "at #/茶", app + "#!/2": "at #!/2"}
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("got %q, want %q", got, want)
	}
	sh.run(0, "why", "app", app+"#/茶").prints(app + "#/1")
	if got := titles(t, sh.run(0, "crawl", app+"#/1", "--delay", "0").stdout.String()); len(got) != 1 {
		t.Errorf("without --render: got %q", got)
	}
}
