// Package lang identifies the language of a text, from its script and its most common words.
package lang

import (
	"slices"
	"strings"

	"golang.org/x/text/language"
)

// Identify returns the BCP 47 tag of a text's language, or "" if it is not known. The text
// may be Markdown. declared are the tags that the text's document gives. The first that the
// text does not contradict is the result, so "pt-BR" keeps its region.
func Identify(text string, declared ...string) string {
	text = sample(text)
	script, letters := mainScript(text)
	words := countWords(text, script)
	for _, name := range declared {
		tag, ok := parseTag(name)
		if ok && (letters < minLetters && !script.isDistinct() || script.writes(tag) && words.allow(baseOf(tag))) {
			return tag.String()
		}
	}
	if script.language != "" {
		return script.language
	}
	return words.best()
}

// minLetters is how many letters a text needs to contradict a declared language.
const minLetters = 40

// parseTag reads a tag as pages write it, such as "en_us" or "de, en".
func parseTag(name string) (tag language.Tag, ok bool) {
	name, _, _ = strings.Cut(name, ",")
	if name == "" {
		return tag, false
	}
	tag, err := language.Parse(strings.TrimSpace(name))
	base, confidence := tag.Base()
	return tag, err == nil && confidence == language.Exact && !slices.Contains([]string{"und", "mul", "zxx"}, base.String())
}

func baseOf(tag language.Tag) string {
	base, _ := tag.Base()
	return base.String()
}

// sample returns enough of a text's prose, without Markdown's code and link targets. It is
// taken from three places, as a text may begin with a summary in another language.
func sample(text string) string {
	const places, size = 3, 600
	var prose strings.Builder
	read, inCode := 0, false
	for line := range strings.Lines(text) {
		read += len(line)
		if strings.HasPrefix(strings.TrimLeft(line, " >"), "```") {
			inCode = !inCode
			continue
		}
		room := size*min(places, 1+places*read/len(text)) - prose.Len()
		for line != "" && room > 0 && !inCode {
			var label string
			label, line, _ = strings.Cut(line, "](")
			_, line, _ = strings.Cut(line, ")")
			prose.WriteString(label[:min(len(label), room)])
			prose.WriteByte(' ')
			room -= len(label)
		}
	}
	return prose.String()
}
