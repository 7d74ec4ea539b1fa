package dom

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"strings"
	"unsafe"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// A tag is a start tag or an end tag.
type tag struct {
	*element
	name        string
	atom        atom.Atom
	attrs       []html.Attribute
	selfClosing bool
	repeats     bool // it names an attribute twice
}

// withUnixLines returns a copy of text whose lines all end in LF.
func withUnixLines(text []byte) []byte {
	if bytes.IndexByte(text, '\r') < 0 {
		return bytes.Clone(text)
	}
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

// frozen makes a string of bytes that are not written while it is in use.
func frozen(part []byte) string {
	return unsafe.String(unsafe.SliceData(part), len(part))
}

func trimSpace(text string) string {
	for text != "" && class[text[0]]&space != 0 {
		text = text[1:]
	}
	return text
}

func (b *builder) read() {
	page := b.page
	for b.at < len(page) && b.declined == "" {
		i := b.readText()
		switch {
		case i == len(page) || b.declined != "":
			return
		case isLetter(page[i+1]):
			if b.readStartTag(i + 1) {
				b.start(&b.tag)
			}
		case b.endsCurrent(i):
			b.at = i + len(b.current().name) + len("</>")
			b.endCurrent()
		case page[i+1] == '/' && i+2 < len(page) && isLetter(page[i+2]):
			if b.readEndTag(i + 2) {
				b.end(&b.tag)
			}
		default:
			b.readDeclaration(i)
		}
	}
}

// These have what ends a text or a quoted value, or needs decoding.
var (
	endsPlainText  = newByteSet("<&")
	endsPlainValue = newByteSet(`"&`)
)

// readText reads up to the next markup, and returns where that starts.
func (b *builder) readText() int {
	page, from := b.page, b.at
	i := from
	if page[i] != '<' {
		if i++; i < len(page) && page[i] != '<' { // a lone line break is the commonest text
			i = endsPlainText.index(page, i)
		}
	}
	if isPlain := page[from] != '&' && startsMarkup(page, i); !isPlain {
		i = markupFrom(page, i)
		b.text(b.decoded(from, i))
	} else if i > from {
		b.text(frozen(page[from:i]))
	}
	return i
}

func startsMarkup(page []byte, i int) bool {
	if i+1 >= len(page) || page[i] != '<' {
		return false
	}
	c := page[i+1]
	return c == '/' || isLetter(c) || c == '!' || c == '?'
}

// markupFrom returns where the next tag, comment or doctype starts, or len(page).
func markupFrom(page []byte, i int) int {
	for i < len(page) {
		i = skipPast(page, i, '<')
		if startsMarkup(page, i-1) {
			return i - 1
		}
	}
	return len(page)
}

func (b *builder) decoded(from, to int) string {
	if bytes.IndexByte(b.page[from:to], '&') < 0 {
		return frozen(b.page[from:to])
	}
	done, rest := decodeCommon(b.page[from:to])
	if len(rest) == 0 {
		return frozen(done)
	}
	return frozen(done) + html.UnescapeString(frozen(rest))
}

// lowered changes a name to lower case, in place.
func lowered(name []byte) []byte {
	for i, c := range name {
		if c-'A' <= 'Z'-'A' {
			name[i] = c | 0x20
		}
	}
	return name
}

func (b *builder) readName(i int) (end int) {
	page, t := b.page, &b.tag
	t.attrs, t.repeats, t.selfClosing = nil, false, false
	if i+8 < len(page) {
		// Most names are a few small letters, which all have a bit that no delimiter has.
		word := binary.LittleEndian.Uint64(page[i:])
		n := bits.TrailingZeros64(^word&0x4040404040404040) / 8
		key := word & (1<<(8*n) - 1)
		if e := elementTable[slotOf(key)]; e != nil && e.key == key && len(e.name) == n && class[page[i+n]]&endsName != 0 {
			t.element, t.name, t.atom = e, e.name, e.atom
			return i + n
		}
	}
	end = skipTo(page, i, endsName)
	t.name = frozen(lowered(page[i:end]))
	t.element, t.atom = elementNamed(t.name), atom.Lookup(page[i:end])
	return end
}

// advance moves on to the end of a tag. There is none if the page ends inside it.
func (b *builder) advance(end int) bool {
	if b.at = end; end < 0 {
		b.at = len(b.page)
	}
	return end >= 0
}

// endsCurrent reports whether the tag at i is the current node's end tag, and does no more
// than close it. Most end tags are.
func (b *builder) endsCurrent(i int) bool {
	current := b.current()
	if current.endTag == 0 || current.mode != inBody && current.mode != inCell || i+9 > len(b.page) {
		return false
	}
	unused := uint(64 - 8*len("/>") - 8*len(current.name))
	if binary.LittleEndian.Uint64(b.page[i+1:])<<(unused&63) != current.endTag {
		return false
	}
	last := len(b.formatting) - 1
	return current.kind != formatting || last >= 0 && b.formatting[last].node == current.node
}

func (b *builder) endCurrent() {
	if b.current().kind == formatting {
		b.formatting = b.formatting[:len(b.formatting)-1]
	}
	b.epilogue = nil
	b.pop()
}

func (b *builder) readEndTag(i int) bool {
	return b.advance(skipAttrs(b.page, b.readName(i)))
}

func (b *builder) readStartTag(i int) bool {
	t, end := &b.tag, b.readName(i)
	if end < len(b.page) && b.page[end] == '>' {
		return b.advance(end + 1)
	}
	if b.readPlainAttrs(end) {
		return true
	}
	b.raw = b.raw[:0]
	if end, t.selfClosing = readAttrs(b.page, end, &b.raw); len(b.raw) >= manyAttrs {
		b.decline("too many attributes")
		return false
	}
	if !b.advance(end) || len(b.raw) == 0 {
		return end >= 0
	}
	attrs := b.tree.attrs.take(len(b.raw), &attrSlabs)[:0]
	for _, raw := range b.raw {
		key := frozen(lowered(raw.key))
		if hasKey(attrs, key) {
			t.repeats = true
			continue
		}
		attrs = attrs[:len(attrs)+1]
		attrs[len(attrs)-1].Key, attrs[len(attrs)-1].Val = key, frozen(decodeAttr(raw.value))
	}
	t.attrs = attrs[:len(attrs):len(attrs)]
	return true
}

// readPlainAttrs reads the rest of a start tag from the end of its name, in one pass, if each
// attribute is written as name="value" after one space. Otherwise it reports false.
func (b *builder) readPlainAttrs(i int) bool {
	const most = 8
	page, room := b.page, b.tree.attrs.peek(most, &attrSlabs)
	var n int
	for ; n < most && i+16 < len(page) && page[i] == ' '; n++ {
		keyEnd := plainKeyEnd(page, i+1)
		if keyEnd == i+1 || keyEnd+2 >= len(page) || string(page[keyEnd:keyEnd+2]) != `="` {
			break
		}
		key, valueEnd := frozen(page[i+1:keyEnd]), endsPlainValue.index(page, keyEnd+2)
		if valueEnd+1 >= len(page) || page[valueEnd] != '"' || hasKey(room[:n], key) {
			break
		}
		room[n].Key, room[n].Val = key, frozen(page[keyEnd+2:valueEnd])
		i = valueEnd + 1
		if page[i] == '>' {
			b.tag.attrs = b.tree.attrs.take(n+1, &attrSlabs)
			return b.advance(i + 1)
		}
	}
	clear(room[:n])
	return false
}

// plainKeyEnd returns the end of the small letters and hyphens at i, which has eight bytes after it.
func plainKeyEnd(page []byte, i int) int {
	// A small letter has two bits, of which a capital and every delimiter lack one.
	i += bits.TrailingZeros64(^binary.LittleEndian.Uint64(page[i:])&0x6060606060606060) / 8
	for i < len(page) && (page[i]&0x60 == 0x60 || page[i] == '-') {
		i++
	}
	return i
}

func hasKey(attrs []html.Attribute, key string) bool {
	for i := range attrs {
		if attrs[i].Key == key {
			return true
		}
	}
	return false
}

// insertRaw inserts an element that holds no markup, and reads on to its end.
func (b *builder) insertRaw(t *tag) {
	from, to := b.at, 0
	if t.atom == atom.Script {
		to = skipScript(b.page, from)
	} else {
		to = skipRawText(b.page, from, t.name)
	}
	b.insert(t)
	switch t.atom {
	case atom.Title:
		b.insertText(b.decoded(from, to))
	case atom.Textarea:
		b.insertText(withoutFirstBreak(b.decoded(from, to)))
	default:
		b.insertText(frozen(b.page[from:to]))
	}
	b.pop()
	if b.at = to; to < len(b.page) {
		b.readEndTag(to + len("</"))
	}
}

// withoutFirstBreak drops the line break that may follow <pre> or <textarea>.
func withoutFirstBreak(text string) string {
	return strings.TrimPrefix(strings.TrimPrefix(text, "\r"), "\n")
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
		b.comment(b.decoded(from, from+len(inside)))
	}
}
