package structured

import (
	"encoding/json"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/net/html"
)

const maxDepth = 100

// parseLoosely returns the objects and lists in a script, up to the first that cannot be
// read. Sites write JSON-LD with text templates, so it accepts their usual mistakes:
// comments, missing and extra commas, missing values, single quotes, names without quotes,
// and strings with raw line breaks, raw quotes, unknown escapes or HTML entities.
func parseLoosely(text string, size *budget) (values []any) {
	p := looseParser{rest: text, size: size}
	for {
		p.skipSpace()
		if p.rest == "" {
			return values
		}
		if p.rest[0] != '{' && p.rest[0] != '[' {
			p.rest = strings.TrimPrefix(p.rest[1:], "![CDATA[")
			continue
		}
		value, ok := p.value(0)
		if !ok {
			return values
		}
		values = append(values, value)
	}
}

type looseParser struct {
	rest string
	size *budget
}

// skipSpace skips white space and comments.
func (p *looseParser) skipSpace() {
	for {
		p.rest = trimSpace(p.rest)
		switch {
		case strings.HasPrefix(p.rest, "/*"):
			_, p.rest, _ = strings.Cut(p.rest[2:], "*/")
		case strings.HasPrefix(p.rest, "//"):
			_, p.rest, _ = strings.Cut(p.rest, "\n")
		default:
			return
		}
	}
}

func trimSpace(text string) string {
	for text != "" && text[0] <= ' ' {
		text = text[1:]
	}
	return text
}

// accept skips the next character if it is c.
func (p *looseParser) accept(c byte) bool {
	p.skipSpace()
	if p.rest == "" || p.rest[0] != c {
		return false
	}
	p.rest = p.rest[1:]
	return true
}

func (p *looseParser) value(depth int) (value any, ok bool) {
	if depth > maxDepth || !p.size.spend(0) {
		return nil, false
	}
	switch {
	case p.accept('{'):
		return p.object(depth + 1)
	case p.accept('['):
		return p.list(depth + 1)
	case p.atString():
		return p.quoted()
	}
	switch word := p.word(); {
	case word == "true", word == "false":
		return word == "true", true
	case word == "", word == "null", word == "undefined":
		return nil, true
	case strings.ContainsAny(word[:1], "-0123456789") && json.Valid([]byte(word)):
		return json.Number(word), true
	default:
		return word, true
	}
}

func (p *looseParser) object(depth int) (Object, bool) {
	object := Object{}
	for !p.accept('}') {
		if p.accept(',') {
			continue
		}
		name, ok := p.name()
		if !ok {
			return nil, false
		}
		value, ok := p.value(depth)
		if !ok {
			return nil, false
		}
		if name == "@type" {
			value = shortTypes(value)
		}
		object[ShortName(name)] = value
	}
	return object, true
}

// name reads a member's name and the colon after it.
func (p *looseParser) name() (name string, ok bool) {
	if p.atString() {
		name, ok = p.quoted()
	} else {
		name = p.word()
		ok = name != ""
	}
	return name, ok && p.accept(':')
}

func (p *looseParser) list(depth int) ([]any, bool) {
	list := []any{}
	for !p.accept(']') {
		if p.accept(',') {
			continue
		}
		before := len(p.rest)
		value, ok := p.value(depth)
		if !ok || len(p.rest) == before {
			return nil, false
		}
		list = append(list, value)
	}
	return list, true
}

// word reads text that has no quotes, up to the next punctuation of JSON.
func (p *looseParser) word() string {
	end := strings.IndexAny(p.rest, ",:{}[]\"\n")
	if end < 0 {
		end = len(p.rest)
	}
	word := p.rest[:end]
	p.rest = p.rest[end:]
	return strings.TrimSpace(word)
}

func (p *looseParser) atString() bool {
	return p.rest != "" && (p.rest[0] == '"' || p.rest[0] == '\'')
}

// quoted reads a string.
func (p *looseParser) quoted() (text string, ok bool) {
	quote, body := p.rest[0], p.rest[1:]
	for i := 0; i < len(body); i++ {
		switch {
		case body[i] == '\\':
			i++
		case body[i] == quote && canFollowString(body[i+1:]):
			p.rest = body[i+1:]
			p.size.text += i
			return decodeEntities(unescape(body[:i])), true
		}
	}
	return "", false
}

// canFollowString reports whether a quote before text ends its string. If not, the
// template did not escape it, as in "He said "no", and left".
func canFollowString(text string) bool {
	next := trimSpace(text)
	if next == "" {
		return true
	}
	switch next[0] {
	case ':', '}', ']':
		return true
	case '/':
		return strings.HasPrefix(next, "//") || strings.HasPrefix(next, "/*")
	case '"':
		return len(next) < len(text) // a comma is missing
	case ',':
		return canFollowComma(trimSpace(next[1:]))
	}
	return false
}

// canFollowComma reports whether text starts with a value, a name or a closing bracket.
func canFollowComma(text string) bool {
	if text == "" || strings.IndexByte(`"'{}[],/-0123456789`, text[0]) >= 0 {
		return true
	}
	after := strings.TrimLeft(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_@")
	switch text[:len(text)-len(after)] {
	case "true", "false", "null":
		return true
	}
	return strings.HasPrefix(after, ":")
}

// unescape decodes the escapes of JSON. An unknown one gives the character after the backslash.
func unescape(text string) string {
	if !strings.Contains(text, `\`) {
		return text
	}
	out := make([]byte, 0, len(text))
	for {
		before, after, _ := strings.Cut(text, `\`)
		out = append(out, before...)
		if after == "" {
			return string(out)
		}
		if r, rest, ok := cutUnicodeEscape(text[len(before):]); ok {
			out, text = utf8.AppendRune(out, r), rest
			continue
		}
		c := after[0]
		if i := strings.IndexByte("bfnrt", c); i >= 0 {
			c = "\b\f\n\r\t"[i]
		}
		out, text = append(out, c), after[1:]
	}
}

// cutUnicodeEscape reads one \uXXXX, or two that are a surrogate pair.
func cutUnicodeEscape(text string) (r rune, rest string, ok bool) {
	r, ok = codeUnit(text)
	if !ok {
		return 0, text, false
	}
	if utf16.IsSurrogate(r) {
		low, _ := codeUnit(text[6:])
		if pair := utf16.DecodeRune(r, low); pair != utf8.RuneError {
			return pair, text[12:], true
		}
	}
	return r, text[6:], true
}

func codeUnit(text string) (unit rune, ok bool) {
	if len(text) < 6 || !strings.HasPrefix(text, `\u`) {
		return 0, false
	}
	n, err := strconv.ParseUint(text[2:6], 16, 16)
	return rune(n), err == nil
}

// decodeEntities decodes the HTML entities that end in a semicolon. Those without one stay,
// so the URL "?a=1&copy=2" is not damaged.
func decodeEntities(text string) string {
	const longest = len("&CounterClockwiseContourIntegral;")
	if !strings.Contains(text, "&") {
		return text
	}
	var out strings.Builder
	for {
		start := strings.IndexByte(text, '&')
		if start < 0 {
			return out.String() + text
		}
		out.WriteString(text[:start])
		text = text[start:]
		entity := text[:strings.IndexByte(text[:min(len(text), longest)], ';')+1]
		decoded := html.UnescapeString(entity)
		// One entity gives at most two characters. More means that only a prefix was decoded.
		if entity == "" || utf8.RuneCountInString(decoded) > 2 {
			entity, decoded = "&", "&"
		}
		out.WriteString(decoded)
		text = text[len(entity):]
	}
}
