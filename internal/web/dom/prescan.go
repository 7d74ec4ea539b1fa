package dom

import (
	"bytes"
	"iter"
)

const (
	// prescanLen is how far a <meta> counts wherever it stands, even in a script.
	prescanLen = 1024
	// maxHeadLen is how far one is looked for before the <body>, as browsers do.
	maxHeadLen = 256 << 10
)

// MetaCharsets yields the encoding labels that a page's <meta> elements declare,
// by HTML's prescan of a byte stream.
func MetaCharsets(page []byte) iter.Seq[string] {
	return func(yield func(string) bool) {
		b := page[:min(len(page), maxHeadLen)]
		var inBody bool
		attrs := make([]rawAttr, 0, 4)
		for i := 0; i >= 0; {
			if i = skipPast(b, i, '<'); i+1 >= len(b) || inBody && i > prescanLen {
				return
			}
			switch c := b[i]; {
			case isLetter(c), c == '/' && isLetter(b[i+1]):
				nameEnd := skipTo(b, i+1, endsName)
				name := b[i:nameEnd]
				if !equalFold(name, "meta") {
					i = skipAttrs(b, nameEnd)
					if inBody = inBody || !staysInHead(name); i >= 0 && equalFold(name, "script") {
						if end := skipScript(b, i); end > prescanLen {
							i = end
						}
					}
					continue
				}
				attrs, i, _ = readAttrs(b, nameEnd, attrs[:0])
				if i >= 0 {
					if label := metaCharset(attrs); len(label) > 0 && !yield(string(label)) {
						return
					}
				}
			case bytes.HasPrefix(b[i:], []byte("!--")):
				i = skipComment(b, i+len("!--"))
			case c == '!' || c == '?' || c == '/':
				i = skipPast(b, i, '>')
			}
		}
	}
}

// staysInHead reports whether a tag leaves it open that the page is still in its head.
func staysInHead(name []byte) bool {
	for _, word := range [...]string{"html", "head", "title", "base", "link", "script", "noscript", "style", "object"} {
		if equalFold(name, word) {
			return true
		}
	}
	return name[0] == '/'
}

func rawValue(attrs []rawAttr, key string) ([]byte, bool) {
	for _, a := range attrs {
		if equalFold(a.key, key) {
			return a.value, true
		}
	}
	return nil, false
}

func metaCharset(attrs []rawAttr) []byte {
	if label, ok := rawValue(attrs, "charset"); ok {
		return label
	}
	if equiv, _ := rawValue(attrs, "http-equiv"); !equalFold(equiv, "content-type") {
		return nil
	}
	content, _ := rawValue(attrs, "content")
	return Parameter(content, "charset")
}

// Parameter returns what follows the first "name=" in text, quoted or not, in the
// forgiving way that HTML reads a charset from a <meta>. name is in lower case.
func Parameter(text []byte, name string) []byte {
	for i := 0; i+len(name) < len(text); i++ {
		if !equalFold(text[i:i+len(name)], name) {
			continue
		}
		eq := skipSpace(text, i+len(name))
		if eq == len(text) || text[eq] != '=' {
			continue
		}
		value := text[skipSpace(text, eq+1):]
		if len(value) > 0 && (value[0] == '"' || value[0] == '\'') {
			if quoted, _, closed := bytes.Cut(value[1:], value[:1]); closed {
				return quoted
			}
			return nil
		}
		if end := bytes.IndexAny(value, "; \t\n\f\r"); end >= 0 {
			return value[:end]
		}
		return value
	}
	return nil
}
