package dom

import "bytes"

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
// appends the attributes to *attrs unless that is nil. The end is -1 if the
// text ends first, in which case there is no tag.
func readAttrs(b []byte, i int, attrs *[]rawAttr) (end int, selfClosing bool) {
	for i < len(b) {
		c := b[i]
		if c == '>' {
			return i + 1, selfClosing
		}
		selfClosing = c == '/'
		if class[c]&endsName != 0 {
			i++
			continue
		}
		keyStart, keyEnd := i, skipTo(b, i+1, endsKey)
		i = skipSpace(b, keyEnd)
		valueStart, valueEnd := i, i
		if i < len(b) && b[i] == '=' {
			if i = skipSpace(b, i+1); i == len(b) {
				break
			}
			if quote := b[i]; quote == '"' || quote == '\'' {
				n := bytes.IndexByte(b[i+1:], quote)
				if n < 0 {
					break
				}
				valueStart, valueEnd = i+1, i+1+n
				i = valueEnd + 1
			} else {
				valueStart, valueEnd = i, skipTo(b, i, endsBare)
				i = valueEnd
			}
		}
		if attrs != nil && (len(*attrs) < manyAttrs || matters(b[keyStart:keyEnd], (*attrs)[manyAttrs:])) {
			*attrs = append(*attrs, rawAttr{b[keyStart:keyEnd], b[valueStart:valueEnd]})
		}
	}
	return -1, false
}

// skipAttrs returns the end that readAttrs does.
func skipAttrs(b []byte, i int) int {
	if i < len(b) && b[i] == '>' {
		return i + 1
	}
	end, _ := readAttrs(b, i, nil)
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
