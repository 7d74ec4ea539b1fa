// Package challenge recognizes the responses that a firewall sends in place of a page.
// It goes only by the headers that mark them, so it never mistakes a page that is
// about CAPTCHAs for one.
package challenge

import (
	"net/http"
	"slices"
	"strings"
)

// markers has each firewall's header, in canonical form, and the values that mean a
// challenge. The status is no guide: it is 202, 403, 405, 429 or 503.
var markers = []struct {
	vendor, header string
	values         []string
}{
	{"Cloudflare", "Cf-Mitigated", []string{"challenge"}},
	{"AWS WAF", "X-Amzn-Waf-Action", []string{"challenge", "captcha"}},
	{"Vercel", "X-Vercel-Mitigated", []string{"challenge", "deny"}},
	{"SiteGround", "Sg-Captcha", []string{"challenge"}},
	{"DataDome", "X-Dd-B", []string{"1", "2"}},
}

// Vendor returns the firewall whose challenge has this header, or "" for any other response.
func Vendor(header http.Header) string {
	for _, m := range markers {
		for _, value := range header[m.header] {
			if slices.Contains(m.values, strings.ToLower(strings.TrimSpace(value))) {
				return m.vendor
			}
		}
	}
	return ""
}
