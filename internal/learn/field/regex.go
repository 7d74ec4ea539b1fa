package field

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/trawl/trawl/internal/learn/page"
	"github.com/trawl/trawl/internal/learn/rule"
	"github.com/trawl/trawl/internal/learn/selector"
	"github.com/trawl/trawl/internal/lib/plaintext"
)

// costRegex is added to each rule that takes a part of a text.
const costRegex = 0.9

const (
	atSpace   = `(?: |$)`
	fullStops = "。！？"
)

// A pattern is a regex, or a part of one, with its cost.
type pattern struct {
	source string
	cost   float64
}

// A cut is a text in three parts, of which the middle one is wanted.
type cut struct{ before, middle, after string }

// cutsOf returns the first few places where a text has a part as whole words, white space aside.
func cutsOf(text, part string) (cuts []cut) {
	const maxCuts = 2
	part = page.Squeeze(part)
	var squeezed strings.Builder
	var offsets []int // in text, of each byte of squeezed
	for i, r := range text {
		if !page.IsBlank(r) {
			size, _ := squeezed.WriteRune(r)
			for j := range size {
				offsets = append(offsets, i+j)
			}
		}
	}
	for from := 0; part != "" && len(cuts) < maxCuts; {
		i := strings.Index(squeezed.String()[from:], part)
		if i < 0 {
			break
		}
		start := offsets[from+i]
		from += i + len(part)
		end := min(offsets[from-1]+1, len(text))
		c := cut{text[:start], text[start:end], text[end:]}
		if !joins(c.before, c.middle) && !joins(c.middle, c.after) {
			cuts = append(cuts, c)
		}
	}
	return cuts
}

// joins reports whether two texts meet inside a word or a number.
func joins(left, right string) bool {
	a, _ := utf8.DecodeLastRuneInString(left)
	b, _ := utf8.DecodeRuneInString(right)
	if unicode.IsLower(a) && unicode.IsUpper(b) { // two texts with no space between them
		return false
	}
	return unicode.IsDigit(a) && unicode.IsDigit(b) || isSpacedLetter(a) && isSpacedLetter(b)
}

func isUnspaced(r rune) bool {
	return r > unicode.MaxLatin1 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai)
}

func isSpacedLetter(r rune) bool { return unicode.IsLetter(r) && !isUnspaced(r) }

func isWordRune(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

// token matches a number, a word, one character of a script without spaces, or a mark.
var token = regexp.MustCompile(`\d+(?:[.,]\d+)*|[\p{Han}\p{Hiragana}\p{Katakana}]|[^\PL\p{Han}\p{Hiragana}\p{Katakana}]+|\S`)

var numberOrSpace = regexp.MustCompile(`\d+(?:[.,]\d+)*|\s+`)

// literal matches a text, with any number where it has one.
func literal(text string) string {
	var out strings.Builder
	var done int
	for _, at := range numberOrSpace.FindAllStringIndex(text, -1) {
		out.WriteString(regexp.QuoteMeta(text[done:at[0]]))
		switch part := text[at[0]:at[1]]; {
		case strings.TrimSpace(part) == "":
			out.WriteByte(' ')
		case strings.ContainsAny(part, ".,"):
			out.WriteString(`[\d.,]+`)
		default:
			out.WriteString(`\d+`)
		}
		done = at[1]
	}
	return out.String() + regexp.QuoteMeta(text[done:])
}

// patternsFor returns regexes that may take the middle of a cut from texts like it.
func patternsFor(c cut, h selector.Hints) (all []pattern) {
	lefts, rights := leftContexts(c.before, h), rightContexts(c.after, h)
	for _, left := range lefts {
		for _, right := range rights {
			middle := "(.+?)"
			if right.source == "" {
				middle = "(.+)"
			}
			all = append(all, pattern{left.source + middle + right.source, left.cost + right.cost})
		}
	}
	if last, _ := utf8.DecodeLastRuneInString(c.middle); strings.ContainsRune(fullStops, last) && strings.HasPrefix(c.after, " ") {
		// Chinese and Japanese have a space between paragraphs, but also around a Latin word.
		all = slices.DeleteFunc(all, func(p pattern) bool { return strings.HasSuffix(p.source, atSpace) })
		for _, left := range lefts {
			all = append(all, pattern{left.source + "(.+?[" + fullStops + "])" + atSpace, left.cost + 1})
		}
	}
	if shape, ok := shapePattern(c.middle); ok {
		all = append(all, pattern{shape.source, shape.cost + 0.5})
		for _, left := range lefts {
			if number, follows := strings.CutSuffix(left.source, `\d+\s*`); follows {
				left.source = number + `\d+\s+` // or the value could be that number's last digit
			}
			all = append(all, pattern{left.source + "(" + shape.source + ")", left.cost + 0.1})
		}
		for _, right := range rights {
			if right.source == "" {
				right.source = "$"
			}
			all = append(all, pattern{"(" + shape.source + ")" + right.source, right.cost + 0.3})
		}
	}
	for i := range all {
		all[i].cost += costRegex + 0.002*float64(len(all[i].source))
	}
	slices.SortStableFunc(all, func(a, b pattern) int { return int(1000 * (a.cost - b.cost)) })
	return all
}

var ownLabel = regexp.MustCompile(`^\pL[\pL\d .#-]{0,24}[:：]`)

// wholeReadings returns the ways to read a whole text. Those with a regex skip the matches
// that lack the value's own label, as in "Height: 6-5", or its form, as a phone number has one.
func wholeReadings(value string) []reading {
	all := []reading{{}}
	value = plaintext.Collapse(value)
	if label := ownLabel.FindString(value); label != "" && len(value) < 80 {
		all = append(all, reading{rule.Rule{Regex: "^" + regexp.QuoteMeta(label) + ".*"}, 0.35})
	} else if shape, ok := shapePattern(value); ok && shape.cost < 0.5 {
		all = append(all, reading{rule.Rule{Regex: "^" + shape.source + "$"}, costRegex + shape.cost})
	}
	return all
}

var plainNumber = regexp.MustCompile(`\d+(?:[.,]\d+)*`)

// shapePattern matches values of the same form as one that is mostly numbers, such as a
// price, a date or a phone number.
func shapePattern(value string) (pattern, bool) {
	const maxLetters = 12
	var letters int
	for _, r := range value {
		if unicode.IsLetter(r) {
			letters++
		}
	}
	numbers := plainNumber.FindAllString(value, -1)
	if len(numbers) == 0 || letters > maxLetters {
		return pattern{}, false
	}
	source := literal(value)
	if len(numbers) == 1 {
		source = strings.NewReplacer(`\d+`, plainNumber.String(), `[\d.,]+`, plainNumber.String()).Replace(source)
	}
	if letters > 0 {
		source = monthName.ReplaceAllLiteralString(source, `\pL+\.?`)
	}
	if value == numbers[0] {
		return pattern{source, 0.8}, true
	}
	return pattern{source, 0.05 * float64(letters)}, true
}

var monthName = regexp.MustCompile(`\b(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*(?:\\\.)?`)

// contextCost is how unlikely a text beside a value is to be beside it on other pages.
func contextCost(text string, h selector.Hints) float64 {
	text = strings.TrimSpace(text)
	words := slices.DeleteFunc(selector.Words(text), func(w string) bool { return unicode.IsDigit([]rune(w)[0]) })
	isLabel := strings.HasSuffix(text, ":") || strings.HasSuffix(text, "：")
	switch {
	case isLabel && len(words) > 0:
		return 0.05*float64(len(words)) - h.Bonus(text)
	case len(words) == 0:
		return 0.3
	case slices.ContainsFunc(words, func(w string) bool { return slices.Contains(h.Values, w) }):
		return 2
	}
	return 0.5 + 0.1*float64(len(words)) - h.Bonus(text)
}

// leftContexts returns the patterns that end where a value begins.
func leftContexts(before string, h selector.Hints) (all []pattern) {
	if strings.TrimSpace(before) == "" {
		return []pattern{{"^", 0}}
	}
	tokens := token.FindAllStringIndex(before, -1)
	gap := gapAfter(before)
	for n := 1; n <= min(len(tokens), 5); n++ {
		start := tokens[len(tokens)-n][0]
		text := strings.TrimSpace(before[start:])
		cost := contextCost(text, h) + 0.03*float64(n)
		if first, _ := utf8.DecodeRuneInString(text); isUnspaced(first) && n < len(tokens) && endsInWord(before[:start]) {
			cost += 0.2 // a part of a word
		}
		if !strings.ContainsFunc(text, isWordRune) && len(tokens) > n {
			cost += 0.2
		}
		all = append(all, pattern{literal(text) + gap, cost})
	}
	last := before[tokens[len(tokens)-1][0]:tokens[len(tokens)-1][1]]
	if count := strings.Count(before, last); count > 1 && !strings.ContainsFunc(last, isWordRune) {
		mark := regexp.QuoteMeta(last)
		all = append(all, pattern{"^.*" + mark + gap, 0.7}, pattern{"^" + strings.Repeat(".*?"+mark, min(count, 6)) + gap, 0.6 + 0.15*float64(count)})
	}
	return all
}

func endsInWord(text string) bool {
	last, _ := utf8.DecodeLastRuneInString(text)
	return isWordRune(last)
}

func gapAfter(text string) string {
	if strings.HasSuffix(text, " ") || strings.HasSuffix(text, ":") || strings.HasSuffix(text, "：") {
		return `\s*`
	}
	return ""
}

// rightContexts returns the patterns that begin where a value ends. The empty one is the end of the text.
func rightContexts(after string, h selector.Hints) (all []pattern) {
	if strings.TrimSpace(after) == "" {
		return []pattern{{"", 0}}
	}
	tokens := token.FindAllStringIndex(after, -1)
	for n := 1; n <= min(len(tokens), 3); n++ {
		text := after[:tokens[n-1][1]]
		cost := contextCost(strings.TrimRight(text, ":："), h) + 0.03*float64(n)
		all = append(all, pattern{literal(text), cost + 0.05})
		if n == 1 && !strings.ContainsFunc(text, isWordRune) {
			all = append(all, pattern{"(?:" + literal(text) + "|$)", cost})
		}
	}
	if len(tokens) <= 8 {
		all = append(all, pattern{literal(after) + "$", contextCost(strings.TrimRight(after, ":："), h) + 0.1})
	}
	if mark := after[tokens[0][0]:tokens[0][1]]; !strings.ContainsFunc(mark, isWordRune) {
		all = append(all, pattern{literal(after[:tokens[0][1]]) + "[^" + regexp.QuoteMeta(mark) + "]*$", 0.5})
	}
	if strings.HasPrefix(after, " ") {
		all = append(all, pattern{atSpace, 1.2})
	}
	return all
}
