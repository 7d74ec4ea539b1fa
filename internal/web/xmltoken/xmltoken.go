// Package xmltoken splits XML into tags and text, and has no syntax errors: what is not
// markup is text. Real feeds and sitemaps are often not well-formed, and encoding/xml
// stops at a control character, a "<" in text or a version of 1.1 even when not strict.
// Nesting is left to the caller. Entities that a document defines are never expanded.
package xmltoken

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"
)

// ErrTooLong reports a tag, comment or run of text that is over the reader's limit.
var ErrTooLong = errors.New("a tag or text is too long")

// Kind says what a Token is.
type Kind int

// The kinds of token. An empty-element tag gives a Start and an End.
const (
	Text Kind = iota
	Start
	End
	Declaration // <?xml ...?>
	skipped     // a comment, a processing instruction or a part of the DTD
)

// Token is a piece of a document.
type Token struct {
	Kind  Kind
	Name  string // as written, with any prefix
	Attrs []Attr
	Text  []byte // valid until the next token is read
}

// Attr is an attribute.
type Attr struct{ Name, Value string }

// Reader reads tokens from UTF-8 text.
type Reader struct {
	in      *bufio.Reader
	limit   int
	raw     []byte // the current token as written
	text    []byte
	closing string // the empty element whose End is due
}

// NewReader returns a reader of tokens of up to limit bytes each.
func NewReader(r io.Reader, limit int) *Reader {
	return &Reader{in: bufio.NewReader(r), limit: limit}
}

// Next returns the next token. The error is io.EOF at the end of the input, also if
// that is inside a tag, a comment or a CDATA section.
func (r *Reader) Next() (Token, error) {
	if name := r.closing; name != "" {
		r.closing = ""
		return Token{Kind: End, Name: name}, nil
	}
	for {
		token, err := r.next()
		if err != nil || token.Kind != skipped {
			return token, err
		}
	}
}

func (r *Reader) next() (Token, error) {
	const cdataStart, cdataEnd = "<![CDATA[", "]]>"
	r.raw = r.raw[:0]
	ahead, err := r.in.Peek(len(cdataStart))
	if len(ahead) == 0 || err != nil && !errors.Is(err, io.EOF) && bytes.IndexByte(ahead, '>') < 0 {
		return Token{}, err
	}
	starts := func(prefix string) bool { return len(ahead) >= len(prefix) && string(ahead[:len(prefix)]) == prefix }
	switch {
	case ahead[0] != '<':
		return r.readText()
	case starts(cdataStart):
		if err := r.readThrough(cdataEnd); err != nil {
			return Token{}, err
		}
		r.text = appendText(r.text[:0], r.raw[len(cdataStart):len(r.raw)-len(cdataEnd)], false)
		return Token{Text: r.text}, nil
	case starts("<!--"):
		return Token{Kind: skipped}, r.readThrough("-->")
	case starts("<?xml") && len(ahead) > 5 && ahead[5] <= ' ':
		return Token{Kind: Declaration}, r.readThrough(">")
	case starts("<?") && startsName(ahead[2:]):
		return Token{Kind: skipped}, r.readThrough("?>")
	case starts("<!") && startsName(ahead[2:]):
		return Token{Kind: skipped}, r.readDirective()
	case startsName(ahead[1:]), starts("</") && startsName(ahead[2:]):
		return r.readTag()
	}
	return r.readText()
}

func (r *Reader) readByte() (byte, error) {
	if len(r.raw) > r.limit {
		return 0, ErrTooLong
	}
	c, err := r.in.ReadByte()
	if err == nil {
		r.raw = append(r.raw, c)
	}
	return c, err
}

func (r *Reader) unreadByte() {
	_ = r.in.UnreadByte() // it follows a ReadByte
	r.raw = r.raw[:len(r.raw)-1]
}

func (r *Reader) readThrough(end string) error {
	for !bytes.HasSuffix(r.raw, []byte(end)) {
		if _, err := r.readByte(); err != nil {
			return err
		}
	}
	return nil
}

// readText reads at least one byte, and stops before a "<".
func (r *Reader) readText() (Token, error) {
	for {
		c, err := r.readByte()
		switch {
		case errors.Is(err, io.EOF):
			return r.rawAsText(), nil
		case err != nil:
			return Token{}, err
		case c == '<' && len(r.raw) > 1:
			r.unreadByte()
			return r.rawAsText(), nil
		}
	}
}

func (r *Reader) rawAsText() Token {
	r.text = appendText(r.text[:0], r.raw, true)
	return Token{Text: r.text}
}

// readDirective reads <!DOCTYPE ...> or the like. It stops at a "[", so that each
// declaration in the internal subset is read by itself.
func (r *Reader) readDirective() error {
	var quote byte
	for {
		c, err := r.readByte()
		switch {
		case err != nil:
			return err
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '"' || c == '\'':
			quote = c
		case c == '>' || c == '[':
			return nil
		}
	}
}

// readTag reads what starts like a tag. It may turn out to be text, as in "a<b".
func (r *Reader) readTag() (Token, error) {
	var quote, previous byte
	for {
		c, err := r.readByte()
		switch {
		case err != nil:
			return Token{}, err
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case (c == '"' || c == '\'') && previous == '=':
			quote = c
		case c == '<' && len(r.raw) > 1:
			r.unreadByte()
			return r.rawAsText(), nil
		case c == '>':
			return r.parseTag(), nil
		}
		if c > ' ' {
			previous = c
		}
	}
}

func (r *Reader) parseTag() Token {
	inside, isEnd := strings.CutPrefix(string(r.raw[1:len(r.raw)-1]), "/")
	inside, isEmpty := strings.CutSuffix(inside, "/")
	name, rest := cutAt(inside, isSpace)
	attrs := parseAttrs(rest)
	if !isName(name) || attrs == nil && trimSpace(rest) != "" {
		return r.rawAsText() // such as <me@example.com>, or the middle of "a<b => c"
	}
	if isEnd {
		return Token{Kind: End, Name: name}
	}
	if isEmpty {
		r.closing = name
	}
	return Token{Kind: Start, Name: name, Attrs: attrs}
}

// parseAttrs accepts values without quotes. An attribute with no value has its name for one.
func parseAttrs(s string) (attrs []Attr) {
	for s = trimSpace(s); s != ""; s = trimSpace(s) {
		var name, value string
		name, s = cutAt(s, func(c rune) bool { return c == '=' || isSpace(c) })
		after, hasValue := strings.CutPrefix(trimSpace(s), "=")
		after = trimSpace(after)
		switch {
		case !hasValue:
			value = name
		case after != "" && (after[0] == '"' || after[0] == '\''):
			value, s, _ = strings.Cut(after[1:], after[:1])
		default:
			value, s = cutAt(after, isSpace)
		}
		if isName(name) {
			attrs = append(attrs, Attr{Name: name, Value: string(appendText(nil, []byte(value), true))})
		}
	}
	return attrs
}

func cutAt(s string, stop func(rune) bool) (before, from string) {
	if i := strings.IndexFunc(s, stop); i >= 0 {
		return s[:i], s[i:]
	}
	return s, ""
}

func isSpace(c rune) bool       { return c <= ' ' }
func trimSpace(s string) string { return strings.TrimLeftFunc(s, isSpace) }

func startsName(b []byte) bool {
	c, _ := utf8.DecodeRune(b)
	return c == '_' || c == ':' || unicode.IsLetter(c) || unicode.Is(unicode.Nl, c)
}

func isName(s string) bool {
	return s != "" && !strings.ContainsFunc(s, func(c rune) bool { return !isNameChar(c) })
}

func isNameChar(c rune) bool {
	return unicode.IsLetter(c) || unicode.IsNumber(c) || unicode.IsMark(c) || strings.ContainsRune("_:-.·・", c)
}
