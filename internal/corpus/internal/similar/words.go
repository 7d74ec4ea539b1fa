package similar

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// maxTextBytes is how much of a text is compared. It bounds the memory for one item.
const maxTextBytes = 4 << 20

// The constants of the hash FNV-1a.
const (
	fnvOffset = 14695981039346656037
	fnvPrime  = 1099511628211
)

// words is the hash of each word of a text. It is odd if the word has a digit.
type words []uint64

// wordsOf ignores letter case, character width, punctuation and the targets of Markdown
// links. In a script that is written without spaces, each character is a word.
func wordsOf(text string) words {
	var all words
	var word, digit uint64 // word is 0 between words
	end := func() {
		if word != 0 {
			all = append(all, word<<1|digit)
		}
		word, digit = 0, 0
	}
	for _, r := range norm.NFKC.String(withoutLinkTargets(text)) {
		switch {
		case isUnspaced(r):
			end()
			all = append(all, uint64(r)<<1)
		case unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r):
			if word == 0 {
				word = fnvOffset
			}
			if unicode.IsDigit(r) {
				digit = 1
			}
			word = (word ^ uint64(unicode.ToLower(r))) * fnvPrime
		default:
			end()
		}
	}
	end()
	return all
}

func isUnspaced(r rune) bool {
	const firstThai = 0x0e00
	return r >= firstThai && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar)
}

func withoutLinkTargets(text string) string {
	var plain strings.Builder
	for {
		before, after, found := strings.Cut(text, "](")
		plain.WriteString(before)
		if !found {
			return plain.String()
		}
		_, text = cutLinkTarget(after)
	}
}

// cutLinkTarget splits what follows "](". If that is no link target, it is all rest.
func cutLinkTarget(text string) (target, rest string) {
	const maxTarget = 4096
	depth := 0
	for i := 0; i < min(len(text), maxTarget) && text[i] != '\n'; i++ {
		switch text[i] {
		case '\\':
			i++
		case '(':
			depth++
		case ')':
			if depth == 0 {
				target, _, _ = strings.Cut(text[:i], " ") // a title may follow
				return strings.Trim(strings.ReplaceAll(target, `\`, ""), "<>"), text[i+1:]
			}
			depth--
		}
	}
	return "", text
}

// clip cuts a text to maxTextBytes, and reports whether it was that short already.
func clip(text string) (_ string, whole bool) {
	if len(text) <= maxTextBytes {
		return text, true
	}
	end := maxTextBytes
	for end > 0 && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end], false
}

// shingles returns the hash of each run of n words.
func (w words) shingles(n int) []uint64 {
	hashes := make([]uint64, max(len(w)-n+1, 0))
	for i := range hashes {
		for _, word := range w[i : i+n] {
			hashes[i] = mix(hashes[i] + word)
		}
	}
	return hashes
}

// mix is the finalizer of SplitMix64.
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

func (w words) count(word uint64) (n int) {
	for _, other := range w {
		if other == word {
			n++
		}
	}
	return n
}

// within reports whether other has these words, in one piece.
func (w words) within(other words) bool {
	for i := 0; i+len(w) <= len(other); i++ {
		if slices.Equal(w, other[i:i+len(w)]) {
			return true
		}
	}
	return false
}
