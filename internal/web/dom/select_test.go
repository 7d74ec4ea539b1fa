package dom

import (
	"slices"
	"strings"
	"testing"

	"github.com/andybalholm/cascadia"
	"golang.org/x/net/html"
)

const selectable = `<!doctype html><title>T</title>
<div id=main class="a sm:w-1/2"><h2>head</h2>
<table><tr><td>t1<td>t2<tr><td>t3<td>t4</table>
<ul><li class=x>one <b>bold</b><li>two<li class=x><p><b>deep</b></p><li class=x lang=zh-CN>四</ul>
<dl><dt>k1<dd>v1<dt>k2<dd>v2</dl>
<a id=1st href="/p?a=1,2" DATA-ID=7>link</a><svg viewBox="0 0 1 1"><text>s</text></svg>
<script>var x</script></div>`

func textsOf(nodes []Node) string {
	var texts []string
	for _, n := range nodes {
		texts = append(texts, n.Text())
	}
	return strings.Join(texts, "|")
}

func mustParse(t testing.TB, text string) Node {
	root, err := Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return root
}

func checkSelectors(t *testing.T, compile func(string) (Selector, error), from Node, cases map[string]string) {
	t.Helper()
	for source, want := range cases {
		if selector, err := compile(source); err != nil {
			t.Errorf("%s: %v", source, err)
		} else if got := textsOf(selector.All(from)); got != want {
			t.Errorf("%s gives %q, want %q", source, got, want)
		}
	}
}

func TestCSS(t *testing.T) {
	root := mustParse(t, selectable)
	checkSelectors(t, CSS, root, map[string]string{
		"#main > table > tbody > tr:nth-child(2) > td:nth-child(1)": "t3",

		`div.sm\:w-1\/2 > H2`:       "head",
		`#\31 st`:                   "link",
		"li:has(> b)":               "one bold",
		"li:has(b)":                 "one bold|deep",
		"dt:has(+ dd:contains(v2))": "k2",
		"li:not(.x, :has(p))":       "two",
		":is(dt, h2):first-child":   "head|k1",
		":where(ul, dl) > :is(dd)":  "v1|v2",
		"li:nth-child(2 of .x)":     "deep",
		"li:nth-child(odd of .x)":   "one bold|四",
		"li:nth-last-child(1)":      "四",
		"dd, h2":                    "head|v1|v2",
		"dt ~ dt":                   "k2",
		`a[href="/p?a=1,2"]`:        "link",
		"[lang|=zh]":                "四",
		"svg[viewBox]":              "s",
		"li::text":                  "one|two|四",
		"li ::text":                 "one|bold|two|deep|四",
		"a::attr(data-id)":          "7",
		"script":                    "var x",
	})
	checkSelectors(t, CSS, MustCSS("dt").All(root)[0], map[string]string{"+ dd": "v1", "~ dd": "v1|v2", ":scope": "k1", "dt": "", "::text": "k1"})
	checkSelectors(t, CSS, MustCSS("ul").All(root)[0], map[string]string{"> li > b": "bold", ":scope > * > b": "bold", "#main b": "bold|deep"})
}

func TestCSSAgreesWithCascadia(t *testing.T) {
	root := mustParse(t, selectable)
	simple := []string{"*", "li", ".x", "b", "div", ":first-child", "td", "dt", ":not(li)"}
	for _, a := range simple {
		for _, b := range simple {
			for _, c := range simple[:4] {
				for _, joints := range []string{"  ", " >", "> ", ">>", "+ ", "~>", " +", ">~", "~~", "+~"} {
					source := a + joints[:1] + b + joints[1:] + c
					want := cascadia.MustCompile(source).MatchAll(root.Unwrap())
					for _, from := range []Node{root, Wrap(root.Unwrap())} {
						got := MustCSS(source).All(from)
						if !slices.EqualFunc(got, want, func(n Node, linked *html.Node) bool { return n.Unwrap() == linked }) {
							t.Fatalf("%s gives %q, want %d matches", source, textsOf(got), len(want))
						}
					}
				}
			}
		}
	}
}

func TestBadSelectorsAreRefused(t *testing.T) {
	for _, source := range []string{"", "a,", "a >", "a[", "a)", "p::before", "a::attr()", "a::text b", ":has(", ":nope", "a..b", ":is(a::text)", strings.Repeat(":is(", 99)} {
		if _, err := CSS(source); err == nil {
			t.Errorf("CSS %q was accepted", source)
		}
	}
	for _, source := range []string{"", "//a]", "//a b", "//a[", "//a) | (//b", "nope(1)", "//"} {
		if _, err := XPath(source); err == nil {
			t.Errorf("XPath %q was accepted", source)
		}
	}
}

func TestXPath(t *testing.T) {
	root := mustParse(t, selectable)
	checkSelectors(t, XPath, root, map[string]string{
		`//*[@id="main"]/table/tbody/tr[2]/td[2]`: "t4",
		`//dt[.="k2"]/following-sibling::dd[1]`:   "v2",
		"/html/body/div/h2/text()":                "head",
		"//a/@href":                               "/p?a=1,2",
		"count(//li)":                             "4",
		"//dd | //h2":                             "head|v1|v2",
		"(//td)[last()]":                          "t4",
		"normalize-space(//nope)":                 "",
	})
	checkSelectors(t, XPath, MustCSS("ul").All(root)[0], map[string]string{".//b": "bold|deep", "./li[2]": "two", "//h2": "head", "../h2": "head"})
}

func TestXML(t *testing.T) {
	root, err := Parser{}.ParseAs("application/rss+xml", []byte(`
<?xml version="1.0" encoding="gbk"?><rss xmlns="urn:a" xmlns:dc="urn:dc"><item isNew="y"><link>/a?x=1&y=2</link>
<title>A <![CDATA[<b>]]>&nbsp;B</title><dc:creator>me</dc:creator><pubDate>today</pubDate></item></rss>`))
	if err != nil {
		t.Fatal(err)
	}
	checkSelectors(t, CSS, root, map[string]string{"item > link": "/a?x=1&y=2", "[isNew=y] title": "A <b> B", "dc|creator": "me", `dc\:creator`: "me", "pubDate": "today"})
	checkSelectors(t, XPath, root, map[string]string{"//item/pubDate": "today", "//dc:creator": "me", "//item/@isNew": "y"})
	for _, bad := range []string{"<a><b>cut", strings.Repeat("<a>", 600), strings.Repeat("<a/>", MaxElements+1)} {
		if _, err := ParseXML([]byte(bad)); err == nil {
			t.Errorf("%.20q was accepted", bad)
		}
	}
}

func FuzzSelectors(f *testing.F) {
	root := mustParse(f, selectable)
	for _, seed := range []string{"li:has(> b) ::text", "a[href='x']:nth-child(2n+1 of a)", "//a[contains(., 'x')]/@href", "substring(//a, 1, 2)"} {
		f.Add(seed)
	}
	f.Fuzz(func(_ *testing.T, source string) { // a selector that compiles must not panic
		for _, compile := range []func(string) (Selector, error){CSS, XPath} {
			if selector, err := compile(source); err == nil {
				selector.All(root)
			}
		}
	})
}
