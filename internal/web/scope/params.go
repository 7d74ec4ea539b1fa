package scope

import (
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"github.com/trawl/trawl/internal/web/weburl"
)

// compileNames makes one pattern of parameter names that may hold "*".
func compileNames(names []string) (*regexp.Regexp, error) {
	if len(names) == 0 {
		return nil, nil
	}
	patterns := make([]string, len(names))
	for i, name := range names {
		if name = strings.TrimSpace(name); name == "" || strings.ContainsAny(name, "=&?") {
			return nil, fmt.Errorf("%q is not the name of a parameter to drop, such as sid or utm_*", name)
		}
		patterns[i] = strings.ReplaceAll(regexp.QuoteMeta(name), `\*`, ".*")
	}
	return regexp.Compile("(?is)^(?:" + strings.Join(patterns, "|") + ")$")
}

// Clean returns u without the parameters that are to be dropped, whether they
// stand in its query or, as ";jsessionid=1" does, at the end of its path. The
// others keep their order and spelling.
func (s *Scope) Clean(u weburl.URL) weburl.URL {
	if s.dropped == nil {
		return u
	}
	path, query := u.Path(), u.Query()
	last := strings.LastIndexByte(path, '/')
	if i := strings.IndexByte(path[last:], ';'); i >= 0 {
		path = path[:last+i] + s.keep(path[last+i:], ";")
	}
	if query != "" {
		query = s.keep(query, "&")
	}
	if len(path)+len(query) == len(u.Target()) {
		return u
	}
	if clean, err := weburl.Parse(strings.TrimSuffix(u.String(), u.Target()+u.Route()) + path + query); err == nil {
		return clean.WithRoute(u.Route())
	}
	return u
}

// keep filters a list of parameters that starts with "?" or ";".
func (s *Scope) keep(list, separator string) string {
	var kept []string
	for param := range strings.SplitSeq(list[1:], separator) {
		name, _, _ := strings.Cut(param, "=")
		if plain, err := url.QueryUnescape(name); err == nil {
			name = plain
		}
		if !s.dropped.MatchString(name) {
			kept = append(kept, param)
		}
	}
	if len(kept) == 0 {
		return ""
	}
	return list[:1] + strings.Join(kept, separator)
}
