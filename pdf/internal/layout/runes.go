package layout

import (
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
	"golang.org/x/text/width"
)

const (
	ideographicSpace = '\u3000'
	sentenceEnds     = ".!?:。！？："
)

// isUnspaced reports whether a character is of Chinese or Japanese, which have no spaces
// between words. Korean has them.
func isUnspaced(r rune) bool {
	return r >= 0x2E80 && (unicode.Is(unicode.Han, r) || 0x3000 <= r && r <= 0x312F || 0xFE10 <= r && r <= 0xFE4F || 0xFF00 <= r && r <= 0xFF9F)
}

func isKana(r rune) bool { return 0x3041 <= r && r <= 0x30FF }

func hasLetter(text string) bool { return strings.ContainsFunc(text, unicode.IsLetter) }

// endsSentence reports whether a text ends in one of the marks, before any closing quote.
func endsSentence(text, marks string) bool {
	return strings.ContainsRune(marks, lastRune(strings.TrimRight(text, `"'”’»)）」』`)))
}

// normalize returns the usual form of a character that fonts have under another code.
func normalize(r rune) string {
	const radicals, characters = "⺠⻁⻄⻅⻆⻉⻋⻑⻒⻓⻔⻘⻙⻚⻛⻜⻝⻢⻣⻤⻥⻦⻨⻩⻫⻬⻭⻮⻯⻰⻲⻳", "民虎西见角贝车長镸长门青韦页风飞食马骨鬼鱼鸟麦黄斉齐歯齿竜龙亀龟"
	text := string(r)
	switch {
	case r == '\u00AD':
		return "-"
	case 0x2E80 <= r && r <= 0x2FDF: // a radical in place of the character that looks the same
		if i := strings.Index(radicals, text); i >= 0 {
			return characters[i : i+len(text)]
		}
		return norm.NFKC.String(text)
	case 0xFB00 <= r && r <= 0xFB06: // a ligature
		return norm.NFKC.String(text)
	case r == '︙':
		return "…"
	case 0xFE10 <= r && r <= 0xFE18, 0xFE31 <= r && r <= 0xFE48: // punctuation turned for vertical text
		return width.Widen.String(norm.NFKC.String(text))
	}
	return text
}

func isAlphanumeric(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
