package field

import (
	"encoding/json"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/trawl/trawl/internal/learn/embedded"
	"github.com/trawl/trawl/internal/learn/page"
	"github.com/trawl/trawl/internal/learn/rule"
	"github.com/trawl/trawl/internal/lib/plaintext"
)

// proposeData proposes the rules that read JSON, or the page's URL.
func (l *learner) proposeData(e Example) error {
	const maxRules = 8
	loc := &locator{Scope: e.Scope, matcher: l.matcher, hints: l.hints}
	readings := loc.urlReadings(e.Value)
	for _, doc := range embedded.Documents(e.Scope) {
		embedded.Walk(doc.Value, func(at embedded.Path, value any) bool {
			for _, r := range loc.leafReadings(e.Value, value) {
				for _, path := range at.Variants(doc.Value, r.rule.All) {
					how := r.rule
					how.In, how.JSON = doc.Source, path.String()
					l.noteTitleCut(how, Display(value), e)
					readings = append(readings, reading{how, r.cost + doc.Cost + path.Cost() + listPriceCost(path.Name(), l.hints) - l.hints.Bonus(path.Name())})
				}
			}
			return len(readings) < 50*maxRules
		})
	}
	slices.SortStableFunc(readings, func(a, b reading) int { return int(1000 * (a.cost - b.cost)) })
	limit := l.costLimit()
	readings = slices.DeleteFunc(readings, func(r reading) bool { return r.cost > limit || l.proposed[r.rule.String()] })
	return l.proposeExact(e, readings[:min(len(readings), maxRules)])
}

// proposeExact evaluates rules with a real spider, and keeps those that reproduce an example.
func (l *learner) proposeExact(e Example, rules []reading) error {
	fields := make([]rule.Field, len(rules))
	for i, r := range rules {
		fields[i] = rule.Field{r.rule}
	}
	values, err := page.Read(l.scopes, fields)
	if err != nil {
		return err
	}
	for i, r := range rules {
		p := &proposal{rule: r.rule, cost: r.cost, source: e.Scope.Node, origin: r.rule.Page + r.rule.JSON}
		for _, row := range values {
			l.record(p, result{value: row[i]})
		}
		if count(p.right) > 0 {
			l.keep(p)
		}
	}
	return nil
}

// mayEqual is a quick test of whether a JSON value could be read as the wanted one.
func mayEqual(want, got any) bool {
	var text string
	switch got := got.(type) {
	case string:
		text = got
	case json.Number:
		text = string(got)
	case bool:
		return want == any(got)
	}
	switch want := want.(type) {
	case []any:
		return mayEqual(want[0], got)
	case json.Number:
		return len(text) < 40 && hasDigits(text, string(want))
	case string:
		switch {
		case text == "" || len(text) > 2*len(want)+maxContext/4:
			return false
		case strings.Contains(text, want), len(text) > 1 && text[0] == '/' && strings.HasSuffix(want, text):
			return true
		case len(want) >= len(time.DateOnly) && strings.Contains(text, want[:4]) && isoDate.MatchString(want):
			return true
		}
		return 2*len(text) > len(want) && Equal(want, text)
	}
	return false
}

// InData reports whether a value is in a scope's JSON, or in its page's URL.
func InData(s page.Scope, want any) bool {
	loc := &locator{Scope: s, matcher: newMatcher()}
	return len(loc.urlReadings(want)) > 0 || slices.ContainsFunc(embedded.Documents(s), func(doc embedded.Document) bool {
		return InJSON(s.Page, doc.Value, want)
	})
}

// InJSON reports whether a value can be read from JSON that a page has.
func InJSON(p *page.Page, data, want any) (found bool) {
	loc := &locator{Scope: p.Whole(), matcher: newMatcher()}
	embedded.Walk(data, func(_ embedded.Path, value any) bool {
		found = len(loc.leafReadings(want, value)) > 0
		return !found
	})
	return found
}

// leafReadings returns the ways to read a value from a JSON value.
func (l *locator) leafReadings(want, leaf any) (all []reading) {
	if IsEmpty(want) || !mayEqual(want, leaf) {
		return nil
	}
	var base rule.Rule
	if list, ok := want.([]any); ok {
		want, base.All = list[0], true
	}
	if Equal(want, leaf) {
		return []reading{{base, 0}}
	}
	text := plaintext.Collapse(Display(leaf))
	types := []string{"text", "date", "url"}
	if number, ok := want.(json.Number); ok {
		types = []string{numberType(number)}
		if l.mayHaveFraction(text) {
			types = []string{"float"}
		}
	}
	for _, as := range types {
		r := base
		r.As = as
		if Equal(want, typed(l.Page, text, r)) {
			return []reading{{r, 0.1}}
		}
	}
	part, ok := want.(string)
	if !ok {
		return nil
	}
	all = l.partReadings(text, cutsOf(text, part), want, base, 0)
	return all[:min(len(all), 2)]
}

// urlReadings returns the rules that read a value from the page's URL.
func (l *locator) urlReadings(want any) []reading {
	address := l.Page.URL
	base := rule.Rule{Page: "url"}
	if l.IsRow() {
		return nil
	}
	if want == address {
		return []reading{{base, 0}}
	}
	if number, ok := want.(json.Number); ok {
		base.As = numberType(number)
	}
	u, err := url.Parse(address)
	if err != nil {
		return nil
	}
	cuts := slices.DeleteFunc(cutsOf(address, Display(want)), func(c cut) bool { return !strings.Contains(c.before, u.Host+"/") })
	return l.partReadings(address, cuts, want, base, 1.2)
}
