package dom

import "unicode/utf8"

func isHTMLSpace(r rune) bool { return r < utf8.RuneSelf && class[r]&space != 0 }

// startsRareSpace has the first bytes of Unicode's spaces that are not HTML's.
var startsRareSpace = [256]bool{'\v': true, 0xC2: true, 0xE1: true, 0xE2: true, 0xE3: true}

// collapse trims s and turns each run of white space into one space. isSpace must accept
// HTML's spaces, and may accept Unicode's.
func collapse(s string, isSpace func(rune) bool) string {
	out := make([]byte, len(s))
	n, afterSpace := 0, uint8(space)
	for i := 0; i < len(s); i++ {
		c := s[i]
		if startsRareSpace[c] {
			if r, size := utf8.DecodeRuneInString(s[i:]); isSpace(r) {
				c, i = ' ', i+size-1
			}
		}
		// Words have any length, so a branch at each space would often be mispredicted.
		isBlank := class[c] & space
		out[n] = c&(isBlank-1) | ' '*isBlank
		n += int(isBlank&afterSpace ^ space)
		afterSpace = isBlank
	}
	return frozen(out[:max(n-int(afterSpace), 0)])
}
