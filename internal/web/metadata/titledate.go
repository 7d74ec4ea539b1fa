package metadata

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/trawl/trawl/internal/lib/lazy"
	"github.com/trawl/trawl/internal/lib/plaintext"
	"github.com/trawl/trawl/internal/web/datelabel"
)

// dateWords may stand beside a date without making it a title.
var dateWords = lazy.Regexp(`(?:星期|[周週]|礼拜).|.曜日?|.요일|[上下]午|午[前後]|时间|日期|\b(?:on|at|[ap]m|den|le|el|feira|permalink)\b`)

// textWithoutTitles returns a line's text without the titles that have a date in them: the
// page's own headline, and links to other pages.
func (l *bylineLine) textWithoutTitles(dates dateReader) string {
	text := l.text
	if l.headline != "" && strings.Contains(text, l.headline) && dates.isTitle(l.headline) {
		text = strings.ReplaceAll(text, l.headline, "")
	}
	if l.linked == 0 {
		return text
	}
	for _, piece := range l.pieces {
		link := linkAround(piece)
		if label := collapse(piece.Data); link != nil && dates.isTitle(label) {
			text = strings.Replace(text, label, "", 1)
		}
	}
	return text
}

// isTitle reports whether a text has a date among words that are neither a part of the date nor its label.
func (r dateReader) isTitle(text string) bool {
	date, before, after := r.cut(text)
	if date == "" {
		return false
	}
	rest := strings.ToLower(before + " " + after)
	if datelabel.NamesPublication(rest) || datelabel.NamesUpdate(rest) {
		return false
	}
	words := strings.FieldsFunc(dateWords().ReplaceAllString(rest, " "), func(r rune) bool { return !unicode.IsLetter(r) })
	if strings.ContainsFunc(rest, plaintext.IsCJK) {
		return utf8.RuneCountInString(strings.Join(words, "")) > 1
	}
	return len(words) > 1 // one may be the day of the week in any language
}
