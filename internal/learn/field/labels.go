package field

import (
	"encoding/json"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/trawl/trawl/internal/learn/page"
	"github.com/trawl/trawl/internal/learn/rule"
	"github.com/trawl/trawl/internal/learn/selector"
	"github.com/trawl/trawl/internal/web/labels"
)

// maxListed is how much more than a value may stand beside its label, as other authors of a book do.
const maxListed = 100

// A label is a text that the spider's "label" key may find an example's value by.
type label struct {
	name   string
	cost   float64
	origin *html.Node
}

func (p *proposal) usesLabel() bool {
	return p.rule.Label != "" || p.rule.In != nil && p.rule.In.Label != ""
}

// proposeLabels proposes the rules that use the "label" key.
func (l *learner) proposeLabels(e Example, occurrences []occurrence) {
	loc := &locator{Scope: e.Scope, matcher: l.matcher, hints: l.hints}
	for _, lb := range l.labelsFor(e, occurrences) {
		source := rule.Rule{Label: lb.name}
		found := l.matcher.find(e.Scope.Page, e.Scope.Node, source)
		if len(found) == 0 {
			continue
		}
		var plain *proposal
		for _, how := range loc.readingsOfValue(found[0].Unwrap(), e.Value) {
			r := how.rule
			if r.CSS == "" {
				r.Label = lb.name
			} else {
				r.In = &source
			}
			res := l.matcher.read(e.Scope, r)
			if !Reproduces(e.Value, res.value) {
				continue
			}
			p := &proposal{rule: r, cost: lb.cost + how.cost + loc.roleCost(lb.origin, e.Value), source: e.Scope.Node, origin: lb.origin}
			l.noteTitleCut(r, found[0].Text(), e)
			if len(found) > 1 {
				p.cost += ambiguityCost(res)
			}
			if len(found[0].Text()) > len(Display(e.Value))+maxListed {
				p.cost += 1.2 // it is the heading of a section
			}
			if r == source {
				plain = p
			} else if r.CSS != "" {
				p.companion = plain // for a page where the value is not a link
			}
			l.keep(p)
		}
	}
}

// labelsFor returns the labels before an example's occurrences, and those whose values contain one.
func (l *learner) labelsFor(e Example, occurrences []occurrence) (all []label) {
	const costOther = 0.4 // a label inside the text, or a column's header
	s := e.Scope
	add := func(name string, cost float64, at *html.Node) {
		if labels.Key(name) == "" || slices.ContainsFunc(all, func(lb label) bool { return labels.Key(lb.name) == labels.Key(name) }) {
			return
		}
		if !s.IsRow() {
			cost += selector.RegionCost(s.Page, at)
		}
		all = append(all, label{name, l.hints.LabelCost(name, cost), at})
	}
	seen := map[*html.Node]bool{}
	for _, o := range occurrences {
		if o.readings[0].rule.Attr != "" || seen[o.origin] {
			continue
		}
		seen[o.origin] = true
		for _, before := range selector.LabelsOf(s, o.origin, 1) {
			if before.Cost <= selector.CostHeading || l.hints.Bonus(before.Name()) > 0 {
				add(before.Name(), before.Cost-0.1, o.origin)
			}
		}
		text := s.Page.Squeezed(o.origin)
		for _, pair := range s.Page.Pairs(s.Node) {
			if name := page.Squeeze(pair.Label); name != text && (strings.Contains(text, name) || isCellOf(pair, o.origin)) {
				add(pair.Label, costOther, o.origin)
			}
		}
	}
	return all
}

// isCellOf reports whether a node is in the table cell that is a pair's value.
func isCellOf(pair labels.Pair, n *html.Node) bool {
	for levels := 0; n != nil && levels < 3; n, levels = n.Parent, levels+1 {
		if n.DataAtom == atom.Td {
			return pair.Value().Unwrap() == n
		}
	}
	return false
}

// readingsOfValue returns the ways that may read a value from what stands beside a label.
// One with a CSS selector reads an element inside it.
func (l *locator) readingsOfValue(n *html.Node, want any) (all []reading) {
	text := page.Text(n)
	switch want := want.(type) {
	case string:
		all = append(all, reading{rule.Rule{}, 0.05})
		if isoDate.MatchString(want) {
			all = append(all, l.localReadings(n, want, "date")...)
		}
		if !Equal(want, text) {
			all = append(all, l.partReadings(text, cutsOf(text, want), want, rule.Rule{}, 0)...)
		}
		all = append(all, reading{rule.Rule{CSS: "a", As: "url"}, 0})
	case json.Number:
		return l.localReadings(n, want, numberType(want))
	case bool:
		return []reading{{rule.Rule{As: "bool"}, 0}}
	case []any:
		for _, separator := range separators {
			all = append(all, reading{rule.Rule{Regex: `[^` + separator + `]+`, All: true}, costRegex})
		}
	}
	_, isList := want.([]any)
	var tags []string
	for d := range n.Descendants() {
		if d.Type != html.ElementNode || slices.Contains(tags, d.Data) || len(tags) == 4 {
			continue
		}
		tags = append(tags, d.Data)
		cost := 0.5
		if d.DataAtom == atom.A || d.DataAtom == atom.Li {
			cost = 0 // other pages may have several
		}
		all = append(all, reading{rule.Rule{CSS: d.Data, All: isList}, cost})
	}
	return all
}

// localReadings is typedReadings with the first locale that fits.
func (l *locator) localReadings(n *html.Node, want any, as string) []reading {
	parts := numberParts
	if as == "date" {
		parts = dateParts
	}
	for _, locale := range l.locales(as) {
		if found := l.typedReadings(n, want, rule.Rule{As: as, Locale: locale}, parts, 0); len(found) > 0 {
			return found
		}
	}
	return nil
}
