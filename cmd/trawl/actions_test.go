//go:build linux

package main

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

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
		crawl.prints(`"tea 0"`, `"tea 2"`, `"rice 0"`).says("2 done", "1 page could be read only in part", "scroll end still loaded more after 1 repeats")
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

func TestActionsKeepTheDelayOfAJobInAnotherProcess(t *testing.T) {
	const delay, requests = 400 * time.Millisecond, 6
	onBothStores(t, func(t *testing.T, store string) {
		t.Parallel()
		sh, _ := browserShell(t)
		site := testsite.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/list" {
				testsite.Page("endless", r.URL.Path+"x")(w, r)
				return
			}
			// The answer to the first request causes all the others at once.
			fmt.Fprintf(w, `<!doctype html><button onclick="load()">more</button><script>
				const load = async () => { await fetch("/first"); for (let i = 0; i < %d; i++) fetch("/more") }</script>`, requests)
		}))
		sh.start("crawl", site.URL+"/x", "--job", "slow", "--store", store, "--delay", delay.String())
		testsite.Eventually(t, "the slow job to crawl", func() bool { return site.Count("/xx") > 0 })

		sh.write("s.yaml", fmt.Sprintf(`
start: {url: %s/list, actions: {click: button, times: 1}}
limits: {delay: 0, timeout: 2m}
parsers: {p: {items: {type: t, fields: {text: button}}}}`, site.URL))
		worker := testserver.FreeAddr(t)
		sh.stageWorker("--listen", worker)
		for job, fetcher := range map[string][]string{"local": nil, "remote": {"--workers", "http://" + worker}} {
			before := len(site.Hits())
			sh.run(0, append([]string{"crawl", "s.yaml", "--job", job, "--store", store}, fetcher...)...)
			hits := site.Hits()[before:]
			hits = hits[slices.IndexFunc(hits, func(h testsite.Hit) bool { return h.Target == "/first" }):]
			for hits[len(hits)-1].Target != "/more" {
				hits = hits[:len(hits)-1]
			}
			// One page of the slow job may have begun before the first request came.
			gaps := len(hits) - 3
			if took := hits[len(hits)-1].At.Sub(hits[0].At); len(hits) <= requests || took < time.Duration(gaps)*delay {
				t.Errorf("%s: %d requests came in %v", job, len(hits), took)
			}
		}
	})
}

// storageApp keeps its login in the browser. Each page shows what it finds there.
func storageApp(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/html")
	switch r.URL.Path {
	case "/login":
		fmt.Fprint(w, `<input onkeydown="localStorage.apiKey = this.value; localStorage.json = JSON.stringify([this.value]); sessionStorage.user = 'ann ${env:KEY}'; location = '/home'">`)
	case "/home", "/order":
		fmt.Fprint(w, `<a href=/order></a><p></p><script>
			const shown = [location.pathname, localStorage.apiKey?.toUpperCase(), sessionStorage.user?.length, JSON.parse(localStorage.json)[0].length];
			document.querySelector("p").textContent = shown.join(" ")</script>`)
	default:
		http.NotFound(w, r)
	}
}

func TestALoginInLocalStorageLasts(t *testing.T) {
	t.Parallel()
	const key = `a-typed\key`
	sh, _ := browserShell(t)
	sh.env = append(sh.env, "KEY="+key)
	sh.write("s.yaml", fmt.Sprintf(`
start: {url: %s/login, actions: [{fill: input, value: "${env:KEY}"}, {press: Enter}]}
limits: {delay: 0, timeout: 2m}
parsers:
  home: {items: {type: t, fields: {text: p}}, follow: {css: a, parser: order, render: true}}
  order: {items: {type: t, fields: {text: p}}}`, testsite.Serve(t, http.HandlerFunc(storageApp)).URL))
	worker := testserver.FreeAddr(t)
	sh.stageWorker("--listen", worker)
	store := t.TempDir()
	sh.run(0, "crawl", "s.yaml", "--store", store+"/trawl.db", "--workers", "http://"+worker).prints(`"/home A-TYPED\\KEY 14 11"`, `"/order A-TYPED\\KEY 14 11"`)
	for name, content := range filesIn(t, store) {
		if strings.Contains(content, "a-typed") {
			t.Errorf("%s holds the secret", name)
		}
	}
}
