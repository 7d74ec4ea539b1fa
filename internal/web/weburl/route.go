package weburl

import (
	"fmt"
	"strings"
)

// Route returns the fragment of ref, with its "#", if that names a page of a script
// application: "#/shop/7" or "#!/shop/7". Otherwise it returns "". So it does for "#/",
// which is the page that the application shows without a fragment.
func Route(ref string) string {
	i := strings.IndexByte(ref, '#')
	if i < 0 || !strings.HasPrefix(ref[i:], "#/") && !strings.HasPrefix(ref[i:], "#!") {
		return ""
	}
	fragment := strings.TrimRightFunc(ref[i:], func(r rune) bool { return r <= ' ' })
	if fragment == "#/" || fragment == "#!" || fragment == "#!/" {
		return ""
	}
	var route []byte
	for _, c := range []byte(fragment) { // as the URL Standard escapes a fragment
		switch {
		case c == '\t' || c == '\n' || c == '\r':
		case c <= ' ' || c > '~' || strings.IndexByte("\"<>`", c) >= 0:
			route = fmt.Appendf(route, "%%%02X", c)
		default:
			route = append(route, c)
		}
	}
	return string(route)
}

// WithRoute returns u with the [Route] of ref in place of its own. Only String and Route
// show a route, and it takes no part in resolving a link.
func (u URL) WithRoute(ref string) URL {
	u.route = Route(ref)
	return u
}

// Route returns the URL's route, or "".
func (u URL) Route() string { return u.route }
