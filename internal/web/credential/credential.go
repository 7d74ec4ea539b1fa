// Package credential has the rule for where a header, password, cookie or secret may
// be sent. docs/security.md describes it for users.
package credential

import (
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/trawl/trawl/internal/web/weburl"
)

// Allowed reports whether a credential that was given for one URL may be sent to another.
func Allowed(givenFor, to weburl.URL) bool {
	return allowed(hostOf(to), to, func(origin string) bool { return origin == givenFor.Scheme()+"://"+hostOf(givenFor) })
}

// allowed is the rule. A credential goes to a host that it was given for, and over http
// only if it was given for http.
func allowed(host string, to weburl.URL, wasGivenFor func(origin string) bool) bool {
	return wasGivenFor("http://"+host) || to.Scheme() == "https" && wasGivenFor("https://"+host)
}

// hostOf returns a URL's host and port. A host and its "www." twin count as one.
func hostOf(u weburl.URL) string { return strings.TrimPrefix(u.Host(), "www.") }

// Downgrade reports whether going from one URL to another gives up TLS.
func Downgrade(from, to weburl.URL) bool { return from.Scheme() == "https" && to.Scheme() == "http" }

// Harmless reports whether a header is known to hold no credential. Any other header may
// be a key.
func Harmless(name string, values ...string) bool {
	holds := func(text string) bool {
		return slices.ContainsFunc(values, func(value string) bool { return strings.Contains(value, text) })
	}
	if slices.ContainsFunc(values, HasPlaceholder) {
		return false
	}
	switch name = http.CanonicalHeaderKey(name); name {
	case "Accept", "Accept-Charset", "Accept-Encoding", "Accept-Language", "Cache-Control", "Content-Encoding", "Content-Language",
		"Content-Type", "Dnt", "Pragma", "Priority", "Sec-Gpc", "Upgrade-Insecure-Requests", "User-Agent", "X-Requested-With":
		return true
	case "Origin", "Referer":
		return !holds("?") && !holds("@")
	}
	return strings.HasPrefix(name, "Sec-Fetch-") || strings.HasPrefix(name, "Sec-Ch-")
}

var secretName = regexp.MustCompile(`(?i)auth|cookie|credential|jwt|key|pass|pwd|secret|session|sign|ticket|token`)

// Secret reports whether a header is known to hold a credential, by its name or by a
// placeholder in its value.
func Secret(name, value string) bool {
	return secretName.MatchString(name) || HasPlaceholder(value)
}

var placeholder = regexp.MustCompile(`\$(?:\{|%7B)(?:env|login|expr):`)

// HasPlaceholder reports whether a stored URL or header has the place for a secret or a signature.
func HasPlaceholder(text string) bool {
	return strings.Contains(text, "$") && placeholder.MatchString(text)
}
