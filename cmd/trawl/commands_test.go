package main

import (
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/testing/testsite"
)

func TestReportsOnAFinishedJob(t *testing.T) {
	t.Parallel()
	site := testsite.Serve(t, testsite.Routes{
		"/":       testsite.Page("home \x1b[2J\u009b", "/a", "/gone", "/denied", "http://elsewhere.test/"),
		"/a":      testsite.Page("a", "/old"),
		"/old":    testsite.Redirect("/a.pdf"),
		"/a.pdf":  testsite.Body("application/pdf", "%PDF"),
		"/denied": testsite.Status(403),
	})
	sh := newShell(t)
	sh.env = []string{"TRAWL_DELAY=0", "TRAWL_STORE=jobs.db"}
	crawl := sh.run(3, "crawl", strings.TrimPrefix(site.URL, "http://"), "--job", "docs", "-v", "--log-file", "log").
		says("3 done, 1 missing, 1 failed, 1 skipped", "1 HTTP 403, such as "+site.URL+"/denied", "1 out of scope (see --scope", "trawl retry docs").
		prints(`"job":"docs"`, `"data":{"status":200,"title":"","content_type":"application/pdf"}`, `\u001b[2J\u009b`)
	if log := sh.read("log"); !strings.Contains(log, site.URL+"/gone") || !strings.Contains(log, "state=finished") {
		t.Errorf("the log: %s", log)
	}

	sh.run(0, "status", "docs", "--json").prints(
		`{"name":"docs","state":"finished","run":1,"depth":2,"counts":{"queued":0,"active":0,"done":3,"missing":1,"failed":1,"skipped":1,"items":3}`)
	sh.run(0, "status", "docs").prints("docs, run 1: finished", "1 HTTP 403")
	sh.run(0, "jobs").prints("docs  finished")
	if jobs := decodeLines[[]engine.Status](t, sh.run(0, "jobs", "--json").stdout.String())[0]; len(jobs) != 1 || jobs[0].Name != "docs" {
		t.Errorf("jobs: %+v", jobs)
	}
	if got := sh.run(0, "pages", "docs", "--state", "failed").stdout.String(); got != "failed  403  "+site.URL+"/denied  (HTTP 403)\n" {
		t.Errorf("failed pages: %q", got)
	}
	if pages := decodeLines[struct{ URL string }](t, sh.run(0, "pages", "docs", "--json").stdout.String()); len(pages) != 6 {
		t.Errorf("pages: %v", pages)
	}
	sh.run(0, "why", "docs", site.URL+"/a.pdf#p2").prints("/old is done", "redirected to", "    "+site.URL+"/\n    "+site.URL+"/a\n")
	sh.run(0, "why", "docs", "http://elsewhere.test", "--json").prints(`"reason":"out of scope"`, `"trail":["`+site.URL+`/"]`)
	sh.run(1, "why", "docs", site.URL+"/never").says("no record")
	sh.run(0, "items", "docs", "-o", "copy.jsonl")
	if sh.read("copy.jsonl") != crawl.stdout.String() || sh.run(0, "items", "docs").stdout.String() != crawl.stdout.String() {
		t.Error("the exported items differ from those of the crawl")
	}
	sh.run(1, "pause", "docs").says("finished, so it cannot be paused")
	sh.run(0, "delete", "docs")
	sh.run(2, "status", "docs").says(`no such job: "docs"`)
	sh.run(0, "jobs", "--json").prints("[]")
}

func TestBadUsageCrawlsNothing(t *testing.T) {
	t.Parallel()
	site, sh := testsite.Serve(t, testsite.Tree(1)), newShell(t)
	for args, want := range map[string]string{
		"crawl":                           "give a URL",
		"crawl ftp://h.test/":             "not an http or https URL",
		"crawl URL --delay 5":             "with its unit",
		"crawl URL --per-host 0":          "1 or more",
		"crawl URL --max-body big":        "give a size",
		"crawl URL --scope site":          "host, domain, prefix and any",
		"crawl URL --include (":           "not a regular expression",
		"crawl URL --job ../x":            "not a job name",
		"crawl URL -H nocolon":            "'Name: value'",
		"crawl URL -o pages.doc":          "pages.doc",
		"crawl URL -o a.jsonl -o a.jsonl": "given twice",
		"crawl URL --store ftp://h/":      "kind of store",
		"crawl URL --dpeth 1":             "unknown flag",
		"crwal URL":                       "Did you mean",
		"status":                          "JOB is missing",
		"retry nothing":                   "no such job",
	} {
		sh.run(2, strings.Fields(strings.ReplaceAll(args, "URL", site.URL+"/0"))...).says(want)
	}
	sh.env = []string{"TRAWL_MAX_PAGES=many"}
	sh.run(2, "crawl", site.URL+"/0").says("TRAWL_MAX_PAGES")
	if hits := site.Hits(); len(hits) > 0 {
		t.Errorf("the site was asked for %v", hits)
	}
}

func TestAStartThatLeadsAwaySaysWhichFlagAllowsIt(t *testing.T) {
	t.Parallel()
	elsewhere := testsite.Serve(t, testsite.Routes{"/": testsite.Page("elsewhere")})
	site, sh := testsite.Serve(t, testsite.Routes{"/": testsite.Redirect(elsewhere.URL)}), newShell(t)
	sh.run(1, "crawl", site.URL).says("redirects to "+elsewhere.URL, "--scope any")
	sh.run(0, "crawl", site.URL, "--scope", "any").prints(`"title":"elsewhere"`)
}

func TestAPasswordInTheStartURLIsSentButNotShown(t *testing.T) {
	t.Parallel()
	site := testsite.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != "me" || password != "s3cret!" {
			w.WriteHeader(http.StatusUnauthorized)
		} else {
			testsite.Tree(3)(w, r)
		}
	}))
	p := newShell(t).run(0, "crawl", strings.Replace(site.URL, "//", "//me:s3cret%21@", 1)+"/0", "--delay", "0", "-v")
	if len(titles(t, p.stdout.String())) != 3 || strings.Contains(p.stdout.String()+p.stderr.String(), "s3cret") {
		t.Errorf("%s%s", &p.stdout, &p.stderr)
	}
}

func TestTheDisplaySaysWhyItIsSlow(t *testing.T) {
	t.Parallel()
	site := testsite.Serve(t, testsite.Tree(1000))
	p := newShell(t).start("crawl", site.URL+"/0", "--delay", "1h", "--ignore-robots")
	afterAPage := regexp.MustCompile(`1 done, 5 queued, 0 failed.*rate limit.*\n`)
	testsite.Eventually(t, "a line of progress", func() bool { return afterAPage.MatchString(p.stderr.String()) })
	p.says("pages/s", "waiting for "+site.Listener.Addr().String(), "--delay and --per-host").kill()
}

func TestDemoLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	sh.env = []string{"TMPDIR=" + sh.dir}
	if items := decodeLines[trawl.Item](t, sh.run(0, "demo").stdout.String()); len(items) < 36 || len(items) > 60 {
		t.Errorf("%d items", len(items))
	}
	if left, _ := os.ReadDir(sh.dir); len(left) > 0 {
		t.Errorf("it left %v", left)
	}
}

func TestVersion(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	sh.run(0, "--version").prints("trawl version " + trawl.Version + "\n") // scripts/release reads the last word
	sh.run(0, "version", "--json").prints(`{"version":"` + trawl.Version + `",`)
}
