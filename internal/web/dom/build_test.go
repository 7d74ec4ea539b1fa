package dom

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/html"
)

// difference returns the first place at which two trees are not the same, or "".
func difference(got, want *html.Node) string {
	describe := func(n *html.Node) string {
		if n == nil {
			return "nothing"
		}
		return fmt.Sprintf("%v %s:%.80q (%v) %q", n.Type, n.Namespace, n.Data, n.DataAtom, n.Attr)
	}
	if got == nil || want == nil || got.Type != want.Type || got.Namespace != want.Namespace ||
		got.Data != want.Data || got.DataAtom != want.DataAtom || !slices.Equal(got.Attr, want.Attr) {
		return fmt.Sprintf(": %s in place of %s", describe(got), describe(want))
	}
	var before *html.Node
	for g, w := got.FirstChild, want.FirstChild; g != nil || w != nil; before, g, w = g, g.NextSibling, w.NextSibling {
		if d := difference(g, w); d != "" {
			return "/" + got.Data + d
		} else if g.Parent != got || g.PrevSibling != before {
			return ": wrong links at " + describe(g)
		}
	}
	if got.LastChild != before {
		return ": the wrong last child of " + describe(got)
	}
	return ""
}

// checkBuilt holds the builder's tree against html.Parse's, unless it declines the page.
func checkBuilt(t testing.TB, name string, page []byte) (declined string) {
	t.Helper()
	original := bytes.Clone(page)
	got, declined := build(page, true)
	if !bytes.Equal(page, original) {
		t.Fatalf("%q: the page was changed", name)
	}
	if declined != "" {
		return declined
	}
	defer got.Release()
	want, err := html.ParseWithOptions(bytes.NewReader(page), html.ParseOptionEnableScripting(false))
	if err != nil {
		t.Fatalf("%q was built, but html.Parse says %v", name, err)
	}
	checkFlatReadings(t, name, got, want)
	if d := difference(got.Unwrap(), want); d != "" {
		t.Fatalf("%q: %s", name, d)
	}
	return ""
}

var flatSelectors = func() map[string]Selector {
	all := map[string]Selector{}
	for _, source := range []string{"*", "a[href]", "div > p, td b", "body [b='1']", "[c]", "X-Y > *", "svg [href]", "clippath", "#x", "[class] .x", "> * > body", "[viewbox]", "a::attr(href)"} {
		all[source] = MustCSS(source)
	}
	return all
}()

// checkFlatReadings holds what is read from the flat form against what html.Parse's tree gives.
func checkFlatReadings(t testing.TB, name string, got Node, want *html.Node) {
	t.Helper()
	describe := func(n Node, as Node) string {
		facts := []any{n.Name(), n.IsDocument(), n.HasOnlyText(), n.Text(), n.RawText(), len(flatSelectors["div > p, td b"].All(n)), len(flatSelectors["> * > body"].All(n))}
		for _, a := range append(as.n.Attr, html.Attribute{Key: "HREF"}) {
			if isASCII(a.Key) {
				value, ok := n.Attr(a.Key)
				facts = append(facts, value, ok)
			}
		}
		return fmt.Sprintf("%#v", facts)
	}
	for source, selector := range flatSelectors {
		flat, linked := selector.All(got), selector.All(Wrap(want))
		if source == "*" {
			flat, linked = slices.Insert(flat, 0, got), slices.Insert(linked, 0, Wrap(want))
		}
		if len(flat) != len(linked) {
			t.Fatalf("%q: %s has %d matches, want %d", name, source, len(flat), len(linked))
		}
		for i := 0; i < len(flat); i += 1 + len(flat)/20 {
			if g, w := describe(flat[i], linked[i]), describe(linked[i], linked[i]); g != w {
				t.Fatalf("%q: a match of %s reads as %.300s, want %.300s", name, source, g, w)
			}
		}
	}
	if got.tree.linked.nodes.lent != nil {
		t.Fatalf("%q: the linked form was made", name)
	}
}

// What pages are commonly like, mistakes included.
var builtPages = []string{
	"",
	selectable,
	"<b>" + strings.Repeat("<div>", 9) + "<pre></b>\n\na<b><pre></b>\nb",
	"\r\n<!DOCTYPE HTML PUBLIC \"-//W3C//DTD HTML 4.01 Transitional//EN\">\r\n<P ALIGN=center>一\r二<TABLE><TR><TD>三</TABLE>",
	`<?xml version="1.0"?><!doctype html><html lang=ja><head><title>a &amp; b</title></head><script>1<2</script><body>x</body><!--a--></html><!--b-->`,
	`<head><noscript><link rel=a><img src=pixel></noscript><meta name=b></head><body class=late><html class=later>`,
	`<ul><li><b>one<li>two</b><li><p>three</ul><dl><dt>a<dd>b<dt>c</dl><h1>a</h2></p></br></span>b`,
	`<font size=1><font size=1><font size=1><font size=1><p>a<a href=1 class=x>b<a href=2>c</p>d`,
	`<b>1<i><span><p>2</b>3<h2><a id="x"/>4</h2> <div><p><a href=y>5</a></div>`,
	`<table><caption>c</caption><col><form><input type=hidden><thead><tr><th>h<tbody><tr><td><b>a<td><table><td>b</table></form></table>`,
	`<form><div></form><select><optgroup><option>a<option>b</select><button>a<button>b</div><textarea>` + "\n<b>&lt;</textarea><pre>\n\nx</pre>",
	`<p><ruby>漢<rp>(<rt>かん<rp>)</ruby>&nbsp;&#8203;&#150;&copy &notit; a < b & c<a href="?a=1&copy=2&amp;b" href=second>`,
	`<a><svg viewbox="0 0 1 1"><title>t</title><clippath/><use xlink:href="#a"/><style>a{}</style></svg></a><my-Tag>x</MY-TAG>`,
	"<pre>\n&#10;a</pre><textarea> &#32;</textarea>",
	`<template><p>a<template><li></template></template><object><param name=a><b></object><!--[if IE]>x<![endif]--><![endif]>`,
}

func TestCommonPagesAreBuiltAsHTMLParseDoes(t *testing.T) {
	repetitive := []string{strings.Repeat("a</x>", 1<<12), numbered(300, "<body a%d>"), numbered(300, "<font color=%d>") + "a"}
	for _, page := range slices.Concat(builtPages, repetitive) {
		if declined := checkBuilt(t, page, []byte(page)); declined != "" {
			t.Errorf("%q is declined for %s", page, declined)
		}
	}
}

func TestOtherPagesGoToHTMLParse(t *testing.T) {
	for page, want := range map[string]string{
		"<nobr>1<nobr>2":                   "<nobr>1</nobr><nobr>2</nobr>",
		"<table>stray<td>a":                "stray<table><tbody><tr><td>a</td></tr></tbody></table>",
		"<svg><p>a":                        "<svg></svg><p>a</p>",
		"a\x00b":                           "ab",
		"<pre>&#10;a":                      "<pre>a</pre>",
		"<math><mi>x</mi></math>":          "<math><mi>x</mi></math>",
		"<p><template><tr></template></p>": "<p><template><tr></tr></template></p>",
	} {
		if _, declined := build([]byte(page), false); declined == "" {
			t.Errorf("%.40q is not declined", page)
		}
		if got := MustCSS("body").All(mustParse(t, page))[0].HTML(); got != "<body>"+want+"</body>" {
			t.Errorf("%.40q gives %.80q", page, got)
		}
	}
}

func TestPagesOfTooManyNodesAreDeclined(t *testing.T) {
	for name, page := range map[string]string{
		"elements": strings.Repeat("<br>", MaxElements),
		"comments": strings.Repeat("<!>", maxNodes+1),
	} {
		if _, declined := build([]byte(page), true); declined == "" {
			t.Errorf("%s: it is not declined", name)
		}
	}
}

func TestCopiesOfAnElementShareTheirAttributes(t *testing.T) {
	root, _ := build([]byte("<p><b title=long>1<p>2<p>3"), true)
	copies := MustCSS("b").All(root)
	if len(copies) != 3 || &copies[1].Unwrap().Attr[0] != &copies[2].Unwrap().Attr[0] {
		t.Errorf("%d elements have attributes of their own", len(copies))
	}
}

// If the tag were decoded for each link, that would take some 10^11 steps.
func TestAnAncestorsTagIsReadOnce(t *testing.T) {
	const links = 50_000
	page := `<div data-page="` + strings.Repeat("&quot;", 1<<19) + `x">` + strings.Repeat("<p><a></a></p>", links)
	selector, found := MustCSS("[data-page$=x] a"), 0
	for _, row := range MustCSS("p").All(mustParse(t, page)) {
		found += len(selector.All(row))
	}
	if found != links {
		t.Errorf("found %d links", found)
	}
}

func TestStringsOutliveTheTreeAndThePage(t *testing.T) {
	for _, borrow := range []bool{false, true} {
		page := []byte(`<x-a href="first">text</x-a><svg id="drawing"/>`)
		root, _ := build(page, borrow)
		link := MustCSS("x-a").All(root)[0]
		href, _ := link.Attr("href")
		id, _ := MustCSS("svg").All(root)[0].Attr("id")
		got := []string{link.Name(), href, id, link.Text(), link.RawText()}
		got = append(got, link.Unwrap().Data, link.Unwrap().Attr[0].Val, link.Unwrap().FirstChild.Data)
		root.Release()
		copy(page, `<x-b href="other">more</x-b><svg id="picture"/>`)
		other, _ := build(page, borrow)
		other.Unwrap()
		if want := "x-a first drawing text text x-a first text"; strings.Join(got, " ") != want {
			t.Errorf("with borrow %v, they have become %q", borrow, got)
		}
	}
}

// soupParts are every tag that has a rule, and the ways to write the rest.
var soupParts = func() (parts [][]string) {
	for _, e := range elementTable {
		if e.element != nil {
			parts = append(parts, []string{"<" + e.name + ">", "</" + e.name + ">", "<" + strings.ToUpper(e.name) + " b=1 a/>"})
		}
	}
	for _, names := range []map[string]string{svgElements, svgAttributes, namespaced} {
		parts = append(parts, nil)
		for _, name := range slices.Sorted(maps.Keys(names)) {
			parts[len(parts)-1] = append(parts[len(parts)-1], fmt.Sprintf("<svg><%s %[1]s=1>a</%[1]s></svg>", name))
		}
	}
	return append(parts, []string{"<x-y>", "</x-y>", "<desc>", "</desc>", "<g/>", "<href>", "</href>"},
		[]string{"<input type=hidden>", "<a href=a/>", "<b a=1 A=2>", "<svg a=1 a=2/>", "<html c=2>", "<body c=2>"})
}()

var soupTexts = []string{
	"x", " ", "\n", "\r\n", " x ", "&amp;", "&#10;", "&#13;", "&nbsp", "<", "<!--c-->", "<!-->", "<?pi>", "</>", "<![CDATA[x]]>",
	"<!doctype html>", "<table>", "<td>", "<tr>", "</table>", "<p>", "<b>", "</b>", "<div>", "</div>", "</body>", "<a>", "<i>", "</a>",
	"<div><div><div><div><div>", "<b><i><span><u>", "         ", `<a href="<p>">`, `<b c="1" b="&#49;">`, `<p id="x" class="y x">`, "<ul><li>", "<pre>",
}

// soup strings together a few kinds of tag, so that they meet one another often.
func soup(r *rand.Rand) string {
	var vocabulary []string
	for range 1 + r.IntN(6) {
		vocabulary = append(vocabulary, soupParts[r.IntN(len(soupParts))]...)
		vocabulary = append(vocabulary, soupTexts[r.IntN(len(soupTexts))], soupTexts[r.IntN(len(soupTexts))])
	}
	var page strings.Builder
	for range r.IntN(30) {
		page.WriteString(vocabulary[r.IntN(len(vocabulary))])
	}
	return page.String()
}

func checkSoups(t *testing.T, seed uint64, n int) (built int) {
	r := rand.New(rand.NewPCG(seed, 0))
	for range n {
		if page := soup(r); checkBuilt(t, page, []byte(page)) == "" {
			built++
		}
	}
	return built
}

func TestTagSoupIsBuiltAsHTMLParseDoes(t *testing.T) {
	if built := checkSoups(t, 0, 20_000); built < 10_000 {
		t.Errorf("only %d were built", built)
	}
}

// Mutated bytes seldom make a deep mistake of nesting, so soups are fuzzed too.
func FuzzBuildSoup(f *testing.F) {
	f.Add(uint64(1))
	f.Fuzz(func(t *testing.T, seed uint64) { checkSoups(t, seed, 1000) })
}

func FuzzBuild(f *testing.F) {
	for _, page := range builtPages {
		f.Add([]byte(page))
	}
	f.Fuzz(func(t *testing.T, page []byte) { checkBuilt(t, string(page), page) })
}
