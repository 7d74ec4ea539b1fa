package repair

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/trawl/trawl/internal/learn/field"
	"github.com/trawl/trawl/internal/web/dom"
)

// markupOf returns "html" or "markdown" for a way of that type, and otherwise "".
func markupOf(w way) string {
	if as := w.Get("as").Text(); as == "html" || as == "markdown" {
		return as
	}
	return ""
}

var markdownTargets = regexp.MustCompile("!\\[[^\\]]*\\]|\\]\\([^)]*\\)|(?m:^```\\w+)")

// letters returns the letters that a reader sees in HTML or Markdown. Its markup changes with a redesign.
func (t *target) letters(value any) string {
	text := field.Display(value)
	if t.markup == "markdown" {
		return lettersOf(markdownTargets.ReplaceAllString(text, ""))
	}
	fragment, err := dom.Parser{}.ParseFragment([]byte(text))
	if err != nil {
		return text
	}
	return lettersOf(fragment.Text())
}

func lettersOf(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) {
			return r
		}
		return -1
	}, text)
}

// similarity is the share of their runs of five bytes that two texts have in common.
func similarity(a, b string) float64 {
	const run = 5
	if len(a) < run || len(b) < run {
		return 0
	}
	left := map[string]int{}
	for i := run; i <= len(a); i++ {
		left[a[i-run:i]]++
	}
	shared := 0
	for i := run; i <= len(b); i++ {
		if left[b[i-run:i]] > 0 {
			left[b[i-run:i]]--
			shared++
		}
	}
	return 2 * float64(shared) / float64(len(a)+len(b)-2*(run-1))
}

func clip(text string) string {
	const maxRunes = 60
	if runes := []rune(text); len(runes) > maxRunes {
		return string(runes[:maxRunes]) + "…"
	}
	return text
}

func quote(value any) string { return strconv.Quote(clip(field.Display(value))) }
