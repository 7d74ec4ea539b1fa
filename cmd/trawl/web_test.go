//go:build unix

package main

import (
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/trawl/trawl/internal/testing/testserver"
	"github.com/trawl/trawl/internal/testing/testsite"
)

// The engine's own test has more seeds; this one has sockets and kill -9.
func TestARandomSiteThroughFaultsAndKills(t *testing.T) {
	t.Parallel()
	model := testsite.NewRandom(1, 150, 6, 1)
	want := model.Predict(-1)
	site, sh := gated(t, model), newShell(t)
	args := []string{"crawl", site.URL + "/0", "--job", "random", "-o", "pages.jsonl", "--delay", "0", "--per-host", "8", "--retries", "20", "--max-failed", "100%"}
	for range 3 {
		p := sh.start(args...)
		site.pass(t, 20, 5)
		p.kill()
	}
	site.open()
	sh.run(3, args...)
	counts := sh.status("random").Counts
	got := testsite.Outcome{Titles: slices.Sorted(maps.Values(titles(t, sh.read("pages.jsonl")))), Done: counts.Done, Missing: counts.Missing, Failed: counts.Failed}
	if !reflect.DeepEqual(got, want) || model.Trespasses() != nil {
		t.Errorf("\n got %v\nwant %v\ntrespasses: %v", got, want, model.Trespasses())
	}
}

func TestACSVHasOneHeaderAfterAStopAndAKill(t *testing.T) {
	t.Parallel()
	sh, site := newShell(t), newGatedTree(t, 100)
	args := site.crawl("-o", "pages.csv")
	p := sh.start(args...)
	site.pass(t, 25, 0)
	p.signal(os.Interrupt).exits(130)
	p = sh.start(args...)
	site.pass(t, 25, 0)
	p.kill()
	site.open()
	sh.run(0, args...)
	if table := sh.read("pages.csv"); strings.Count(table, "fetched_at") != 1 || strings.Count(table, "\n") != 101 {
		t.Errorf("the table:\n%s", table)
	}
}

func TestAStartListAddsUp(t *testing.T) {
	t.Parallel()
	sh, site := newShell(t), testsite.Serve(t, testsite.Tree(50))
	list := "\uFEFF# saved on Windows\r\n"
	for i := range 90 {
		list += fmt.Sprintf(" %s/%d\r\n", site.Listener.Addr(), i%50)
	}
	sh.write("list.txt", list+strings.Repeat("http://[x\r\n", 10))
	p := sh.run(3, "crawl", "--urls", "list.txt", "--depth", "0", "--delay", "0").
		says("100 start URLs: 50 distinct, 40 repeats, 10 malformed", `list.txt:92: "http://[x"`, "list.txt:101:", "50 done", "10 malformed URL")
	wholeTree(t, site, 50, p.stdout.String())

	sh.write("shops.yaml", "{name: shops, start: [], parsers: {shop: {args: [name], items: [{type: shop, fields: {name: {arg: name}}}]}}}")
	piped := sh.command("crawl", "shops.yaml", "--urls", "-")
	piped.Stdin = strings.NewReader("Shops\nNAME;Url\nseven;" + site.URL + "/7\n")
	piped.start().exits(0).prints(`"data":{"name":"seven"}`)

	sh.write("open.csv", "url,name\n"+site.URL+",\"x\n")
	sh.run(2, "crawl", "--urls", "open.csv").says("open.csv, line 2: a quote opens here")
	sh.run(2, "crawl", "--urls", "absent.txt").says("absent.txt")
}

func TestSitemapAndDropParamFlags(t *testing.T) {
	t.Parallel()
	site := testsite.Serve(t, testsite.Routes{
		"/": testsite.Page("home"), "/a": testsite.Page("a"),
		"/sitemap.xml": testsite.Body("text/xml", "<urlset><url><loc>/a?utm_x=1</loc></url><url><loc>/a?sid=1</loc></url></urlset>"),
	})
	p := newShell(t).run(0, "crawl", site.URL, "--sitemap", "--drop-param", "utm_*,sid", "--delay", "0")
	if got := titles(t, p.stdout.String()); !maps.Equal(got, map[string]string{site.URL + "/": "home", site.URL + "/a": "a"}) {
		t.Errorf("got %v", got)
	}
}

func TestCertificateFlags(t *testing.T) {
	t.Parallel()
	site := httptest.NewUnstartedServer(testsite.Routes{"/": testsite.Page("secure")})
	site.Config.ErrorLog = log.New(io.Discard, "", 0)
	site.StartTLS()
	defer site.Close()
	sh := newShell(t)
	sh.write("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: site.Certificate().Raw})))
	sh.env = []string{"TRAWL_DELAY=0"}
	sh.run(1, "crawl", site.URL).says("bad certificate")
	sh.run(0, "crawl", site.URL, "--ca-cert", "ca.pem").prints("secure")
	sh.run(0, "crawl", site.URL, "--insecure").prints("secure")
}

func TestAProxyThatDiesCostsNoPage(t *testing.T) {
	t.Parallel()
	tiny, tinyURL := testserver.Tinyproxy(t, "127.0.0.2")
	_, socksURL := testserver.Microsocks(t, "127.0.0.3")
	tree, sh := newGatedTree(t, 60), newShell(t)
	site := testsite.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.RemoteAddr, "127.0.0.1:") {
			t.Errorf("%s was asked for directly", r.URL)
		}
		tree.Config.Handler.ServeHTTP(w, r)
	}))
	args := []string{"crawl", site.URL + "/0", "--delay", "0", "--per-host", "4", "--retries", "0", "--timeout", "5m", "-v", "--proxy"}

	sh.run(1, append(args, strings.Replace(socksURL, testserver.ProxyPassword, "mistyped", 1))...).says("no proxy works", "same command")
	p := sh.start(append(args, tinyURL, "--proxy", socksURL)...)
	tree.pass(t, 20, -4) // so that requests are in flight through it
	tiny.Kill()
	tree.open()
	wholeTree(t, site, 60, p.exits(0).stdout.String())
	files, _ := os.ReadDir(sh.path(".trawl"))
	kept := p.stderr.String()
	for _, file := range files {
		if !file.IsDir() {
			kept += sh.read(".trawl/" + file.Name())
		}
	}
	if strings.Contains(kept, testserver.ProxyPassword) {
		t.Error("the proxy's password is in the log or the store")
	}
}
