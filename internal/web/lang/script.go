package lang

import (
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/language"
)

// A script is a writing system.
type script struct {
	codes    string // of ISO 15924, for the languages that are written in it
	letters  *unicode.RangeTable
	weight   int    // how many Latin letters one of its characters is worth
	language string // the language that it implies, if any
}

const (
	latin = iota
	han
	kana
)

var scripts = [...]script{
	latin: {"Latn", unicode.Latin, 1, ""},
	han:   {"Hans Hant", unicode.Han, 5, "zh"},
	kana:  {"Jpan", &unicode.RangeTable{R16: []unicode.Range16{{Lo: 0x3041, Hi: 0x30FA, Stride: 1}}}, 5, "ja"},
	{"Cyrl", unicode.Cyrillic, 2, ""},
	{"Kore", unicode.Hangul, 5, "ko"},
	{"Arab", unicode.Arabic, 2, ""},
	{"Grek", unicode.Greek, 2, "el"},
	{"Hebr", unicode.Hebrew, 2, "he"},
	{"Thai", unicode.Thai, 2, "th"},
	{"Deva", unicode.Devanagari, 2, ""},
	{"Beng", unicode.Bengali, 2, "bn"},
	{"Taml", unicode.Tamil, 2, "ta"},
	{"Telu", unicode.Telugu, 2, "te"},
	{"Knda", unicode.Kannada, 2, "kn"},
	{"Mlym", unicode.Malayalam, 2, "ml"},
	{"Gujr", unicode.Gujarati, 2, "gu"},
	{"Guru", unicode.Gurmukhi, 2, "pa"},
	{"Sinh", unicode.Sinhala, 2, "si"},
	{"Geor", unicode.Georgian, 2, "ka"},
	{"Armn", unicode.Armenian, 2, "hy"},
	{"Khmr", unicode.Khmer, 2, "km"},
	{"Laoo", unicode.Lao, 2, "lo"},
	{"Mymr", unicode.Myanmar, 2, "my"},
	{"Tibt", unicode.Tibetan, 2, "bo"},
	{"Ethi", unicode.Ethiopic, 2, ""},
}

// mainScript returns the script of most of a text, and the weight of its letters. Texts in
// other scripts quote Latin names and terms much more than the reverse, so they weigh more.
func mainScript(text string) (main *script, letters int) {
	var counts [len(scripts)]int
	last := latin
	for _, r := range text {
		switch {
		case 'a' <= r|0x20 && r|0x20 <= 'z':
			counts[latin]++
		case r < 0xC0:
		case unicode.Is(scripts[last].letters, r):
			counts[last] += scripts[last].weight
		default:
			if i := slices.IndexFunc(scripts[:], func(s script) bool { return unicode.Is(s.letters, r) }); i >= 0 {
				last = i
				counts[last] += scripts[last].weight
			}
		}
	}
	// Japanese mixes kana with Han characters. Chinese only quotes some.
	if counts[kana]*6 > counts[han] {
		counts[kana], counts[han] = counts[kana]+counts[han], 0
	}
	letters = slices.Max(counts[:])
	index := slices.Index(counts[:], letters)
	if index == han && letters < 20*scripts[han].weight { // a few Han characters may be either
		return &script{codes: "Hans Hant Jpan Kore", language: "zh"}, letters
	}
	return &scripts[index], letters
}

// isDistinct reports whether even a few letters of the script say something of the language.
func (s *script) isDistinct() bool { return s != &scripts[latin] }

// writes reports whether a language may be written in the script.
func (s *script) writes(tag language.Tag) bool {
	usual, _ := tag.Script()
	hasTwoScripts := slices.Contains([]string{"sr", "bs", "uz", "kk", "az"}, baseOf(tag))
	return strings.Contains(s.codes, usual.String()) || hasTwoScripts && (s.codes == "Latn" || s.codes == "Cyrl")
}
