package pagenumber

import (
	"strings"
	"testing"

	"github.com/trawl/trawl/internal/web/dom"
)

func TestPrevious(t *testing.T) {
	const site, linked = "http://10.0.0.1", "/story/ /news/6"
	for url, want := range map[string]string{
		"/a?id=70000&page=2":    "/a?id=70000 /a?id=70000&page=1",
		"/a?pageNo=3&x=y":       "/a?pageNo=2&x=y",
		"/2026/1234_2.html":     "/2026/1234.html /2026/1234_1.html",
		"/a/1234-3.shtml?x=y":   "/a/1234-2.shtml?x=y",
		"/a/index_2.html":       "/a/index.html /a/ /a/index_1.html",
		"/a/green-tea_2.html":   "/a/green-tea.html /a/green-tea_1.html",
		"/story/page/3/":        "/story/page/2/",
		"/story/2/":             "/story/",
		"/news/7":               "/news/6",
		"/news/9":               "",
		"/2":                    "",
		"/news/item-12":         "",
		"/a?id=5":               "",
		"/a?page=1":             "",
		"/news/2026/12345.html": "",
	} {
		got := Previous(site+url, func(url string) bool { return strings.Contains(" "+linked+" ", " "+strings.TrimPrefix(url, site)+" ") })
		if got := strings.ReplaceAll(strings.Join(got, " "), site, ""); got != want {
			t.Errorf("%s: got %q, want %q", url, got, want)
		}
	}
}

func TestUnnumbered(t *testing.T) {
	const site = "http://h.test"
	for url, want := range map[string]string{
		"/a?page=1": "/a", "/a?id=7&pn=1&x=y": "/a?id=7&x=y", "/2026/1234_1.html": "/2026/1234.html", "/story/page/1/?x=y": "/story/?x=y",
		"/a?id=1": "", "/a?page=11": "", "/news/1": "", "/a_11.html": "",
	} {
		if got := strings.TrimPrefix(Unnumbered(site+url), site); got != want {
			t.Errorf("%s: got %q, want %q", url, got, want)
		}
	}
}

func TestBackLinks(t *testing.T) {
	for markup, want := range map[string]string{
		`<a href=a>« Previous</a><a href=b>Next</a>`:                         "a",
		`<a href=a>上一页</a><a href=b>上一篇</a>`:                                 "a",
		`<link rel=prev href=a><a class=page-prev href=b></a>`:               "a b",
		`<a href=a>1</a><a href=b>[2]</a><a href=own>3</a><a href=d>4</a>`:   "b",
		`<b>1</b><a href=b>2</a><a href=c>0</a><a class=preview href=d></a>`: "",
		`<a rel=prev href=a>How to brew a pot of green tea</a>`:              "",
	} {
		root, err := dom.Parse([]byte(markup))
		if err != nil {
			t.Fatal(err)
		}
		got := BackLinks(root, func(ref string) string { return strings.TrimPrefix(ref, "own") })
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %q, want %q", markup, got, want)
		}
	}
}
