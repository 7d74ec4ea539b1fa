package main

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/learn/repair"
	"github.com/trawl/trawl/internal/testing/testserver"
)

// dataByID reads a file of items.
func (sh *shell) dataByID(name string) map[string]string {
	sh.Helper()
	items := map[string]string{}
	for _, item := range decodeLines[trawl.Item](sh.T, sh.read(name)) {
		items[item.ID] = string(item.Data)
	}
	return items
}

func TestRepairFromTheGateToTheNextRun(t *testing.T) {
	t.Parallel()
	var row atomic.Value
	row.Store(`<li><b>Tea number %d</b> <span class=price>%d</span>`)
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "<!doctype html><ul>")
		for i := range 12 {
			fmt.Fprintf(w, row.Load().(string), i, 300+7*i)
		}
	}))
	defer site.Close()
	text := "\ufeff# Teas\r\nstart: " + site.URL + "\r\nparsers:\r\n  list:\r\n    items:\r\n      - type: tea\r\n        each: li\r\n        key: [name]\r\n" +
		"        fields:\r\n          name:  b\r\n          price: {css: .price, as: int}   # in yuan\r\n"
	sh := newShell(t)
	sh.write("teas.yaml", text)
	if err := os.Chmod(sh.path("teas.yaml"), 0o640); err != nil {
		t.Fatal(err)
	}
	crawl := []string{"crawl", "teas.yaml", "-o", "teas.jsonl", "--archive", "archive"}
	sh.run(1, "repair", "teas.yaml").says("no published run")
	sh.run(0, crawl...)
	want := sh.dataByID("teas.jsonl")
	sh.run(0, "repair", "teas.yaml", "--write").prints("Nothing is broken.")

	row.Store(`<li><b>Tea number %d</b> <span class=cost>%d</span>`)
	sh.run(1, crawl...).says("repair the spider: trawl repair teas.yaml")
	sh.run(0, "repair", "teas.yaml").prints("-          price: {css: .price, as: int}   # in yuan\n", "+          price: {css: .cost,", "checked on 9 more", "--write")

	row.Store(`<li><b>Tea number %[1]d</b> Ask for the price`)
	sh.run(1, "repair", "teas.yaml", "--write").says("teas.yaml:11: tea.price: it matches nothing", "teas.yaml was not changed")
	if sh.read("teas.yaml") != text {
		t.Fatal("the file was changed without a fix, or without --write")
	}

	reports := decodeLines[repair.Report](t, sh.run(0, "repair", "teas.yaml", "--write", "--replay", "archive", "--json").stdout.String())
	if fixes := reports[0].Fixes; len(fixes) != 1 || fixes[0].Rule != "tea.price" || fixes[0].Evidence.Same != 9 {
		t.Errorf("the fixes are %+v", fixes)
	}
	if got := sh.read("teas.yaml"); got != strings.Replace(text, ".price", ".cost", 1) {
		t.Errorf("the file is now %q", got)
	}
	if info, err := os.Stat(sh.path("teas.yaml")); err != nil || info.Mode().Perm() != 0o640 {
		t.Errorf("the file's mode has changed: %v, %v", info, err)
	}
	row.Store(`<li><b>Tea number %d</b> <span class=cost>%d</span>`)
	sh.run(0, crawl...)
	if got := sh.dataByID("teas.jsonl"); !maps.Equal(got, want) {
		t.Errorf("the items are %v, want %v", got, want)
	}
}

func TestRepairOfTheRulesBesideAProgram(t *testing.T) {
	t.Parallel()
	testserver.Find(t, "python3")
	var class atomic.Value
	class.Store("old")
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		name, isDetail := strings.CutPrefix(r.URL.Path, "/tea/")
		if isDetail {
			fmt.Fprintf(w, `<h1 class=%s>Green tea number %s</h1>`, class.Load(), name)
			return
		}
		for i := range 8 {
			fmt.Fprintf(w, `<li><a class=%s href="/tea/%d">Tea %[2]d</a>`, class.Load(), i)
		}
	}))
	defer site.Close()
	const program = `import json, sys
for line in sys.stdin:
    task = json.loads(line)
    print(json.dumps({"version": 1, "id": task["id"], "output": %s}), flush=True)
`
	for name, c := range map[string]struct{ parsers, output, fault string }{
		"the program reads the items": {
			"{list: {follow: {css: a.old, parser: tea}}, tea: {program: python3 p.py}}",
			`{"items": [{"type": "tea", "data": {"link": task["request"]["url"]}}]}`, "repair cannot change a program",
		},
		"the program finds the pages": {
			"{list: {program: python3 p.py}, tea: {items: {type: tea, fields: {name: h1.old, n: {arg: n}}}}}",
			`{"requests": [{"url": "/tea/%d" % n, "parser": "tea", "args": {"n": n}} for n in range(8)]}`, "list.program: it makes no request",
		},
	} {
		t.Run(name, func(t *testing.T) {
			class.Store("old")
			sh := newShell(t)
			sh.write("teas.yaml", "start: "+site.URL+"\nlimits: {delay: 0, timeout: 5m}\nparsers: "+c.parsers+"\n")
			sh.write("p.py", fmt.Sprintf(program, c.output))
			sh.run(0, "crawl", "teas.yaml", "-o", "teas.jsonl")
			want := sh.dataByID("teas.jsonl")

			class.Store("new")
			sh.run(0, "repair", "teas.yaml", "--write").prints("matches nothing")
			sh.run(0, "crawl", "teas.yaml", "-o", "teas.jsonl")
			if got := sh.dataByID("teas.jsonl"); len(got) != 8 || !maps.Equal(got, want) {
				t.Errorf("the items are %v, want %v", got, want)
			}

			sh.write("p.py", fmt.Sprintf(program, "{}"))
			sh.run(1, "repair", "teas.yaml").says(c.fault)
		})
	}
}

func TestRepairAfterWordPressSwitchesItsTheme(t *testing.T) {
	t.Parallel()
	site := testserver.WordPress(t)
	var posts []testserver.Post
	for i := range 23 {
		subject := []string{"Green tea", "乌龙茶", "Sencha", "Clay pots", "ほうじ茶"}[i%5]
		posts = append(posts, testserver.Post{
			Title: fmt.Sprintf("%s, note %d", subject, i), Slug: fmt.Sprintf("note-%d", i),
			Content: fmt.Sprintf("<p>%s needs water at %d degrees.</p><p>Steep it for %d seconds.</p>", subject, 70+i, 30+5*i),
			Date:    time.Date(2024, 1, 1+9*i, 10, 0, 0, 0, time.UTC), Category: []string{"Brewing", "Travel", "Tools"}[i%3],
		})
	}
	posts = site.SavePosts(t, posts...)
	sh := newShell(t)
	sh.write("example.jsonl", fmt.Sprintf(`{"url": %q, "title": "Clay pots, note 18", "date": "2024-06-11", "category": "Brewing", `+
		`"text": "Clay pots needs water at 88 degrees. Steep it for 120 seconds."}`, posts[18].URL))
	sh.run(0, "learn", site.URL, "--examples", "example.jsonl", "-o", "blog.yaml", "--delay", "0")
	crawl := []string{"crawl", "blog.yaml", "-o", "posts.jsonl", "--delay", "0"}
	sh.run(0, crawl...)
	want := sh.dataByID("posts.jsonl")
	if len(want) != len(posts) {
		t.Fatalf("%d items of %d posts, with\n%s", len(want), len(posts), sh.read("blog.yaml"))
	}
	for _, category := range []string{"Brewing", "Travel", "Tools"} {
		if !strings.Contains(sh.read("posts.jsonl"), fmt.Sprintf(`"category":%q`, category)) {
			t.Fatalf("no post is in %s, with\n%s", category, sh.read("blog.yaml"))
		}
	}

	site.SwitchTheme(t, testserver.BlockTheme)
	posts[20].Content = strings.Replace(posts[20].Content, "130 seconds", "two minutes", 1)
	site.SavePosts(t, posts[20])
	for id, data := range want {
		want[id] = strings.Replace(data, "130 seconds", "two minutes", 1)
	}
	sh.run(1, crawl...).says("trawl repair blog.yaml")
	t.Log(sh.run(0, "repair", "blog.yaml", "--write").prints("Repaired").stdout.String())
	sh.run(0, crawl...)
	if got := sh.dataByID("posts.jsonl"); !maps.Equal(got, want) {
		t.Errorf("the items are %v, want %v", got, want)
	}
}
