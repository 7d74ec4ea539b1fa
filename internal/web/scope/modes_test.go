package scope

import (
	"strings"
	"testing"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/web/weburl"
)

func TestModes(t *testing.T) {
	for _, c := range []struct {
		def            trawl.Scope
		start, in, out string
	}{
		{trawl.Scope{}, "http://a.test/x", "https://a.test/ http://www.a.test/y", "http://a.test:81/ http://b.a.test/ http://aa.test/"},
		{trawl.Scope{}, "http://www.a.test:81/", "http://a.test:81/", "http://www.a.test/"},
		{trawl.Scope{Mode: "domain"}, "http://www.a.co.jp/", "http://b.a.co.jp:81/", "http://b.co.jp/"},
		{trawl.Scope{Mode: "domain"}, "http://127.0.0.1/", "http://127.0.0.1:81/", "http://127.1.0.1/"},
		{trawl.Scope{Mode: "prefix"}, "http://a.test/docs", "http://a.test/docs http://a.test/docs/a/b", "http://a.test/ http://a.test/docs2 http://b.test/docs/"},
		{trawl.Scope{Mode: "prefix"}, "http://a.test/v1/index.html", "http://a.test/v1/ http://a.test/v1/b", "http://a.test/v2/"},
		{trawl.Scope{Mode: "prefix"}, "http://a.test/", "http://a.test/ http://a.test/a/b", "http://b.test/"},
		{trawl.Scope{Mode: "any", Include: []string{"/a", "/b"}, Exclude: []string{`\.pdf$`}}, "http://s.test/", "http://x.test/b", "http://s.test/c http://s.test/a.pdf"},
	} {
		first, err := New(c.def)
		if err != nil {
			t.Fatal(err)
		}
		start, _ := weburl.Parse(c.start)
		first.AddStart(start)
		s, _ := New(c.def)
		s.LoadStarts(first.Starts())
		for want, urls := range map[string]string{"": c.in, "out of scope": c.out} {
			for url := range strings.FieldsSeq(urls) {
				if u, _ := weburl.Parse(url); s.Refuses(u) != want {
					t.Errorf("%+v from %s: %s is refused for %q, want %q", c.def, c.start, url, s.Refuses(u), want)
				}
			}
		}
	}
}
