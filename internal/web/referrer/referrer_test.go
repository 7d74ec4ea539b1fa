package referrer

import (
	"strings"
	"testing"

	"github.com/trawl/trawl/internal/web/weburl"
)

func TestHeader(t *testing.T) {
	const page, same, other = "https://a.test/list?p=2", "https://a.test/1", "https://b.test/1"
	for _, c := range []struct{ page, to, policy, want string }{
		{page, same, "", page},
		{page, other, "", "https://a.test/"},
		{page, "http://a.test/1", "", ""},
		{"http://a.test/x", same, "", "http://a.test/"},
		{"https://ann:pw@a.test/x#top", same, "", "https://a.test/x"},
		{"https://a.test/x?k=${env:K}", same, "", "https://a.test/x"},
		{"https://a.test/x?p=1&api_key=k", same, "", "https://a.test/x"},
		{"https://a.test/${env:K}/x", same, "", "https://a.test/"},
		{page + strings.Repeat("x", maxLength), same, "", "https://a.test/"},
		{page, same, "no-referrer", ""},
		{page, same, "no-referrer, Origin, unknown", "https://a.test/"},
		{page, same, "same-origin", page},
		{page, other, "same-origin", ""},
		{page, other, "unsafe-url", "https://a.test/"},
	} {
		to, _ := weburl.Parse(c.to)
		if got := Header(c.page, to, Policy(Default, c.policy)); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
