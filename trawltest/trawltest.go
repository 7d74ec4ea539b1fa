// Package trawltest tests a parser on a saved page, without a crawl or a network.
package trawltest

import (
	"encoding/json"
	"mime"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/trawl/trawl"
)

// Page returns a file as the response for a URL. Its type comes from the file's extension, and
// its charset is detected as in a crawl. FetchedAt is noon UTC on 1 January 2026, so that relative
// dates are the same in every run. Set Request.Args or any other field before you parse it.
func Page(t testing.TB, path, url string) *trawl.Response {
	t.Helper()
	body, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	mediaType, _, _ := strings.Cut(mime.TypeByExtension(filepath.Ext(path)), ";")
	return &trawl.Response{
		Request: &trawl.Request{URL: url}, URL: url, Status: http.StatusOK, Header: http.Header{"Content-Type": {mediaType}},
		Body: body, FetchedAt: time.Date(2026, time.January, 1, 12, 0, 0, 0, time.UTC),
	}
}

// Parse runs a parser as a crawl does, and returns its output with each request's URL made
// absolute. The test fails if the page would fail or an item would be rejected. To test for
// such an error, call [trawl.Parse].
func Parse(t testing.TB, parser trawl.Parser, page *trawl.Response) *trawl.Output {
	t.Helper()
	var out trawl.Output
	if err := trawl.Parse(t.Context(), parser, page, &out); err != nil {
		t.Fatalf("parsing %s: %v", page.URL, err)
	}
	if len(out.Rejected) > 0 {
		t.Fatalf("parsing %s: an item is rejected: %s", page.URL, out.Rejected[0])
	}
	for i, req := range out.Requests {
		if absolute, err := page.Resolve(req.URL); err == nil { // a crawl skips the others, such as mailto:
			out.Requests[i].URL = absolute
		}
	}
	return &out
}

// Items returns the data of the items of one type, each decoded from JSON as a T.
func Items[T any](t testing.TB, out *trawl.Output, itemType string) []T {
	t.Helper()
	var all []T
	for _, item := range out.Items {
		if item.Type != itemType {
			continue
		}
		var data T
		if err := json.Unmarshal(item.Data, &data); err != nil {
			t.Fatalf("decoding the %s %s: %v", itemType, item.Data, err)
		}
		all = append(all, data)
	}
	return all
}
