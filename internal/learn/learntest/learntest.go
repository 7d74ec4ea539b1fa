// Package learntest makes pages for the learner's tests.
package learntest

import (
	"net/http"
	"testing"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/learn/page"
)

// Page returns a page with a body of HTML, or of JSON if it begins with "{".
func Page(t testing.TB, url, body string) *page.Page {
	t.Helper()
	mediaType := "text/html; charset=utf-8"
	if body != "" && body[0] == '{' {
		mediaType = "application/json"
	}
	p, err := page.New(&trawl.Response{URL: url, Status: http.StatusOK, Header: http.Header{"Content-Type": {mediaType}}, Body: []byte(body)})
	if err != nil {
		t.Fatal(err)
	}
	return p
}
