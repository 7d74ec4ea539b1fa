package conformance_test

import (
	"encoding/json"
	"html"
	"net/http"
	"strings"
	"testing"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/web/weburl"
)

func TestURLs(t *testing.T) {
	var cases []json.RawMessage
	if err := json.Unmarshal([]byte(files(t, "wpt-url/*.json")["urltestdata.json"]), &cases); err != nil {
		t.Fatal(err)
	}
	web, failing, others := newScore(t), newScore(t), newScore(t)
	for _, raw := range cases {
		var c struct {
			Input, Base, Href, Protocol string
			Failure                     bool
		}
		if json.Unmarshal(raw, &c) != nil { // a comment
			continue
		}
		switch got := follow(t, c.Base, c.Input); {
		case c.Failure:
			failing.check(c.Input, got, "")
		case c.Protocol == "http:" || c.Protocol == "https:":
			want, _, _ := strings.Cut(c.Href, "#")
			web.check(c.Input, got, want)
		default:
			others.check(c.Input, got, "")
		}
	}
	web.report("http and https", 244)
	failing.report("must fail", 250)
	others.report("other schemes, not followed", 300)
}

// follow returns where a link on a page leads, or "", and checks that the scanner
// and the engine's second reading agree.
func follow(t *testing.T, base, ref string) string {
	page := &trawl.Response{URL: base, Header: http.Header{"Content-Type": {"text/html; charset=utf-8"}}, Body: []byte(`<a href="` + html.EscapeString(ref) + `">`)}
	link, _ := page.Resolve(ref)
	if scanned := strings.Join(page.Links(), " "); scanned != link && !strings.Contains(ref, "\x00") { // HTML cannot hold a NUL
		t.Errorf("%q resolves to %q, but to %q as a link", ref, link, scanned)
	}
	if again, _ := weburl.Parse(link); again.String() != link {
		t.Errorf("%q resolves to %q, and that to %q", ref, link, again)
	}
	return link
}
