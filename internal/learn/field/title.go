package field

import (
	"slices"
	"strings"

	"golang.org/x/net/html"

	"github.com/trawl/trawl/internal/learn/page"
	"github.com/trawl/trawl/internal/learn/rule"
	"github.com/trawl/trawl/internal/learn/selector"
)

// IsOnlyInTitle reports whether a text has an example's value only as a part of a title, as
// "Python tips" has the tag "Python". A title is that of the page, a heading, or one of the
// related values. A value that is nearly all of a heading is the title itself.
func IsOnlyInTitle(text string, e Example, related []string) bool {
	text, value := page.Squeeze(text), page.Squeeze(Display(firstOf(e.Value)))
	titles := titlesAround(value, e.Scope, related)
	slices.SortFunc(titles, func(a, b string) int { return len(b) - len(a) })
	rest := text
	for _, title := range titles {
		rest = strings.ReplaceAll(rest, title, " ")
	}
	return rest != text && !strings.Contains(rest, value)
}

// titlesAround returns the titles that a value is a part of, squeezed.
func titlesAround(value string, s page.Scope, related []string) (titles []string) {
	add := func(title string) {
		if title != value && strings.Contains(title, value) {
			titles = append(titles, title)
		}
	}
	for _, other := range related {
		add(page.Squeeze(other))
	}
	if s.Node == nil {
		return titles
	}
	var isHeading bool
	for _, heading := range headingsIn(s) {
		if text := s.Page.Squeezed(heading); 3*len(value) < 2*len(text) {
			add(text)
		} else {
			isHeading = isHeading || strings.Contains(text, value)
		}
	}
	if !isHeading || len(titles) > 0 {
		add(page.Squeeze(s.Page.Title()))
	}
	return titles
}

func headingsIn(s page.Scope) []*html.Node {
	type key struct{ scope *html.Node }
	return page.Memo(s.Page, key{s.Node}, func() (headings []*html.Node) {
		for _, part := range s.Parts() {
			for n := range part.Descendants() {
				if selector.IsHeading(n) {
					headings = append(headings, n)
				}
			}
		}
		return headings
	})
}

// noteTitleCut is told the text that a rule reads in an example.
func (l *learner) noteTitleCut(r rule.Rule, text string, e Example) {
	if (r.Regex != "" || r.As != "") && IsOnlyInTitle(text, e, l.Related) {
		l.titleCuts[r.String()] = true
	}
}

// dropTitleCuts removes the rules that cut the value out of a title, if it has an element of
// its own. A title gives some words on every page, so the other pages would speak for them.
// It also removes those that fit no other title.
func (r ranking) dropTitleCuts() {
	hasElement := make([]bool, len(r.Examples))
	for _, p := range r.proposals {
		for i, right := range p.right {
			hasElement[i] = hasElement[i] || right && r.readsOwnElement(p, i)
		}
	}
	r.proposals = slices.DeleteFunc(r.proposals, func(p *proposal) bool {
		if !r.titleCuts[p.rule.String()] {
			return false
		}
		for i, right := range p.right {
			if right && !IsEmpty(r.Examples[i].Value) && !hasElement[i] {
				return r.matchesOnce(p)
			}
		}
		return true
	})
}

// matchesOnce reports whether a rule gives a value in only one of many scopes.
func (r ranking) matchesOnce(p *proposal) bool {
	const many = 5
	filled := slices.DeleteFunc(slices.Clone(p.results), func(res result) bool { return IsEmpty(res.value) })
	return len(filled) == 1 && len(r.unknown) >= many
}

// readsOwnElement reports whether a rule reads a whole text that an example shows, other than
// an entry in a menu that all pages have.
func (r ranking) readsOwnElement(p *proposal, example int) bool {
	n := p.results[example].node
	if n == nil || p.rule.Regex != "" || p.rule.Attr != "" || r.titleCuts[p.rule.String()] {
		return false
	}
	return !r.isConstant(p) || selector.RegionCost(r.scopes[example].Page, n) == 0 && !r.readsFixedPart(p)
}
