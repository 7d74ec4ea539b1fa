package cookies

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/publicsuffix"

	"github.com/trawl/trawl/internal/web/weburl"
)

const (
	maxAttribute = 1024
	blank        = " \t"
)

// parse reads a Set-Cookie header by RFC 6265, section 5.2. As in browsers, a cookie
// may have no name.
func parse(line string, from weburl.URL) (cookie, bool) {
	pair, rest, _ := strings.Cut(line, ";")
	name, value, named := strings.Cut(pair, "=")
	if !named {
		name, value = "", pair
	}
	c := cookie{Name: strings.Trim(name, blank), Value: strings.Trim(value, blank), Domain: from.Hostname(), HostOnly: true}
	size := len(c.Name) + len(c.Value)
	if size == 0 || size > maxSize || strings.ContainsFunc(line, isControl) {
		return c, false
	}
	attrs := parseAttributes(rest)
	c.Secure, c.Path, c.Expires = attrs.secure, attrs.path, attrs.expires
	if !strings.HasPrefix(c.Path, "/") {
		c.Path = from.Path()[:max(1, strings.LastIndexByte(from.Path(), '/'))]
	}
	domain := attrs.domain
	if domain == "" {
		return c, true
	}
	if suffix, _ := publicsuffix.PublicSuffix(domain); from.IsIP() || domain == suffix {
		return c, domain == c.Domain
	}
	ok := domain == c.Domain || strings.HasSuffix(c.Domain, "."+domain)
	c.Domain, c.HostOnly = domain, false
	return c, ok
}

func isControl(r rune) bool { return r < ' ' && r != '\t' || r == 0x7f }

type attributes struct {
	domain, path string
	secure       bool
	expires      int64 // as in cookie
}

// parseAttributes takes the last usable value of each attribute. Max-Age beats Expires.
func parseAttributes(text string) attributes {
	var attrs attributes
	var hasMaxAge bool
	for attribute := range strings.SplitSeq(text, ";") {
		name, value, _ := strings.Cut(attribute, "=")
		value = strings.Trim(value, blank)
		if len(value) > maxAttribute {
			continue
		}
		switch strings.ToLower(strings.Trim(name, blank)) {
		case "secure":
			attrs.secure = true
		case "path":
			attrs.path = value
		case "domain":
			if value != "" {
				attrs.domain = strings.ToLower(strings.TrimPrefix(value, "."))
			}
		case "max-age":
			seconds, err := strconv.ParseInt(value, 10, 32) // out of range gives the nearest number
			if err == nil || errors.Is(err, strconv.ErrRange) {
				attrs.expires = max(1, time.Now().Unix()+seconds)
				hasMaxAge = true
			}
		case "expires":
			if date, ok := parseDate(value); ok && !hasMaxAge {
				attrs.expires = max(1, date.Unix())
			}
		}
	}
	return attrs
}
