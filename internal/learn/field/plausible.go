package field

import (
	"cmp"
	"math"
	"math/bits"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/html"

	"github.com/trawl/trawl/internal/learn/page"
	"github.com/trawl/trawl/internal/learn/selector"
)

const maxConfirmations = 3

// A judge says how likely a value on a page without an example is to be the field's.
type judge struct {
	*learner
	shapes []shape // of the examples
	// inTitle says that each example's value is also in its page's title.
	inTitle bool
	// prefix is a label that is a part of the values, or "".
	prefix string
	titles map[*page.Page]string
	places map[*html.Node]surroundings
}

// surroundings describe where a node is.
type surroundings struct {
	label     string // the text before it, squeezed
	words     []string
	labelCost float64
	ancestors []string // tags and classes
}

func newJudge(l *learner) *judge {
	j := &judge{learner: l, inTitle: true, titles: map[*page.Page]string{}, places: map[*html.Node]surroundings{}}
	for _, e := range l.Examples {
		if !IsEmpty(e.Value) {
			j.shapes = append(j.shapes, shapeOf(e.Value))
			j.inTitle = j.inTitle && !e.Scope.IsRow() && j.isInTitle(e.Scope.Page, e.Value)
		}
	}
	j.prefix = l.sharedPrefix()
	return j
}

// sharedPrefix returns the label that each example's value begins with, if most other scopes show it too.
func (l *learner) sharedPrefix() (prefix string) {
	for _, e := range l.Examples {
		own := ownLabel.FindString(Display(e.Value))
		if e.Value != nil && (own == "" || prefix != "" && own != prefix) {
			return ""
		}
		prefix = cmp.Or(own, prefix)
	}
	var showing int
	for _, s := range l.Others {
		if s.Node != nil && len(s.Page.Find(s.Node, prefix)) > 0 {
			showing++
		}
	}
	if 2*showing <= len(l.Others) {
		return ""
	}
	return prefix
}

func (j *judge) isInTitle(p *page.Page, value any) bool {
	title, known := j.titles[p]
	if !known {
		title = strings.ToLower(page.Squeeze(p.Title()))
		j.titles[p] = title
	}
	return strings.Contains(title, strings.ToLower(page.Squeeze(Display(value))))
}

// rate returns about 1 for a value like the examples, 0 for none, and less for one that is probably wrong.
func (j *judge) rate(p *proposal, scope int) float64 {
	res, s := p.results[scope], j.scopes[scope]
	if IsEmpty(res.value) {
		return 0
	}
	got := shapeOf(res.value)
	distance := math.Inf(1)
	for _, example := range j.shapes {
		distance = min(distance, example.distance(got))
	}
	rating := 1 - distance - j.displacement(p, scope)
	if j.inTitle && !j.isInTitle(s.Page, res.value) {
		rating -= 0.3
	}
	if j.isTemplateText(res.value, s) {
		rating -= 0.6
	}
	if j.prefix != "" && !strings.HasPrefix(Display(res.value), j.prefix) {
		rating -= 0.9
	}
	if j.readsNeighbour(p, scope) {
		return -1
	}
	if isCutShort(p, scope) || lacksItsStart(p, scope) || j.isAbridged(p, scope) {
		rating--
	}
	if hasGainedParts(p, scope) {
		rating -= 0.3
	}
	if s.IsRow() && hasGainedMatches(p, scope) {
		rating -= 0.25
	}
	rating += 0.1 * float64(j.confirmations(p, scope))
	return max(rating, -1.5)
}

// isCutShort reports whether a rule reads only the first words of a sentence or a text, where
// the examples had all of theirs.
func isCutShort(p *proposal, scope int) bool {
	const prose = 80
	n := p.results[scope].node
	if n == nil || n.Type != html.TextNode || n.NextSibling == nil {
		return false
	}
	var isProse bool
	for i, right := range p.right {
		if example := p.results[i].node; right && example != nil {
			if example.NextSibling != nil {
				return false
			}
			isProse = isProse || len(example.Data) > prose
		}
	}
	if last, _ := utf8.DecodeLastRuneInString(strings.TrimSpace(n.Data)); n.NextSibling.Data == "a" && isWordRune(last) {
		return true
	}
	return isProse || isEmphasis(n.NextSibling)
}

// isAbridged reports whether a value ends in an ellipsis where another rule goes on, as a long
// title does in a link that has all of it in an attribute.
func (j *judge) isAbridged(p *proposal, scope int) bool {
	start, ok := WithoutEllipsis(p.results[scope].value)
	return ok && slices.ContainsFunc(j.proposals, func(other *proposal) bool {
		text, abridged := WithoutEllipsis(other.results[scope].value)
		return !abridged && len(text) > len(start) && strings.HasPrefix(text, start) && count(other.right) >= count(p.right)
	})
}

// WithoutEllipsis returns a text without the ellipsis at its end, and whether it had one.
func WithoutEllipsis(value any) (text string, had bool) {
	text, _ = value.(string)
	for _, ellipsis := range []string{"…", "...", "[…]", "[...]", "[..]", "..>"} {
		if start, had := strings.CutSuffix(text, ellipsis); had {
			return strings.TrimRight(start, "…. "), true
		}
	}
	return text, false
}

// lacksItsStart reports whether a rule reads only the words after some that are emphasized,
// where the examples had nothing before theirs.
func lacksItsStart(p *proposal, scope int) bool {
	n := p.results[scope].node
	if n == nil || n.Type != html.TextNode || n.PrevSibling == nil || !isEmphasis(n.PrevSibling) {
		return false
	}
	hasBefore := func(example result) bool { return example.node != nil && example.node.PrevSibling != nil }
	last, _ := utf8.DecodeLastRuneInString(page.Text(n.PrevSibling)) // a label ends in a colon
	return isWordRune(last) && !slices.ContainsFunc(p.results[:len(p.right)], hasBefore)
}

func isEmphasis(n *html.Node) bool {
	return n.Type == html.ElementNode && slices.Contains([]string{"em", "i", "b", "strong", "code", "var", "mark"}, n.Data)
}

// hasGainedParts reports whether a match has several texts where the examples had one, as
// when a link or a footnote follows the value.
func hasGainedParts(p *proposal, scope int) bool {
	if !p.results[scope].isSplit || p.rule.Regex != "" || p.rule.As != "" {
		return false
	}
	return !slices.ContainsFunc(p.results[:len(p.right)], func(example result) bool { return example.isSplit })
}

// hasGainedMatches reports whether a rule takes the first of several values, where the examples had only one.
func hasGainedMatches(p *proposal, scope int) bool {
	hasSeveral := func(res result) bool { return res.others > 0 }
	return hasSeveral(p.results[scope]) && !slices.ContainsFunc(p.results[:len(p.right)], hasSeveral)
}

// displacement is how much the surroundings of a match differ from those on the examples' pages.
func (j *judge) displacement(p *proposal, scope int) float64 {
	if p.results[scope].node == nil || p.usesLabel() {
		return 0
	}
	here := j.surroundingsOf(p, scope)
	least := math.Inf(1)
	for i, right := range p.right {
		if right && p.results[i].node != nil {
			there := j.surroundingsOf(p, i)
			difference := 0.6 * (1 - overlap(here.ancestors, there.ancestors))
			if p.rule.Attr == "" {
				difference += labelChange(there, here, j.scopes[scope])
			}
			least = min(least, difference)
		}
	}
	if math.IsInf(least, 1) {
		return 0
	}
	return least
}

// labelChange is high if an example had a label, and this match has another.
func labelChange(example, match surroundings, s page.Scope) float64 {
	var change float64
	switch {
	case example.label == match.label:
		return 0
	case example.labelCost < selector.CostHeading:
		change = 0.7
	case example.labelCost == selector.CostHeading && match.labelCost <= selector.CostHeading:
		change = 0.2
	default:
		return 0
	}
	if !s.IsRow() && s.Page.Shows(example.label) && !strings.Contains(match.label, example.label) {
		return change + 0.7 // the label is somewhere else
	}
	if sharesStem(example.words, match.words) {
		return 0.15 // "Author" and "Authors"
	}
	if match.labelCost < selector.CostHeading {
		change += 0.5
	}
	return change
}

func sharesStem(a, b []string) bool {
	stems := func(words []string) (all []string) {
		for _, w := range words {
			all = append(all, strings.TrimSuffix(w, "s"))
		}
		return slices.DeleteFunc(all, func(w string) bool { return w == "" })
	}
	x, y := stems(a), stems(b)
	if len(x) > len(y) {
		x, y = y, x
	}
	return len(x) > 0 && !slices.ContainsFunc(x, func(w string) bool { return !slices.Contains(y, w) })
}

// surroundingsOf describes the place of a proposal's value, which a regex may take from inside its match.
func (j *judge) surroundingsOf(p *proposal, scope int) surroundings {
	s, res := j.scopes[scope], p.results[scope]
	if p.rule.Regex == "" || p.rule.Attr != "" {
		return j.around(s, res.node)
	}
	value := Display(res.value)
	inner := s.Page.Find(res.node, value)
	if len(inner) == 0 {
		return j.around(s, res.node)
	}
	found := j.around(s, inner[0])
	if cuts := cutsOf(page.Text(inner[0]), value); len(cuts) > 0 && strings.ContainsFunc(cuts[0].before, isWordRune) {
		found.label, found.words, found.labelCost = "", nil, math.Inf(1)
		if m := inlineLabel.FindStringSubmatch(cuts[0].before); m != nil {
			found.label, found.words, found.labelCost = m[1], selector.Words(m[1]), selector.CostLabel
		}
	}
	return found
}

var inlineLabel = regexp.MustCompile(`(\pL+)\s*[:：]\s*$`)

func (j *judge) around(s page.Scope, n *html.Node) surroundings {
	found, known := j.places[n]
	if known {
		return found
	}
	found.labelCost = math.Inf(1)
	if labels := selector.LabelsOf(s, n, 1); len(labels) > 0 {
		name := labels[0].Name()
		found.label, found.words, found.labelCost = page.Squeeze(name), selector.Words(name), labels[0].Cost
	}
	for a := n; a != nil && a != s.Node && len(found.ancestors) < 12; a = a.Parent {
		if a.Type == html.ElementNode {
			found.ancestors = append(found.ancestors, a.Data+"."+strings.Join(selector.Classes(a), "."))
		}
	}
	j.places[n] = found
	return found
}

// overlap is the share of their members that two lists have in common.
func overlap(a, b []string) float64 {
	if len(a)+len(b) == 0 {
		return 1
	}
	rest := slices.Clone(b)
	for _, member := range a {
		if i := slices.Index(rest, member); i >= 0 {
			rest = slices.Delete(rest, i, i+1)
		}
	}
	return 2 * float64(len(b)-len(rest)) / float64(len(a)+len(b))
}

// isTemplateText reports whether a value is a label, or a text that every page has.
func (j *judge) isTemplateText(value any, s page.Scope) bool {
	text, ok := value.(string)
	if !ok || slices.ContainsFunc(j.Examples, func(e Example) bool { return Equal(e.Value, value) }) {
		return false
	}
	if strings.HasSuffix(text, ":") || strings.HasSuffix(text, "：") {
		return true
	}
	const minPages, minLength = 4, 5
	if s.IsRow() || len(j.scopes) < minPages || len(text) < minLength {
		return false
	}
	return !slices.ContainsFunc(j.scopes, func(other page.Scope) bool { return !other.Page.Shows(text) })
}

// confirmations counts the other places that had the example's value, and have this one's.
func (j *judge) confirmations(p *proposal, scope int) int {
	res := p.results[scope]
	var origins []any
	var nodes []*html.Node
	if res.node != nil {
		nodes = append(nodes, res.node)
	}
	for _, other := range j.proposals {
		theirs := other.results[scope]
		if other.source != p.source || other.origin == p.origin || !reflect.DeepEqual(res.value, theirs.value) || slices.Contains(origins, other.origin) {
			continue
		}
		if theirs.node != nil {
			if slices.ContainsFunc(nodes, func(n *html.Node) bool { return isAround(n, theirs.node) }) {
				continue
			}
			nodes = append(nodes, theirs.node)
		}
		if origins = append(origins, other.origin); len(origins) == maxConfirmations {
			break
		}
	}
	return len(origins)
}

// A shape is the rough form of a value.
type shape struct {
	length int
	digits float64 // their share
	kinds  uint64  // a bit for each kind of character
}

const shapeMarks = `$€£¥%/:,.-()@|;`

func shapeOf(value any) (s shape) {
	if list, ok := value.([]any); ok && len(list) > 0 {
		value = list[0]
	}
	var digits int
	for _, r := range Display(value) {
		s.length++
		switch i := strings.IndexRune(shapeMarks, r); {
		case unicode.IsDigit(r):
			s.kinds |= 1
			digits++
		case unicode.IsLetter(r):
			s.kinds |= 2
		case unicode.IsSpace(r):
			s.kinds |= 4
		case i >= 0:
			s.kinds |= 8 << i
		}
	}
	s.digits = float64(digits) / float64(max(s.length, 1))
	return s
}

// distance is 0 for the same shape, and about 1 for a price and a name.
func (s shape) distance(to shape) float64 {
	lengths := math.Abs(math.Log(float64(s.length+3) / float64(to.length+3)))
	kinds := float64(bits.OnesCount64(s.kinds^to.kinds)) / float64(bits.OnesCount64(s.kinds|to.kinds)+1)
	return math.Abs(s.digits-to.digits) + 0.05*lengths + 0.5*max(0, lengths-0.9) + 0.35*kinds
}

// Distance compares the rough form of two values. It is 0 for the same, and about 1 for a price and a name.
func Distance(a, b any) float64 { return shapeOf(a).distance(shapeOf(b)) }
