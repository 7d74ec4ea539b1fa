package markdown

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

var (
	// blockMarker ends at the character that would make a line something other than text.
	blockMarker = regexp.MustCompile(`^(?:(#)#{0,5}(?: |$)|(>)|([-+])(?: |$)|([-=:|])[-=:| ]*$|\d{1,9}([.)])(?: |$))`)
	entity      = regexp.MustCompile(`^&#?[0-9A-Za-z]{1,32};`)
)

// appendEscaped writes text so that Markdown reads it as text, with no more
// backslashes than that takes: snake_case and "a * b" are left alone.
func appendEscaped(out []byte, text string, startsLine bool) []byte {
	marker := -1
	if startsLine && text != "" && strings.IndexByte("#>-+=:|0123456789", text[0]) >= 0 {
		for i, at := range blockMarker.FindStringSubmatchIndex(text) {
			if i > 1 && at >= 0 {
				marker = at
				break
			}
		}
	}
	for i := range len(text) {
		if i == marker || isMarkup(text, i) {
			out = append(out, '\\')
		}
		out = append(out, text[i])
	}
	return out
}

func isMarkup(text string, i int) bool {
	switch text[i] {
	case '\\', '`', '[', ']':
		return true
	case '*', '~':
		return i == 0 || text[i-1] != ' ' || !strings.HasPrefix(text[i+1:], " ")
	case '_':
		before, _ := utf8.DecodeLastRuneInString(text[:i])
		after, _ := utf8.DecodeRuneInString(text[i+1:])
		return !isAlphanumeric(before) || !isAlphanumeric(after)
	case '<':
		return !strings.HasPrefix(text[i+1:], " ")
	case '&':
		return entity.MatchString(text[i:min(len(text), i+36)])
	}
	return false
}

func isAlphanumeric(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

// fence returns a run of at least so many backticks that is longer than any in text.
func fence(text string, least int) string {
	run := 0
	for i := range len(text) {
		if run++; text[i] != '`' {
			run = 0
		}
		least = max(least, run+1)
	}
	return strings.Repeat("`", least)
}

func appendCode(out []byte, text string) []byte {
	ticks := fence(text, 1)
	if len(ticks) > 1 {
		text = " " + text + " "
	}
	return append(append(append(out, ticks...), text...), ticks...)
}

// destination writes a URL as the target of a link.
func destination(url string) string {
	const hex = "0123456789ABCDEF"
	out := make([]byte, 0, len(url))
	for i := range len(url) {
		switch c := url[i]; {
		case c <= ' ' || c == 0x7f || c == '<' || c == '>' || c == '`' || c == '|':
			out = append(out, '%', hex[c>>4], hex[c&15])
		case c == '(' || c == ')' || c == '\\' || c == '&' && isMarkup(url, i):
			out = append(out, '\\', c)
		default:
			out = append(out, c)
		}
	}
	return string(out)
}
