package weburl

import (
	"bytes"
	"errors"
	"strings"
	"unicode/utf8"

	whatwg "github.com/nlnwa/whatwg-url/url"
)

var dropTabsAndNewlines = strings.NewReplacer("\t", "", "\n", "", "\r", "")

// resolveLong is resolveAny in linear time, for input over maxLength. The library
// reads only the authority. A crawl needs the result to count the link as skipped.
func (u URL) resolveLong(ref string) (URL, error) {
	ref = strings.TrimFunc(ref, func(r rune) bool { return r <= ' ' })
	ref, _, _ = strings.Cut(ref, "#")
	ref, query, hasQuery := strings.Cut(dropTabsAndNewlines.Replace(ref), "?")
	base, path, err := u.cutAuthority(strings.ReplaceAll(ref, `\`, "/"))
	if err != nil {
		return URL{}, err
	}
	out := []byte(base.s[:base.query])
	if path != "" {
		out = appendPath(out, base.path, path)
	}
	if hasQuery {
		out = appendEscaped(append(out, '?'), query, whatwg.SpecialQueryPercentEncodeSet)
	} else if path == "" {
		out = append(out, base.Query()...)
	}
	return split(string(out)), nil
}

// cutAuthority returns the path in ref, and the URL that the path is relative to.
// That is u, unless ref names a host.
func (u URL) cutAuthority(ref string) (base URL, path string, err error) {
	scheme, rest := cutScheme(ref)
	switch {
	case scheme == "" && u.s == "":
		return URL{}, "", errors.New("malformed URL: it has no scheme")
	case scheme == "":
		scheme = u.Scheme()
	case scheme != "http" && scheme != "https":
		return URL{}, "", ErrScheme
	}
	if u.s != "" && scheme == u.Scheme() && !strings.HasPrefix(rest, "//") {
		return u, rest, nil
	}
	authority, path, _ := strings.Cut(strings.TrimLeft(rest, "/"), "/")
	if len(authority) > maxLength {
		return URL{}, "", errors.New("malformed URL: its host is too long")
	}
	base, err = URL{}.resolveAny(scheme + "://" + authority + "/")
	return base, "/" + path, err
}

// cutScheme returns ref's scheme in lower case, if it has one, and the rest.
func cutScheme(ref string) (scheme, rest string) {
	for i, c := range []byte(ref) {
		isLetter := 'a' <= c|0x20 && c|0x20 <= 'z'
		switch {
		case isLetter, i > 0 && (isDigit(c) || c == '+' || c == '-' || c == '.'):
		case i > 0 && c == ':':
			return strings.ToLower(ref[:i]), ref[i+1:]
		default:
			return "", ref
		}
	}
	return "", ref
}

// appendPath applies a path to a URL without a query, whose own path starts at root.
func appendPath(url []byte, root int, path string) []byte {
	path, fromRoot := strings.CutPrefix(path, "/")
	if fromRoot {
		url = url[:root]
	} else {
		url = dropSegment(url, root)
	}
	var endsInDots bool
	for segment := range strings.SplitSeq(path, "/") {
		dots := countDots(segment)
		endsInDots = dots > 0
		switch dots {
		case 0:
			url = appendEscaped(append(url, '/'), segment, whatwg.PathPercentEncodeSet)
		case 2:
			url = dropSegment(url, root)
		}
	}
	if endsInDots {
		url = append(url, '/')
	}
	return url
}

func dropSegment(url []byte, root int) []byte {
	return url[:root+max(0, bytes.LastIndexByte(url[root:], '/'))]
}

// countDots returns 1 for "." and 2 for ".." in any spelling, and otherwise 0.
func countDots(segment string) int {
	if len(segment) > len("%2e%2e") {
		return 0
	}
	switch strings.ToLower(segment) {
	case ".", "%2e":
		return 1
	case "..", ".%2e", "%2e.", "%2e%2e":
		return 2
	}
	return 0
}

func appendEscaped(out []byte, text string, set *whatwg.PercentEncodeSet) []byte {
	const hex = "0123456789ABCDEF"
	var encoded [utf8.UTFMax]byte
	for _, r := range text {
		if !set.RuneShouldBeEncoded(r) {
			out = append(out, byte(r))
			continue
		}
		for _, c := range utf8.AppendRune(encoded[:0], r) {
			out = append(out, '%', hex[c>>4], hex[c&0xf])
		}
	}
	return out
}
