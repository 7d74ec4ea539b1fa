package pdf

import (
	"strings"
	"time"
	"unicode"

	"github.com/trawl/trawl/internal/lib/lazy"
	"github.com/trawl/trawl/pdf/internal/layout"
)

const maxHeadline = 500 // bytes

// defaultTitle is what programs write when the user gave no title.
var defaultTitle = lazy.Regexp(`(?i)^(?:microsoft \w+ - |powerpoint |untitled|\(anonymous\)|unbenannt|sans titre|无标题|無題|幻灯片|スライド|about:blank|https?://|(?:document|slide|presentation) ?\d*$|<?[0-9A-F]{20})` +
	`|\.(?:docx?|xlsx?|pptx?|od[tsp]|rtf|wps|indd|qx[dp]|dvi|tex|ps|pdf|txt|html?|cdr|ai)$`)

// headline returns the declared title, or else the largest heading, if it is on the first page.
func headline(title string, blocks []layout.Block) string {
	title = strings.Join(strings.FieldsFunc(title, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
	if len(title) <= maxHeadline && strings.ContainsFunc(title, unicode.IsLetter) && !defaultTitle().MatchString(title) {
		return title
	}
	for _, block := range blocks {
		if block.Page == 0 && block.Level == 1 && len(block.Text) <= maxHeadline {
			return block.Text
		}
	}
	return ""
}

// parseDate turns a date such as "D:20260304100000+08'00'" into ISO 8601, or returns "".
func parseDate(text string) string {
	text = strings.ReplaceAll(strings.TrimPrefix(strings.TrimSpace(text), "D:"), "'", "")
	if before, _, isUTC := strings.Cut(text, "Z"); isUTC {
		text = before + "Z"
	}
	for _, form := range [...]struct{ in, out string }{
		{"20060102150405Z0700", time.RFC3339},
		{"20060102150405Z07", time.RFC3339},
		{"20060102150405", "2006-01-02T15:04:05"},
		{"200601021504", "2006-01-02T15:04:05"},
		{"20060102", time.DateOnly},
	} {
		// The format is from 1993. An earlier date is from a clock that was not set.
		if t, err := time.Parse(form.in, text); err == nil && t.Year() >= 1990 && t.Year() < 2100 {
			return t.Format(form.out)
		}
	}
	return ""
}
