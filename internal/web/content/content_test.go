package content

import (
	"strings"
	"testing"
)

const pageURL = "http://user:secret@site.test/docs/page.html"

func mainContent(source, address string) (string, error) {
	page, err := Read(nil, []byte(source), address, Options{})
	return page.Markdown, err
}

func TestMainContent(t *testing.T) {
	prose := strings.TrimSpace(strings.Repeat("Some words of the text. ", 20))
	const links = `<a href=/1>Home</a> | <a href=/2>Products</a> | <a href=/3>About</a>`
	body, want := "<h1>T</h1><p>"+prose+"</p>", "# T\n\n"+prose
	for _, c := range []struct{ name, html, want string }{
		{"main", `<div>Sale!</div><main><nav>` + links + `</nav>` + body + `<div class=share-row>` + links + `</div></main><p>Legal`, want},
		{"empty main", `<main></main>` + body, want},
		{"landmarks", `<header>Site</header>` + body + `<aside>More</aside><footer>Legal</footer>`, want},
		{"names", `<div id=topNav>` + links + `</div><div class="sidebar-layout">` + body + `</div><div class=cookie-bar>We bake.</div><div id=footer>Legal</div>`, want},
		{"no names", `<div>` + links + `</div><div><div>` + body + `</div><ul><li>` + links + `</ul></div>`, want},
		{"layout table", `<table><tr><td>` + links + `<td>` + body + `</table>`, want},
		{"previous and next", `<table><tr><td>Chapter 1<td><a rel=next href=n>Next</a></table>` + body, want},
		{"steps in Chinese", `<div class=weizhi>当前位置：<a href=/>首页</a> > <a href=/n>新闻</a> > 正文</div><div>` + body + `<ul><li>上一篇：<a href=a>甲</a><li>下一篇：没有了</ul></div>`, want},
		{"steps in Japanese", body + `<div><a href=a>« 前の記事</a> <a href=b><img src=b.png alt=次へ></a></div>`, want},
		{"steps in English", body + `<p><a href=b>Next page →</a>`, want},
		{"a method named next", body + `<div><a href=/n>next</a> advances.</div>`, want + "\n\n[next](http://site.test/n) advances."},
		{"a short page with steps", `<div><h2>静夜思</h2><p>床前明月光</p><div><a rel=next href=b>下一页</a></div></div>`, "## 静夜思\n\n床前明月光"},
		{"title outside the article", `<div><h1>T</h1></div><article>` + prose + `</article><p>Legal`, want},
		{"a form around everything", `<form><input name=state>` + body + `</form>`, want},
		{"several articles", `<article>` + body + `</article><article>` + body + `</article>`, want + "\n\n" + want},
		{"a section about menus", body + `<div id=the-menu><h2>Menu</h2>See <a href=/m>it</a></div>`, want + "\n\n## Menu\n\nSee [it](http://site.test/m)"},
		{"references", `<div>` + body + `<h2>R</h2><ul><li><a href=/a>a</a><li><a href=/b>b</a></ul></div>`, want + "\n\n## R\n\n- [a](http://site.test/a)\n- [b](http://site.test/b)"},
		{"footnotes", `<main>` + body + `<aside>A note.</aside></main>`, want + "\n\nA note."},
		{"only contents", `<nav><a href=/>Up</a></nav><h1>T</h1><nav class=toc><ol><li><a href=/a>First chapter</a><li><a href=/b>Second</a></ol></nav>`,
			"# T\n\n1. [First chapter](http://site.test/a)\n2. [Second](http://site.test/b)"},
		{"base", `<base href=/b/><p>See <a href=x>x</a>`, "See [x](http://site.test/b/x)"},
		{"XHTML", `<?xml version="1.0"?><html><head><script src="a"/></head><body>` + body, want},
		{"XHTML anchor", `<?xml version="1.0"?><h1><a id="t"/>T</h1><dl> <dt>a</dt> <dt>b</dt> </dl>`, "# T\n\n- a\n- b"},
		{"nothing", ``, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			if got, err := mainContent(c.html, pageURL); got != c.want || err != nil {
				t.Errorf("got %v\n%s\nwant\n%s", err, got, c.want)
			}
		})
	}
}

func TestHostileInputIsRefused(t *testing.T) {
	long := strings.Repeat("x", 50_000)
	for name, c := range map[string]struct{ html, want string }{
		"deep":          {strings.Repeat("<div>", 100_000), "512"},
		"many tags":     {strings.Repeat("<p>", 1_000_001), "tags"},
		"long base":     {"<base href=/" + long + ">" + strings.Repeat("<a href=#a>a</a> b", 5000), "many times"},
		"long link":     {"<a href=/" + long + ">" + strings.Repeat("<p>a", 5000), "many times"},
		"spanning cell": {"<table><tr><th rowspan=9999>" + long + strings.Repeat("<tr><td>a", 5000), "many times"},
		"wide table":    {"<table><tr>" + strings.Repeat("<th colspan=1000>", 200) + strings.Repeat("<tr><td>a", 5000), "many times"},
	} {
		if got, err := mainContent(c.html, pageURL); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %d bytes and %v, want an error with %q", name, len(got), err, c.want)
		}
	}
}

const (
	story = "The council agreed on Tuesday to rebuild the old bridge, which has been closed since the flood. " +
		"Work starts in May, and should take two years."
	chineseStory = "市议会周二同意重建老桥。该桥自洪水以来一直关闭，附近居民出行只能绕道。工程将于五月开工，预计两年后完成。"
	siteMenu     = `<ul><li><a href=/>Home</a><li><a href=/n>News</a><li><a href=/s>Sport</a><li><a href=/w>Weather</a></ul>`
)

func TestWhatIsKept(t *testing.T) {
	post := func(user, text string) string {
		return `<div class=post><div class=user><a href=/u>` + user + `</a> Posts: 120</div><div class=content>` + text +
			`</div><div class=actions><a href=/r>Reply</a> <a href=/q>Quote</a></div></div>`
	}
	signed := func(text string) string {
		return `<div class=post><dl class=postprofile><dt><a href=/u>ann</a><dd>Posts: 120<dd>Joined: Jan 5, 2015</dl><div class=postbody>` +
			`<div class=content>` + text + `</div><div class=signature>Life is too short for bad bread.</div></div></div>`
	}
	inTables := func(text string) string {
		return `<title>老桥今日封闭_新闻网</title><table><tr><td><table><tr><td>当前位置：<a href=/>首页</a> > 正文<tr><td><b>老桥今日封闭</b>` +
			`<tr><td>2026年03月04日 10:00 来源：日报 作者：李明<tr><td>` + text + `<tr><td>【<a href=#>打印</a>】【<a href=#>关闭</a>】</table>` +
			`<td><table><tr><td><b>点击排行</b>` + strings.Repeat(`<tr><td>·<a href=/n>全省春耕备耕工作有序推进</a>`, 10) + `</table></table>`
	}
	const dated = `<nav>` + siteMenu + `</nav><article><h1>Bridge</h1>`
	for _, c := range []struct {
		name, html string
		kept, gone []string
	}{
		{"hidden until a script shows it", `<h1>老桥</h1><div id=js_content style="visibility: hidden; opacity: 0"><p>` + chineseStory + `</div>` +
			`<div class=dialog style="display:none">` + story + story + `</div>`, []string{chineseStory}, []string{"council"}},
		{"hidden text beside an article", `<h1>Bridge</h1><p>` + story + `<p>` + story + `<p>` + story + `<div hidden>` + strings.Repeat("Buy pills. ", 200) + `</div>`,
			[]string{story}, []string{"pills"}},
		{"streamed", `<nav>` + siteMenu + `</nav><main><h1>Bridge</h1><!--$?--><template id="B:0"></template><p>Loading…</p><!--/$--></main>` +
			`<div hidden id="S:0"><p>` + story + `</p><template id="P:1"></template></div><div hidden id="S:1"><p>` + chineseStory + `</div>`,
			[]string{story, chineseStory}, []string{"Loading", "Sport"}},
		{"streamed with no place", `<main>Loading…</main><div hidden id="S:0"><article><h1>Bridge</h1><p>` + story + `</article></div><script>a()</script>`,
			[]string{story}, []string{"Loading"}},
		{"a main with only a menu", `<main>` + siteMenu + `</main><div><h1>Bridge</h1><p>` + story + `</div>`, []string{story}, []string{"Sport"}},
		{"an article in a class that names a footer", `<nav>` + siteMenu + `</nav><div class=post-content-bottom><h1>老桥</h1><p>` + chineseStory + `</div><footer>Legal</footer>`,
			[]string{chineseStory}, []string{"Sport", "Legal"}},
		{"the same with no headline", `<nav>` + siteMenu + `</nav><div class=page-bottom><article><p>` + story + `<p>` + chineseStory + `</article></div>`,
			[]string{story, chineseStory}, []string{"Sport"}},
		{"lines for the screen", `<div id=content><h1>Bridge</h1><div><div class=noprint>From the Town Wiki</div><a class=jump-link href=#nav>Jump to navigation</a>` +
			`<div><p><span class=noprint>New:</span> a ferry runs.<p>` + story + `<p>` + chineseStory + `</div></div></div>`,
			[]string{"ferry", story}, []string{"Town Wiki", "Jump"}},
		{"a pop-up outside main", `<div id=help-popup><p>Press the arrow keys to turn the page<p>Press S to search this book</div><main><h1>Bridge</h1><p>The river rose.</main>`,
			[]string{"river"}, []string{"Press"}},
		{"an article in a pop-up", `<main><p>Stories of the town.</main><div class=modal><p>` + story + `<p>` + chineseStory + `</div>`, []string{story}, nil},
		{"comments", `<article><h1>Bridge</h1><p>` + story + `</article><div id=comments><h3>2 comments</h3><div class=comment><p>` +
			strings.Repeat("I never liked that bridge, to be honest. ", 9) + `</div><div class=comment><p>Nor did I.</div></div>`,
			[]string{story}, []string{"liked", "Nor did"}},
		{"a forum", `<nav>` + siteMenu + `</nav><h1>The bridge</h1>` + post("ann", story) + post("bob", "+1") + post("cy", chineseStory) + post("di", "Thanks!"),
			[]string{story, "+1", chineseStory, "Thanks!"}, []string{"Sport", "Quote", "120"}},
		{"a forum with very short posts", `<h1>The bridge</h1>` + signed(story) + signed("+1") + signed("<img src=/shot.png>") + signed("bump") + signed("Thanks!"),
			[]string{story, "+1", "/shot.png", "bump", "Thanks!"}, []string{"Joined", "120", "bad bread"}},
		{"a ranking beside a short article", inTables("老桥今日起封闭，请绕行。"), []string{"请绕行"}, []string{"当前位置", "来源", "打印", "排行", "春耕"}},
		{"an attachment", inTables(`<p>详见附件。<p>附件：<a href=/1.doc>2026年第一批绕行路线.doc</a>`), []string{"详见附件", "/1.doc"}, []string{"春耕"}},
		{"a picture story", inTables(`<p><img src=/a.jpg><p><img src=/b.jpg>`), []string{"/a.jpg", "/b.jpg"}, []string{"春耕"}},
		{"a lead", dated + `<p class=intro>Drivers face years of detours.</p><div class=meta>By Ann Lee | 4 March 2026</div><p>` + story + `<p>` + chineseStory + `</article>`,
			[]string{"detours", story}, []string{"Ann Lee"}},
		{"a sentence that reads like boilerplate", dated + `<p class=date>2026-03-04</p><div><p>` + chineseStory + `<p>相关阅读之外，我们也推荐市民关注官方公告。<p>` + story + `</div></article>`,
			[]string{"官方公告"}, nil},
		{"an article's footnotes", dated + `<p class=date>2026-03-04<p>` + story + `<p>` + chineseStory + `</p><section class=footnotes><ol><li><p>For lorries. <a href=#r>↩</a></ol></section></article>`,
			[]string{"For lorries"}, nil},
		{"a dated article", `<title>A new bridge</title><meta property=article:published_time content=2026-03-04><h1>A new bridge</h1><p>` + story,
			[]string{story}, []string{"new bridge"}},
		{"formulas, code and tables", `<nav>` + siteMenu + `</nav><article><h1>Loads</h1><p>` + story + `<p>$$x_{i} = \frac{1}{n}$$<p><script type="math/tex">y^2</script>` +
			`<pre>a = 1</pre><table><tr><th>Year<th>Cars<tr><td>2025<td><a href=/c>12</a></table><p>` + chineseStory + `</article>`,
			[]string{`$$x_{i} = \frac{1}{n}$$`, "$y^2$", "```\na = 1\n```", "| 2025 | [12](http://site.test/c) |"}, []string{"Sport"}},
		{"images", `<header><img src=/logo.png>` + siteMenu + `</header><article><h1>Bridge</h1><p>` + story + `<figure><img src=grey.gif data-original=/b.png>` +
			`<figcaption>Photo: Agency</figure><p>` + chineseStory + `<div class=share><img src=/like.png></div><p><img src=/c.png></article><footer><img src=/f.png>Legal</footer>`,
			[]string{"/b.png", "/c.png"}, []string{"logo.png", "like.png", "f.png"}},
	} {
		t.Run(c.name, func(t *testing.T) { checkContent(t, c.html, c.kept, c.gone) })
	}
}

func checkContent(t *testing.T, source string, kept, gone []string) {
	t.Helper()
	got, err := mainContent(source, pageURL)
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range kept {
		if !strings.Contains(got, text) {
			t.Errorf("%q is missing from\n%s", text, got)
		}
	}
	for _, text := range gone {
		if strings.Contains(got, text) {
			t.Errorf("%q is in\n%s", text, got)
		}
	}
}

func TestManualIsWhole(t *testing.T) {
	section := func(id, title, text string) string {
		return `<section class=part><h1 id=` + id + `><a href=#` + id + `>` + title + `</a></h1>` + text + `</section>`
	}
	option := func(id, text string) string {
		return `<dt id=` + id + `><a href=#` + id + `>--` + id + `</a><dd>` + text
	}
	var options string
	for _, id := range []string{"all", "host", "port", "user", "year", "river", "town", "quiet"} {
		options += option(id, "声明 "+id+" 的值。")
	}
	manPage := `<title>BRIDGE(1)</title><table class=head><tr><td>BRIDGE(1)<td>User Commands</table><div>` +
		section("n", "名称", `<p>bridge - 查看桥梁`) + section("d", "描述", strings.Repeat(`<p>`+chineseStory, 2)+`<p>`+story) +
		section("o", "选项", `<dl>`+options+`</dl>`) + section("a", "作者", `<p>作者是李明。`) +
		section("s", "相关命令", `<p>road(1), river(1)`) + `</div><table class=foot><tr><td>2026-03-04</table>`
	checkContent(t, manPage, []string{"名称", "查看桥梁", "--all", "quiet 的值", "李明", "相关命令", "river(1)"}, []string{"2026"})

	const edit = `<div class=edit><form class=button><button>編集</button></form></div>`
	wikiPage := `<title>関連ツールの紹介</title><header>` + siteMenu + `</header><main><div class=page><h1>関連ツールの紹介</h1>` +
		`<div class=level1><p>` + story + story + `<p>` + chineseStory + chineseStory + `</div>` + edit +
		`<h2>関係者</h2><div class=level2><ul><li><div>橋の写真</div><li><div>川の地図</div></ul></div>` + edit +
		`</div><div class=info>最終更新: 2026/03/04</div></main><footer>` + siteMenu + `</footer>`
	checkContent(t, wikiPage, []string{"関係者", "橋の写真", "川の地図"}, []string{"編集", "Sport"})
}

func TestWholePage(t *testing.T) {
	source := `<nav><a href=/>Home</a></nav><p hidden>Secret</p><h1>Bridge</h1><p>` + story + `<footer>Legal</footer>`
	page, err := Read(nil, []byte(source), pageURL, Options{WholePage: true})
	if want := "[Home](http://site.test/)\n\n# Bridge\n\n" + story + "\n\nLegal"; page.Markdown != want || err != nil {
		t.Errorf("got %v\n%s", err, page.Markdown)
	}
}

func TestScriptShells(t *testing.T) {
	const script = `<script src=/app.js></script>`
	for source, want := range map[string]bool{
		`<div id=root></div>` + script: true,
		`<noscript>You need to enable JavaScript to run this app.</noscript><div id=root></div>` + script: true,
		`<div id=app>正在加载中...</div>` + script:                                                             true,
		`<nav>` + siteMenu + `</nav><div id=app></div><footer>© 2026 Example</footer>` + script:           true,
		`<div id=app></div><div id=footer>Made in Berlin</div>` + script:                                  true,
		`<div id=root></div>`:                        false,
		`<p>Loading a lorry takes an hour.` + script: false,
		`<p>Closed today.` + script:                  false,
	} {
		page, err := Read(nil, []byte(source), pageURL, Options{})
		if err != nil || page.NeedsScripts != want || want && page.Markdown != "" {
			t.Errorf("%s: got %+v, %v", source, page, err)
		}
	}
}
