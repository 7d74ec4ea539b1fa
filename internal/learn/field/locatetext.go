package field

import (
	"slices"
	"strings"

	"golang.org/x/net/html"

	"github.com/trawl/trawl/internal/learn/page"
	"github.com/trawl/trawl/internal/learn/rule"
	"github.com/trawl/trawl/internal/learn/selector"
	"github.com/trawl/trawl/internal/lib/plaintext"
)

const (
	// maxContext is how much longer than a value a text may be, for a regex to take the value from it.
	maxContext = 400
	// maxPatterns is how many regexes are kept for one text.
	maxPatterns = 6
	// costSlug is for taking a link's text from its URL, which spells other texts differently.
	costSlug = 3.0
)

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
			if name == "class" && !l.IsRow() && selector.RegionCost(l.Page, n) > 0 {
				return // a menu's classes have many common words
			}
			parts++
			cost := attrCost(n, name)
			if name == "href" && l.Page.Squeezed(n) == squeezed {
				cost += costSlug
			}
			l.add(n, l.partReadings(plaintext.Collapse(text), cutsOf(plaintext.Collapse(text), want), want, rule.Rule{Attr: name}, cost))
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
	texts := make([]string, len(want))
	for i, member := range want {
		texts[i] = Display(member)
	}
	for _, separator := range separators {
		split := rule.Rule{Regex: `[^` + separator + `]+`, All: true}
		afterLabel := rule.Rule{Regex: `(?:^[^:：]*[:：])?(` + split.Regex + `)`, All: true}
		for _, part := range l.Parts() {
			nodes := l.Page.Find(part, strings.Join(texts, separator))
			if len(nodes) == 0 {
				nodes = l.joinedInAnyOrder(part, texts, separator)
			}
			for _, n := range nodes {
				l.add(n, []reading{{split, costRegex + 0.5}, {afterLabel, costRegex + 0.8}})
			}
		}
	}
}

// joinedInAnyOrder returns the nodes that have all of some texts and a separator, and little else.
func (l *locator) joinedInAnyOrder(within *html.Node, texts []string, separator string) (found []*html.Node) {
	maxSize := len(strings.Join(texts, separator)) + maxListed
	for _, n := range l.Page.Find(within, texts[0]) {
		lacks := func(text string) bool { return !strings.Contains(l.Page.Squeezed(n), page.Squeeze(text)) }
		for n != within && slices.ContainsFunc(texts, lacks) {
			n = n.Parent
		}
		if len(l.Page.Squeezed(n)) <= maxSize && !slices.ContainsFunc(texts, lacks) && strings.Contains(page.Text(n), separator) {
			found = append(found, n)
		}
	}
	return found
}
