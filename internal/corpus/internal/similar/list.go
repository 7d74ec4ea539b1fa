package similar

import (
	"cmp"
	"encoding/binary"
	"strings"
)

const (
	// These tell an entry that has an excerpt from a line of a menu or of a table of contents.
	minEntryWords     = 10
	minParagraphWords = 40
	// minPlainEntries is how many pages a list must repeat, unless their links are headings.
	minPlainEntries = 3
	// repeatedShare is the share of an entry that must be in its page. Dates, tags and
	// "read more" make up the rest.
	repeatedShare = 0.5
	// listShare is the share of a list that must be in repeated entries.
	listShare = 0.7
	// linkedShare is the share of a list that must be in entries with a link.
	linkedShare = 0.2
	// maxLonger is how many times as long as the others an entry may be, and still be like them.
	maxLonger = 10
)

// List is a text that looks like a list of posts: excerpts, with links to their pages.
type List struct {
	entries  []entry
	words    int  // in the whole text
	headings bool // the links are headings or end an excerpt; otherwise they only start a line
}

type entry struct {
	url   string // "" for a paragraph whose link was left out of the main content
	words words
}

// List returns the text as a list, or nil if it does not look like one.
func (t *Text) List() *List {
	if !strings.Contains(t.source, "](") {
		return nil
	}
	for _, headings := range []bool{true, false} {
		l := &List{entries: entriesOf(t.source, headings), words: len(t.words), headings: headings}
		if l.has(linkedShare, func(e entry) bool { return e.url != "" }) && l.has(listShare, func(entry) bool { return true }) {
			return l
		}
	}
	return nil
}

// entriesOf splits Markdown at the lines that start with a link, or only at such headings.
// An entry also ends at a heading of its own level, and with a link such as "… Read more".
func entriesOf(source string, headings bool) (entries []entry) {
	var url string
	var level, start, at int
	var open, complete bool
	begin := func(target string, depth int, opens bool) {
		if open {
			if w := wordsOf(source[start:at]); len(w) >= minParagraphWords || headings && len(w) >= minEntryWords {
				entries = append(entries, entry{url, w})
			}
		}
		url, level, start, open, complete = target, depth, at, opens, false
	}
	for line := range strings.Lines(source) {
		depth, target := readLineStart(line)
		more := readMoreTarget(line)
		switch {
		case target != "" && target != url && (depth > 0 || !headings):
			begin(target, depth, true)
		case target == "" && depth > 0 && (depth <= level || level == 0):
			begin("", 0, false)
		case !headings:
		case more != "" && more != url:
			begin(more, 0, true)
		case (complete || url == "") && isParagraph(line):
			begin("", 0, true)
		}
		complete = complete || more != ""
		at += len(line)
	}
	begin("", 0, false)
	return entries
}

func isParagraph(line string) bool {
	return len(line) >= 2*minParagraphWords && len(wordsOf(line)) >= minParagraphWords
}

// readMoreTarget returns the target of a link that ends a line and follows an ellipsis.
func readMoreTarget(line string) string {
	for _, ellipsis := range []string{"… [", "…[", "... [", `…\] [`} {
		if _, link, found := strings.Cut(line, ellipsis); found {
			_, rest, _ := strings.Cut(link, "](")
			if target, rest := cutLinkTarget(rest); strings.TrimSpace(rest) == "" {
				return target
			}
		}
	}
	return ""
}

// Opening returns a key for how the text's first paragraph starts, or nil.
func (t *Text) Opening() []byte {
	for line := range strings.Lines(t.source) {
		if isParagraph(line) {
			return wordsOf(line).opening()
		}
	}
	return nil
}

func (w words) opening() []byte {
	return binary.LittleEndian.AppendUint64(nil, w[:minEntryWords].shingles(minEntryWords)[0])
}

// readLineStart returns the level of a line's heading, and the target of the link that its
// text starts with.
func readLineStart(line string) (level int, target string) {
	line = strings.TrimLeft(line, " -*+>.0123456789")
	text := strings.TrimLeft(line, "#")
	level = len(line) - len(text)
	if !strings.HasPrefix(strings.TrimLeft(text, " *_"), "[") {
		return level, ""
	}
	for {
		label, rest, _ := strings.Cut(text, "](")
		target, text = cutLinkTarget(rest)
		if target == "" || !strings.Contains(label, "![") { // a link may have an image in it
			return level, target
		}
	}
}

// has reports whether the entries that match make up a share of the text.
func (l *List) has(share float64, match func(entry) bool) bool {
	var count, words int
	for _, e := range l.entries {
		if match(e) {
			count++
			words += len(e.words)
		}
	}
	return count >= l.minEntries() && float64(words) >= share*float64(l.words)
}

// URLs returns the page that each entry links to. l may be nil.
func (l *List) URLs() (urls []string) {
	if l == nil {
		return nil
	}
	for _, e := range l.entries {
		urls = append(urls, e.url)
	}
	return urls
}

// Pages finds the pages that a list may repeat. Each function returns nil if none is known.
type Pages struct {
	At          func(url string) *Text
	WithOpening func(opening []byte) *Text
}

// Repeats reports whether the list is mostly text from other pages, and returns the first
// of them that it links to.
//
// A limit may have left some posts out of the crawl. So an entry whose page is not known counts
// as repeated if it is like the others: linked on the same host, and not much longer.
func (l *List) Repeats(pages Pages) (first string, repeats bool) {
	known, repeated := map[string]bool{}, map[string]bool{}
	var longest int
	for _, e := range l.entries {
		page := pages.At(e.url)
		if page == nil {
			continue
		}
		known[e.url] = true
		if e.words.shareIn(page) >= repeatedShare {
			repeated[e.url] = true
			first = cmp.Or(first, e.url)
			longest = max(longest, len(e.words))
		}
	}
	if len(repeated) < l.minEntries() {
		return "", false
	}
	presume := l.headings && float64(len(repeated)) >= listShare*float64(len(known))
	return first, l.has(listShare, func(e entry) bool {
		if e.url == "" {
			page := pages.WithOpening(e.words.opening())
			return page != nil && e.words.shareIn(page) >= repeatedShare
		}
		alike := !known[e.url] && hostOf(e.url) == hostOf(first) && len(e.words) <= maxLonger*longest
		return repeated[e.url] || presume && alike
	})
}

func (l *List) minEntries() int {
	if l.headings {
		return 1
	}
	return minPlainEntries
}

func hostOf(url string) string {
	_, rest, _ := strings.Cut(url, "://")
	host, _, _ := strings.Cut(rest, "/")
	return host
}
