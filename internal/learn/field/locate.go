package field

import (
	"cmp"
	"encoding/json"
	stdhtml "html"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/trawl/trawl/internal/learn/page"
	"github.com/trawl/trawl/internal/learn/rule"
	"github.com/trawl/trawl/internal/learn/selector"
	"github.com/trawl/trawl/internal/lib/plaintext"
	"github.com/trawl/trawl/internal/web/dom"
)

const (
	// maxContext is how much longer than a value a text may be, for a regex to take the value from it.
	maxContext = 400
	// maxPatterns is how many regexes are kept for one text.
	maxPatterns = 6
)

// An occurrence is a node that holds a wanted value.
type occurrence struct {
	node     *html.Node
	readings []reading // cheapest first
	// origin is the same for the nodes around one place on the page.
	origin *html.Node
}

// A reading is a rule without a source.
type reading struct {
	rule rule.Rule
	cost float64
}

// A locator finds a wanted value in a scope's markup.
type locator struct {
	page.Scope
	matcher *matcher
	hints   selector.Hints
	found   []occurrence
}

// A Place is a node that holds a value.
type Place struct {
	Node *html.Node
	// Cost is near 0 if the value is the node's whole text, and higher for a part of it,
	// for an attribute, and outside the page's content.
	Cost float64
}

// Places returns the places of a value in a scope, the likeliest first.
func Places(s page.Scope, want any) (all []Place) {
	seen := map[*html.Node]bool{}
	for _, o := range locate(s, want, newMatcher(), selector.Hints{}) {
		if !seen[o.origin] {
			seen[o.origin] = true
			all = append(all, Place{o.origin, o.readings[0].cost})
		}
	}
	return all
}

// Nodes returns the nodes of [Places].
func Nodes(s page.Scope, want any) (nodes []*html.Node) {
	for _, place := range Places(s, want) {
		nodes = append(nodes, place.Node)
	}
	return nodes
}

// locate returns the occurrences of a value, cheapest first.
func locate(s page.Scope, want any, m *matcher, h selector.Hints) []occurrence {
	l := &locator{Scope: s, matcher: m, hints: h}
	l.value(want)
	slices.SortStableFunc(l.found, func(a, b occurrence) int { return cmp.Compare(a.readings[0].cost, b.readings[0].cost) })
	return l.found
}

var (
	isoDate     = regexp.MustCompile(`^\d{4}-\d\d-\d\d(T\d\d:\d\d:\d\d\S*)?$`)
	numberParts = regexp.MustCompile(`-?\d+(?:[.,]\d+)*[万亿千kK]?`)
	dateParts   = regexp.MustCompile(`\d{4}\s?[-/.年]\s?\d\d?\s?[-/.月]\s?\d\d?日?|\d\d?[-/.]\d\d?[-/.]\d{4}|\pL{3,}\.? \d\d?(?:st|nd|rd|th)?,? \d{4}|\d\d?\.? \pL{3,}\.?,? \d{4}`)
)

func (l *locator) value(want any) {
	switch want := want.(type) {
	case string:
		l.text(want)
		if plain := stdhtml.UnescapeString(want); plain != want {
			l.text(plain)
		}
		if isoDate.MatchString(want) {
			l.typed(want, "date", dateParts)
		}
		if strings.HasPrefix(want, "http://") || strings.HasPrefix(want, "https://") {
			l.link(want)
		}
	case json.Number:
		l.typed(want, numberType(want), numberParts)
	case bool:
		l.typed(want, "bool", nil)
	case []any:
		l.list(want)
	}
}

func numberType(n json.Number) string {
	if strings.ContainsAny(string(n), ".eE") {
		return "float"
	}
	return "int"
}

// add notes the readings of a node, and of the elements around it that have no other text.
func (l *locator) add(n *html.Node, readings []reading) {
	if len(readings) == 0 {
		return
	}
	origin := n
	cost := 0.01 * float64(min(len(l.found), 30))
	if !l.IsRow() {
		cost += selector.RegionCost(l.Page, n)
	}
	put := func(n *html.Node, extra float64) {
		o := occurrence{n, slices.Clone(readings), origin}
		for i := range o.readings {
			o.readings[i].cost += cost + extra
		}
		l.found = append(l.found, o)
	}
	if r := readings[0].rule; r.Attr != "" || r.As == "url" {
		put(n, 0)
		return
	}
	wraps := func(outer *html.Node) bool {
		return l.Contains(outer) && outer.Type == html.ElementNode && len(l.Page.Squeezed(outer)) == len(l.Page.Squeezed(origin))
	}
	if n.Type == html.TextNode && wraps(n.Parent) {
		put(n, 0.6) // other pages may have more in the element
	} else {
		put(n, 0.1)
	}
	var extra float64
	for levels := 0; levels < 3 && wraps(n.Parent); levels++ {
		n = n.Parent
		if selector.IsHeading(n) {
			extra = 0
		}
		put(n, extra)
		extra += 0.05
		if n.DataAtom == atom.A || n.DataAtom == atom.Li {
			extra += 0.3 // other pages may have several
		}
	}
}

// roleCost is for a value that begins the page's title or is most of it, and so names the page's
// subject. A heading is the best place for it. A link to it is in a list of other items, and
// the title may be shortened.
func (l *locator) roleCost(n *html.Node, want any) float64 {
	text, isText := want.(string)
	title := page.Squeeze(l.Page.Title())
	text = page.Squeeze(text)
	if !isText || l.IsRow() || !strings.Contains(title, text) || 5*len(text) < len(title) {
		return 0
	}
	var cost float64
	for levels := 0; n != nil && levels < 4; n, levels = n.Parent, levels+1 {
		isMost := 2*len(text) >= len(l.Page.Squeezed(n))
		switch {
		case n.DataAtom == atom.H1 && isMost:
			return -0.9
		case (selector.IsHeading(n) || n.DataAtom == atom.Caption) && isMost:
			return -0.7
		case n.DataAtom == atom.Title:
			return 1.2
		case n.DataAtom == atom.A:
			cost = 0.4
		}
	}
	return cost
}

// text finds a value that is a text, or a part of one.
func (l *locator) text(want string) {
	const maxParts = 12
	squeezed := page.Squeeze(want)
	var parts int
	for _, part := range l.Parts() {
		for _, n := range l.Page.Find(part, want) {
			whole := l.Page.Squeezed(n) == squeezed
			if whole {
				l.add(n, wholeReadings(want))
			}
			if parts < maxParts {
				parts += l.textAround(n, want, whole)
			}
		}
	}
	l.attributes(func(n *html.Node, name, text string) {
		switch got := page.Squeeze(text); {
		case got == squeezed:
			l.add(n, []reading{{rule.Rule{Attr: name}, attrCost(n, name)}})
		case parts < 2*maxParts && strings.Contains(got, squeezed):
			parts++
			l.add(n, l.partReadings(plaintext.Collapse(text), cutsOf(plaintext.Collapse(text), want), want, rule.Rule{Attr: name}, attrCost(n, name)))
		}
	})
}

// textAround notes how a regex takes a value from a node, and from the next larger element,
// which may have its label. It returns how many of the two it noted.
func (l *locator) textAround(n *html.Node, want string, whole bool) int {
	before := len(l.found)
	var extra float64
	if whole {
		extra = 0.5
	} else {
		text := page.Text(n)
		l.add(n, l.partReadings(text, cutsOf(text, want), want, rule.Rule{}, 0))
	}
	outer := n.Parent
	for outer != nil && len(l.Page.Squeezed(outer)) == len(l.Page.Squeezed(n)) {
		outer = outer.Parent
	}
	if outer != nil && outer.Type == html.ElementNode && l.Contains(outer) && len(l.Page.Squeezed(outer)) < len(want)+maxContext/2 {
		text := page.Text(outer)
		first := len(l.found)
		l.add(outer, l.partReadings(text, cutsOf(text, want), want, rule.Rule{}, 0.2+extra))
		for i := first; i < len(l.found); i++ {
			l.found[i].origin = n
		}
	}
	return min(len(l.found)-before, 1)
}

// partReadings returns the readings that take a value from a text with a regex.
func (l *locator) partReadings(text string, cuts []cut, want any, base rule.Rule, cost float64) (all []reading) {
	for _, c := range cuts {
		context := len(c.before) + len(c.after)
		if context > 10*maxContext || len(c.middle) > maxContext && context > maxContext {
			continue
		}
		for _, p := range patternsFor(c, l.hints) {
			r := base
			r.Regex = p.source
			groups := l.matcher.regex(p.source).FindStringSubmatch(text)
			if groups == nil || !Equal(want, typed(l.Page, groups[min(1, len(groups)-1)], r)) {
				continue
			}
			all = append(all, reading{r, cost + p.cost + min(float64(context)/200, 1.5)})
			if len(all) == maxPatterns {
				return all
			}
		}
	}
	return all
}

// attributes visits the attributes in the scope that may hold a value.
func (l *locator) attributes(visit func(n *html.Node, name, text string)) {
	element := func(n *html.Node) {
		for _, a := range n.Attr {
			if a.Val != "" && a.Key != "style" && a.Namespace == "" && !strings.HasPrefix(a.Key, "on") {
				visit(n, a.Key, a.Val)
			}
		}
	}
	for _, part := range l.Parts() {
		element(part)
		for n := range part.Descendants() {
			element(n)
		}
	}
}

func attrCost(n *html.Node, name string) float64 {
	switch {
	case name == "datetime", name == "content" && n.DataAtom != atom.Meta:
		return 0.2
	case name == "content", strings.HasPrefix(name, "data-"):
		return 0.7
	case name == "title", name == "alt", name == "value", name == "href", name == "src":
		return 1.1
	}
	return 1.8
}

// link finds a value that is the URL of a link or an image.
func (l *locator) link(want string) {
	l.attributes(func(n *html.Node, name, text string) {
		r := rule.Rule{As: "url"}
		if absolute(l.Page, strings.TrimSpace(text)) != want {
			return
		}
		if name != "href" && name != "src" && n.DataAtom != atom.Img {
			r.Attr = name
		}
		l.add(n, []reading{{r, 0}})
	})
}

// typed finds a value that the spider reads from a text with "as". parts matches the
// pieces of a longer text that may be one.
func (l *locator) typed(want any, as string, parts *regexp.Regexp) {
	const maxText, maxFound = 200, 300
	locales := l.locales(as)
	try := func(n *html.Node, base rule.Rule, cost float64) bool {
		for i, locale := range locales {
			if i > 0 && base.Attr != "" {
				break
			}
			base.Locale = locale
			if readings := l.typedReadings(n, want, base, parts, cost+0.2*float64(i)); len(readings) > 0 {
				l.add(n, readings)
				return true
			}
		}
		return false
	}
	digits := Display(want)
	if as == "date" {
		digits = digits[len("2006-01-"):len(time.DateOnly)] // the day
	}
	mayHold := func(text string) bool { return len(text) <= maxText && (as == "bool" || hasDigits(text, digits)) }
	tried := map[*html.Node]bool{}
	for _, part := range l.Parts() {
		for _, n := range l.Page.Texts(part) {
			// A number may be split over elements, as in $19<sup>99</sup>.
			for levels := 0; levels < 3 && !tried[n] && l.Contains(n) && len(l.found) < maxFound; levels++ {
				tried[n] = true
				if mayHold(l.Page.Squeezed(n)) && try(n, rule.Rule{As: as}, 0.1*float64(levels)) {
					if both := aroundBothPrices(l.Scope, n); both != nil { // as it is in items that are not on sale
						try(both, rule.Rule{As: as}, 0.1)
					}
					break
				}
				n = n.Parent
			}
		}
	}
	l.attributes(func(n *html.Node, name, text string) {
		if len(l.found) < maxFound && mayHold(text) && !slices.Contains(layoutAttrs, name) {
			try(n, rule.Rule{Attr: name, As: as}, attrCost(n, name))
		}
	})
}

var layoutAttrs = []string{"width", "height", "size", "border", "colspan", "rowspan", "cellpadding", "cellspacing", "tabindex", "maxlength", "d", "srcset", "sizes", "src", "points", "viewBox", "fill", "transform"}

// typedReadings returns the ways to read a value of a type from a node, with a locale if such values need one.
func (l *locator) typedReadings(n *html.Node, want any, base rule.Rule, parts *regexp.Regexp, cost float64) (all []reading) {
	text := page.Text(n)
	if base.Attr != "" {
		text = page.Attr(n, base.Attr)
	}
	locales := l.dateLocales(text, want)
	if len(locales) == 0 {
		return l.readingsOfText(n, text, want, base, parts, cost)
	}
	for i, locale := range locales {
		base.Locale = locale
		all = append(all, l.readingsOfText(n, text, want, base, parts, cost+0.02*float64(i))...)
	}
	slices.SortStableFunc(all, func(a, b reading) int { return cmp.Compare(a.cost, b.cost) })
	return all
}

func (l *locator) readingsOfText(n *html.Node, text string, want any, base rule.Rule, parts *regexp.Regexp, cost float64) (all []reading) {
	if base.As == "int" && l.mayHaveFraction(text) {
		base.As = "float"
	}
	if found := l.matcher.convert(l.Page, dom.Wrap(n), base); len(found) > 0 && Equal(want, found[0]) {
		all = append(all, reading{base, cost + min(float64(len(text))/60, 1.5)})
		if base.As == "int" { // in case other pages have fractions
			all = append(all, reading{rule.Rule{Attr: base.Attr, As: "float", Locale: base.Locale}, all[0].cost + 0.05})
		}
	}
	if parts == nil {
		return all
	}
	var cuts []cut
	for _, at := range parts.FindAllStringIndex(text, -1) {
		if c := (cut{text[:at[0]], text[at[0]:at[1]], text[at[1]:]}); c.middle != text && Equal(want, typed(l.Page, c.middle, base)) {
			cuts = append(cuts, c)
		}
	}
	return append(all, l.partReadings(text, cuts, want, base, cost)...)
}

var priceOrFraction = regexp.MustCompile(`\p{Sc}|元|円|\d[.,]0\d?\b`)

// mayHaveFraction reports whether a whole number is of a kind, such as a price, that is not always whole.
func (l *locator) mayHaveFraction(text string) bool {
	return priceOrFraction.MatchString(text) || slices.ContainsFunc(l.hints.Name, func(word string) bool {
		return slices.Contains([]string{"price", "cost", "rating", "价格", "价", "価格"}, word)
	})
}

// hasDigits reports whether a text has a digit, and those of a number in their order. Zeros
// do not count, since "1.2万" is 12000.
func hasDigits(text, number string) (hasOne bool) {
	skipped := "0.-"
	number = strings.TrimLeft(number, skipped)
	for _, r := range text {
		if '０' <= r && r <= '９' {
			r += '0' - '０'
		}
		hasOne = hasOne || '0' <= r && r <= '9'
		if number != "" && r == rune(number[0]) {
			number = strings.TrimLeft(number[1:], skipped)
		}
	}
	return hasOne && number == ""
}

var separators = []string{",", "、", "，", "/", ";", "|", "·", " "}

// list finds a value that is a list: the matches of one selector, or the parts of one text.
func (l *locator) list(want []any) {
	if len(want) == 0 {
		return
	}
	l.value(want[0])
	members := l.found
	l.found = nil
	for _, o := range members {
		o.readings = slices.DeleteFunc(o.readings, func(r reading) bool { return len(want) == 1 && r.cost > 3 })
		for i := range o.readings {
			o.readings[i].rule.All = true
		}
		if len(o.readings) > 0 {
			l.found = append(l.found, o)
		}
	}
	for _, separator := range separators {
		texts := make([]string, len(want))
		for i, member := range want {
			texts[i] = Display(member)
		}
		joined := strings.Join(texts, separator)
		split := rule.Rule{Regex: `[^` + separator + `]+`, All: true}
		afterLabel := rule.Rule{Regex: `(?:^[^:：]*[:：])?(` + split.Regex + `)`, All: true}
		for _, part := range l.Parts() {
			for _, n := range l.Page.Find(part, joined) {
				l.add(n, []reading{{split, costRegex + 0.5}, {afterLabel, costRegex + 0.8}})
			}
		}
	}
}
