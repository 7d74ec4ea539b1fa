// Package plaintext has small functions on text that several readers of pages need.
package plaintext

import (
	"strings"
	"unicode"
)

// Collapse trims a text, and makes each run of white space one space.
func Collapse(text string) string { return strings.Join(strings.Fields(text), " ") }

// IsCJK reports whether a character is of a Chinese, Japanese or Korean script.
func IsCJK(r rune) bool {
	const first = 0x1100 // of these scripts
	return r >= first && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul)
}

// OrNil returns nil for an empty text, which is null in JSON.
func OrNil(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}
