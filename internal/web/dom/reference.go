package dom

import (
	"bytes"
	"unicode/utf8"

	"golang.org/x/net/html"
)

// decoded returns a text with its character references replaced. One that has none is not copied.
func decoded(text []byte) string {
	if bytes.IndexByte(text, '&') < 0 {
		return frozen(text)
	}
	return frozen(appendDecoded(make([]byte, 0, len(text)), text))
}

func appendDecoded(to, text []byte) []byte {
	to, rest := appendCommon(to, text)
	if len(rest) == 0 {
		return to
	}
	return append(to, html.UnescapeString(frozen(rest))...)
}

// appendCommon appends text with the commonest character references replaced. It
// stops at the first "&" of any other kind, where rest begins.
func appendCommon(to, text []byte) (done, rest []byte) {
	done, rest = to, text
	for {
		i := bytes.IndexByte(rest, '&')
		if i < 0 {
			return append(done, rest...), nil
		}
		done, rest = append(done, rest[:i]...), rest[i:]
		end := bytes.IndexByte(rest[:min(len(rest), len("&#65535;"))], ';')
		if end < 0 {
			return done, rest
		}
		r := commonReference(rest[1:end])
		if r == 0 {
			return done, rest
		}
		done, rest = utf8.AppendRune(done, r), rest[end+1:]
	}
}

// commonReference returns the character that "&name;" means, or 0 for a rarer name.
func commonReference(name []byte) (r rune) {
	switch string(name) {
	case "amp":
		return '&'
	case "lt":
		return '<'
	case "gt":
		return '>'
	case "quot":
		return '"'
	case "nbsp":
		return '\u00A0'
	}
	digits, numeric := bytes.CutPrefix(name, []byte("#"))
	for _, c := range digits {
		if !numeric || c < '0' || c > '9' {
			return 0
		}
		r = r*10 + rune(c-'0')
	}
	if 0x80 <= r && r < 0xA0 || !utf8.ValidRune(r) { // these stand for other characters
		return 0
	}
	return r
}

// decodeAttr replaces the character references in an attribute's value. In a
// value "&copy=3" is no reference, which html.UnescapeString does not know.
func decodeAttr(value []byte) []byte {
	if bytes.IndexByte(value, '&') < 0 && bytes.IndexByte(value, 0) < 0 {
		return value
	}
	if onlyAmps(value) {
		return bytes.ReplaceAll(value, []byte("&amp;"), []byte("&"))
	}
	done, rest := appendCommon(make([]byte, 0, len(value)), value) // enough for JSON, which makes the longest values
	if rest == nil && bytes.IndexByte(value, 0) < 0 {
		return done
	}
	tag := append([]byte(`<a b="`), bytes.ReplaceAll(value, []byte(`"`), []byte("&quot;"))...)
	z := html.NewTokenizer(bytes.NewReader(append(tag, `">`...)))
	z.Next()
	_, decoded, _ := z.TagAttr()
	return decoded
}

// decodedValue is decodeAttr for a page that has no NUL.
func decodedValue(value []byte) []byte {
	if bytes.IndexByte(value, '&') < 0 {
		return value
	}
	return decodeAttr(value)
}

// onlyAmps reports whether each "&" starts "&amp;" or a query's "&name=".
func onlyAmps(value []byte) bool {
	for i, c := range value {
		if c == 0 {
			return false
		}
		if c != '&' || bytes.HasPrefix(value[i:], []byte("&amp;")) {
			continue
		}
		end := i + 1
		for end < len(value) && (isLetter(value[end]) || '0' <= value[end] && value[end] <= '9') {
			end++
		}
		if end == len(value) || value[end] != '=' {
			return false
		}
	}
	return true
}
