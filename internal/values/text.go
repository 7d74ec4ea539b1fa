package values

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
	"golang.org/x/text/width"
)

// maxText bounds the text in which one value is looked for.
const maxText = 4 << 10

var errTooLong = fmt.Errorf("it is longer than %d KiB; pick the value with a regex", maxText>>10)

// aroundDigits returns the part of a long text that has all its digits, with enough on
// each side to hold their sign, currency and multiplier.
func aroundDigits(text string) string {
	const margin = maxText / 4
	text = strings.Join(strings.Fields(text), " ")
	first := strings.IndexFunc(text, unicode.IsNumber)
	if first < 0 {
		return ""
	}
	last := strings.LastIndexFunc(text, unicode.IsNumber)
	return strings.ToValidUTF8(text[max(0, first-margin):min(len(text), last+margin)], "")
}

// fold gives every digit, sign and space its ASCII form, and collapses white space.
// It keeps the minus sign, which unlike a dash is never punctuation.
func fold(text string) string {
	if !isASCII(text) {
		text = strings.Map(foldRune, norm.NFC.String(width.Fold.String(text)))
	}
	return strings.Join(strings.Fields(text), " ")
}

func foldRune(r rune) rune {
	switch {
	case r < utf8.RuneSelf:
		return r
	case r == '➖', r == '⁻', r == '₋', r == '˗', r == '⁒':
		return '−'
	case r == '〜', r == '∼':
		return '~'
	case unicode.Is(unicode.Pd, r), r == '─', r == '━':
		return '-'
	case r == '’', r == 'ʼ':
		return '\''
	case r == '٫':
		return '.'
	case r == '٬', r == '،':
		return ','
	case r == '∶', r == '︰':
		return ':'
	case r == '٪':
		return '%'
	case unicode.In(r, unicode.Cf, unicode.Variation_Selector):
		return -1
	case unicode.IsDigit(r):
		zero := r // Unicode keeps each script's digits in a row, from 0
		for unicode.IsDigit(zero - 1) {
			zero--
		}
		return '0' + (r-zero)%10
	}
	return r
}

func isASCII(text string) bool {
	for i := range len(text) {
		if text[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}

func isDigit(r rune) bool { return '0' <= r && r <= '9' }

func isLetter(r rune) bool { return unicode.IsLetter(r) || unicode.IsMark(r) }

// isUnspaced reports whether r is of a script that joins words without spaces.
func isUnspaced(r rune) bool {
	return r >= 0x0E00 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul,
		unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar)
}

// isWordLetter reports whether r continues a word that spaces would end.
func isWordLetter(r rune) bool { return isLetter(r) && !isUnspaced(r) }

func firstRune(text string) rune {
	if text == "" {
		return 0
	}
	r, _ := utf8.DecodeRuneInString(text)
	return r
}

func lastRune(text string) rune {
	if text == "" {
		return 0
	}
	r, _ := utf8.DecodeLastRuneInString(text)
	return r
}

// words returns the runs of letters in a text.
func words(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return !isLetter(r) })
}

// nameKey gives a name the form that it has in the tables.
func nameKey(name string) string { return strings.ToLower(strings.ReplaceAll(name, ".", "")) }

// maxName is more bytes than any name in the tables has.
const maxName = 128

// splitsWord reports whether a position is inside a character or a word.
func splitsWord(text string, at int) bool {
	if at == 0 || at == len(text) {
		return false
	}
	return !utf8.RuneStart(text[at]) || isWordLetter(lastRune(text[:at])) && isWordLetter(firstRune(text[at:]))
}

// leadingName returns the longest known name at the start of a text, or "".
func leadingName(text string, known func(name string) bool) string {
	if strings.HasPrefix(text, ".") {
		return ""
	}
	for end := min(len(text), maxName); end > 0; end-- {
		if !splitsWord(text, end) && known(text[:end]) {
			return text[:end]
		}
	}
	return ""
}

// trailingName returns the longest known name at the end of a text, or "".
func trailingName(text string, known func(name string) bool) string {
	for start := max(0, len(text)-maxName); start < len(text); start++ {
		if !splitsWord(text, start) && known(text[start:]) {
			return text[start:]
		}
	}
	return ""
}

// Bool reads true, yes, on and 1, their opposites, and the like in Chinese and
// Japanese. Nothing else may be in the text.
func Bool(text string) (bool, error) {
	switch strings.ToLower(fold(text)) {
	case "true", "yes", "y", "on", "1", "是", "有", "はい", "あり", "✓", "✔":
		return true, nil
	case "false", "no", "n", "off", "0", "否", "无", "無", "いいえ", "なし", "✗", "✘":
		return false, nil
	}
	return false, ErrNone
}
