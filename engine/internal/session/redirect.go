package session

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine/internal/task"
	"github.com/trawl/trawl/internal/web/credential"
	"github.com/trawl/trawl/internal/web/referrer"
	"github.com/trawl/trawl/internal/web/weburl"
)

// maxRedirects is the limit of the Fetch Standard.
const maxRedirects = 20

// IsRedirect reports whether a status is that of a redirect to follow.
func IsRedirect(status int) bool {
	switch status {
	case http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther, http.StatusTemporaryRedirect, http.StatusPermanentRedirect:
		return true
	}
	return false
}

// FollowRedirects is the redirect loop for requests that are made outside the queue. Pages
// do not use it: each of their hops is queued.
//
// It calls send for the route and then for each hop, until the response is no redirect or
// the route has maxHops hops. It returns the last attempt. If that is a redirect that cannot
// be followed, bad says why. err is the error of send.
func FollowRedirects(r *task.Route, maxHops int, send func() (task.Attempt, error)) (last task.Attempt, bad *trawl.Error, err error) {
	for {
		last, err = send()
		if err != nil || last.Failure != nil || !IsRedirect(last.Response.Status) || len(r.Chain) >= maxHops {
			return last, nil, err
		}
		bad = Redirect(r, last.Response)
		if bad != nil {
			return last, bad, nil
		}
	}
}

// Redirect moves a route to the target of a redirect, by the rules of the Fetch Standard.
func Redirect(r *task.Route, resp *trawl.Response) *trawl.Error {
	location := resp.Header.Get("Location")
	if location == "" {
		return &trawl.Error{Reason: "bad redirect", Err: fmt.Errorf("a %d without a Location", resp.Status)}
	}
	to, err := r.URL.Resolve(escapeNonASCII(location))
	if err != nil {
		return &trawl.Error{Reason: "bad redirect", Err: fmt.Errorf("to %q: %w", location, err)}
	}
	to = to.Anonymous()
	if r.Request.Render && strings.Contains(location, "#") {
		to = to.WithRoute(location)
	} else {
		to = to.WithRoute(r.URL.Route())
	}

	// A page may come back to a URL once, as it does after a cookie is set.
	r.Chain = append(r.Chain, r.URL.String())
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
	req.Actions = req.Actions[min(max(resp.ActionsDone, 0), len(req.Actions)):]
	if resp.Status == http.StatusSeeOther && req.Method != http.MethodHead || resp.Status < http.StatusSeeOther && req.Method == http.MethodPost {
		req.Method, req.Body = "", nil
		req.Header = keepHeaders(req.Header, func(name string, _ ...string) bool { return !strings.HasPrefix(name, "Content-") })
	}
	if err := withholdCredentials(r, to); err != nil {
		return &trawl.Error{Reason: "unsafe redirect", Err: fmt.Errorf("a %d %w", resp.Status, err)}
	}
	req.ReferrerPolicy = referrer.Policy(req.ReferrerPolicy, resp.Header["Referrer-Policy"]...)
	carryStorage(r, resp.Storage)
	r.URL, req.URL = to, to.String()
	r.Trusted = resp.Private
	return nil
}

// withholdCredentials removes the request's own headers if a hop leaves the host that they
// were given for. A body or a text to fill in cannot be left out, so one that must not go
// there is an error.
func withholdCredentials(r *task.Route, to weburl.URL) error {
	givenFor, err := weburl.Parse(r.Chain[0])
	if err == nil && credential.Allowed(givenFor, to) {
		return nil
	}
	req := &r.Request
	isLogin := req.Purpose == trawl.ForLogin
	if len(req.Body) > 0 && isLogin {
		return fmt.Errorf("would send the request's body to %s; if that is right, give that request as the login's url and body", to.Origin())
	}
	if len(req.Body) > 0 && credential.Downgrade(givenFor, to) {
		return fmt.Errorf("would send the request's body to %s; if that is right, request that URL directly", to.Origin())
	}
	if i := slices.IndexFunc(req.Actions, func(a trawl.Action) bool { return a.Fill != "" }); i >= 0 {
		return fmt.Errorf("would fill %s on %s; if that is right, request that URL directly", req.Actions[i].Fill, to.Origin())
	}
	formPage := req.Header.Get("Referer")
	req.Header = keepHeaders(req.Header, credential.Harmless)
	if isLogin && formPage != "" {
		// The path of a login page may hold a session id.
		setReferer(req, referrer.Header(formPage, to, req.ReferrerPolicy))
	}
	return nil
}

// setReferer replaces a request's own Referer. An empty one is not sent.
func setReferer(req *trawl.Request, referer string) {
	if req.Header == nil {
		req.Header = http.Header{}
	}
	req.Header.Set("Referer", referer)
}

func keepHeaders(header http.Header, keep func(name string, values ...string) bool) (kept http.Header) {
	for name, values := range header {
		if keep(http.CanonicalHeaderKey(name), values...) {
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
