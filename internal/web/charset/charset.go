// Package charset decides a page's character encoding as a browser does, and
// decodes it to UTF-8. Encodings go by their names in the WHATWG Encoding Standard.
package charset

import (
	"bytes"
	"encoding/binary"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"

	"github.com/trawl/trawl/internal/web/dom"
)

const (
	utf8Name  = "utf-8"
	utf16LE   = "utf-16le"
	utf16BE   = "utf-16be"
	iso2022JP = "iso-2022-jp"
	western   = "windows-1252"
	// replacement stands for encodings that browsers refuse to read.
	replacement = "replacement"
)

// Lookup returns the name of the encoding that a label such as "GB2312" means, or "".
func Lookup(label string) string {
	if label == "" {
		return ""
	}
	if strings.EqualFold(label, utf8Name) {
		return utf8Name
	}
	enc, err := htmlindex.Get(label)
	if err != nil {
		return ""
	}
	name, _ := htmlindex.Name(enc) // it has just given it out
	return name
}

// Decode returns body as valid UTF-8, and the name of the encoding it was in. That
// is the first of: a byte order mark, the override, the Content-Type's charset, what
// the document declares, and what its bytes suggest. The text may share memory
// with body.
func Decode(body []byte, contentType, override string) (text []byte, name string) {
	name, mark := byteOrderMark(body)
	body = body[mark:]
	if name == "" {
		name = Lookup(override)
	}
	if name == "" {
		name = declared(body, contentType)
	}
	switch name {
	case utf8Name:
		if utf8.Valid(body) {
			return body, name
		}
	case utf16LE, utf16BE, iso2022JP, replacement: // in these, ASCII bytes may be something else
	case "":
		switch ascii := asciiPrefix(body); {
		case ascii == len(body) && bytes.IndexByte(body, 0x1b) >= 0 && bytes.Contains(body, []byte("\x1b$B")):
			name = iso2022JP
		case ascii == len(body):
			return body, western
		case utf8.Valid(body[ascii:]):
			return body, utf8Name
		default:
			name = detect(body[max(0, ascii-1):])
		}
	default:
		if asciiPrefix(body) == len(body) {
			return body, name
		}
	}
	text, _ = decoder(name).Bytes(body) // decoders replace what they cannot read
	return text, name
}

func decoder(name string) *encoding.Decoder {
	if name == "gbk" {
		name = "gb18030" // the standard gives them one decoder
	}
	enc, _ := htmlindex.Get(name) // a name is one of its encoding's labels
	return enc.NewDecoder()
}

func byteOrderMark(body []byte) (name string, size int) {
	switch {
	case bytes.HasPrefix(body, []byte("\xEF\xBB\xBF")):
		return utf8Name, 3
	case bytes.HasPrefix(body, []byte("\xFF\xFE")):
		return utf16LE, 2
	case bytes.HasPrefix(body, []byte("\xFE\xFF")):
		return utf16BE, 2
	}
	return "", 0
}

// declared returns the encoding that the header or else the document names, or "".
func declared(body []byte, contentType string) string {
	if name := Lookup(string(dom.Parameter([]byte(contentType), "charset"))); name != "" {
		return name
	}
	mediaType := dom.MediaType(contentType, nil)
	if mediaType == "" || dom.IsHTML(mediaType) {
		for label := range dom.MetaCharsets(body) {
			if name := inDocument(label); name != "" {
				return name
			}
		}
	}
	if name := xmlDeclaration(body); name != "" || !strings.HasSuffix(mediaType, "+xml") {
		return name
	}
	return utf8Name
}

func xmlDeclaration(body []byte) string {
	start := bytes.TrimLeft(body[:min(len(body), 1024)], " \t\r\n")
	switch {
	case bytes.HasPrefix(body, []byte("<\x00?\x00x\x00")):
		return utf16LE
	case bytes.HasPrefix(body, []byte("\x00<\x00?\x00x")):
		return utf16BE
	case bytes.HasPrefix(start, []byte("<?xml")):
		start, _, _ = bytes.Cut(start, []byte(">"))
		return inDocument(string(dom.Parameter(start, "encoding")))
	}
	return ""
}

// inDocument is Lookup for a label that was read as ASCII, so that it cannot be UTF-16.
func inDocument(label string) string {
	switch name := Lookup(label); name {
	case utf16LE, utf16BE:
		return utf8Name
	case "x-user-defined":
		return western
	default:
		return name
	}
}

// asciiPrefix returns how many bytes at the start of b are ASCII.
func asciiPrefix(b []byte) int {
	rest, word := b, binary.LittleEndian
	for len(rest) >= 32 && (word.Uint64(rest)|word.Uint64(rest[8:])|word.Uint64(rest[16:])|word.Uint64(rest[24:]))&0x8080808080808080 == 0 {
		rest = rest[32:]
	}
	for len(rest) > 0 && rest[0] < utf8.RuneSelf {
		rest = rest[1:]
	}
	return len(b) - len(rest)
}
