package session

import (
	"net/http"
	"testing"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine/internal/task"
	"github.com/trawl/trawl/internal/web/weburl"
)

// FuzzHeaders gives one value to each header that the engine reads itself.
func FuzzHeaders(f *testing.F) {
	for _, value := range []string{"2", "1e99", "NaN", "Fri, 31 Dec 9999 23:59:59 GMT", "/\xd6\xd0?a#b", "//me:secret@o.test", "trawl: none"} {
		f.Add(value)
	}
	from, _ := weburl.Parse("https://h.test/a/b")
	f.Fuzz(func(t *testing.T, value string) {
		resp := &trawl.Response{Status: http.StatusFound, Header: http.Header{"Retry-After": {value}, "Location": {value}, "X-Robots-Tag": {value}}}
		if wait := retryAfter(resp); wait < 0 || resp.NoFollow() && len(value) < len("none") {
			t.Errorf("a wait of %v, nofollow %v", wait, resp.NoFollow())
		}
		r := task.Route{URL: from, Request: trawl.Request{Header: http.Header{"Authorization": {"key"}}}}
		if Redirect(&r, resp) != nil {
			return
		}
		home := r.URL.Origin() == "https://h.test" || r.URL.Origin() == "https://www.h.test"
		if r.URL.Userinfo() != "" || home != (r.Request.Header != nil) {
			t.Errorf("%s gets the header %v", r.URL, r.Request.Header)
		}
	})
}
