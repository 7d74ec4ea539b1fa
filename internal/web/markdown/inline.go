package markdown

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"
)

type pieceKind uint8

const (
	plain pieceKind = iota
	code
	markup // written as it is
	lineBreak
	opener
	closer
)

// A piece is part of a paragraph.
type piece struct {
	kind   pieceKind
	text   string
	opener int // for a closer, the index of its opener
}

// A span is emphasis or a link. It opens at its first text, so that it is never
// empty and never starts with a space, and again in each block that it covers.
type span struct {
	open, close string
	at          int // the index of its opener, or -1
}

type gap uint8

const (
	noGap gap = iota
	spaceGap
	sourceBreakGap // white space with a line break in it
	breakGap       // <br>
)

// paragraph collects inline content.
type paragraph struct {
	pieces []piece
	spans  []span
	gap    gap  // what is due before the next content
	last   rune // the last character of content
}

const htmlSpace = " \t\n\r\f"

func isSpace(r rune) bool { return r <= ' ' || r == '\u00a0' || r == 0x7f }

// words adds text of a kind, with its white space collapsed.
func (p *paragraph) words(kind pieceKind, text string) {
	for text != "" {
		rest := strings.TrimLeftFunc(text, isSpace)
		if space := text[:len(text)-len(rest)]; strings.Contains(space, "\n") {
			p.gap = max(p.gap, sourceBreakGap)
		} else if space != "" {
			p.gap = max(p.gap, spaceGap)
		}
		end := endOfRun(rest)
		if end > 0 {
			p.add(kind, rest[:end])
		}
		text = rest[end:]
	}
}

// endOfRun returns the length of the words at the start of s that single spaces divide.
func endOfRun(s string) int {
	for i, r := range s {
		if isSpace(r) {
			if next, size := utf8.DecodeRuneInString(s[i+1:]); r != ' ' || size == 0 || isSpace(next) {
				return i
			}
		}
	}
	return len(s)
}

func (p *paragraph) add(kind pieceKind, text string) {
	first, _ := utf8.DecodeRuneInString(text)
	switch {
	case len(p.pieces) == 0, p.gap == noGap, p.gap == sourceBreakGap && joins(p.last, first):
	case p.gap == breakGap:
		p.pieces = append(p.pieces, piece{kind: lineBreak})
	case kind == code && p.pieces[len(p.pieces)-1].kind == code:
		p.pieces = append(p.pieces, piece{kind: code, text: " "})
	default:
		p.pieces = append(p.pieces, piece{kind: plain, text: " "})
	}
	for i := range p.spans {
		s, end := &p.spans[i], len(p.pieces)-1
		switch {
		case s.at >= 0:
		case end >= 0 && p.pieces[end].kind == closer && p.pieces[end].text == s.close: // "*a**b*" would not parse
			s.at, p.pieces = p.pieces[end].opener, p.pieces[:end]
		default:
			s.at, p.pieces = end+1, append(p.pieces, piece{kind: opener, text: s.open})
		}
	}
	p.pieces = append(p.pieces, piece{kind: kind, text: text})
	p.last, _ = utf8.DecodeLastRuneInString(text)
	p.gap = noGap
}

// joins reports whether a line break in the source is no space between two
// characters, as in Chinese and Japanese, which put none between words.
func joins(before, after rune) bool {
	quote := func(r rune) bool { return strings.ContainsRune("“”‘’…—·", r) }
	wideStop := func(r rune) bool { return unspaced(r) && unicode.IsPunct(r) }
	return unspaced(before) && (unspaced(after) || quote(after)) || quote(before) && unspaced(after) || wideStop(before) || wideStop(after)
}

func unspaced(r rune) bool {
	switch width.LookupRune(r).Kind() {
	case width.EastAsianWide, width.EastAsianFullwidth, width.EastAsianHalfwidth:
		return !unicode.In(r, unicode.Hangul, unicode.So)
	}
	return false
}

// within runs content inside a span, unless it is inside one of that kind already.
func (p *paragraph) within(opening, closing string, content func()) {
	if slices.ContainsFunc(p.spans, func(s span) bool { return s.open == opening }) {
		content()
		return
	}
	p.spans = append(p.spans, span{opening, closing, -1})
	content()
	p.closeSpan(len(p.spans) - 1)
	p.spans = p.spans[:len(p.spans)-1]
}

func (p *paragraph) closeSpan(i int) {
	if s := &p.spans[i]; s.at >= 0 {
		p.pieces, s.at = append(p.pieces, piece{closer, s.close, s.at}), -1
	}
}

// take returns the paragraph as Markdown, with newline for each <br>, and empties it.
func (p *paragraph) take(newline string) string {
	for i := range slices.Backward(p.spans) {
		p.closeSpan(i)
	}
	p.dropStrayEmphasis()
	p.joinFormulaLines()
	var out, run []byte
	ownLines := strings.HasSuffix(newline, "\n") // in a heading or a cell, no text starts a line
	for i, piece := range p.pieces {
		switch piece.kind {
		case plain, code:
			// Neighbours are written as one: what needs escaping may straddle them.
			if run = append(run, piece.text...); p.continues(i) {
				continue
			}
			if piece.kind == code {
				out = appendCode(out, string(run))
			} else {
				out = appendText(out, string(run), ownLines && (len(out) == 0 || out[len(out)-1] == '\n'))
			}
			run = run[:0]
		case lineBreak:
			out = append(out, newline...)
		default:
			if piece.text == "[" && len(out) > 0 && out[len(out)-1] == '!' {
				out = append(out[:len(out)-1], `\!`...)
			}
			out = append(out, piece.text...)
		}
	}
	p.pieces, p.gap = p.pieces[:0], noGap
	return string(out)
}

// continues reports whether the next piece that shows is of the same kind.
func (p *paragraph) continues(i int) bool {
	for _, next := range p.pieces[i+1:] {
		if next.text != "" || next.kind == lineBreak {
			return next.kind == p.pieces[i].kind
		}
	}
	return false
}

func (p piece) isEmphasis() bool {
	return (p.kind == opener || p.kind == closer) && (p.text == "" || p.text[0] == '*' || p.text[0] == '~')
}

// dropStrayEmphasis removes the emphasis that CommonMark would show as
// asterisks: that with punctuation inside and a letter outside, as in 这**“样”**的.
func (p *paragraph) dropStrayEmphasis() {
	punct := func(r rune) bool { return unicode.IsPunct(r) || unicode.IsSymbol(r) }
	flanks := func(i, inward int) bool {
		inside, outside := p.beside(i, inward), p.beside(i, -inward)
		return !unicode.IsSpace(inside) && (!punct(inside) || punct(outside) || unicode.IsSpace(outside))
	}
	for i, piece := range p.pieces {
		if piece.kind == closer && piece.isEmphasis() && (!flanks(piece.opener, 1) || !flanks(i, -1)) {
			p.pieces[i].text, p.pieces[piece.opener].text = "", ""
		}
	}
}

// beside returns the character before (step -1) or after (step 1) a run of emphasis marks.
func (p *paragraph) beside(i, step int) rune {
	for i += step; i >= 0 && i < len(p.pieces); i += step {
		switch piece := p.pieces[i]; {
		case piece.isEmphasis():
		case piece.kind == lineBreak && step < 0:
			return ' '
		case piece.kind != plain:
			return '`'
		case step > 0:
			r, _ := utf8.DecodeRuneInString(piece.text)
			return r
		default:
			r, _ := utf8.DecodeLastRuneInString(piece.text)
			return r
		}
	}
	return ' '
}
