package xmltoken

import (
	"bytes"
	"html"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

// maxReference is longer than any entity's name in HTML.
const maxReference = 40

// appendText appends raw with its line ends normalized, without the characters that XML
// forbids, and with references decoded if asked.
func appendText(out, raw []byte, references bool) []byte {
	for len(raw) > 0 {
		c, size := utf8.DecodeRune(raw)
		if c == '&' && references {
			if decoded, length := reference(raw); length > 0 {
				for _, c := range decoded {
					out = appendChar(out, c)
				}
				raw = raw[length:]
				continue
			}
		}
		if c == '\r' {
			c = '\n'
			if bytes.HasPrefix(raw, []byte("\r\n")) {
				size++
			}
		}
		out = appendChar(out, c)
		raw = raw[size:]
	}
	return out
}

func appendChar(out []byte, c rune) []byte {
	switch {
	case c == '\v', c == '\f': // word processors' line and page breaks, which separate words
		return append(out, '\n')
	case c < ' ' && c != '\t' && c != '\n' && c != '\r', c == 0xFFFE, c == 0xFFFF:
		return out
	}
	return utf8.AppendRune(out, c)
}

// reference decodes the character reference or HTML entity that raw starts with. length
// is 0 if there is none. Unlike in HTML the ";" is required, so "?a=1&copy=2" stays.
func reference(raw []byte) (decoded string, length int) {
	if c, length := numericReference(raw); length > 0 {
		// Java and JavaScript programs write an emoji as two UTF-16 code units.
		low, more := numericReference(raw[length:])
		if pair := utf16.DecodeRune(c, low); pair != utf8.RuneError {
			return string(pair), length + more
		}
		return string(c), length
	}
	length = referenceLength(raw)
	if length == 0 || raw[1] == '#' {
		return "", 0
	}
	decoded = html.UnescapeString(string(raw[:length]))
	if utf8.RuneCountInString(decoded) > 2 || decoded == "&;" { // unknown, or matched in part
		return "", 0
	}
	return decoded, length
}

func referenceLength(raw []byte) int {
	return bytes.IndexByte(raw[:min(len(raw), maxReference)], ';') + 1
}

func numericReference(raw []byte) (c rune, length int) {
	length = referenceLength(raw)
	if length == 0 || !bytes.HasPrefix(raw, []byte("&#")) {
		return 0, 0
	}
	digits, base := raw[2:length-1], 10
	if len(digits) > 0 && digits[0]|0x20 == 'x' {
		digits, base = digits[1:], 16
	}
	code, err := strconv.ParseUint(string(digits), base, 31)
	if err != nil {
		return 0, 0
	}
	return rune(code), length
}
