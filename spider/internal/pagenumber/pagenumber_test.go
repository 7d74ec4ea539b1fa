package pagenumber

import (
	"strings"
	"testing"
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
