package engine

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine/internal/outage"
	"github.com/trawl/trawl/internal/weburl"
)

// maxRedirects is the limit of the Fetch Standard.
const maxRedirects = 20

// route is a request together with the redirects that led to it.
type route struct {
	Request trawl.Request `json:"request"`
	Chain   []string      `json:"chain"` // the URLs before Request.URL
	// Failures are the latest attempts that an outage may explain.
	Failures outage.Failures `json:"failures,omitzero"`
	url      weburl.URL
	login    bool // it is a request of the spider's Login
}

func isRedirect(status int) bool {
	switch status {
	case http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther, http.StatusTemporaryRedirect, http.StatusPermanentRedirect:
		return true
	}
	return false
}

// follow moves the route on to where a redirect leads, as the Fetch Standard has it.
func (r *route) follow(resp *trawl.Response) *trawl.Error {
	location := resp.Header.Get("Location")
	if location == "" {
		return &trawl.Error{Reason: "bad redirect", Err: fmt.Errorf("a %d without a Location", resp.Status)}
	}
	to, err := r.url.Resolve(escapeNonASCII(location))
	if err != nil {
		return &trawl.Error{Reason: "bad redirect", Err: fmt.Errorf("to %q: %w", location, err)}
	}
	to = to.Anonymous()

	// A page may come back to a URL once, as it does after a cookie is set.
	r.Chain = append(r.Chain, r.url.String())
	var visits int
	for _, url := range r.Chain {
		if url == to.String() {
			visits++
		}
	}
	if visits >= 2 {
		return &trawl.Error{Reason: "redirect loop", Err: fmt.Errorf("%s -> %s", strings.Join(r.Chain, " -> "), to)}
	}
	if len(r.Chain) > maxRedirects {
		return &trawl.Error{Reason: "too many redirects", Err: fmt.Errorf("more than %d", maxRedirects)}
	}

	req := &r.Request
	if resp.Status == http.StatusSeeOther && req.Method != http.MethodHead || resp.Status < http.StatusSeeOther && req.Method == http.MethodPost {
		req.Method, req.Body, req.Header = "", nil, keepHeaders(req.Header, func(name string) bool { return !strings.HasPrefix(name, "Content-") })
	}
	if !sameOwner(r.url, to) { // any header of the spider's own may be a key
		req.Header = keepHeaders(req.Header, func(name string) bool {
			return strings.HasPrefix(name, "Accept") || strings.HasPrefix(name, "Content-")
		})
	}
	r.url, req.URL = to, to.String()
	return nil
}

// sameOwner reports whether a hop stays on a host or its "www." twin, and does
// not give up TLS.
func sameOwner(from, to weburl.URL) bool {
	return strings.TrimPrefix(from.Host(), "www.") == strings.TrimPrefix(to.Host(), "www.") &&
		(from.Scheme() == "http" || to.Scheme() == "https")
}

func keepHeaders(header http.Header, keep func(name string) bool) (kept http.Header) {
	for name, values := range header {
		if keep(http.CanonicalHeaderKey(name)) {
			if kept == nil {
				kept = http.Header{}
			}
			kept[name] = values
		}
	}
	return kept
}

// escapeNonASCII percent-encodes a Location's bytes as they are, since old
// servers send paths in GBK or Shift_JIS and want the same bytes back.
func escapeNonASCII(s string) string {
	var out []byte
	for _, c := range []byte(s) {
		if c < 0x80 {
			out = append(out, c)
		} else {
			out = fmt.Appendf(out, "%%%02X", c)
		}
	}
	return string(out)
}
