package repair

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/html"

	"github.com/trawl/trawl/internal/learn/embedded"
	"github.com/trawl/trawl/internal/learn/field"
	"github.com/trawl/trawl/internal/learn/page"
)

// minDistinctive is the size in bytes from which a text is unlikely to be somewhere by chance.
const minDistinctive = 4

// An index finds the last run's records by their values. It needs none of the spider's
// fields to work, and a row may have moved to another place or page.
type index struct {
	records []map[string]any
	holders map[string][]int // by token
}

func newIndex(records []map[string]any) *index {
	x := &index{records, map[string][]int{}}
	for i, record := range records {
		for token := range tokensOf(record, map[string]bool{}) {
			x.holders[token] = append(x.holders[token], i)
		}
	}
	return x
}

// tokensOf adds the texts and numbers in a value to a set.
func tokensOf(value any, tokens map[string]bool) map[string]bool {
	switch value := value.(type) {
	case string:
		tokens[page.Squeeze(value)] = true
	case json.Number:
		tokens[numberToken(string(value))] = true
	case []any:
		for _, member := range value {
			tokensOf(member, tokens)
		}
	case map[string]any:
		for _, member := range value {
			tokensOf(member, tokens)
		}
	}
	delete(tokens, "")
	return tokens
}

var (
	printedNumber = regexp.MustCompile(`\d+(?:,\d{3})*(?:\.\d+)?`)
	separators    = regexp.MustCompile(`[:：|·•/,，、()（）\[\]【】]| [-–—] `)
)

func numberToken(number string) string {
	number = strings.ReplaceAll(strings.TrimPrefix(number, "-"), ",", "")
	if strings.Contains(number, ".") {
		number = strings.TrimSuffix(strings.TrimRight(number, "0"), ".")
	}
	return number
}

// tokensIn returns all that a field could read in a scope: the texts of its elements, their
// parts, the numbers in them, attributes and links.
func tokensIn(s page.Scope) map[string]bool {
	tokens := map[string]bool{}
	addText := func(text string) {
		tokensOf(text, tokens)
		for _, part := range separators.Split(text, -1) {
			tokensOf(part, tokens)
		}
		for _, number := range printedNumber.FindAllString(text, -1) {
			tokens[numberToken(number)] = true
		}
	}
	if s.Node == nil {
		for _, doc := range embedded.Documents(s) {
			for _, leaf := range embedded.Leaves(doc.Value) {
				addText(field.Display(leaf.Value))
			}
		}
		return tokens
	}
	for _, n := range append(slices.Collect(s.Node.Descendants()), s.Node) {
		tokens[s.Page.Squeezed(n)] = true
		if n.Type == html.TextNode {
			addText(n.Data)
		}
		for _, a := range n.Attr {
			addText(a.Val)
			if a.Key == "href" || strings.HasSuffix(a.Key, "src") {
				url, _ := s.Page.Resolve(a.Val) // "" is no record's token
				tokens[url] = true
			}
		}
	}
	return tokens
}

// A match is the record that a row is most like.
type match struct {
	record int
	score  float64
}

// best returns the record that a set of tokens identifies. A text that one record has is
// enough. A short number is not: a rank stays where it is when the rows move.
func (x *index) best(tokens map[string]bool) (m match, ok bool) {
	const enough, maxHolders = 0.9, 50
	scores := map[int]float64{}
	for token := range tokens {
		holders := x.holders[token]
		weight := 1.0
		if len(token) < minDistinctive {
			weight = 0.35
		}
		for _, i := range holders[:min(len(holders), maxHolders)] {
			scores[i] += weight / float64(len(holders))
		}
	}
	second := 0.0
	for i, score := range scores {
		if score > m.score {
			m, second = match{i, score}, m.score
		} else {
			second = max(second, score)
		}
	}
	return m, m.score >= enough && m.score > second+0.01
}

// align gives each row its record, and each record to at most one row of a page. read has
// what the spider's fields now give in each row, or is nil. It returns the number of
// different records that it gave, and of rows that repeat another row's record on their page.
func (x *index) align(rows []row, read [][]any) (distinct, repeats int) {
	type claim struct {
		match
		row int
	}
	var claims []claim
	for i := range rows {
		tokens := tokensIn(rows[i].Scope)
		for _, values := range read {
			tokensOf(values[i], tokens)
		}
		if m, ok := x.best(tokens); ok {
			claims = append(claims, claim{m, i})
		}
	}
	slices.SortStableFunc(claims, func(a, b claim) int { return cmp.Compare(b.score, a.score) })
	type place struct {
		page   *sampled
		record int
	}
	taken, given := map[place]bool{}, map[int]bool{}
	for _, c := range claims {
		at := place{rows[c.row].page, c.record}
		if taken[at] {
			repeats++
			continue
		}
		taken[at], given[c.record] = true, true
		rows[c.row].old = x.records[c.record]
	}
	return len(given), repeats
}

// shownOn returns the records of which a page has a distinctive value, in the order of the run.
func (x *index) shownOn(p *sampled) (records []map[string]any) {
	var shown []int
	for token := range tokensIn(p.Whole()) {
		if holders := x.holders[token]; len(holders) == 1 && len(token) >= minDistinctive {
			shown = append(shown, holders[0])
		}
	}
	slices.Sort(shown)
	for _, i := range slices.Compact(shown) {
		records = append(records, x.records[i])
	}
	return records
}
