package selector

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/trawl/trawl/internal/learn/page"
	"github.com/trawl/trawl/internal/learn/rule"
	"github.com/trawl/trawl/internal/lib/lazy"
)

// The costs of anchoring a rule at a text.
const (
	// CostLabel is for a text that is marked as a label, by a colon or by its element.
	CostLabel = 0.3
	// CostHeading is for a bold text, a heading or the cell before.
	CostHeading = 1.2
	costAnyText = 2.3

	maxLabelRunes = 50
)

// A Label is a text before a value that may say what the value is.
type Label struct {
	Node *html.Node // a text node
	Cost float64
}

// Name returns the label's text without its colon.
func (l Label) Name() string { return strings.Trim(page.Text(l.Node), " :：") }

// LabelsOf returns up to n texts before a node in a scope, nearest first. It skips
// punctuation, and stops at a text that is too long for a label.
func LabelsOf(s page.Scope, node *html.Node, n int) (labels []Label) {
	var colon bool
	if own := s.Page.Squeezed(node); strings.HasPrefix(own, ":") || strings.HasPrefix(own, "：") {
		colon = true
	}
	for _, t := range slices.Backward(s.Page.TextsBefore(node)) {
		text := s.Page.Squeezed(t)
		isOutside := t.Parent.DataAtom == atom.Title && s.Page.IsHTML() || s.IsRow() && !s.Contains(t)
		if len(labels) == n || utf8.RuneCountInString(text) > maxLabelRunes || isOutside {
			break
		}
		colon = colon || strings.HasSuffix(text, ":") || strings.HasSuffix(text, "：")
		if strings.ContainsFunc(text, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }) {
			labels = append(labels, Label{t, labelCost(s, t, node, colon)})
			colon = false
		}
	}
	return labels
}

func labelCost(s page.Scope, t, value *html.Node, colon bool) float64 {
	text := s.Page.Squeezed(t)
	cost := costAnyText
	var isLink bool
	for a := t.Parent; a != nil && !page.Contains(a, value); a = a.Parent {
		if a == s.Node || a.DataAtom == atom.Td && a.Parent == s.Node {
			break // a list's <dt> has an item's own text, and so has each cell of a table's row
		}
		switch a.DataAtom {
		case atom.Th, atom.Dt, atom.Label:
			cost = CostLabel + 0.1
		case atom.B, atom.Strong, atom.Td, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6:
			cost = min(cost, CostHeading)
		}
		isLink = isLink || a.DataAtom == atom.A // a link with the class "label" is a tag or a category
		if !isLink && slices.ContainsFunc(Words(page.Attr(a, "class")), isLabelWord) {
			cost = min(cost, CostLabel+0.3)
		}
	}
	if colon {
		return CostLabel
	}
	if strings.ContainsAny(text, "0123456789") {
		cost += 0.8
	}
	return cost
}

func isLabelWord(word string) bool {
	return word == "label" || word == "lbl" || word == "key" || word == "term"
}

// A Place is the source of a rule that matches a node.
type Place struct {
	Rule rule.Rule
	Cost float64
}

// Places returns the sources that match an element or a text node in a scope, cheapest first.
func Places(s page.Scope, n *html.Node, h Hints) []Place {
	var all []Place
	switch {
	case n == s.Node:
		all = append(all, Place{Cost: 1.6})
	case n.Type == html.TextNode && n == s.Node.NextSibling:
		return []Place{{rule.Rule{XPath: "./following-sibling::node()[1][self::text()]"}, 0.7}}
	case n.Type == html.TextNode && n == s.Node.PrevSibling:
		return []Place{{rule.Rule{XPath: "./preceding-sibling::node()[1][self::text()]"}, 0.7}}
	case n.Type == html.TextNode:
		all = textPlaces(s, n, h)
	default:
		for _, p := range Paths(n, s.Node, h) {
			all = append(all, Place{rule.Rule{CSS: p.CSS}, p.Cost})
		}
	}
	if n != s.Node {
		all = append(all, labelPlaces(s, n, h)...)
	}
	slices.SortStableFunc(all, func(a, b Place) int { return int(1000 * (a.Cost - b.Cost)) })
	return all
}

// textPlaces selects a text node among those of its parent.
func textPlaces(s page.Scope, n *html.Node, h Hints) (all []Place) {
	index, count := textIndex(n.Parent.FirstChild, n)
	own := "./text()[normalize-space()][" + strconv.Itoa(index) + "]"
	position := costPosition * float64(min(index-1, 1))
	if index == count && index > 1 {
		own, position = "./text()[normalize-space()][last()]", 0.8*position
	}
	if n.Parent == s.Node {
		return []Place{{rule.Rule{XPath: own}, 0.7 + position}}
	}
	for _, p := range Paths(n.Parent, s.Node, h) {
		all = append(all, Place{rule.Rule{CSS: p.CSS + "::text"}, p.Cost})
		if index > 1 {
			all = append(all, Place{rule.Rule{In: &rule.Rule{CSS: p.CSS}, XPath: own}, p.Cost + position})
		}
	}
	return all
}

// textIndex returns the place of n among the text nodes that are not blank, counted from
// a sibling, and their number.
func textIndex(from, n *html.Node) (index, count int) {
	for s := from; s != nil; s = s.NextSibling {
		if s.Type == html.TextNode && strings.TrimSpace(s.Data) != "" {
			count++
		}
		if s == n {
			index = count
		}
	}
	return index, count
}

// labelPlaces selects a node by the texts before it.
func labelPlaces(s page.Scope, n *html.Node, h Hints) (all []Place) {
	for i, label := range LabelsOf(s, n, 3) {
		cost := h.LabelCost(label.Name(), label.Cost) + 0.9*float64(i)
		all = append(all, xpathPlaces(s, n, label.Node, cost+0.25)...)
	}
	return all
}

// LabelCost adjusts the cost of a label for what its words have in common with the field's name or the item's values.
func (h Hints) LabelCost(name string, cost float64) float64 {
	words := Words(name)
	own := slices.DeleteFunc(slices.Clone(words), func(w string) bool { return !slices.Contains(h.Values, w) || slices.Contains(h.Name, w) })
	if h.Bonus(name) > 0 && len(words) <= len(h.Name)+1 {
		cost = min(cost, CostLabel) // the user has said what it means
	}
	cost += 0.3 * float64(max(len(strings.Fields(name))-3, 0)) // a sentence is seldom on every page
	if 2*len(own) > len(words) || len(own) > 0 && cost > CostHeading {
		cost += 2 // it is probably the item's own text
	}
	return cost - h.Bonus(name)
}

// xpathPlaces goes from a label to the sibling that holds the node, and down from there.
func xpathPlaces(s page.Scope, n, label *html.Node, cost float64) (all []Place) {
	parent := page.CommonAncestor(label, n)
	from, to := page.ChildToward(parent, label), page.ChildToward(parent, n)
	anchor, ok := anchorAt(s.Page, from, label)
	if !ok || !identifier().MatchString(to.Data) && to.Type == html.ElementNode {
		return nil
	}
	if s.IsRow() {
		anchor = "." + anchor
	}
	across, index := siblingStep(from, to)
	cost += 0.7 * float64(min(index-1, 3))
	add := func(down string, extra float64) {
		all = append(all, Place{rule.Rule{XPath: anchor + across + down}, cost + extra})
	}
	if to == n {
		add("", 0)
		return all
	}
	if texts := s.Page.Texts(to); len(texts) > 0 && s.Page.Squeezed(texts[0]) == s.Page.Squeezed(n) {
		add("//text()[normalize-space()]", 0.1)
	}
	if n.Type == html.ElementNode && identifier().MatchString(n.Data) {
		add("//"+n.Data, 0.2)
	}
	add(stepsDown(to, n))
	return all
}

// anchorAt selects a label, or the ancestor of it that is a sibling of the value's.
func anchorAt(p *page.Page, from, label *html.Node) (xpath string, ok bool) {
	literal := func(n *html.Node) string {
		var raw strings.Builder
		raw.WriteString(textData(n))
		for d := range n.Descendants() {
			raw.WriteString(textData(d))
		}
		return xpathString(strings.Join(strings.Fields(raw.String()), " "))
	}
	if from == label {
		return "//text()[normalize-space()=" + literal(label) + "]", true
	}
	if !identifier().MatchString(from.Data) || !identifier().MatchString(label.Parent.Data) {
		return "", false
	}
	if len(p.Squeezed(from)) <= len(p.Squeezed(label))+len("：") {
		return "//" + from.Data + "[normalize-space()=" + literal(from) + "]", true
	}
	return "//text()[normalize-space()=" + literal(label) + "]" + strings.Repeat("/..", depthBelow(from, label)), true
}

var anchored = lazy.Regexp(`^//([^\[]+\[normalize-space\(\)=("[^"]*"|'[^']*')\].*)$`)

// SplitAnchor takes an XPath from [Places] that searches the whole page for a label. It returns the
// label's text, and the XPath that gives the same from the label's node.
func SplitAnchor(xpath string) (text, fromLabel string, ok bool) {
	m := anchored().FindStringSubmatch(xpath)
	if m == nil {
		return "", "", false
	}
	return m[2][1 : len(m[2])-1], "self::" + m[1], true
}

func textData(n *html.Node) string {
	if n.Type == html.TextNode {
		return n.Data
	}
	return ""
}

func depthBelow(outer, n *html.Node) (depth int) {
	for ; n != outer; n = n.Parent {
		depth++
	}
	return depth
}

// xpathString quotes a text. XPath 1.0 has no escapes, so one with both kinds of quote is joined from parts.
func xpathString(text string) string {
	switch {
	case !strings.Contains(text, `"`):
		return `"` + text + `"`
	case !strings.Contains(text, "'"):
		return "'" + text + "'"
	}
	return `concat("` + strings.ReplaceAll(text, `"`, `",'"',"`) + `")`
}

// siblingStep goes from a node to a later sibling, which is the index-th of its kind.
func siblingStep(from, to *html.Node) (step string, index int) {
	if to.Type == html.TextNode {
		index, _ = textIndex(from.NextSibling, to)
		return "/following-sibling::text()[normalize-space()][" + strconv.Itoa(index) + "]", index
	}
	for s := from; s != to; {
		if s = s.NextSibling; s.Type == html.ElementNode && s.Data == to.Data {
			index++
		}
	}
	return "/following-sibling::" + to.Data + "[" + strconv.Itoa(index) + "]", index
}

// stepsDown goes from an element to a descendant, by positions.
func stepsDown(from, n *html.Node) (steps string, cost float64) {
	for ; n != from; n = n.Parent {
		step := "/" + tagOf(n)
		index, count := indexOf(n)
		if n.Type == html.TextNode {
			step = "/text()[normalize-space()]"
			index, count = textIndex(n.Parent.FirstChild, n)
		}
		if count > 1 {
			step += "[" + strconv.Itoa(index) + "]"
			cost += 0.7 * float64(min(index-1, 2))
		}
		steps = step + steps
		cost += 0.15
	}
	return steps, cost + 0.15
}
