package compact

import (
	"bytes"
	"encoding/json"
	"strings"
	"unicode/utf8"
	"unsafe"
)

// AppendString adds text as a JSON string, as encoding/json writes it without HTML escapes.
func AppendString(out []byte, text string) []byte {
	if needsNoEscape(text) {
		out = append(out, '"')
		out = append(out, text...)
		return append(out, '"')
	}
	return AppendValue(out, text)
}

// AppendValue adds a value as encoding/json writes it without HTML escapes. It must be one that can be encoded.
func AppendValue(out []byte, value any) []byte {
	buf := bytes.NewBuffer(out)
	enc := json.NewEncoder(buf)
	enc.SetEscapeHTML(false)
	_ = enc.Encode(value)
	return bytes.TrimSuffix(buf.Bytes(), []byte("\n"))
}

func needsNoEscape(text string) bool {
	b := unsafe.Slice(unsafe.StringData(text), len(text))
	for _, c := range b[skipPlain(b, 0):] {
		if c < ' ' || c == '"' || c == '\\' {
			return false
		}
	}
	// encoding/json escapes U+2028 and U+2029.
	return utf8.ValidString(text) && !strings.Contains(text, "\u2028") && !strings.Contains(text, "\u2029")
}
