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

func (b *builder) read() {
	page, opens := b.page, b.marks.opens
	for i := opens.next(0); i+1 < len(page) && b.declined == ""; i = opens.next(max(i+1, b.at)) {
		i = b.readNested(i)
		if i >= b.at && startsMarkup(page, i) {
			b.readMarkup(i)
		}
	}
	b.readTextBefore(len(page))
}

func startsMarkup(page []byte, i int) bool {
	if i+1 >= len(page) {
		return false
	}
	c := page[i+1]
	return c == '/' || isLetter(c) || c == '!' || c == '?'
}

func (b *builder) readTextBefore(i int) {
	if i > b.at {
		b.characters(spanOf(b.at, i))
	}
}

// readMarkup reads the tag, comment or doctype at i, and the text before it.
func (b *builder) readMarkup(i int) {
	b.readTextBefore(i)
	switch page := b.page; {
	case isLetter(page[i+1]):
		if b.readTag(i + 1) {
			b.start(&b.tag)
		}
	case page[i+1] == '/' && i+2 < len(page) && isLetter(page[i+2]):
		if b.readTag(i + 2) {
			b.end(&b.tag)
		}
	default:
		b.readDeclaration(i)
	}
	if len(b.nodes)+len(b.lastComments) > maxNodes {
		b.decline("too many nodes")
	}
}

// skipSpace returns a text without its leading white space.
func (b *builder) skipSpace(text span) span {
	rest := spanOf(skipSpace(b.page[:text.to], int(text.from)), int(text.to))
	b.declineEscapedSpace(rest)
	return rest
}

// withoutFirstBreak drops the line break that may follow <pre> or <textarea>.
func (b *builder) withoutFirstBreak(text span) span {
	b.declineEscapedSpace(text)
	if !text.isEmpty() && b.page[text.from] == '\n' {
		text.from++
	}
	return text
}

// declineEscapedSpace declines a page if a text starts with white space that is written as a
// character reference, such as "&#10;". The rules see only the page's bytes.
func (b *builder) declineEscapedSpace(text span) {
	content := b.tree.text(text)
	if bytes.HasPrefix(content, []byte("&")) && class[decoded(content)[0]]&space != 0 {
		b.decline("white space as a character reference")
	}
}

// readTag reads the tag whose name is at i into b.tag. There is none if the page ends inside it.
func (b *builder) readTag(i int) bool {
	page := b.page
	if i+8 >= len(page) {
		return b.readAnyTag(i)
	}
	e, length := commonName(binary.LittleEndian.Uint64(page[i:]))
	end := i + length + len(">")
	if e != nil && page[end-1] == ' ' {
		end = b.plainTagEnd(end)
	}
	if e == nil || end < 0 {
		return b.readAnyTag(i)
	}
	b.tag = tag{e, spanOf(i, end), page[end-len("/>")] == '/'}
	b.at = end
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

func (b *builder) readAnyTag(i int) bool {
	page, t := b.page, &b.tag
	nameEnd := skipTo(page, i, endsName)
	t.element = elementNamed(lowered(frozen(page[i:nameEnd])))
	attrs, end, selfClosing := readAttrs(page, nameEnd, make([]rawAttr, 0, 6))
	if len(attrs) >= manyAttrs {
		b.decline("too many attributes")
	}
	if end < 0 {
		b.at = len(page)
		return false
	}
	t.span, t.selfClosing, b.at = spanOf(i, end), selfClosing, end
	return true
}

// plainTagEnd returns the end of a tag from a space after its name, if each value in it is written
// as name="value" and it cannot have manyAttrs attributes. Otherwise it returns -1.
func (b *builder) plainTagEnd(i int) int {
	page := b.page
	for unquoted := 0; ; {
		stop := b.marks.stops.next(i)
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
		i = b.marks.quotes.next(stop+len(`="`)) + 1
	}
}

// insertRaw inserts an element that holds no markup, and reads on to its end.
func (b *builder) insertRaw(t *tag) {
	var to int
	if t.atom == atom.Script {
		to = skipScript(b.page, b.at)
	} else {
		to = skipRawText(b.page, b.at, t.name)
	}
	b.insert(t)
	switch text := spanOf(b.at, to); {
	case t.atom == atom.Title:
		b.insertText(text)
	case t.atom == atom.Textarea:
		b.insertText(b.withoutFirstBreak(text))
	case !text.isEmpty():
		b.add(flatNode{span: text, parent: b.current().node, name: rawTextName})
	}
	b.pop()
	b.at = to
	if to < len(b.page) {
		b.readTag(to + len("</"))
	}
}

// readDeclaration reads a comment, what is taken for one, or a doctype.
func (b *builder) readDeclaration(i int) {
	page, from, ending := b.page, i+len("<!"), ">"
	switch {
	case bytes.HasPrefix(page[i:], []byte("<!--")):
		from = i + len("<!--")
		b.at = skipComment(page, from)
		if seen := frozen(page[from:b.at]); seen == ">" || seen == "->" {
			ending = seen
		} else if ending = "-->"; strings.HasSuffix(seen, "--!>") {
			ending = "--!>"
		}
	case page[i+1] == '?':
		from--
		fallthrough
	default:
		b.at = skipPast(page, from, '>')
	}
	inside, ended := bytes.CutSuffix(page[from:b.at], []byte(ending))
	announces := func(word string) bool {
		return string(page[i:from]) == "<!" && len(inside) >= len(word) && equalFold(inside[:len(word)], word)
	}
	switch {
	case !ended:
		b.decline("a comment without an end")
	case announces("doctype"):
		b.readDoctype(page[i:b.at])
	case announces("[cdata[") && b.current().mode == inSVG:
		b.decline("CDATA")
	default:
		b.comment(spanOf(from, from+len(inside)))
	}
}
