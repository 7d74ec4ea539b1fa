package metadata_test

import (
	"bytes"
	"strings"
	"testing"

	"golang.org/x/net/html"

	"github.com/trawl/trawl/internal/web/metadata"
)

const (
	pageURL  = "https://user:secret@www.example.test/news/story"
	headline = "<title>Tea prices rise - Example</title><h1>Tea prices rise</h1>"
	chinese  = "<title>春茶上市_财经_云溪网</title><div class=tit>春茶上市</div>"
)

// read also checks that the tree is not changed.
func read(t testing.TB, page, address, mainText string) metadata.Metadata {
	t.Helper()
	root, err := html.Parse(strings.NewReader(page))
	if err != nil {
		t.Skip(err)
	}
	var before, after bytes.Buffer
	_ = html.Render(&before, root) // a tree that cannot be written fails alike both times
	found := metadata.Read(root, address, mainText)
	_ = html.Render(&after, root)
	if before.String() != after.String() {
		t.Error("the tree was changed")
	}
	return found
}

func jsonLD(text string) string { return `<script type="application/ld+json">` + text + `</script>` }

func TestHeadline(t *testing.T) {
	for page, want := range map[string]string{
		headline: "Tea prices rise",
		chinese:  "春茶上市",
		`<title>Tea prices rise | World | Daily Leaf</title>`:                                              "Tea prices rise",
		`<title>Example: news - Tea - what next for the growers?</title><h1>Tea - what next?</h1>`:         "Tea - what next?",
		`<title>Example | Tea prices rise</title><h1><a href=/>Example</a></h1>`:                           "Tea prices rise",
		`<title>春茶上市-云溪新闻网</title><h1>新闻中心</h1><h2>春茶上市</h2>`:                                              "春茶上市",
		`<title>Ownership - The Tea Handbook</title><h1>The Tea Handbook</h1><h2>Ownership</h2>`:           "Ownership",
		`<title>Wahl: Die Ergebnisse | Blatt</title><h1><span>Wahl</span><span>Die Ergebnisse</span>`:      "Wahl: Die Ergebnisse",
		`<title>Die Ergebnisse sind da | Blatt</title><h1><b>Wahl</b> <span>Die Ergebnisse sind da</span>`: "Die Ergebnisse sind da",
		`<h1>Module <code>tea</code><a href=#m>¶</a></h1>`:                                                 "Module tea",
		jsonLD(`{"@type":"NewsArticle","headline":"Tea &amp;amp; rice"}`) + `<title>Example</title>`:       "Tea & rice",
		`<p>No title`: "",
	} {
		if got := read(t, page, pageURL, "").Headline; got != want {
			t.Errorf("%s\n got %q, want %q", page, got, want)
		}
	}
}

func TestHeadlineAmongSimilarTexts(t *testing.T) {
	const site = `<meta property=og:site_name content=山の店>`
	for _, c := range []struct{ page, want string }{
		{site + `<title>新茶の話（上） | 山の店</title><div id=logo><h1>新茶の話（上）</h1></div><nav><h3>新茶の話（下）</h3></nav>`, "新茶の話（上）"},
		{`<title>Notes on tea, part 1</title><h3><a href=/2>Notes on tea, part 2</a></h3>`, "Notes on tea, part 1"},
		{site + `<meta property=og:title content="新茶の話 - 上"><div id=logo><h1>新茶の話 - 上</h1></div>`, "新茶の話 - 上"},
		{site + `<meta property=og:title content=新茶の話｜上><meta name=application-name content=新茶の話｜上><h1>新茶の話｜上</h1>`, "新茶の話｜上"},
		{`<title>お茶の入れ方 - よくある間違い - 山の店 - Tracker</title><h1>山の店</h1><h2>お茶の入れ方 - よくある間違い</h2>`, "お茶の入れ方 - よくある間違い"},
		{`<title>Bug #7: お茶の入れ方 - よくある間違い - 山の店 - Tracker</title><h1>山の店</h1><h3>お茶の入れ方 - よくある間違い</h3>`, "お茶の入れ方 - よくある間違い"},
		{`<title>新茶 - 山の茶店 - Tracker</title><h1>山の茶店</h1><h2>新茶</h2>`, "新茶"},
		{`<title>新茶 [山の茶店]</title><h1 class=logo><a href=/start><span>山の茶店</span></a></h1><h1>新茶</h1>`, "新茶"},
		{`<title>新茶 [山の茶店]</title><h1 class=logo>山の茶店</h1>`, "新茶"},
		{`<title>Cast iron teapot of Morioka, by hand - 800 ml - black enamel inside, with a steel strainer and a handle that folds</title><h2>Cast iron teapot of Morioka, by hand - 800 ml -...</h2>`, "Cast iron teapot of Morioka, by hand - 800 ml - black enamel inside, with a steel strainer and a handle that folds"},
	} {
		if got := read(t, c.page, pageURL, "").Headline; got != c.want {
			t.Errorf("%s\n got %q, want %q", c.page, got, c.want)
		}
	}
}

func TestADayInADiary(t *testing.T) {
	const (
		day   = `<meta property=og:site_name content=茶日記><title>茶日記(2026-03-04)</title><h1>茶日記</h1><h2><a href=story>2026年3月4日(水)</a></h2>`
		entry = `<h3><a href=story#p1>■</a> 新茶の話</h3><p>本文`
	)
	for page, want := range map[string]string{day + entry: "新茶の話", day + entry + entry: ""} {
		if got := read(t, page, pageURL, ""); got.Headline != want || got.Published != "2026-03-04" {
			t.Errorf("%s\n got %q and %q, want %q", page, got.Headline, got.Published, want)
		}
	}
}

func TestABannerHasNoByline(t *testing.T) {
	const page = `<title>March | Example</title><h1 id=site-title>March</h1><p>4 March 2026<p><a href=/x>Tea</a>`
	if got := read(t, page, pageURL, "").Published; got != "" {
		t.Errorf("got %q", got)
	}
}

func TestByline(t *testing.T) {
	for _, c := range []struct{ language, byline, author, published string }{
		{"en", `By <a href=/a>Ann Lee</a> and <a href=/b>Bo Ek</a> | March 4th, 2026 at 3:05 pm`, "Ann Lee and Bo Ek", "2026-03-04T15:05:00"},
		{"en", `By Ann Lee, staff writer<p>Updated 6 March 2026 · Published 4 March 2026`, "Ann Lee", "2026-03-04"},
		{"en", `<span>Written by</span><div>Ann Lee</div><time datetime="2026-03-04T10:00:00.123+01:00">2 hours ago</time>`, "Ann Lee", "2026-03-04T10:00:00+01:00"},
		{"en", `Posted on 4 March 2026 by <a href=/author/x>ann_lee</a>`, "ann_lee", "2026-03-04"},
		{"en", `<a class=username href=/m>leaf7</a><p>Joined: 1 May 2019<p>Wed Mar 4, 2026 6:41 pm`, "leaf7", "2026-03-04T18:41:00"},
		{"en", `Last updated: 6 March 2026`, "", "2026-03-06"},
		{"en-GB", `04/03/2026`, "", "2026-03-04"},
		{"de", `Von Jörg Müller, Berlin<p>Stand: 04.03.2026, 10:30 Uhr`, "Jörg Müller", "2026-03-04T10:30:00"},
		{"de", `Mittwoch, 4. März 2026 um 10.30 Uhr | Autorin: Eva von Berg`, "Eva von Berg", "2026-03-04T10:30:00"},
		{"de", `04.03.26`, "", "2026-03-04"},
		{"fr", `Par Zoé Petit<p>Publié le 1er mars 2026 à 10h30, mis à jour le 5 mars 2026 à 11h00`, "Zoé Petit", "2026-03-01T10:30:00"},
		{"es", `Por José de la Cruz · 4 de marzo de 2026, 10:30`, "José de la Cruz", "2026-03-04T10:30:00"},
		{"pt", `04/03/2026 10h30 - Atualizado em 05/03/2026`, "", "2026-03-04T10:30:00"},
		{"it", `di Mario Rossi<p>4 marzo 2026 alle 10:30`, "Mario Rossi", "2026-03-04T10:30:00"},
		{"nl", `Door Jan de Vries<p>woensdag 4 mrt. 2026 om 10:30`, "Jan de Vries", "2026-03-04T10:30:00"},
		{"pl", `Autor: Łucja Nowak<p>4 marca 2026, 10:30`, "Łucja Nowak", "2026-03-04T10:30:00"},
		{"cs", `4. 3. 2026 10:30`, "", "2026-03-04T10:30:00"},
		{"sv", `Av Åsa Lind<p>Publicerad 4 mars 2026 kl. 10.30`, "Åsa Lind", "2026-03-04T10:30:00"},
		{"fi", `4. maaliskuuta 2026`, "", "2026-03-04"},
		{"hu", `2026. március 4. 10:30`, "", "2026-03-04T10:30:00"},
		{"ru", `Автор: Иван Петров<p>4 марта 2026, 10:30`, "Иван Петров", "2026-03-04T10:30:00"},
		{"zh", `2026年3月4日 10:00 来源：云溪日报`, "", "2026-03-04T10:00:00"},
		{"zh", `发布时间：2026-03-04 10:00:05　作者：王乐文 方 敏　责任编辑：李四　浏览：12`, "王乐文, 方敏", "2026-03-04T10:00:05"},
		{"zh", `<span>作者：</span><span>来源：云溪日报</span><span>2026/3/4</span>`, "", "2026-03-04"},
		{"zh", `2026.03.04<p>本报讯（记者 张三、李四）` + strings.Repeat("今年的春茶比往年早了十天。", 9), "张三, 李四", "2026-03-04"},
		{"ja", `2026年3月4日(水) 10時30分 配信<p>文：山田 太郎`, "山田 太郎", "2026-03-04T10:30:00"},
		{"ja", `令和8年3月4日`, "", "2026-03-04"},
		{"ko", `입력 2026.03.04. 10:30`, "", "2026-03-04T10:30:00"},
		{"ja", `作者: Ann Lee。`, "Ann Lee", ""},
		{"en", `Author: Ann Berger.`, "Ann Berger", ""},
		{"en", `Author: Bo Ek Jr.`, "Bo Ek Jr.", ""},
		{"en", `<a href=/2026/03>Wednesday, March 4, 2026 at 3:05 pm</a>`, "", "2026-03-04T15:05:00"},
		{"en", `<a href=/x>Posted on 4 March 2026</a>`, "", "2026-03-04"},
		{"zh", `<a href=/x>2026年3月4日 星期三</a>`, "", "2026-03-04"},
		{"ja", `<a href=/x>2026年3月4日（水曜日）</a>`, "", "2026-03-04"},

		// None of these is the page's author or date.
		{"en-US", `04/03/2026`, "", ""},
		{"en", `A short page.<div class=footer>Last updated on March 6, 2026.</div>`, "", ""},
		{"en", `A short page.<p>© Example. Last updated on March 6, 2026.`, "", ""},
		{"en", `When it was created. By default this is of the form 2003-07-08`, "", ""},
		{"en", `By continuing, you agree to <a href=/t>our terms</a>. Photo by Ann Lee`, "", ""},
		{"en", `The fair opens on 4 March 2026 in the old hall, and it runs for one week.`, "", ""},
		{"en", `<div class=related-posts><p>By Ann Lee<p>4 March 2026</div>`, "", ""},
		{"en", `<div><p>4 March 2026<h2><a href=/x>Another story with a long title</a></h2><p>By Ann Lee</div>`, "", ""},
		{"zh", strings.Repeat(`<li><a href=/x>另一篇关于春茶价格的报道</a><span>2026-03-04</span>`, 3), "", ""},
		{"zh", `下一篇：<a href=/x>2020年3月4日的茶会</a>`, "", ""},
		{"zh", `<a href=/x title=2020年3月4日的茶会>下一篇</a>`, "", ""},
		{"en", `Next: <a href=/x>Minutes of 4 March 2020</a>`, "", ""},
		{"ja", `例: 2020-03-04`, "", ""},
		{"en", `Example: 2020-03-04`, "", ""},
		{"zh", `<dl><dt id=author><b>--author</b><dd>显示名字<dt><b>-t</b>, <b>--text</b><dd>读取文本</dl>`, "", ""},
		{"en", `Copyright 2026 by Leaf Software`, "", ""},
		{"de", `Von Berlin nach Paris<p>Foto: Eva Berg`, "", ""},
	} {
		page := "<html lang=" + c.language + ">" + headline + "<p>" + c.byline
		mainText := map[string]string{"zh": "春茶上市", "ja": "お茶の値段", "ko": "차 가격", "ru": "Чай"}[c.language] + " 1"
		if got := read(t, page, pageURL, mainText); got.Author != c.author || got.Published != c.published {
			t.Errorf("%s\n got %q and %q, want %q and %q", c.byline, got.Author, got.Published, c.author, c.published)
		}
	}
}

func TestDeclaredAuthorAndDate(t *testing.T) {
	const byline = `<p>By Bo Ek | 5 March 2026`
	for _, c := range []struct{ page, author, published string }{
		{jsonLD(`{"@graph":[{"@type":"WebPage","datePublished":"2020-01-01"},{"@type":"Person","@id":"#a","name":"Ann Lee"},
			{"@type":"NewsArticle","author":[{"@id":"#a"},"Cy Fox"],"datePublished":"2026-03-04T10:00:00+0800"}]}`) + headline + byline,
			"Ann Lee, Cy Fox", "2026-03-04T10:00:00+08:00"},
		{jsonLD(`{"@type":"Article","author":{"name":"Example"},"datePublished":"0001-01-01T00:00:00Z"}`) + headline + byline, "Bo Ek", "2026-03-05"},
		{`<article itemscope itemtype=https://schema.org/Article>` + headline + `<div itemscope itemtype=https://schema.org/Comment>
			<meta itemprop=author content=Reader><meta itemprop=datePublished content=2026-04-01></div>
			<meta itemprop=datePublished content=2026-03-04><p itemprop=author itemscope><b itemprop=name>Ann Lee</b>`, "Ann Lee", "2026-03-04"},
		{`<meta property=article:author content=https://social.test/ann><meta name=Author content="Ann Lee">
			<meta property=article:published_time content=1772618400>` + headline, "Ann Lee", "2026-03-04T10:00:00Z"},
		{`<meta name=citation_author content="Lee, Ann"><meta name=citation_author content="Ek, Bo"><meta name=citation_date content=2026/03/04>`, "Ann Lee, Bo Ek", "2026-03-04"},
		{`<meta property=article:published_time content=2026-03-03T23:00:00Z>` + headline + `<time datetime=2026-03-04T07:00:00+08:00>today</time>`, "", "2026-03-04T07:00:00+08:00"},
		{`<meta property=article:published_time content=2026-09-01T23:00:00Z>` + headline + `<p>4 March 2026`, "", "2026-03-04"},
		{`<meta name=PubDate content=2026-03-04><meta name=author content=李四>` + chinese + `<p>2026年03月04日08:59<p>责任编辑：李四`, "", "2026-03-04T08:59:00"},
		{`<div>2026年4月1日 星期三</div>` + chinese + strings.Repeat(`<p>`+strings.Repeat("今年的春茶比往年早了十天。", 9), 4) + `<p>（作者：张三）<p>发布日期：2026-03-04`, "张三", "2026-03-04"},

		{`<meta name=author content="Web Agency"><meta property=article:modified_time content=2026-03-04>` + headline, "", ""},
		{jsonLD(`{"@type":"Product","review":{"@type":"Review","author":"Reader","datePublished":"2026-03-04"}}`) + headline, "", ""},
	} {
		if got := read(t, c.page, pageURL, ""); got.Author != c.author || got.Published != c.published {
			t.Errorf("%s\n got %q and %q, want %q and %q", c.page, got.Author, got.Published, c.author, c.published)
		}
	}
}

func TestADateInTheHeadlineIsNotThatOfPublication(t *testing.T) {
	for page, want := range map[string]string{
		`<h1>2020年3月4日の茶会</h1><li><em>Subject</em>: 2020年3月4日の茶会<li><em>Date</em>: 2026-03-05`: "2026-03-05",
		`<h1>2026年3月4日</h1><p>2026年3月4日`: "2026-03-04",
	} {
		if got := read(t, page, pageURL, "").Published; got != want {
			t.Errorf("%s\n got %q, want %q", page, got, want)
		}
	}
}

func TestDateInThePath(t *testing.T) {
	for path, want := range map[string]string{
		"/2026/03/04/tea/": "2026-03-04", "/n1/2026/0304/c1.html": "2026-03-04", "/202603/t20260304_1.htm": "2026-03-04",
		"/2026/03/": "", "/2026/02/30/": "", "/item/120260304": "", "/item/20120304": "",
	} {
		if got := read(t, headline, "https://example.test"+path, "").Published; got != want {
			t.Errorf("%s: got %q, want %q", path, got, want)
		}
	}
}

func TestCanonical(t *testing.T) {
	for page, want := range map[string]string{
		`<link rel=Canonical href=" a?x=1#top"><meta property=og:url content=https://example.test/b>`: "https://www.example.test/news/a?x=1",
		`<base href=/x/><link rel=canonical href=a><link rel=canonical href=/x/a>`:                    "https://www.example.test/x/a",
		`<link rel=canonical href=/a><link rel=canonical href=/b>`:                                    "",
		`<link rel=canonical href="javascript:go()">`:                                                 "",
		`<meta property=og:url content=https://example.test/b>`:                                       "https://example.test/b",
		`<meta property=og:url content=https://example.test>`:                                         "",
	} {
		if got := read(t, page, pageURL, "").Canonical; got != want {
			t.Errorf("%s\n got %q, want %q", page, got, want)
		}
	}
}

func TestTheTextCorrectsTheDeclaredLanguage(t *testing.T) {
	const text = "今年的春茶比往年早了十天，茶农们已经开始采摘。"
	page := `<html lang=en><meta property=og:locale content=zh_CN><p>` + text
	for _, mainText := range []string{"", text} {
		if got := read(t, page, pageURL, mainText).Language; got != "zh-CN" {
			t.Errorf("with the main text %q: got %q", mainText, got)
		}
	}
}

func TestCodeDoesNotDecideTheLanguage(t *testing.T) {
	const (
		code    = "# this is the list of all the hosts that are allowed to log in, and it is read at the start of the day"
		german  = "Der Preis für Tee ist in diesem Jahr wieder gestiegen, und die Bauern sagen, dass sie nicht mehr liefern."
		chinese = "今年的春茶比往年早了十天，茶农们已经开始采摘，产量预计增长一成。"
		labels  = "This is the archive of the list"
	)
	for _, c := range []struct{ declared, prose, pre, block, want string }{
		{"zh-CN", "配置如下：", "<pre><code>", code, "zh-CN"},
		{"zh-CN", "配置如下：", "<pre>", code, "zh-CN"},
		{"de", "Beispiel", "<div class=highlight><pre>", code, "de"},
		{"en", "配置如下：", "<pre>", code, "zh"},
		{"en", labels, "<pre>", german, "de"},
		{"en", labels, "<pre><code>", chinese, "zh"},
	} {
		page := "<html lang=" + c.declared + "><p>" + c.prose + "</p>" + c.pre + c.block
		if got := read(t, page, pageURL, c.prose+"\n"+c.block+"\n").Language; got != c.want {
			t.Errorf("%s\n got %q, want %q", page, got, c.want)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(headline + `<p>By Ann Lee, Berlin | 4 March 2026 10:00<li><a href=/x>Another story with a long title</a> 4.3.26`)
	f.Add(chinese + `<p>2026年3月4日 10:00 作者：王 乐、李四<time datetime=1772618400>x</time><h1>a<a>¶</a></h1>`)
	f.Fuzz(func(t *testing.T, page string) { read(t, page, pageURL, "") })
}
