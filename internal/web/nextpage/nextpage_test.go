package nextpage

import "testing"

func TestLikely(t *testing.T) {
	for _, c := range []struct {
		parent, url string
		want        bool
	}{
		{"/list", "/list?p=2", true},
		{"/list?cat=tea&offset=20", "/list?cat=tea&offset=40", true},
		{"/blog/", "/blog/page/2/", true},
		{"/news/index.html", "/news/index_2.html", true},
		{"/list/7", "/list/8", true},
		{"/search", "/search", true},
		{"/api?cursor=abc", "/api?cursor=xyz", true},
		{"/index.php?act=list", "/index.php?act=thread&id=5", false},
		{"/index.php?page=list", "/index.php?page=product&id=5", false},
		{"/tea/", "/tea/2/", true},
		{"/product/1", "/product/2", false},
		{"/forum/5", "/forum/5/123", false},
		{"/list/1", "/product/2", false},
	} {
		if got := Likely("http://site.test"+c.url, "http://site.test"+c.parent); got != c.want {
			t.Errorf("from %s to %s: got %t", c.parent, c.url, got)
		}
	}
}
