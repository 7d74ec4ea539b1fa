// Package jsonl writes JSON Lines that are safe to show on a terminal.
package jsonl

import (
	"bytes"
	"encoding/json"
	"fmt"
)

// Append adds each value to buf as a line of JSON.
func Append[T any](buf []byte, values ...T) ([]byte, error) {
	out := bytes.NewBuffer(buf)
	enc := json.NewEncoder(out)
	enc.SetEscapeHTML(false)
	for i := range values {
		if err := enc.Encode(&values[i]); err != nil {
			return buf, err
		}
	}
	return escapeC1(out.Bytes(), len(buf)), nil
}

// escapeC1 escapes U+0080 to U+009F in buf[from:]. JSON allows them bare, but
// terminals obey them, and some readers end a line at U+0085.
func escapeC1(buf []byte, from int) []byte {
	if bytes.IndexByte(buf[from:], 0xC2) < 0 {
		return buf
	}
	buf, rest := buf[:from], bytes.Clone(buf[from:])
	for {
		i := bytes.IndexByte(rest, 0xC2)
		if i < 0 || i+1 == len(rest) {
			return append(buf, rest...)
		}
		if c := rest[i+1]; c >= 0x80 && c <= 0x9F {
			buf = fmt.Appendf(append(buf, rest[:i]...), `\u%04x`, c)
		} else {
			buf = append(buf, rest[:i+2]...)
		}
		rest = rest[i+2:]
	}
}
