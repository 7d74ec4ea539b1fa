package field

import (
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/trawl/trawl/internal/learn/page"
	"github.com/trawl/trawl/internal/learn/rule"
	"github.com/trawl/trawl/internal/learn/selector"
	"github.com/trawl/trawl/internal/lib/lazy"
)

// A shownDate is a date that a node has in its text or in an attribute.
type shownDate struct {
	text string
	node *html.Node
}

// formOf returns a pattern for the dates that are written like this one.
func formOf(date string) *regexp.Regexp {
	var parts []string
	for _, r := range date {
		switch {
		case '0' <= r && r <= '9':
			parts = append(parts, `\d+`)
		case unicode.IsUpper(r) || unicode.IsLower(r):
			parts = append(parts, `[\p{Lu}\p{Ll}]+`)
		default:
			parts = append(parts, regexp.QuoteMeta(string(r)))
		}
	}
	return regexp.MustCompile(strings.Join(slices.Compact(parts), ""))
}

// datesIn returns the dates of a form that a scope has, or gives with "as: date".
func datesIn(s page.Scope, form *regexp.Regexp) (dates []shownDate) {
	const maxText, maxDates = 200, 100
	add := func(n *html.Node, text string) {
		if len(text) > maxText || len(dates) >= maxDates || !year().MatchString(text) {
			return
		}
		for _, date := range form.FindAllString(text+"\n"+isoDateOf(s.Page, text), -1) {
			dates = append(dates, shownDate{date, n})
		}
	}
	for _, part := range s.Parts() {
		for _, n := range s.Page.Texts(part) {
			add(n, page.Text(n))
		}
	}
	(&locator{Scope: s}).attributes(func(n *html.Node, _, text string) { add(n, text) })
	return dates
}

var commentName = lazy.Regexp(`(?i)\b(?:comment|repl(?:y|ies))`)

// isAboutItem reports whether a node is in a row, in a page's metadata, or in its content but in no comment.
func isAboutItem(s page.Scope, n *html.Node) bool {
	if s.IsRow() || n.DataAtom == atom.Meta {
		return true
	}
	for outer := range n.Ancestors() {
		isNamed := commentName().MatchString(page.Attr(outer, "class") + " " + page.Attr(outer, "id"))
		if isNamed && !hasMainHeading(outer) { // else it is the post, as with class="comments-open"
			return false
		}
	}
	return selector.RegionCost(s.Page, n) == 0
}

func hasMainHeading(n *html.Node) bool {
	for inner := range n.Descendants() {
		if inner.DataAtom == atom.H1 {
			return true
		}
	}
	return false
}

// isoDateOf returns what "as: date" gives for a text, or "".
func isoDateOf(p *page.Page, text string) string {
	for _, locale := range (&locator{Scope: p.Whole()}).locales("date") {
		if date := typed(p, text, rule.Rule{As: "date", Locale: locale}); date != nil {
			return Display(date)
		}
	}
	return ""
}

// isEarlier reports whether two texts are dates, and the day of the first is before that of the second.
func isEarlier(p *page.Page, first, second string) bool {
	const day = len(time.DateOnly)
	a, b := isoDateOf(p, first), isoDateOf(p, second)
	return a != "" && b != "" && a[:day] < b[:day]
}
