package lang

import (
	_ "embed"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// wordLists has a line for each language: its tags, a colon and its most common words.
// Languages that these words cannot tell apart share a line. The first tag is the default.
//
//go:embed words.txt
var wordLists string

type vocabulary struct {
	tags  [][]string       // of each line
	lines map[string][]int // that have a word
}

var loadVocabulary = sync.OnceValue(func() *vocabulary {
	v := &vocabulary{lines: map[string][]int{}}
	for line := range strings.Lines(wordLists) {
		tags, words, _ := strings.Cut(line, ":")
		for word := range strings.FieldsSeq(words) {
			v.lines[word] = append(v.lines[word], len(v.tags))
		}
		v.tags = append(v.tags, strings.Fields(tags))
	}
	return v
})

// wordCounts say how many of a text's words are common in each language.
type wordCounts struct {
	total int
	hits  []int // for each line of wordLists; nil if the script decides the language
}

// countWords counts a word three times at most, so that a table of "de" or "i" proves nothing.
func countWords(text string, in *script) (counts wordCounts) {
	if in.language != "" {
		return counts
	}
	v := loadVocabulary()
	counts.hits = make([]int, len(v.tags))
	seen := map[string]int{}
	isSeparator := func(r rune) bool { return !unicode.IsLetter(r) && (r < 0x300 || !unicode.IsMark(r)) }
	for word := range strings.FieldsFuncSeq(strings.ToLower(text), isSeparator) {
		if isASCII := word[0] < 0x80; isASCII && in.isDistinct() {
			continue
		}
		counts.total++
		lines := v.lines[word]
		if lines == nil || seen[word] == 3 {
			continue
		}
		seen[word]++
		for _, line := range lines {
			counts.hits[line]++
		}
	}
	return counts
}

// allow reports whether the text may be in a language.
func (c wordCounts) allow(tag string) bool {
	if c.hits == nil {
		return true
	}
	most := slices.Max(c.hits)
	own := slices.IndexFunc(loadVocabulary().tags, func(tags []string) bool { return slices.Contains(tags, tag) })
	if own < 0 { // nobody declares a rare language by mistake, but its site may have English pages
		return c.best() != "en"
	}
	if c.total >= 150 && c.hits[own] == 0 {
		return false
	}
	return !c.isProof(most) || c.hits[own]*10 >= most*7
}

// best returns the language that is clearly ahead of all others, or "".
func (c wordCounts) best() string {
	if c.hits == nil {
		return ""
	}
	sorted := slices.Sorted(slices.Values(c.hits))
	most, next := sorted[len(sorted)-1], sorted[len(sorted)-2]
	if !c.isProof(most) || most-next < max(2, most/10) {
		return ""
	}
	return loadVocabulary().tags[slices.Index(c.hits, most)][0]
}

// isProof reports whether that many common words are more than chance gives.
func (c wordCounts) isProof(hits int) bool { return hits >= 3 && hits*14 >= c.total }
