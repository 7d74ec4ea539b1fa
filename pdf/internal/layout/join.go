package layout

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// A joiner joins the lines of paragraphs.
type joiner struct {
	words map[string]bool // of the whole document, in lower case
}

func newJoiner(lines []line) joiner {
	j := joiner{words: map[string]bool{}}
	isBroken := false // the line before ended in a hyphen
	for _, l := range lines {
		for word := range strings.FieldsFuncSeq(l.text, isWordBoundary) {
			if !isBroken {
				j.words[strings.ToLower(word)] = true
			}
			isBroken = false
		}
		isBroken = strings.HasSuffix(l.text, "-")
	}
	return j
}

func isWordBoundary(r rune) bool { return isUnspaced(r) || !unicode.IsLetter(r) && r != '-' }

func (j joiner) join(paragraph []line) string {
	var text strings.Builder
	for i, l := range paragraph[:len(paragraph)-1] {
		next := paragraph[i+1].text
		stem, hasHyphen := strings.CutSuffix(l.text, "-")
		switch {
		case hasHyphen && j.isOneWord(stem, next):
			text.WriteString(stem)
		case hasHyphen && !strings.HasSuffix(stem, " "), isUnspaced(lastRune(l.text)), isUnspaced(firstRune(next)):
			text.WriteString(l.text)
		default:
			text.WriteString(l.text + " ")
		}
	}
	text.WriteString(paragraph[len(paragraph)-1].text)
	return strings.TrimSpace(text.String())
}

// isOneWord reports whether a hyphen between two texts was added to break a word, and is not
// part of it, as in "well-known". The document's other words decide, if they can.
func (j joiner) isOneWord(before, after string) bool {
	isLetter := func(r rune) bool { return !isWordBoundary(r) }
	head := strings.ToLower(before[len(strings.TrimRightFunc(before, isLetter)):])
	tail := after[:len(after)-len(strings.TrimLeftFunc(after, isLetter))]
	switch {
	case head == "" || !unicode.IsLower(firstRune(tail)) || j.words[head+"-"+tail]:
		return false
	case j.words[head+tail]:
		return true
	}
	areWords := len(head) > 3 && len(tail) > 3 && j.words[head] && j.words[tail]
	return !areWords && !strings.Contains(head+tail, "-")
}

func firstRune(text string) rune {
	r, _ := utf8.DecodeRuneInString(text)
	return r
}

func lastRune(text string) rune {
	r, _ := utf8.DecodeLastRuneInString(text)
	return r
}
