package similar

import (
	"strings"
	"unicode"

	"github.com/trawl/trawl/internal/lib/lazy"
)

// These bound the work for one text.
const (
	maxLines     = 2000
	maxLineWords = 500 // that are tried as the start of an opening
)

// lineNumbers is what the numbers beside a block of code become in an excerpt: "12ls -l".
var lineNumbers = lazy.Regexp(`\b(?:1|12|123|1234\d*)([\pL$#])`)

// A Line is a line of a page's text that has words.
type Line struct {
	words      words
	unnumbered words // without its lineNumbers, if it has any
}

func newLine(source string) Line {
	source = withoutListNumber(strings.TrimSpace(source))
	source = withoutCutWord(source)
	line := Line{words: wordsOf(source)}
	if strings.Contains(source, "1") && lineNumbers().MatchString(source) {
		line.unnumbered = wordsOf(lineNumbers().ReplaceAllString(source, " $1"))
	}
	return line
}

// Lines returns the lines of a page, and an article's headline. It returns nil for another item,
// or if the text is too short or too long.
func (t *Text) Lines() (lines []Line) {
	if !t.isPage || !t.comparable {
		return nil
	}
	for source := range strings.Lines(t.source) {
		if line := newLine(source); len(line.words) > 0 {
			lines = append(lines, line)
		}
		if len(lines) > maxLines {
			return nil
		}
	}
	if len(t.headline) > 0 {
		lines = append(lines, Line{words: t.headline})
	}
	return lines
}

func withoutListNumber(line string) string {
	if rest, numbered := strings.CutPrefix(strings.TrimLeft(line, "0123456789"), ". "); numbered {
		return rest
	}
	return line
}

// withoutCutWord removes the letters before the ellipsis that ends an excerpt, as in "the gard...".
func withoutCutWord(line string) string {
	for _, ellipsis := range []string{"…", "..."} {
		if rest, cut := strings.CutSuffix(line, ellipsis); cut && len(wordsOf(rest)) > minEntryWords {
			return strings.TrimRightFunc(rest, func(r rune) bool { return unicode.IsLetter(r) && !isUnspaced(r) })
		}
	}
	return line
}

// Opening returns the key of a text that opens with this line, or nil.
func (l Line) Opening() []byte {
	if len(l.words) < minEntryWords {
		return nil
	}
	return l.words.opening()
}

// InnerOpenings returns the key for each later word too. An excerpt may have a post's
// paragraphs on one line.
func (l Line) InnerOpenings() (keys [][]byte) {
	for i := range min(len(l.words)-minEntryWords+1, maxLineWords) {
		keys = append(keys, l.words[i:].opening())
	}
	return keys
}

// In reports whether a page has all the words of the line, in its text or its title.
func (l Line) In(page *Text) bool {
	if l.words.within(page.title) || l.words.within(page.fullTitle) || l.words.allIn(page) {
		return true
	}
	return len(l.unnumbered) > 0 && l.unnumbered.allIn(page)
}

func (w words) allIn(t *Text) bool {
	if len(w) < passageWords {
		return w.within(t.words)
	}
	return w.shareIn(t) == 1
}
