package download

import (
	"cmp"
	"encoding/hex"
	"io"
	"mime"
	"net/http"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/htmlindex"

	"github.com/trawl/trawl/internal/web/charset"
	"github.com/trawl/trawl/internal/web/dom"
)

var (
	// A value is in quotes, which may be left open, or else runs to the next semicolon.
	parameter     = regexp.MustCompile(`(?:^|;)[ \t]*([^;="\s]+)[ \t]*=[ \t]*(?:"((?:[^"\\]|\\.)*)"?|([^;]*))`)
	quotedPair    = regexp.MustCompile(`\\(.)`)
	percentEscape = regexp.MustCompile(`%[0-9A-Fa-f]{2}`)
)

// suggestedName returns the name that a browser takes from Content-Disposition or else
// from the URL. It is not safe to use as it is.
func suggestedName(address string, header http.Header) string {
	hint := charset.Lookup(string(dom.Parameter([]byte(header.Get("Content-Type")), "charset")))
	if hint == "utf-8" || hint == "windows-1252" { // servers add these whatever the name is in
		hint = ""
	}
	if name := dispositionName(header.Get("Content-Disposition"), hint); name != "" {
		return name
	}
	address, _, _ = strings.Cut(address, "?")
	segment := address[strings.LastIndexByte(address, '/')+1:]
	segment, _, _ = strings.Cut(segment, ";") // as in ;jsessionid=
	return toUTF8(unescape(segment), hint)
}

// dispositionName reads the header as leniently as Chromium does. hint is the likely
// charset of a name that is not in UTF-8, or "".
func dispositionName(disposition, hint string) string {
	var plain, extended string
	// It is decoded first, since the second byte of a character may be a backslash.
	for _, match := range parameter.FindAllStringSubmatch(toUTF8(disposition, hint), -1) {
		value := quotedPair.ReplaceAllString(match[2], "$1") + strings.TrimSpace(match[3])
		switch strings.ToLower(match[1]) {
		case "filename":
			plain = cmp.Or(plain, decodePlain(value, hint))
		case "filename*":
			extended = cmp.Or(extended, decodeExtended(value))
		}
	}
	return cmp.Or(extended, plain)
}

// decodePlain reads a value that may hold the encoded words of RFC 2047, or percent escapes.
func decodePlain(value, hint string) string {
	words := mime.WordDecoder{CharsetReader: func(label string, encoded io.Reader) (io.Reader, error) {
		encoding, err := htmlindex.Get(label)
		if err != nil {
			return nil, err
		}
		return encoding.NewDecoder().Reader(encoded), nil
	}}
	decoded, err := words.DecodeHeader(value)
	if err != nil {
		return ""
	}
	if decoded != value {
		return decoded
	}
	return toUTF8(unescape(value), hint)
}

// decodeExtended reads charset'language'name (RFC 8187), or returns "".
func decodeExtended(value string) string {
	parts := strings.SplitN(value, "'", 3)
	if len(parts) < 3 || charset.Lookup(parts[0]) == "" {
		return ""
	}
	name, _ := charset.Decode([]byte(unescape(parts[2])), "text/plain", parts[0])
	return string(name)
}

// unescape decodes percent escapes. Unlike package url, it accepts a "%" that starts none.
func unescape(text string) string {
	return percentEscape.ReplaceAllStringFunc(text, func(escape string) string {
		decoded, _ := hex.DecodeString(escape[1:]) // the pattern has checked it
		return string(decoded)
	})
}

func toUTF8(text, hint string) string {
	if utf8.ValidString(text) {
		return text
	}
	decoded, _ := charset.Decode([]byte(text), "text/plain", hint)
	return string(decoded)
}
