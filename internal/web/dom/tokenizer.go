package dom

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"strings"

	"golang.org/x/net/html/atom"
)

// A tag is a start tag or an end tag. Its span is from its name to its end.
type tag struct {
	*element
	span
	selfClosing bool
}

// A tokenizer reads the tokens of a page. The builder tells it where each one starts.
type tokenizer struct {
	page  []byte
	marks marks
	at    int // the end of the last token
	tag   tag // the last one read
	*refusal
}

// withUnixLines returns a copy of text whose lines all end in LF.
func withUnixLines(text []byte) []byte {
	page := make([]byte, 0, len(text))
	for {
		line, rest, more := bytes.Cut(text, []byte("\r"))
		if page, text = append(page, line...), rest; !more {
			return page
		}
		if len(rest) == 0 || rest[0] != '\n' {
			page = append(page, '\n')
		}
	}
}

func startsMarkup(page []byte, i int) bool {
	if i+1 >= len(page) {
		return false
	}
	c := page[i+1]
	return c == '/' || isLetter(c) || c == '!' || c == '?'
}

// skipSpace returns a text without its leading white space.
func (z *tokenizer) skipSpace(text span) span {
	rest := spanOf(skipSpace(z.page[:text.to], int(text.from)), int(text.to))
	z.declineEscapedSpace(rest)
	return rest
}

// withoutFirstBreak drops the line break that may follow <pre> or <textarea>.
func (z *tokenizer) withoutFirstBreak(text span) span {
	z.declineEscapedSpace(text)
	if !text.isEmpty() && z.page[text.from] == '\n' {
		text.from++
	}
	return text
}

// declineEscapedSpace declines a page if a text starts with white space that is written as a
// character reference, such as "&#10;". The rules see only the page's bytes.
func (z *tokenizer) declineEscapedSpace(text span) {
	content := z.page[text.from:text.to]
	if bytes.HasPrefix(content, []byte("&")) && class[decoded(content)[0]]&space != 0 {
		z.decline("white space as a character reference")
	}
}

// readTag reads the tag whose name is at i into z.tag. There is none if the page ends inside it.
func (z *tokenizer) readTag(i int) bool {
	page := z.page
	if i+8 >= len(page) {
		return z.readAnyTag(i)
	}
	e, length := commonName(binary.LittleEndian.Uint64(page[i:]))
	end := i + length + len(">")
	if e != nil && page[end-1] == ' ' {
		end = z.plainTagEnd(end)
	}
	if e == nil || end < 0 {
		return z.readAnyTag(i)
	}
	z.tag = tag{e, spanOf(i, end), page[end-len("/>")] == '/'}
	z.at = end
	return true
}

// commonName reads a known name at the start of eight bytes, which a space or ">" must follow.
// It returns nil for anything else.
func commonName(word uint64) (_ *element, length int) {
	// Letters have a bit that no delimiter has. Digits lack it too, and end the names of headings.
	end := uint(bits.TrailingZeros64(^word&0x4040404040404040|1<<62)) & 56
	if byte(word>>end)-'1' < 6 {
		end = (end + 8) & 56
	}
	name, after := word&(1<<end-1), byte(word>>end)
	slot := &elementTable[slotOf(name)]
	if slot.key != name || after != ' ' && after != '>' {
		return nil, 0
	}
	return slot.element, int(end / 8)
}

func (z *tokenizer) readAnyTag(i int) bool {
	page, t := z.page, &z.tag
	nameEnd := skipTo(page, i, endsName)
	t.element = elementNamed(lowered(frozen(page[i:nameEnd])))
	attrs, end, selfClosing := readAttrs(page, nameEnd, make([]rawAttr, 0, 6))
	if len(attrs) >= manyAttrs {
		z.decline("too many attributes")
	}
	if end < 0 {
		z.at = len(page)
		return false
	}
	t.span, t.selfClosing, z.at = spanOf(i, end), selfClosing, end
	return true
}

// plainTagEnd returns the end of a tag from a space after its name, if each value in it is written
// as name="value" and it cannot have manyAttrs attributes. Otherwise it returns -1.
func (z *tokenizer) plainTagEnd(i int) int {
	page := z.page
	for unquoted := 0; ; {
		stop := z.marks.stops.next(i)
		unquoted += stop - i // an attribute takes at least two of these bytes
		switch {
		case stop+1 >= len(page), unquoted >= 2*manyAttrs-2:
			return -1
		case page[stop] == '>':
			return stop + 1
		case stop == i, page[stop+1] != '"', class[page[stop-1]]&endsName != 0:
			return -1
		}
		unquoted++
		i = z.marks.quotes.next(stop+len(`="`)) + 1
	}
}

// readRawText reads the content of an element that holds no markup.
func (z *tokenizer) readRawText(e *element) span {
	from := z.at
	if e.atom == atom.Script {
		z.at = skipScript(z.page, from)
	} else {
		z.at = skipRawText(z.page, from, e.name)
	}
	return spanOf(from, z.at)
}

// readRawEnd reads the end tag that follows raw text, if the page has one.
func (z *tokenizer) readRawEnd() {
	if z.at < len(z.page) {
		z.readTag(z.at + len("</"))
	}
}

// A declaration is a kind of token that is neither a tag nor a text.
type declaration uint8

const (
	commentToken declaration = iota
	cdataToken               // a comment, except in SVG
	doctypeToken
)

// readDeclaration reads a comment, what is taken for one, or a doctype. It returns the
// whole of a doctype, and the inside of the others.
func (z *tokenizer) readDeclaration(i int) (declaration, span) {
	page, from, ending := z.page, i+len("<!"), ">"
	switch {
	case bytes.HasPrefix(page[i:], []byte("<!--")):
		from = i + len("<!--")
		z.at = skipComment(page, from)
		if seen := frozen(page[from:z.at]); seen == ">" || seen == "->" {
			ending = seen
		} else if ending = "-->"; strings.HasSuffix(seen, "--!>") {
			ending = "--!>"
		}
	case page[i+1] == '?':
		from--
		fallthrough
	default:
		z.at = skipPast(page, from, '>')
	}
	inside, ended := bytes.CutSuffix(page[from:z.at], []byte(ending))
	announces := func(word string) bool {
		return string(page[i:from]) == "<!" && len(inside) >= len(word) && equalFold(inside[:len(word)], word)
	}
	switch {
	case !ended:
		z.decline("a comment without an end")
	case announces("doctype"):
		return doctypeToken, spanOf(i, z.at)
	case announces("[cdata["):
		return cdataToken, spanOf(from, from+len(inside))
	}
	return commentToken, spanOf(from, from+len(inside))
}
