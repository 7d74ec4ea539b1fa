package charset

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
)

// EncodeQuery returns a link with what is not ASCII in its query percent-encoded in
// the named encoding, as a browser sends it from a page in that encoding. The rest
// of a URL is always UTF-8.
func EncodeQuery(ref, name string) string {
	if name == utf8Name || name == utf16LE || name == utf16BE || name == replacement {
		return ref
	}
	start := strings.IndexByte(ref, '?')
	if start < 0 || !strings.ContainsFunc(ref[start:], isWide) || strings.Contains(ref[:start], "#") {
		return ref
	}
	enc, err := htmlindex.Get(name)
	if err != nil {
		return ref
	}
	out, encoder := []byte(ref[:start]), enc.NewEncoder()
	query, fragment, hasFragment := strings.Cut(ref[start:], "#")
	for query != "" {
		wide := runOf(query, false)
		end := wide + runOf(query[wide:], true)
		out = appendEncoded(append(out, query[:wide]...), encoder, query[wide:end])
		query = query[end:]
	}
	if hasFragment {
		out = append(append(out, '#'), fragment...)
	}
	return string(out)
}

func isWide(r rune) bool { return r >= utf8.RuneSelf }

// runOf returns the length of the run of wide, or else ASCII, characters that s starts with.
func runOf(s string, wide bool) int {
	if i := strings.IndexFunc(s, func(r rune) bool { return isWide(r) != wide }); i >= 0 {
		return i
	}
	return len(s)
}

// appendEncoded writes a character that the encoding lacks as an escaped "&#N;".
func appendEncoded(out []byte, encoder *encoding.Encoder, text string) []byte {
	encoded, err := encoder.String(text)
	switch first, size := utf8.DecodeRuneInString(text); {
	case err == nil:
		for _, c := range []byte(encoded) {
			if c <= ' ' || c == '#' || c > '~' {
				out = fmt.Appendf(out, "%%%02X", c)
			} else {
				out = append(out, c)
			}
		}
	case size == len(text):
		out = fmt.Appendf(out, "%%26%%23%d%%3B", first)
	default:
		for _, r := range text {
			out = appendEncoded(out, encoder, string(r))
		}
	}
	return out
}
