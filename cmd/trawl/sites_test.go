package main

import (
	"html"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/trawl/trawl/internal/testing/testserver"
)

func TestRealSitesComeWhole(t *testing.T) {
	title := regexp.MustCompile(`(?s)<title>(.*?)</title>`)
	space := regexp.MustCompile(`\s+`)
	for start, pages := range map[string]int{testserver.PostgresManual: 1169, testserver.JDKManual: 10136} {
		t.Run(filepath.Base(filepath.Dir(start)), func(t *testing.T) {
			site, sh := testserver.Nginx(t, start), newShell(t)
			sh.run(0, "crawl", site+"/index.html", "-o", "pages.jsonl", "--delay", "0", "--per-host", "8")
			var found int
			for page, got := range titles(t, sh.read("pages.jsonl")) {
				path, _ := url.PathUnescape(strings.TrimPrefix(page, site))
				if !strings.HasSuffix(path, ".html") {
					continue
				}
				source, err := os.ReadFile(filepath.Join(filepath.Dir(start), path))
				if err != nil {
					t.Fatal(err)
				}
				want := strings.Trim(space.ReplaceAllString(html.UnescapeString(string(title.FindSubmatch(source)[1])), " "), " ")
				if found++; got != want {
					t.Errorf("%s has the title %q, want %q", path, got, want)
				}
			}
			// A point release of a manual adds a page of release notes or so.
			if found < pages || found > pages+10 {
				t.Errorf("%d HTML pages, want %d", found, pages)
			}
		})
	}
}
