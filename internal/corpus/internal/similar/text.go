// Package similar compares the texts of items. It finds candidates with MinHash, and then
// decides by the words that two texts share.
package similar

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/trawl/trawl/internal/frontier"
)

const (
	// minWords is the length from which a text can be a near copy. In a shorter one, a
	// single word may be what matters.
	minWords = 50
	// minRecordWords is the length from which a record can be an exact copy. In a shorter one,
	// such as {"price": 3}, it is the URL that says what it is about.
	minRecordWords = 5
	// maxTitleBytes bounds the cost of comparing two titles.
	maxTitleBytes = 1000
)

// Text is what is compared of an item: its field "markdown", or else all its values.
type Text struct {
	// Exact is equal for exact copies. It is zero if the item says too little to be a copy.
	Exact frontier.Key

	source string
	words  words
	title  words
	// headline is that of a dated article, whose Markdown leaves it out.
	headline  words
	published string
	// comparable says that the text is neither too short nor too long to be a near copy.
	comparable bool
	index      map[uint64]struct{} // see passages
	figureSet  map[string]bool     // see figures
}

// Read returns the text of an item.
func Read(item frontier.Item) *Text {
	var fields map[string]any
	decoder := json.NewDecoder(strings.NewReader(string(item.Data)))
	decoder.UseNumber()
	_ = decoder.Decode(&fields) // the engine stores only objects

	source, isPage := fields["markdown"].(string)
	if !isPage {
		// These describe the response, and are alike for files that have nothing in common.
		for _, name := range []string{"status", "content_type", "canonical"} {
			delete(fields, name)
		}
		source = strings.Join(appendValues(nil, fields), "\n")
	}
	t := &Text{}
	var whole bool
	t.source, whole = clip(source)
	t.words = wordsOf(t.source)
	t.comparable = whole && len(t.words) >= minWords
	t.title = titleOf(fields, t.source)
	t.published, _ = fields["published"].(string)
	if headline, _ := fields["headline"].(string); isPage && t.published != "" && headline != "" && !strings.HasPrefix(source, "# "+headline) {
		t.headline = t.title
		source = "# " + headline + "\n\n" + source
	}
	switch {
	case isPage && len(t.words) > 0:
		t.Exact = frontier.NewKey(item.Type, source)
	case !isPage && len(t.words) >= minRecordWords:
		t.Exact = frontier.NewKey(item.Type, string(item.Data))
	}
	return t
}

// appendValues adds the strings, numbers and booleans in a JSON value.
func appendValues(texts []string, value any) []string {
	switch value := value.(type) {
	case string:
		return append(texts, value)
	case json.Number:
		return append(texts, value.String())
	case bool:
		return append(texts, strconv.FormatBool(value))
	case []any:
		for _, element := range value {
			texts = appendValues(texts, element)
		}
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			texts = appendValues(texts, value[name])
		}
	}
	return texts
}

// titleOf prefers the headline, which does not have the site's name in it.
func titleOf(fields map[string]any, source string) words {
	var heading string
	if strings.HasPrefix(source, "#") {
		heading, _, _ = strings.Cut(source, "\n")
	}
	for _, candidate := range []any{fields["headline"], fields["title"], fields["name"], heading} {
		if title, _ := candidate.(string); title != "" {
			return wordsOf(title[:min(len(title), maxTitleBytes)])
		}
	}
	return nil
}

// Size returns about how many bytes of memory the text can take.
func (t *Text) Size() int { return len(t.source) + 40*len(t.words) + 200 }
