package labels

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/html/atom"
)

// separators may stand between the pairs of one line.
const separators = "|｜丨;；,，、/／·•・。"

// joinedValue finds a value that no boundary sets apart from the next label, as in "28岁身高",
// "张三/年龄" and "5 size".
var joinedValue = regexp.MustCompile(`^(?:(\d[\d.,~-]*(?:[A-Za-z]+|万?元|[岁歳米斤人次]))\p{Han}{2,5}|(.+[/／、])\p{Han}{2,5}|(\S*\d )[a-z]+)$`)

// A colonReader finds the labels in running text.
type colonReader struct{ *reader }

// readColons finds the labels that end in a colon.
func (r colonReader) readColons() {
	var start int
	for line := range strings.Lines(r.text) {
		r.readLine(extent{start, start + len(line)})
		start += len(line)
	}
}

func (r colonReader) readLine(line extent) {
	var earlier []label
	from := line.start
	for i, c := range r.at(line) {
		colon := extent{line.start + i, line.start + i + utf8.RuneLen(c)}
		if !isColon(c) || r.isInsideWord(colon) {
			continue
		}
		r.meter.Check()
		before := r.trim(extent{max(from, colon.start-4*maxLabelBytes), colon.start})
		for !before.empty() && !utf8.RuneStart(r.text[before.start]) {
			before.start++
		}
		if before.empty() {
			continue
		}
		l, ok := r.labelBefore(before, earlier)
		if !ok {
			continue
		}
		l.end = colon.end
		if cell := r.labelAt[r.trim(line).start]; cell != nil && cell.settled && cell.end >= l.end {
			return
		}
		r.add(l)
		earlier, from = append(earlier, l), colon.end
	}
}

// isInsideWord reports whether a colon is part of a time, a ratio, a URL or a name like a::b.
func (r colonReader) isInsideWord(colon extent) bool {
	before, after := lastRune(r.text[:colon.start]), r.text[colon.end:]
	return unicode.IsDigit(before) && unicode.IsDigit(firstRune(after)) && r.endsInNumber(colon.start) ||
		strings.HasPrefix(after, "//") || strings.HasPrefix(after, ":") || before == ':'
}

// endsInNumber tells the 12 of "12:30" from the 13 of "ISBN-13:978" and the 1 of "电话1:139".
func (r colonReader) endsInNumber(at int) bool {
	text := r.text[max(0, at-16):at]
	if r.knownSuffix(extent{at - len(text), at}) >= 0 {
		return false
	}
	return r.textAt(at-1) == r.textAt(at+1) && !strings.HasPrefix(r.text[at:], "：") || !strings.ContainsFunc(text[max(0, len(text)-4):], unicode.IsLetter)
}

// labelBefore finds the label at the end of the text before a colon. earlier has the
// labels before it on its line. If there are any, the text begins with the last one's value.
func (r colonReader) labelBefore(before extent, earlier []label) (label, bool) {
	inValue, afterNumber := len(earlier) > 0, unicode.IsDigit(firstRune(r.at(before)))
	found := func(start int) (label, bool) {
		e := r.trim(extent{start, before.end})
		return label{extent: e}, looksLikeLabel(r.at(e)) || r.isKnown(e)
	}
	if start, ok := r.markedStart(before, inValue); ok {
		l, ok := found(start)
		l.marked = true
		return l, ok
	}
	known := r.knownSuffix(before)
	if known >= 0 && r.startsLabel(before, known, inValue) {
		return found(known)
	}
	start, kind := r.lastBoundary(before, inValue)
	switch {
	case !inValue && known == r.textAt(before.end-1).ink.start && !looksLikeLabel(r.at(r.trim(extent{start, before.end}))):
		return found(known) // it follows an element with a long text
	case !inValue:
		return found(start)
	case earlier[len(earlier)-1].marked && !afterNumber && kind != nodeBoundary && kind != wideBoundary: // "<b>Title:</b> Alien: Covenant"
		return label{}, false
	case kind != noBoundary:
		return found(start)
	case known >= 0 && isCJK(firstRune(r.text[known:])): // "性别：男年龄：28"
		return found(known)
	}
	if start, ok := r.afterWholeValue(before, earlier[len(earlier)-1]); ok {
		return found(start)
	}
	if start, ok := r.commonSuffix(before, earlier[len(earlier)-1]); ok {
		return found(start)
	}
	if start, ok := r.lastWord(before, len(earlier) > 1); ok {
		return found(start)
	}
	if value := joinedValue.FindStringSubmatch(r.at(before)); value != nil {
		return found(before.start + len(value[1]+value[2]+value[3]))
	}
	return label{}, false
}

// markedStart returns the start of an element that ends at the colon, as in <b>Age:</b> and <b>Age</b>:.
func (r colonReader) markedStart(before extent, inValue bool) (start int, ok bool) {
	for b := r.textAt(before.end - 1).parent; b != nil && b.ink.start >= before.start; b = b.parent {
		rest := r.trim(extent{before.end, min(b.ink.end, before.end+maxLabelBytes)})
		if !rest.empty() && utf8.RuneCountInString(r.at(rest)) > 1 {
			break
		}
		if inValue && rest.empty() && b.is(atom.A, atom.I, atom.Em, atom.Cite) { // a title with a subtitle
			continue
		}
		start, ok = b.ink.start, true
	}
	if ok && start > before.start && utf8.RuneCountInString(r.at(extent{start, before.end})) == 1 { // "年<i>龄</i>："
		return 0, false
	}
	return start, ok
}

// knownSuffix returns the start of the longest known label at the end of an extent, or -1.
func (r colonReader) knownSuffix(e extent) int {
	found := -1
	for at, left := e.end, r.longestKnown; at > e.start && left > 0; {
		c, size := utf8.DecodeLastRuneInString(r.text[:at])
		if at -= size; isSpace(c) {
			continue
		}
		left--
		last := lastRune(r.at(extent{e.start, at}))
		startsWord := isCJK(c) || isCJK(last) || !unicode.IsLetter(last)
		if startsWord && !isDecoration(c) && r.isKnown(extent{at, e.end}) {
			found = at
		}
	}
	return found
}

// startsLabel reports whether a label may begin at a place, or is only the end of a longer
// one, as "price" is in "List price" and "年龄" in "实际年龄".
func (r colonReader) startsLabel(before extent, at int, inValue bool) bool {
	head := r.text[before.start:at]
	word := strings.TrimRightFunc(head, isSpace)
	first := firstRune(r.text[at:])
	switch {
	case word == "":
		return !inValue || isSpace(lastRune(r.text[:at])) || isCJK(first)
	case isCJK(first):
		return !isCJK(lastRune(head))
	case !unicode.IsLetter(lastRune(word)):
		return isSpace(lastRune(head)) || strings.ContainsRune(separators, lastRune(head))
	}
	return inValue && unicode.IsUpper(first)
}

type boundary int

const (
	noBoundary   boundary = iota
	weakBoundary          // a comma, or a space in Chinese or Japanese
	wideBoundary          // a bar, or several spaces
	nodeBoundary          // the end of an element
)

// lastBoundary returns the last place in an extent where a label may begin, or else its start.
func (r colonReader) lastBoundary(e extent, inValue bool) (int, boundary) {
	node := r.textAt(e.end - 1).ink.start
	for at := e.end; at > e.start; {
		c, size := utf8.DecodeLastRuneInString(r.text[:at])
		word := r.text[at:e.end]
		switch {
		case word == "":
		case at == node && !isPadded(word, r.text[e.start:at], inValue) && (inValue || isCJK(firstRune(word)) || unicode.IsUpper(firstRune(word))):
			return at, nodeBoundary
		case strings.ContainsRune("|｜丨•", c):
			return at, wideBoundary
		case strings.ContainsRune(separators, c) && separates(c, word, inValue):
			return at, weakBoundary
		case isSpace(c) && !isSpace(firstRune(word)):
			head := strings.TrimRightFunc(r.text[e.start:at], isSpace)
			wide := utf8.RuneCountInString(r.text[e.start+len(head):at]) > 1 || c == '\t' || c == '　'
			switch {
			case isPadded(word, head, inValue):
			case wide && (inValue || isCJK(firstRune(word))):
				return at, wideBoundary
			case isCJK(firstRune(word)) && (inValue || !unicode.In(lastRune(head), unicode.Latin)), inValue && isCJK(lastRune(head)):
				return at, weakBoundary
			}
		}
		at -= size
	}
	return e.start, noBoundary
}

// separates reports whether a sign before a word ends a value. The slash in "City/State" does not.
func separates(sign rune, word string, inValue bool) bool {
	if strings.ContainsRune("/／・·、", sign) {
		return isSpace(firstRune(word))
	}
	return inValue || sign != ','
}

// isPadded reports whether word is the end of a label that is spaced out, as in "出 生 地".
// Once the label has two characters, it leaves one for the value before it, as in "男 年 龄".
func isPadded(word, head string, inValue bool) bool {
	isOneCharacter := func(text string) bool { return utf8.RuneCountInString(text) == 1 && isCJK(firstRune(text)) }
	parts, earlier := strings.Fields(word), strings.Fields(head)
	for _, part := range parts {
		if !isOneCharacter(part) {
			return false
		}
	}
	if len(earlier) == 0 || !isOneCharacter(earlier[len(earlier)-1]) {
		return false
	}
	return len(parts) == 1 || !inValue || len(earlier) > 1
}

// lastWord splits text in which only single spaces stand between a value and the next label.
// It splits "red Size:", "28 Height:" and a lone "Email:", but not the title "Star Wars:", unless
// the line is a list of pairs.
func (r colonReader) lastWord(e extent, isList bool) (int, bool) {
	text := r.at(e)
	at := strings.LastIndexFunc(text, unicode.IsUpper)
	for at > 0 && unicode.IsLetter(lastRune(text[:at])) {
		at -= utf8.RuneLen(lastRune(text[:at]))
	}
	if at <= 0 {
		startsWord := isSpace(lastRune(r.text[:e.start])) && (at == 0 || isCJK(firstRune(text)))
		return e.start, startsWord
	}
	words := strings.Fields(text[:at])
	return e.start + at, isSpace(lastRune(text[:at])) && (isList || !unicode.IsUpper(firstRune(words[len(words)-1])))
}
