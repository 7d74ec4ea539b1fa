// Package referrer computes the Referer header by the Referrer Policy standard. A page can
// make the policy stricter than the browsers' default, but not looser.
package referrer

import (
	"strings"

	"github.com/trawl/trawl/internal/conn/redact"
	"github.com/trawl/trawl/internal/web/credential"
	"github.com/trawl/trawl/internal/web/weburl"
)

// The policies. Default is strict-origin-when-cross-origin.
const (
	Default      = ""
	NoReferrer   = "no-referrer"
	SameOrigin   = "same-origin"
	StrictOrigin = "strict-origin"
)

// maxLength is where the standard cuts a referrer down to its origin.
const maxLength = 4096

// Policy returns the last policy that the values name, or current if they name none.
// The values are those of a Referrer-Policy header or of a <meta name=referrer>.
func Policy(current string, values ...string) string {
	for _, value := range values {
		for token := range strings.SplitSeq(value, ",") {
			switch strings.ToLower(strings.TrimSpace(token)) {
			case NoReferrer, "never":
				current = NoReferrer
			case SameOrigin:
				current = SameOrigin
			case StrictOrigin, "origin":
				current = StrictOrigin
			case "strict-origin-when-cross-origin", "origin-when-cross-origin", "no-referrer-when-downgrade", "unsafe-url", "always", "default":
				current = Default
			}
		}
	}
	return current
}

// Header returns the Referer for a request that a page leads to, or "" for none.
func Header(page string, to weburl.URL, policy string) string {
	if page == "" || policy == NoReferrer {
		return ""
	}
	from, err := weburl.Parse(page) // it drops the fragment
	if err != nil || credential.Downgrade(from, to) {
		return ""
	}
	from = from.Anonymous()
	sameOrigin := from.Origin() == to.Origin()
	switch {
	case !sameOrigin && policy == SameOrigin:
		return ""
	case !sameOrigin, policy == StrictOrigin, len(page) > maxLength, credential.HasPlaceholder(from.Path()):
		return from.Origin() + "/"
	case hasSecret(from.Query()):
		return from.Origin() + from.Path()
	}
	return from.String()
}

func hasSecret(query string) bool {
	if query == "" {
		return false
	}
	_, namedLikeSecret := redact.URL(query)
	return namedLikeSecret || credential.HasPlaceholder(query)
}
