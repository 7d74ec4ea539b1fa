package markdown

import (
	"html"
	"testing"
)

const pageURL = "http://user:secret@site.test/docs/page.html"

type conversion struct{ name, html, want string }

func TestFragment(t *testing.T) {
	check(t, []conversion{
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
		{"unseen", "<div><script>a</script><p hidden>b<p style='display: none'>c</p><!-- d --><nav>e\x1b</nav></div>", "e"},
		{"a hidden element that was selected", `<div style="visibility: hidden;"><p>a<p hidden>b</div>`, "a"},
		{"numbers of a list", `<ol reversed><li>a<li>b</ol>c<ol><li>d<li value=7>e<li>f</ol>`, "2. a\n1. b\n\nc\n\n1. d\n7. e\n8. f"},
		{"line numbers in code", `<pre><button>Copy</button><span class=linenos>1</span>a = <span class=num>5</span></pre>`, "```\na = 5\n```"},
		{"line numbers beside code", `<table><tr><td class=gutter><pre><span>1</span><br><span>2</span></pre><td class=code><pre>a<br>b</pre></table>`, "```\na\nb\n```"},
		{"line numbers after code", `<pre><code>a</code><ul class=pre-numbering><li>1</ul></pre>`, "```\na\n```"},
		{"a number that is no line number", `<div class=gutter>42</div>`, "42"},
	})
}

func TestLazyImages(t *testing.T) {
	const want = "![](http://site.test/b.png)"
	check(t, []conversion{
		{"data-original", `<img src=grey.gif data-original=/b.png>`, want},
		{"sized as its placeholder", `<img src=t.gif width=1 height=1 data-src=/b.png>`, want},
		{"data-srcset", `<img src=t.gif data-srcset="/a.png 1x, /b.png 2x">`, want},
		{"picture", `<picture><source data-srcset=/b.png><img src="data:,"></picture>`, want},
		{"picture with a real image", `<picture><source srcset=/a.webp><img src=/b.png></picture>`, want},
		{"again in noscript", `<img src=t.gif data-src=/b.png><noscript><img src=/b.png></noscript>`, want},
	})
}

func TestFormulas(t *testing.T) {
	var cases []conversion
	for _, formula := range []string{
		`$$x_{i} = \frac{1}{n}$$`, `$a_{1} * b_{2}$`, `\(x \in [0, 1]\)`, `\[ a \\ b \]`, `$$a<b$$`, `\begin{align} a_{1} \end{align}`,
	} {
		cases = append(cases, conversion{formula, "_so_ " + html.EscapeString(formula) + " [1]", `\_so\_ ` + formula + ` \[1\]`})
	}
	check(t, append(cases, []conversion{
		{"prices", `$5 [a_] and $10`, `$5 \[a\_\] and $10`},
		{"MathML", `<math alttext="x_1^2"><mi>x</mi></math>`, "$x_1^2$"},
		{"MathML that is hidden for its drawing", `<p><span style="display: none;"><math alttext="x_1"></math></span><img src=/x.svg aria-hidden=true>`, "$x_1$"},
		{"scripts", `<p>a <script type="math/tex">x_{i}</script> <script type="math/tex; mode=display">\sum y</script>`, `a $x_{i}$ $$\sum y$$`},
		{"a script and its drawing", `<p><span class=MathJax_Preview>x</span><span class=MathJax>x</span><script type="math/tex">x^2</script>`, "$x^2$"},
		{"several lines", `<p>$$<br>a_{1} \\<br>b<br>$$</p>`, `$$ a_{1} \\ b $$`},
		{"HTML in a formula", `$$&lt;img src=x onerror=y>$$`, "$`<img src=x onerror=y>`$"},
		{"a link in a formula", `$$[a](javascript:b)$$`, "$`[a](javascript:b)`$"},
	}...))
}

func check(t *testing.T, cases []conversion) {
	t.Helper()
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			if got, err := Fragment(nil, c.html, pageURL); got != c.want || err != nil {
				t.Errorf("got %v\n%s\nwant\n%s", err, got, c.want)
			}
		})
	}
}
