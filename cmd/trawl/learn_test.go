//go:build unix

package main

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/simplifiedchinese"

	"github.com/trawl/trawl/internal/testing/testserver"
	"github.com/trawl/trawl/internal/testing/testsite"
)

// learnAndCrawl learns a spider, runs it, and returns its items' data by one of their fields.
func learnAndCrawl(t *testing.T, by string, examples string, args ...string) map[string]map[string]any {
	t.Helper()
	sh := newShell(t)
	if examples != "" {
		sh.write("examples.txt", examples)
		args = append(args, "--examples", "examples.txt")
	}
	sh.run(0, append([]string{"learn", "--delay", "0", "-o", "s.yaml"}, args...)...)
	t.Log("\n" + sh.read("s.yaml"))
	crawl := sh.run(0, "crawl", "s.yaml", "--delay", "0")
	items := map[string]map[string]any{}
	for _, item := range decodeLines[struct{ Data map[string]any }](t, crawl.stdout.String()) {
		name := fmt.Sprint(item.Data[by])
		if items[name] != nil {
			t.Errorf("%s comes twice", name)
		}
		items[name] = item.Data
	}
	return items
}

func TestLearnThePostgresCommands(t *testing.T) {
	t.Parallel()
	site := testserver.Nginx(t, testserver.PostgresManual)
	start := site + "/sql-commands.html"
	for name, items := range map[string]map[string]map[string]any{
		"the list":  learnAndCrawl(t, "name", "", start, "--example", "name=ABORT", "--example", "purpose=abort the current transaction"),
		"the pages": learnAndCrawl(t, "name", "url,name,purpose\n"+site+"/sql-droptable.html,DROP TABLE,remove a table\n", start),
	} {
		if got := items["VACUUM"]["purpose"]; len(items) != 183 || got != "garbage-collect and optionally analyze a database" {
			t.Errorf("%s: %d commands, and VACUUM is to %v", name, len(items), got)
		}
	}
}

func TestLearnAWordPress(t *testing.T) {
	t.Parallel()
	site := testserver.WordPress(t)
	var posts []testserver.Post
	for n := range 23 {
		posts = append(posts, testserver.Post{
			Title: fmt.Sprintf("Walk number %d", n), Content: fmt.Sprintf("<p>We saw %d herons by the river.</p>", n+2),
			Category: []string{"Birds", "Rivers"}[n%2], Date: time.Date(2024, time.March, 1+n, 12, 0, 0, 0, time.UTC),
		})
	}
	posts = site.SavePosts(t, posts...)
	check := func(items map[string]map[string]any, field string, want func(testserver.Post) string) {
		t.Helper()
		for _, post := range posts {
			if got := items[post.Title][field]; got != want(post) || len(items) != len(posts) {
				t.Fatalf("of %d items, %q has the %s %v, want %s", len(items), post.Title, field, got, want(post))
			}
		}
	}
	date := func(post testserver.Post) string { return post.Date.Format(time.DateOnly) }
	check(learnAndCrawl(t, "title", "", site.URL, "--example", "title=Walk number 22", "--example", "date=2024-03-23"), "date", date)

	site.SwitchTheme(t, testserver.BlockTheme)
	onThirdPage := fmt.Sprintf(`{"url": %q, "title": "Walk number 1", "date": "2024-03-02", "category": "Rivers"}`, posts[1].URL)
	items := learnAndCrawl(t, "title", onThirdPage, site.URL)
	check(items, "date", date)
	check(items, "category", func(post testserver.Post) string { return post.Category })
}

// profileSite is in GBK. It has three cities, each with two pages of four people, whose
// facts are in no fixed order.
func profileSite(t *testing.T) *testsite.Site {
	routes := testsite.Routes{"/robots.txt": testsite.Body("text/plain", "User-agent: *\nDisallow: /private\n")}
	page := func(path, title, content string) {
		body, err := simplifiedchinese.GBK.NewEncoder().String(`<meta charset="gbk"><title>` + title + `_交友网</title>` +
			`<div class="top"><a href="/">首页</a><a href="/private/login">登录</a></div>` + content)
		if err != nil {
			t.Fatal(err)
		}
		routes[path] = testsite.Body("text/html", body)
	}
	var cities string
	for c, city := range []string{"beijing", "shanghai", "chengdu"} {
		name := []string{"北京", "上海", "成都"}[c]
		cities += fmt.Sprintf(`<dl><dt>%c</dt><dd><a href="/city/%s">%s</a></dd></dl>`, city[0], city, name)
		for p, path := range []string{"/city/" + city, "/city/" + city + "/2"} {
			var list string
			for i := range 4 {
				n := 8*c + 4*p + i
				list += fmt.Sprintf(`<div class="list-item"><table><tr><th><a href="/u/%d">小雨%d</a><tr><td>%s</table></div>`, 1000+n, n, name)
				facts := []string{fmt.Sprintf("<li>年　龄：%d岁", 20+n), fmt.Sprintf("<li>身高：%dcm", 155+n), "<li>工作地：" + name}
				page(fmt.Sprintf("/u/%d", 1000+n), fmt.Sprintf("小雨%d的资料", n),
					fmt.Sprintf(`<h1 class="nickName">小雨%d</h1><ul>%s</ul>`, n, strings.Join(slices.Concat(facts[n%3:], facts[:n%3]), "")))
			}
			if p == 0 {
				list += `<div class="pages"><a href="` + path + `/2">下一页</a></div>`
			}
			page(path, name+"征婚", list)
		}
	}
	page("/", "城市列表", `<div class="city-list">`+cities+`</div>`)
	return testsite.Serve(t, routes)
}

func TestLearnCitiesAndProfiles(t *testing.T) {
	t.Parallel()
	site := profileSite(t)
	people := learnAndCrawl(t, "昵称", "url,昵称,年龄,城市\n"+site.URL+"/u/1013,小雨13,33,上海\n", site.URL)
	if got := fmt.Sprint(people["小雨23"]["年龄"], people["小雨23"]["城市"]); len(people) != 24 || got != "43成都" {
		t.Errorf("there are %d people, and the last has %s", len(people), got)
	}
}

func TestLearnSamplesPolitely(t *testing.T) {
	t.Parallel()
	site, sh := profileSite(t), newShell(t)
	sh.write("examples.csv", "url,name\n"+site.URL+"/u/1013,小雨13\n")
	sh.run(0, "learn", site.URL, "--examples", "examples.csv", "--delay", "0", "--max-pages", "8").prints("name: h1")
	targets := site.Targets()
	slices.Sort(targets)
	if n := len(targets); n > 8 || len(slices.Compact(targets)) != n || site.Count("/robots.txt") != 1 || site.Count("/private/login") != 0 {
		t.Errorf("requested %v", targets)
	}
	sh.run(1, "learn", site.URL+"/private/login", "--delay", "0").says("robots.txt")
}

func TestLearnKeepsToTheScope(t *testing.T) {
	t.Parallel()
	other := testsite.Serve(t, testsite.Page("Elsewhere"))
	row := `<li><a href="` + other.URL + `/%d">Tea %[1]d</a> <b>$%[1]d</b>`
	site := testsite.Serve(t, testsite.Routes{"/": testsite.Body("text/html", "<ul>"+fmt.Sprintf(row, 1)+fmt.Sprintf(row, 2)+"</ul>"), "/robots.txt": http.NotFound})
	newShell(t).run(3, "learn", site.URL, "--delay", "0", "--example", "name=Tea 1", "--example", "note=Elsewhere").says("the field note was left out")
	if hits := other.Targets(); len(hits) > 0 {
		t.Errorf("the other site got %v", hits)
	}
}

func TestLearnTakesNoWordForAHost(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	sh.write("examples.csv", "url,price\nTotal,59\n")
	sh.run(2, "learn", "--examples", "examples.csv").says(`"Total" is neither a file nor a URL`)
}

func TestLearnFromASavedPage(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	sh.write("list.html", `<ul><li><b>Green tea</b> <i>$31</i><li><b>Black tea</b> <i>$28.50</i></ul>`)
	args := []string{"learn", "list.html", "-o", "s.yaml", "--example", "price=31", "--example"}
	sh.run(3, append(args, "name=Gren tea")...).says(`"Gren tea"`, `The nearest text is "Green tea"`).prints("28.5")
	partial := sh.read("s.yaml")

	sh.run(2, append(args, "name=Green tea")...).says("already exists", "--force")
	if sh.read("s.yaml") != partial || strings.Contains(partial, "name:") || !strings.HasPrefix(partial, "start: []") {
		t.Errorf("the spider is\n%s", sh.read("s.yaml"))
	}
	sh.run(0, append(args, "name=Green tea", "--force")...)
	sh.run(0, "try", "s.yaml", "list.html").prints(`{"price":28.5,"name":"Black tea"}`)
}
