package dom

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/net/html"
)

var scanCases = []struct {
	page string
	want Outline
}{
	{"<title> A &amp;\n B&nbsp;</title><title>no</title>", Outline{Title: "A & B\u00a0"}},
	{`<svg><title>icon</title><style/></svg><TITLE>a <b></title>`, Outline{Title: "a <b>"}},
	{`<base target=x><base href="../b/"><base href=c><a href=x>`, Outline{Base: "../b/", Links: []string{"x"}}},
	{`<A HREF='a#1'><a href=a#2><area href=b/><frame src=c><a name=d>`, Outline{Links: []string{"a", "b/", "c"}}},
	{`<a href="/s?a=1&amp;b=2&copy=3"><a href="&#47;&eacute;&copy">`, Outline{Links: []string{"/s?a=1&b=2&copy=3", "/é©"}}},
	{`<p title="<a href=no>"><a title=">" href = yes href=no>`, Outline{Links: []string{"yes"}}},
	{`<p a="> <a href=no>" b = '"> <a href=no>'><a href=a><p <a href=no><i c="="><a href=b>`, Outline{Links: []string{"a", "b"}}},
	{`<!-- <a href=no> --!><a href=a><!--><a href=b><?x <a href=no>`, Outline{Links: []string{"a", "b"}}},
	{`<script>"<a href=no>"</script ><textarea><a href=no></textarea><a href=a>`, Outline{Links: []string{"a"}}},
	{`<script><!--<script></script><a href=no>--></script><a href=a>`, Outline{Links: []string{"a"}}},
	{`<iframe src=a><a href=no></iframe><noscript><a href=b></noscript>`, Outline{Links: []string{"a", "b"}}},
	{`<template><a href=no></template><a href=a><plaintext><a href=no>`, Outline{Links: []string{"a"}}},
	{`<meta http-equiv=Refresh content="0; URL='n.html'"><meta http-equiv=refresh content=5>`, Outline{Links: []string{"n.html"}}},
	{`<meta name=ROBOTS content="noindex,NoFollow">`, Outline{NoFollow: true}},
	{`<meta name=otherbot content=nofollow><a href="cut`, Outline{}},
}

func TestScan(t *testing.T) {
	for _, c := range scanCases {
		if got := Scan([]byte(c.page)); !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s\n got %+v\nwant %+v", c.page, got, c.want)
		}
	}
}

func TestScanStopsAtMaxLinks(t *testing.T) {
	var page bytes.Buffer
	for i := range MaxLinks {
		fmt.Fprintf(&page, "<a href=%d>", i)
	}
	if got := Scan(page.Bytes()); got.TooMany || len(got.Links) != MaxLinks {
		t.Errorf("at the limit: %d links, TooMany %v", len(got.Links), got.TooMany)
	}
	if !Scan(append(page.Bytes(), "<a href=more>"...)).TooMany {
		t.Error("past the limit: TooMany is not set")
	}
}

func TestADirectiveIsFoundAtEveryOffset(t *testing.T) {
	for before := range 40 {
		for after := range 40 {
			for _, tag := range []string{"<BASE href=b>", "<meta name=robots content=none>"} {
				page := strings.Repeat("<p>", before/3) + strings.Repeat(" ", before%3) + tag + strings.Repeat("<rare>", after/6) + strings.Repeat(" ", after%6)
				if got := ScanDirectives([]byte(page)); got.Base == "" && !got.NoFollow {
					t.Fatalf("none in %q", page)
				}
			}
		}
	}
}

func TestLinkSetAgreesWithAMap(t *testing.T) {
	for _, size := range []int{3000, 10, 5000, 200} { // a set is reused
		set, seen := NewLinkSet(), map[string]bool{}
		for i := range 3 * size {
			link := fmt.Sprint("/", i*i%size)
			if set.Add(fmt.Sprint(link, "#", i)) == seen[link] {
				t.Fatalf("%s, which was seen: %v", link, seen[link])
			}
			seen[link] = true
		}
		set.Release()
	}
}

// tokenized finds the outline with the library's tokenizer in place of ours.
func tokenized(page []byte) Outline {
	s := scanner{links: NewLinkSet()}
	for z := html.NewTokenizer(bytes.NewReader(page)); ; {
		kind := z.Next()
		token := z.Token()
		switch kind {
		case html.ErrorToken:
			s.out.Links = append([]string(nil), s.links.refs...)
			return s.out
		case html.EndTagToken:
			s.endTag([]byte(token.Data+">"), 0)
		case html.StartTagToken, html.SelfClosingTagToken:
			var attrs []rawAttr
			for _, a := range token.Attr {
				attrs = append(attrs, rawAttr{[]byte(a.Key), []byte(strings.ReplaceAll(a.Val, "&", "&amp;"))})
			}
			if s.template == 0 {
				s.element(token.Data, attrs)
			}
			switch {
			case token.Data == "noscript", kind == html.SelfClosingTagToken && (s.svg > 0 || token.Data == "svg"):
				z.NextIsNotRawText()
			case token.Data == "svg":
				s.svg++
			case token.Data == "template":
				s.template++
			case token.Data == "title" && !s.hasTitle && s.svg == 0 && s.template == 0:
				if s.hasTitle = true; z.Next() == html.TextToken {
					s.out.Title = collapse(string(z.Text()), isHTMLSpace)
				}
			}
		}
	}
}

// checkScan holds the scanner against the tokenizer that it bypasses.
func checkScan(t *testing.T, page string) {
	t.Helper()
	got := Scan([]byte(page))
	if directives := ScanDirectives([]byte(page)); directives.Base != got.Base || directives.NoFollow != got.NoFollow {
		t.Fatalf("%q has the directives %+v, but the outline %+v", page, directives, got)
	}
	// The tokenizer rewrites carriage returns, which URLs drop anyway, and
	// leaves a script's escaped state at a stray "<", against the standard.
	if !utf8.ValidString(page) || strings.Contains(page, "\r") || strayInEscapedScript(page) {
		return
	}
	if want := tokenized([]byte(page)); !reflect.DeepEqual(got, want) {
		t.Fatalf("%q\n  scanner %+v\ntokenizer %+v", page, got, want)
	}
}

func FuzzScan(f *testing.F) {
	for _, c := range scanCases {
		f.Add(c.page)
	}
	f.Fuzz(checkScan)
}

// Mutated bytes seldom hide a tag inside another, which is what a leap must notice.
func FuzzLeaps(f *testing.F) {
	parts := []string{
		"<p", "</p", "<", ">", ">", `<p a="`, `<p a='`, `<p a= "`, `="`, `"`, "'", "=", " b", "/", "<!", "<?", "</", "<!--", "-->", "<strong>",
		"<base href=b>", "<svg>", "</svg>", "<template>", "</template>", "<title>", "</title>", "一些文字，没有标记。", "<td>text</td>",
		`<a href="`, `<a href="x">`, `<a href="y" b=`, "&amp;", "&#35;", "#", "#/", "#!", " #", "#top",
	}
	for seed := range uint64(5) {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, seed uint64) {
		r := rand.New(rand.NewPCG(seed, 0))
		for range 500 {
			var page strings.Builder
			for i := range r.IntN(60) {
				if page.WriteString(parts[r.IntN(len(parts))]); r.IntN(6) == 0 {
					fmt.Fprintf(&page, "<%c%chref=%d>", "aA"[r.IntN(2)], " \t\n\f/"[r.IntN(5)], i)
				}
			}
			checkScan(t, page.String())
		}
	})
}

func strayInEscapedScript(page string) bool {
	_, script, _ := strings.Cut(strings.ToLower(page), "<script")
	_, escaped, _ := strings.Cut(script, "<!--")
	for _, rest := range strings.Split(escaped, "<")[1:] {
		if rest == "" || rest[0] != '/' && !isLetter(rest[0]) {
			return true
		}
	}
	return false
}
