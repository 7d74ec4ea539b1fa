package similar

import (
	"cmp"
	"strings"
)

const (
	// These tell an entry that has an excerpt from a line of a menu or of a table of contents.
	minEntryWords      = 10
	minPlainEntryWords = 40
	// minPlainEntries is how many pages a list must repeat, unless their links are headings.
	minPlainEntries = 3
	// repeatedShare is the share of an entry that must be in its page. Dates, tags and
	// "read more" make up the rest.
	repeatedShare = 0.5
	// listShare is the share of a list that must be in repeated entries.
	listShare = 0.7
	// maxLonger is how many times as long as the others an entry may be, and still be like them.
	maxLonger = 10
)

// List is a text that looks like a list of posts: each entry starts with a link, and has
// text under it.
type List struct {
	entries  []entry
	words    int  // in the whole text
	headings bool // the links are headings
}

type entry struct {
	url   string
	words words
}

// List returns the text as a list, or nil if it does not look like one.
func (t *Text) List() *List {
	for _, headings := range []bool{true, false} {
		l := &List{entries: entriesOf(t.source, headings), words: len(t.words), headings: headings}
		if l.mostly(func(entry) bool { return true }) {
			return l
		}
	}
	return nil
}

// entriesOf splits Markdown at the lines that start with a link, or only at such headings.
// An entry also ends at a heading of its own level.
func entriesOf(source string, headings bool) (entries []entry) {
	var url string
	var level, start, at int
	end := func() {
		if url == "" {
			return
		}
		if w := wordsOf(source[start:at]); len(w) >= minPlainEntryWords || headings && len(w) >= minEntryWords {
			entries = append(entries, entry{url, w})
		}
		url = ""
	}
	for line := range strings.Lines(source) {
		depth, target := readLineStart(line)
		switch {
		case target != "" && target != url && (depth > 0 || !headings):
			end()
			url, level, start = target, depth, at
		case target == "" && depth > 0 && (depth <= level || level == 0):
			end()
		}
		at += len(line)
	}
	end()
	return entries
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

// mostly reports whether the entries that match make up most of the text.
func (l *List) mostly(match func(entry) bool) bool {
	var count, words int
	for _, e := range l.entries {
		if match(e) {
			count++
			words += len(e.words)
		}
	}
	return count >= l.minEntries() && float64(words) >= listShare*float64(l.words)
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

// Repeats reports whether the list is mostly text from the pages that it links to, and
// returns the first of them. textAt returns nil for a page that is not known.
//
// A limit may have left some posts out of the crawl. So an entry whose page is not known counts
// as repeated if it is like the others: a heading, on the same host, and not much longer.
func (l *List) Repeats(textAt func(url string) *Text) (first string, repeats bool) {
	known, repeated := map[string]bool{}, map[string]bool{}
	var longest int
	for _, e := range l.entries {
		page := textAt(e.url)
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
	return first, l.mostly(func(e entry) bool {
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
