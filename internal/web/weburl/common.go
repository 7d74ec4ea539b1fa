package weburl

import (
	"net/netip"
	"strconv"
	"strings"
)

// Where a byte stands for itself, with no escaping or other special meaning.
const (
	inHost = 1 << iota
	inPath
	inQuery
	// A dot segment starts with a byte of the second class, after one of the first.
	slash
	dotOrEscape
)

var plain = func() (table [256]uint8) {
	for _, c := range "abcdefghijklmnopqrstuvwxyz0123456789-._" {
		table[c] = inHost | inPath | inQuery
	}
	for _, c := range "ABCDEFGHIJKLMNOPQRSTUVWXYZ~!$&()*+,;=:@/%[]" {
		table[c] = inPath | inQuery
	}
	table['\''] = inPath
	for _, c := range "?|{}^" {
		table[c] = inQuery
	}
	table['/'] |= slash
	table['.'] |= dotOrEscape
	table['%'] |= dotOrEscape
	return table
}()

// resolveCommon resolves the shapes that nearly all links have, some forty
// times faster than the full algorithm. It declines whatever needs escaping,
// case folding or a second thought.
func (u URL) resolveCommon(ref string) (URL, bool) {
	ref = withoutFragment(ref)
	switch {
	case strings.HasPrefix(ref, "http://"):
		return absolute(ref, len("http://"), "80")
	case strings.HasPrefix(ref, "https://"):
		return absolute(ref, len("https://"), "443")
	case u.s == "":
		return URL{}, false
	case ref == "":
		return u, true
	case strings.HasPrefix(ref, "//"):
		return u.resolveCommon(u.Scheme() + ":" + ref)
	}

	keep, rest, pathLen, ok := u.plainRelative(ref, u.folderEnd())
	if !ok {
		return URL{}, false
	}
	return URL{s: u.s[:keep] + rest, host: u.host, path: u.path, query: keep + pathLen}, true
}

func withoutFragment(ref string) string {
	if i := strings.IndexByte(ref, '#'); i >= 0 {
		return ref[:i]
	}
	return ref
}

// plainRelative reads a reference that has a path or a query, and no scheme, host or fragment.
// Its URL is the first keep bytes of u and then rest, whose first pathLen bytes are of the path.
func (u *URL) plainRelative(ref string, folderEnd int) (keep int, rest string, pathLen int, ok bool) {
	if keep, rest, ok = u.relative(ref, folderEnd); ok {
		pathLen, ok = plainTarget(rest)
	}
	return keep, rest, pathLen, ok
}

// relative is plainRelative without the check that rest is canonical.
func (u *URL) relative(ref string, folderEnd int) (keep int, rest string, ok bool) {
	switch {
	case u.s == "" || ref == "" || strings.HasPrefix(ref, "//"):
		return 0, "", false
	case ref[0] == '/':
		return u.path, ref, true
	case ref[0] == '?':
		return u.query, ref, true
	case ref[0] != '.' && mayHaveScheme(ref):
		return 0, "", false
	}
	keep, rest = u.climb(ref, folderEnd)
	return keep, rest, true
}

func mayHaveScheme(ref string) bool {
	name, _, hasColon := strings.Cut(ref, ":")
	return hasColon && strings.IndexByte(name, '/') < 0 && strings.IndexByte(name, '?') < 0
}

// folderEnd returns the offset of the last "/" in the path.
func (u *URL) folderEnd() int { return strings.LastIndexByte(u.s[:u.query], '/') }

// climb applies the leading "./" and "../" of ref to u's folder. It returns
// where the resulting folder ends in u, and the rest of ref.
func (u *URL) climb(ref string, folderEnd int) (int, string) {
	for {
		switch {
		case strings.HasPrefix(ref, "./"):
			ref = ref[len("./"):]
		case strings.HasPrefix(ref, "../"):
			ref = ref[len("../"):]
			if folderEnd > u.path {
				folderEnd = strings.LastIndexByte(u.s[:folderEnd], '/')
			}
		default:
			return folderEnd + 1, ref
		}
	}
}

func absolute(s string, host int, defaultPort string) (URL, bool) {
	end := host
	for end < len(s) && plain[s[end]]&inHost != 0 {
		end++
	}
	if !plainHost(s[host:end]) {
		return URL{}, false
	}
	if end < len(s) && s[end] == ':' {
		start := end + 1
		for end = start; end < len(s) && isDigit(s[end]); {
			end++
		}
		port := s[start:end]
		if _, err := strconv.ParseUint(port, 10, 16); err != nil || port[0] == '0' || port == defaultPort {
			return URL{}, false
		}
	}
	if end == len(s) {
		s += "/"
	}
	if s[end] != '/' {
		return URL{}, false
	}
	pathLen, ok := plainTarget(s[end:])
	if !ok {
		return URL{}, false
	}
	return URL{s: s, host: host, path: end, query: end + pathLen}, true
}

// plainHost reports whether a host of plain bytes is canonical as it stands.
func plainHost(host string) bool {
	last := host[strings.LastIndexByte(host, '.')+1:]
	if last == "" {
		return false
	}
	if isDigit(last[0]) { // browsers read "0x7f.1" as an address
		_, err := netip.ParseAddr(host)
		return err == nil
	}
	return true
}

// plainTarget reports whether a path and query are canonical as they stand,
// and how long the path is.
func plainTarget(s string) (pathLen int, ok bool) {
	// Most have no query and nothing like a dot segment, which a loop without branches shows.
	all, dots, previous := uint8(inPath), uint8(0), uint8(slash)
	for _, c := range []byte(s) {
		class := plain[c]
		all &= class
		dots |= previous << 1 & class
		previous = class
	}
	if all != 0 && dots&dotOrEscape == 0 {
		return len(s), true
	}
	i := 0
	for ; i < len(s) && plain[s[i]]&inPath != 0; i++ {
		if c := s[i]; (c == '.' || c == '%') && (i == 0 || s[i-1] == '/') && mayBeDots(s[i:]) {
			return 0, false
		}
	}
	if i < len(s) && s[i] != '?' {
		return 0, false
	}
	for _, c := range []byte(s[i:]) {
		if plain[c]&inQuery == 0 {
			return 0, false
		}
	}
	return i, true
}

// mayBeDots reports whether a segment starts as "." and ".." do in any spelling.
func mayBeDots(segment string) bool {
	return segment[0] == '.' || strings.HasPrefix(segment, "%2e") || strings.HasPrefix(segment, "%2E")
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }
