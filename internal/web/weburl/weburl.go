// Package weburl parses and resolves http and https URLs as browsers do, by
// the WHATWG URL Standard. Every URL it returns is absolute, canonical and
// without a fragment, so two that name the same resource are equal strings. Only
// [URL.WithRoute] adds one.
package weburl

import (
	"errors"
	"fmt"
	"strings"

	whatwgerrors "github.com/nlnwa/whatwg-url/errors"
	whatwg "github.com/nlnwa/whatwg-url/url"
	"golang.org/x/net/publicsuffix"
)

// ErrScheme reports a URL that is not http or https, such as a mailto: link.
var ErrScheme = errors.New("not an http or https URL")

// maxLength bounds what the library is given, since its cost grows faster
// than its input.
const maxLength = 32 << 10

// URL is a canonical http or https URL. The zero value is no URL: only
// absolute references resolve against it.
type URL struct {
	s string
	// Offsets into s. Without a query, query is len(s).
	host, path, query int
	route             string // see WithRoute
}

// Parse reads an absolute URL.
func Parse(raw string) (URL, error) { return URL{}.Resolve(raw) }

// Resolve reads ref as a link on the page at u.
func (u URL) Resolve(ref string) (URL, error) {
	u.route = ""
	if to, ok := u.resolveCommon(ref); ok {
		return to, nil
	}
	if strings.HasPrefix(ref, "javascript:") || strings.HasPrefix(ref, "mailto:") || strings.HasPrefix(ref, "data:") {
		return URL{}, ErrScheme
	}
	if i := strings.IndexByte(ref, '#'); i >= 0 {
		ref = ref[:i+1]
	}
	if len(u.s)+len(ref) > maxLength {
		return u.resolveLong(ref)
	}
	return u.resolveAny(ref)
}

func (u URL) resolveAny(ref string) (URL, error) {
	to, err := u.parseWith(standard, ref)
	if err != nil && whatwgerrors.Type(err) == whatwgerrors.DomainToASCII {
		to, err = u.parseWith(punycodeBlind(), ref)
	}
	if err != nil {
		// The library's message quotes the URL, with any password in it.
		return URL{}, fmt.Errorf("malformed URL: %s", fault(err))
	}
	if scheme := to.Scheme(); scheme != "http" && scheme != "https" {
		return URL{}, ErrScheme
	}
	return split(to.Href(true)), nil
}

var standard = whatwg.NewParser()

func (u URL) parseWith(parser whatwg.Parser, ref string) (*whatwg.Url, error) {
	if u.s == "" {
		return parser.Parse(ref)
	}
	return parser.ParseRef(u.s, ref)
}

// punycodeBlind returns a parser, for one use, that does not look into the "xn--"
// labels of a host in ASCII. The standard has stopped doing so, and the library has not.
func punycodeBlind() whatwg.Parser {
	var masked bool
	return whatwg.NewParser(
		whatwg.WithPreParseHostFunc(func(_ *whatwg.Url, host string) string {
			if masked = !strings.ContainsFunc(host, func(r rune) bool { return r > '~' || r == '%' }); masked {
				return strings.ReplaceAll(strings.ToLower(host), "xn--", "xxn--")
			}
			return host
		}),
		whatwg.WithPostParseHostFunc(func(_ *whatwg.Url, host string) string {
			if masked {
				return strings.ReplaceAll(host, "xxn--", "xn--")
			}
			return host
		}))
}

func fault(err error) string {
	kind := strings.TrimSuffix(string(whatwgerrors.Type(err)), ".")
	if kind == "" {
		return "it cannot be read"
	}
	return strings.ToLower(kind[:1]) + kind[1:]
}

// split finds the parts of a canonical URL.
func split(s string) URL {
	u := URL{s: s, host: strings.IndexByte(s, ':') + len("://"), query: len(s)}
	u.path = u.host + strings.IndexByte(s[u.host:], '/')
	u.host += strings.LastIndexByte(s[u.host:u.path], '@') + 1
	if i := strings.IndexByte(s[u.path:], '?'); i >= 0 {
		u.query = u.path + i
	}
	return u
}

// Typed reads a URL as a person types it. Without a scheme it is https, or
// http for localhost and IP addresses, which seldom have certificates.
func Typed(raw string) (URL, error) {
	raw = strings.TrimSpace(raw)
	if strings.HasPrefix(raw, "http://") || strings.HasPrefix(raw, "https://") || hasScheme(raw) {
		return Parse(raw)
	}
	raw = strings.TrimPrefix(raw, "//")
	if raw == "" || raw[0] == '/' || raw[0] == '.' {
		return URL{}, errors.New("malformed URL: it has no host")
	}
	u, err := Parse("http://" + raw)
	if err != nil {
		return URL{}, err
	}
	if name := u.Hostname(); name == "localhost" || strings.HasSuffix(name, ".localhost") || u.IsIP() {
		return u, nil
	}
	return Parse("https://" + raw)
}

// hasScheme tells "mailto:x" and "https://h" from "localhost:8000".
func hasScheme(s string) bool {
	scheme, rest, ok := strings.Cut(s, ":")
	if !ok || scheme == "" || strings.ContainsAny(scheme, "/?#[@") {
		return false
	}
	port := rest[:strings.IndexAny(rest+"/", "/?#")]
	return port == "" || strings.Trim(port, "0123456789") != ""
}

// String returns the URL's canonical form.
func (u URL) String() string { return u.s + u.route }

// Scheme returns "http" or "https".
func (u URL) Scheme() string {
	if strings.HasPrefix(u.s, "https") {
		return "https"
	}
	return "http"
}

// Host returns the host name, with the port unless it is the scheme's default.
func (u URL) Host() string { return u.s[u.host:u.path] }

// Hostname returns the host without its port. An IPv6 address keeps its brackets.
func (u URL) Hostname() string {
	host := u.Host()
	if i := strings.LastIndexByte(host, ':'); i > strings.LastIndexByte(host, ']') {
		return host[:i]
	}
	return host
}

// HostPort returns the host name and port, even a default one: the unit of politeness.
func (u URL) HostPort() string {
	switch host := u.Host(); {
	case len(host) != len(u.Hostname()):
		return host
	case u.Scheme() == "https":
		return host + ":443"
	default:
		return host + ":80"
	}
}

// IsIP reports whether the host is an IP address.
func (u URL) IsIP() bool {
	// In a canonical URL, only an address has a number for its last label.
	name := u.Hostname()
	last := name[strings.LastIndexByte(name, '.')+1:]
	return strings.HasPrefix(name, "[") || last != "" && strings.Trim(last, "0123456789") == ""
}

// Site returns the host's registrable domain, or the host name if it has none.
func (u URL) Site() string {
	name := u.Hostname()
	if !u.IsIP() && strings.Contains(name, ".") {
		if domain, err := publicsuffix.EffectiveTLDPlusOne(name); err == nil {
			return domain
		}
	}
	return name
}

// Origin returns the scheme and host, as in "https://example.test:8443".
func (u URL) Origin() string {
	anonymous := u.Anonymous()
	return anonymous.s[:anonymous.path]
}

// Path returns the percent-encoded path, which starts with a slash.
func (u URL) Path() string { return u.s[u.path:u.query] }

// Query returns the query with its "?", or "" if there is none.
func (u URL) Query() string { return u.s[u.query:] }

// Target returns the path and query, as they stand in an HTTP request.
func (u URL) Target() string { return u.s[u.path:] }

// Userinfo returns the percent-encoded "user:password" before the host, if any.
func (u URL) Userinfo() string {
	if u.host == 0 || u.s[u.host-1] != '@' {
		return ""
	}
	return u.s[len(u.Scheme())+len("://") : u.host-1]
}

// Anonymous returns u without a user name and password.
func (u URL) Anonymous() URL {
	if u.Userinfo() == "" {
		return u
	}
	return split(u.Scheme() + "://" + u.s[u.host:]).WithRoute(u.route)
}
