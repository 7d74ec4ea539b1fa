package labels

import (
	"strings"
	"unicode"
)

// sortMarkers show by which column a table is sorted, or can be.
const sortMarkers = "▲▼△▽▴▾▵▿⏶⏷↑↓↕⇅⇵⇧⇩⬆⬇⬍⭡⭣˄˅⌃⌄🔼🔽"

// isSortMarker includes the characters of icon fonts, and those that make an arrow an emoji.
func isSortMarker(c rune) bool {
	return c > unicode.MaxLatin1 && (strings.ContainsRune(sortMarkers, c) || unicode.In(c, unicode.Co, unicode.Variation_Selector))
}

// WithoutSortMarkers returns "id" for "id ▼". A text that has nothing else stays as it is.
func WithoutSortMarkers(text string) string {
	if !strings.ContainsFunc(text, isSortMarker) {
		return text
	}
	if words := strings.FieldsFunc(text, func(c rune) bool { return isSortMarker(c) || isSpace(c) }); len(words) > 0 {
		return strings.Join(words, " ")
	}
	return text
}

// LooseKey is like [Key], but also ignores sort markers. They may tell two labels apart, as
// in "Change ▲" and "Change ▼", so it is for a label whose Key is not found.
func LooseKey(text string) string { return Key(WithoutSortMarkers(text)) }
