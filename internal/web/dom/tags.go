package dom

import (
	"bytes"
	"iter"
	"strings"
	"unsafe"
)

// This file holds the parts of the HTML tokenizer that say where a tag, a
// comment or a run of raw text ends. Each function takes the text and an
// offset, and returns an offset; none allocates.

// Classes of bytes inside a tag.
const (
	space    = 1 << iota
	endsName // ends a tag's name
	endsKey  // ends an attribute's name
	endsBare // ends an unquoted value
)

var class = func() (table [256]uint8) {
	for _, c := range " \t\n\f\r" {
		table[c] = space | endsName | endsKey | endsBare
	}
	table['>'] = endsName | endsKey | endsBare
	table['/'] = endsName | endsKey
	table['='] = endsKey
	return table
}()

func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }

// equalFold reports whether b is word, which is in lower case letters and
// hyphens, in any ASCII case.
func equalFold(b []byte, word string) bool {
	if len(b) != len(word) {
		return false
	}
	for i, c := range b {
		if c != word[i] && (!isLetter(c) || c|0x20 != word[i]) {
			return false
		}
	}
	return true
}

// lowered returns a name with its ASCII letters in lower case.
func lowered(name string) string {
	var changed []byte
	for i := range len(name) {
		if name[i]-'A' > 'Z'-'A' {
			continue
		}
		if changed == nil {
			changed = []byte(name)
		}
		changed[i] |= 0x20
	}
	if changed == nil {
		return name
	}
	return frozen(changed)
}

// isKey reports whether a name as it is written is key, in any letter case.
func isKey(name []byte, key string) bool {
	return len(name) == len(key) && (string(name) == key || strings.EqualFold(frozen(name), key))
}

// frozen makes a string of bytes that are not written while it is in use.
func frozen(part []byte) string {
	return unsafe.String(unsafe.SliceData(part), len(part))
}

// sketch is a byte that tells most names apart. It takes no account of ASCII case.
func sketch(name string) byte {
	return (name[0]|0x20)*31 + (name[len(name)-1]|0x20)*7 + byte(len(name))*3
}

func skipTo(b []byte, i int, stop uint8) int {
	for i < len(b) && class[b[i]]&stop == 0 {
		i++
	}
	return i
}

func skipSpace(b []byte, i int) int {
	for i < len(b) && class[b[i]]&space != 0 {
		i++
	}
	return i
}

// skipPast returns the offset after the next c, or len(b).
func skipPast(b []byte, i int, c byte) int {
	if n := bytes.IndexByte(b[i:], c); n >= 0 {
		return i + n + 1
	}
	return len(b)
}

// rawAttr is an attribute as it is written.
type rawAttr struct{ key, value []byte }

// manyAttrs is how many of a tag's attributes are kept without a look at them.
const manyAttrs = 64

// matters reports whether key is one that is ever asked for, and is not yet kept.
func matters(key []byte, kept []rawAttr) bool {
	for _, word := range [...]string{"href", "src", "name", "content", "http-equiv", "charset"} {
		if equalFold(key, word) {
			_, have := rawValue(kept, word)
			return !have
		}
	}
	return false
}

// readAttrs reads from the end of a tag's name to the end of the tag, and
// appends the attributes to attrs unless that is nil. The end is -1 if the
// text ends first, in which case there is no tag.
func readAttrs(b []byte, i int, attrs []rawAttr) (_ []rawAttr, end int, selfClosing bool) {
	for i >= 0 && i < len(b) {
		c := b[i]
		if c == '>' {
			return attrs, i + 1, selfClosing
		}
		selfClosing = c == '/'
		if class[c]&endsName != 0 {
			i++
			continue
		}
		var key, value []byte
		key, value, i = readAttr(b, i)
		if attrs != nil && (len(attrs) < manyAttrs || matters(key, attrs[manyAttrs:])) {
			attrs = append(attrs, rawAttr{key, value})
		}
	}
	return attrs, -1, false
}

// readAttr reads the attribute that starts at i. The end is -1 if the text ends in its value.
func readAttr(b []byte, i int) (key, value []byte, end int) {
	end = skipTo(b, i+1, endsKey)
	key = b[i:end]
	i = skipSpace(b, end)
	if i == len(b) || b[i] != '=' {
		return key, nil, i
	}
	i = skipSpace(b, i+1)
	if i == len(b) {
		return nil, nil, -1
	}
	quote := b[i]
	if quote != '"' && quote != '\'' {
		end = skipTo(b, i, endsBare)
		return key, b[i:end], end
	}
	n := bytes.IndexByte(b[i+1:], quote)
	if n < 0 {
		return nil, nil, -1
	}
	return key, b[i+1 : i+1+n], i + n + 2
}

// attrsIn yields the names and values, as they are written, in a whole tag, from the end of its name on.
func attrsIn(tag []byte, nameEnd int) iter.Seq2[[]byte, []byte] {
	return func(yield func(name, value []byte) bool) {
		for i := nameEnd; i < len(tag); {
			if class[tag[i]]&endsName != 0 {
				i++
				continue
			}
			name, value, next := readAttr(tag, i)
			if !yield(name, value) {
				return
			}
			i = next
		}
	}
}

// findAttr returns the first value for a key among [attrsIn].
func findAttr(tag []byte, i int, key string) ([]byte, bool) {
	for name, value := range attrsIn(tag, i) {
		if isKey(name, key) {
			return value, true
		}
	}
	return nil, false
}

// skipAttrs returns the end that readAttrs does.
func skipAttrs(b []byte, i int) int {
	if i < len(b) && b[i] == '>' {
		return i + 1
	}
	_, end, _ := readAttrs(b, i, nil)
	return end
}

// skipComment returns the end of the comment whose "<!--" ends at i.
func skipComment(b []byte, i int) int {
	for start := i; i < len(b); {
		i = skipPast(b, i, '>')
		seen := b[start:i]
		if string(seen) == ">" || string(seen) == "->" ||
			bytes.HasSuffix(seen, []byte("-->")) || bytes.HasSuffix(seen, []byte("--!>")) {
			break
		}
	}
	return i
}

// namedAt reports whether the tag name at i is name.
func namedAt(b []byte, i int, name string) bool {
	end := i + len(name)
	return end < len(b) && class[b[end]]&endsName != 0 && equalFold(b[i:end], name)
}

func endTagAt(b []byte, i int, name string) bool {
	return i < len(b) && b[i] == '/' && namedAt(b, i+1, name)
}

// skipRawText returns where the end tag of the raw text element name starts.
func skipRawText(b []byte, i int, name string) int {
	for i < len(b) {
		if i = skipPast(b, i, '<'); endTagAt(b, i, name) {
			return i - 1
		}
	}
	return len(b)
}

// skipScript returns where a script's end tag starts. Between "<!--" and
// "-->", a "<script" makes the next "</script" part of the text.
func skipScript(b []byte, i int) int {
	escapeEnd, nested := 0, false
	for i < len(b) {
		i = skipPast(b, i, '<')
		escaped := i <= escapeEnd
		nested = nested && escaped
		switch {
		case endTagAt(b, i, "script"):
			if !nested {
				return i - 1
			}
			nested = false
		case escaped:
			nested = nested || namedAt(b, i, "script")
		case bytes.HasPrefix(b[i:], []byte("!--")):
			escapeEnd = len(b)
			if n := bytes.Index(b[i+1:], []byte("-->")); n >= 0 {
				escapeEnd = i + 1 + n
			}
		}
	}
	return len(b)
}
