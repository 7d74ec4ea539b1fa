package linked

import "github.com/trawl/trawl/internal/frontier"

// Page identifies a page that has been fetched. Those of a form may all have one URL.
type Page struct {
	URL  string `json:"url"`            // after redirects
	Body string `json:"body,omitempty"` // a hash of the request's
}

// PageOf returns the page that was asked for with a body, which may be empty.
func PageOf(url string, body []byte) Page {
	if len(body) == 0 {
		return Page{URL: url}
	}
	return Page{URL: url, Body: frontier.NewKey(string(body)).String()}
}
