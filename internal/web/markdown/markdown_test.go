package markdown

import (
	"strings"
	"testing"
)

const pageURL = "http://user:secret@site.test/docs/page.html"

func TestFragment(t *testing.T) {
	for _, c := range []struct{ name, html, want string }{
		{"headings", `<h1>A <em>b</em><a href="#a">¶</a></h1><p>c</p><h3>C #</h3><h2> </h2>`, "# A *b*\n\nc\n\n### C \\#"},
		{"numbered heading", `<h2>1. A</h2><h2>#</h2>`, "## 1. A\n\n## \\#"},
		{"links", `<a href="../a (1).html#x y">a</a> <a href="#top">b</a> <a href="javascript:x()">c</a> <a href="mailto:a@b.test">d</a><a href=e></a>`,
			`[a](http://site.test/a%20\(1\).html#x%20y) [b](http://site.test/docs/page.html#top) c [d](mailto:a@b.test)`},
		{"link around blocks", `<a href=/x><h2>T</h2><p>u</p></a>`, "## [T](http://site.test/x)\n\n[u](http://site.test/x)"},
		{"not an image", `Go!<a href=/x>y</a>`, `Go\![y](http://site.test/x)`},
		{"images", `<img src="data:," data-src=a.png alt="[a]"><img src="data:," alt=b><img src=t width=1 height=1>`, `![\[a\]](http://site.test/docs/a.png)b`},
		{"lists", `<ul><li>a<ul><li>b</ul><li><p>c<p>d</ul><ol start=9><li>e<li>f<pre>g</pre></ol>h`,
			"- a\n  - b\n- c\n\n  d\n\n9. e\n10. f\n\n    ```\n    g\n    ```\n\nh"},
		{"list beside its item", `<ul><li>a</li><ul><li>b</ul></ul>`, "- a\n  - b"},
		{"tasks", `<ul><li><input type=checkbox checked>a</ul>`, "- [x] a"},
		{"outline", `<dl><dt>a<dd><dl><dt>b</dl><dt>c</dl>`, "- a\n  - b\n- c"},
		{"definitions", `<dl><dt>a<dd>b<dt>c<dd>d</dl>`, "a\n\nb\n\nc\n\nd"},
		{"quote", `x<blockquote><p>a<p>b<br>c</blockquote>`, "x\n\n> a\n>\n> b\\\n> c"},
		{"code block", "<pre><code class=language-go>if <b>a</b> &lt; b {\n\n\t```\n}\n</code></pre>", "````go\nif a < b {\n\n\t```\n}\n````"},
		{"code", "<code><span>a</span> <i>*b</i></code> and <code>`</code>", "`a *b` and `` ` ``"},
		{"emphasis", `<b> a </b>b <i>c</i><i>d</i> <b><b>e</b></b><b></b> 2<sup>8</sup>`, "**a** b *cd* **e** 2<sup>8</sup>"},
		{"emphasis that would not parse", `这<b>“样”</b>的<b>字</b>。`, "这“样”的**字**。"},
		{"text stays text", `<p>1. a_b _c_ 2 * 3 *d* &lt;img&gt; &amp;amp; a&b [e]<p># f<p>- g<p>---`,
			"1\\. a_b \\_c\\_ 2 * 3 \\*d\\* \\<img> \\&amp; a&b \\[e\\]\n\n\\# f\n\n\\- g\n\n\\---"},
		{"Chinese", "<p>软件\n  包，\nDebian\n系统 和<b>内核\n</b>模块\n“引”", "软件包，Debian 系统 和**内核**模块“引”"},
		{"Japanese", "<p>パッケー\nジの<ruby>管理<rt>かんり</rt></ruby>\nです。", "パッケージの管理です。"},
		{"Korean has spaces", "<p>한국어\n문장", "한국어 문장"},
		{"table", `<table><caption>T</caption><tr><th>a<th>b<th>c<tr><td rowspan=2>x|y<td colspan=2><p>1<p>2<tr><td><code>|</code><td>4</table>`,
			"T\n\n| a | b | c |\n| --- | --- | --- |\n| x\\|y | 1<br>2 |  |\n| x\\|y | `\\|` | 4 |"},
		{"table without a header", `<table><tr><td>a<td>b<tr><td>c<td>d</table>`, "|  |  |\n| --- | --- |\n| a | b |\n| c | d |"},
		{"layout table", `<table><tr><td><h2>a</h2><td><pre>b</pre></table>`, "## a\n\n```\nb\n```"},
		{"a cell alone", `<td>a <b>b</b></td>`, "a **b**"},
		{"formula", `<math alttext="x_1^2"><mi>x</mi></math>`, "$`x_1^2`$"},
		{"unseen", "<script>a</script><p hidden>b<p style='display: none'>c</p><!-- d --><nav>e\x1b</nav>", "e"},
	} {
		t.Run(c.name, func(t *testing.T) {
			if got, err := Fragment(nil, c.html, pageURL); got != c.want || err != nil {
				t.Errorf("got %v\n%s\nwant\n%s", err, got, c.want)
			}
		})
	}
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
		{"a short page with steps", `<div>Site</div><div><h2>静夜思</h2><p>床前明月光</p><div><a rel=next href=b>下一页</a></div></div>`, "Site\n\n## 静夜思\n\n床前明月光"},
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
			if got, err := Main(nil, []byte(c.html), pageURL); got != c.want || err != nil {
				t.Errorf("got %v\n%s\nwant\n%s", err, got, c.want)
			}
		})
	}
}

func TestHostileInputIsRefused(t *testing.T) {
	long := strings.Repeat("x", 50_000)
	for name, c := range map[string]struct{ html, want string }{
		"deep":          {strings.Repeat("<div>", 100_000), "512"},
		"many tags":     {strings.Repeat("<p>", maxTags+1), "tags"},
		"long base":     {"<base href=/" + long + ">" + strings.Repeat("<a href=#a>a</a> b", 5000), "many times"},
		"long link":     {"<a href=/" + long + ">" + strings.Repeat("<p>a", 5000), "many times"},
		"spanning cell": {"<table><tr><th rowspan=9999>" + long + strings.Repeat("<tr><td>a", 5000), "many times"},
		"wide table":    {"<table><tr>" + strings.Repeat("<th colspan=1000>", 200) + strings.Repeat("<tr><td>a", 5000), "many times"},
	} {
		if got, err := Main(nil, []byte(c.html), pageURL); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %d bytes and %v, want an error with %q", name, len(got), err, c.want)
		}
	}
}
