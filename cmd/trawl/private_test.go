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

// publicURL counts as public. Nothing dials it: publicProxy answers for it.
const publicURL = "http://11.0.0.1"

// publicProxy returns a proxy that plays a public site and every local service behind it,
// and a count of the requests for the latter.
func publicProxy(t *testing.T, public testsite.Routes) (url string, local func() int) {
	proxy := testsite.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.RequestURI, publicURL) {
			public.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Access-Control-Allow-Origin", "*")
		testsite.Page("local")(w, r)
	}))
	return proxy.URL, func() (n int) {
		for _, hit := range proxy.Hits() {
			if !strings.HasPrefix(hit.Target, publicURL) {
				n++
			}
		}
		return n
	}
}

func TestAPublicSiteNeedsAllowPrivate(t *testing.T) {
	t.Parallel()
	service := testsite.Serve(t, testsite.Page("local")).URL
	for _, where := range []string{"here", "on a worker"} {
		t.Run(where, func(t *testing.T) {
			t.Parallel()
			proxy, local := publicProxy(t, testsite.Routes{"/": testsite.Page("home", service+"/admin")})
			sh, how := newShell(t), []string{"--delay", "0", "--proxy", proxy}
			if where == "on a worker" {
				worker := testserver.FreeAddr(t)
				sh.start("worker", "--listen", worker, "--proxy", proxy)
				how = []string{"--delay", "0", "--workers", "http://" + worker}
			}
			sh.run(3, append([]string{"crawl", publicURL, "--job", "a", "--scope", "any", "-o", "a.jsonl"}, how...)...).says("private address", "--allow-private")
			if local() > 0 {
				t.Error("the local service was called")
			}
			sh.run(0, append([]string{"retry", "a", "--allow-private"}, how...)...)
			if !strings.Contains(sh.read("a.jsonl"), `"local"`) {
				t.Errorf("after the retry: %s", sh.read("a.jsonl"))
			}
		})
	}
}

func TestAnIntranetNeedsNoFlagOnAWorker(t *testing.T) {
	t.Parallel()
	other := testsite.Serve(t, testsite.Page("other"))
	site := testsite.Serve(t, testsite.Page("home", other.URL))
	sh, worker := newShell(t), testserver.FreeAddr(t)
	sh.start("worker", "--listen", worker)
	sh.run(0, "crawl", site.URL, "--scope", "any", "--delay", "0", "--workers", "http://"+worker).prints(`"other"`)
}

func TestAPublicScriptCannotCallALoopbackPort(t *testing.T) {
	t.Parallel()
	sh, _ := browserShell(t)
	service := testsite.Serve(t, testsite.Page("local"))
	script := fmt.Sprintf(`<body><script>
		const url = %q, code = "fetch('" + url + "').finally(() => postMessage(0))";
		const worker = new Promise(done => new Worker(URL.createObjectURL(new Blob([code]))).onmessage = done);
		const xhr = new Promise(done => { const x = new XMLHttpRequest(); x.onloadend = done; x.open("GET", url); x.send() });
		const tag = new Promise(done => document.body.append(Object.assign(document.createElement("script"), {src: url, onload: done, onerror: done})));
		Promise.allSettled([fetch(url), worker, xhr, tag]).then(() => document.body.append(document.createElement("main")));
		</script>`, service.URL+"/admin")
	proxy, local := publicProxy(t, testsite.Routes{"/": testsite.Body("text/html", script)})
	args := []string{"crawl", publicURL, "--wait-for", "main", "--proxy", proxy, "--timeout", "3m"}
	sh.run(0, args...).says("--allow-private")
	if local()+len(service.Hits()) > 0 {
		t.Error("the local service was called")
	}
	sh.run(0, append(args, "--allow-private")...)
	if local() == 0 {
		t.Error("with --allow-private, the local service was not called")
	}
}

func TestANodeKeepsTheRuleOfItsJob(t *testing.T) {
	t.Parallel()
	service := testsite.Serve(t, testsite.Page("local")).URL
	for _, allowed := range []bool{false, true} {
		t.Run(fmt.Sprint("allowed=", allowed), func(t *testing.T) {
			t.Parallel()
			proxy, local := publicProxy(t, testsite.Routes{"/": testsite.Page("home", service+"/admin")})
			sh, store := newShell(t), testserver.Redis(t).URL()
			sh.start("worker", "--store", store, "--proxy", proxy)
			// The crawl's own fetcher is never there, so the pages are left to the node.
			crawl := sh.start("crawl", publicURL, "--job", "a", "--scope", "any", "--ignore-robots", "--store", store, "--lease", "5s",
				"--workers", "http://"+testserver.FreeAddr(t), fmt.Sprint("--allow-private=", allowed))
			testsite.Eventually(t, "the job", func() bool {
				return strings.Contains(sh.run(0, "jobs", "--store", store).stdout.String(), "running")
			})
			testsite.Eventually(t, "a lease", func() bool {
				status := sh.status("a", "--store", store)
				return status.Counts.Active+status.Counts.Done > 0
			})
			crawl.kill()
			testsite.Eventually(t, "both pages", func() bool {
				counts := sh.status("a", "--store", store).Counts
				return counts.Done+counts.Failed == 2
			})
			if called := local() > 0; called != allowed {
				t.Errorf("the local service got %d requests", local())
			}
		})
	}
}
