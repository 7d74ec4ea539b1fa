package main

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/testing/testsite"
)

// serveNews serves a front page that links to twelve stories, from the one numbered first
// on, and to a copy of each. While broken is set, the stories have no text.
func serveNews(t *testing.T, first *atomic.Int64, broken *atomic.Bool) string {
	return testsite.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var n int
		_, err := fmt.Sscanf(r.URL.Path, "/story/%d", &n)
		switch {
		case r.URL.Path == "/":
			for i := range int64(12) {
				fmt.Fprintf(w, `<a href="/story/%[1]d?from=front"></a><a href="/story/%[1]d"></a>`, first.Load()+i)
			}
		case err != nil:
			http.NotFound(w, r)
		case broken.Load():
			fmt.Fprintf(w, "<h1>Story %d</h1>", n)
		default:
			fmt.Fprintf(w, "<h1>Story %d</h1><main><p>%s</p></main>", n, testsite.Prose(n, 80))
		}
	})).URL
}

const newsSpider = `
name: news
start: [%s/]
limits: {delay: 0s}
dedupe: true
accumulate: true
output: [news.jsonl, news.db]
parsers:
  front:
    follow: [{css: a, parser: story}]
  story:
    items:
      - type: story
        fields: {title: h1, text: {css: main, as: markdown}}
`

func TestTheCommandsSeeASpidersCorpus(t *testing.T) {
	t.Parallel()
	var first atomic.Int64
	var broken atomic.Bool
	site, sh := serveNews(t, &first, &broken), newShell(t)
	sh.write("news.yaml", fmt.Sprintf(newsSpider, site))
	hasStories := func(lines string, from, to int) {
		t.Helper()
		var want []string
		for n := from; n < to; n++ {
			want = append(want, fmt.Sprintf("%s/story/%d", site, n))
		}
		got := slices.Sorted(maps.Keys(titles(t, lines)))
		if slices.Sort(want); !slices.Equal(got, want) {
			t.Errorf("stories:\n got %v\nwant %v", got, want)
		}
	}
	sh.run(0, "crawl", "news.yaml").says("12 items left out")
	first.Store(4)
	sh.run(0, "crawl", "news.yaml", "--archive", "warc").says("16 items from all runs: 4 added, 0 changed", "4 items to "+sh.path("news.db"))
	hasStories(sh.read("news.jsonl"), 0, 16)
	hasStories(sh.run(0, "items", "news").stdout.String(), 0, 16)
	hasStories(sh.run(0, "items", "news", "--changes").stdout.String(), 12, 16)
	sh.run(0, "why", "news", site+"/story/5?from=front").prints("as an exact copy of " + site + "/story/5\n")
	sh.run(0, "why", "news", site+"/story/1?from=front").prints("as an exact copy of "+site+"/story/1\n", "an earlier run")
	sh.run(0, "why", "news", site+"/story/1").prints("an earlier run")
	sh.run(1, "why", "news", site+"/story/99").says("no record")

	// A dry run shows what a fix would change, and changes nothing.
	sh.write("fix.yaml", strings.Replace(fmt.Sprintf(newsSpider, site), "title: h1", "title: h1, kind: {value: news}", 1))
	hasStories(sh.run(0, "crawl", "fix.yaml", "--replay", "warc", "--changes", "--log-file", "dry.log").says("news, dry run: ").stdout.String(), 4, 16)
	if log := sh.read("dry.log"); !strings.Contains(log, "dry_run=true") || strings.Contains(log, " run=") {
		t.Errorf("the dry run's log is %q", log)
	}

	before := sh.read("news.jsonl")
	broken.Store(true)
	first.Store(6)
	sh.run(1, "crawl", "news.yaml").says("quality gate")
	if sh.read("news.jsonl") != before {
		t.Error("a run that was not published has changed the file")
	}
	sh.run(0, "items", "news").prints("Story 0", "Story 17")
	for _, item := range decodeLines[trawl.Item](t, sh.run(0, "items", "news", "--changes").stdout.String()) {
		if item.Removed() {
			t.Errorf("%s is shown as removed", item.URL)
		}
	}

	broken.Store(false)
	sh.run(0, "crawl", "news.yaml").says("18 items from all runs: 2 added, 0 changed")
	hasStories(sh.read("news.jsonl"), 0, 18)
}
